"""ADIOS2's IO: settings and definitions, and the engines that are opened with them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._casting import as_array, is_same
from stepwell._convert import OpenArguments
from stepwell._errors import quote
from stepwell._table import Table
from stepwell._types import describe
from stepwell.adios2._attribute import AbsentAttribute, Attribute, full_name, owners, to_value
from stepwell.adios2._engine import Engine
from stepwell.adios2._reading import Reading, listing
from stepwell.adios2._terms import Dims, Handle, Mode, ShapeID, to_sizes, unsupported
from stepwell.adios2._variable import (
    AbsentVariable,
    DefinedVariable,
    Definition,
    Variable,
    kind_of,
)
from stepwell.adios2._writing import Writing

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

    from stepwell._open import Path
    from stepwell.adios2._adios import ADIOS

_Values = dict[str, NDArray[Any]]


class _NoDatasetError(sw.NoDatasetError, RuntimeError):
    """Scripts that wait for a file catch RuntimeError."""


def _type_of(name: str, example: object) -> np.dtype[Any]:
    array = as_array(example)
    if array.dtype.kind in "biufc":
        return array.dtype if array.dtype.isnative else array.dtype.newbyteorder()
    if array.dtype.kind == "U" or (array.size and isinstance(array.flat[0], str)):
        return np.dtype(object)
    raise sw.TypeMismatchError(f"variable {quote(name)} cannot hold {describe(array)}")


class IO(Handle):
    """From `ADIOS.DeclareIO`."""

    def __init__(self, adios: ADIOS, name: str) -> None:
        self._adios, self._name = adios, name
        self._engine: str | None = None
        self._parameters: dict[str, str] = {}
        self._transports: list[dict[str, str]] = []
        self._sides: list[Reading | Writing] = []  # of the open engines
        self._definitions: Table[Definition] = Table()
        self._serials = itertools.count(1)
        self._attributes: _Values = {}
        self._variable_attributes: Table[_Values] = Table()
        self._homeless: dict[str, _Values] = {}  # those that no put has taken along yet

    def __repr__(self) -> str:
        return f"<stepwell.adios2.IO {quote(self._name)}>"

    def __enter__(self) -> IO:
        return self

    def __exit__(self, *exception: object) -> None:
        self.FlushAll()

    def adios(self) -> ADIOS:
        """Return the object that declared this IO."""
        return self._adios

    def _readings(self) -> list[Reading]:
        return [side for side in reversed(self._sides) if isinstance(side, Reading)]

    def _writings(self) -> list[Writing]:
        return [side for side in self._sides if isinstance(side, Writing)]

    # ---- Settings and engines --------------------------------------------------------------------

    def SetEngine(self, name: str) -> None:
        """Choose the engine for later opens, by ADIOS2's name. `Open` checks it."""
        self._engine = name

    def EngineType(self) -> str:
        """Return the name that `SetEngine` was given, or "File"."""
        return self._engine or "File"

    def SetParameter(self, key: str, value: str) -> None:
        """Set one of ADIOS2's parameters for later opens. `Open` checks it."""
        self._parameters[key] = str(value)

    def SetParameters(self, parameters: Mapping[str, str] = {}) -> None:
        """Set several parameters, and keep the others."""
        for key, value in parameters.items():
            self.SetParameter(key, value)

    def Parameters(self) -> dict[str, str]:
        """Return a copy of the parameters that the script has set."""
        return dict(sorted(self._parameters.items()))

    def AddTransport(self, type: str, parameters: Mapping[str, str] = {}) -> int:
        """Add a transport for later opens, and return its number."""
        self._transports.append({**parameters, "type": type})
        return len(self._transports) - 1

    def add_transport(self, kind: str, parameters: Mapping[str, str] = {}) -> int:
        """The same as `AddTransport`."""
        return self.AddTransport(kind, parameters)

    def Open(self, name: Path, mode: Mode, comm: Comm | None = None) -> Engine:
        """Collective over `comm`, or else over the communicator that `ADIOS` was given.

        The engine is the caller's to close. Raises as `stepwell.open` does.
        """
        if isinstance(mode, bytes):
            self.open_with_metadata()
        comm = self._adios._comm if comm is None else comm
        side: Reading | Writing
        if mode in (Mode.Write, Mode.Append):
            writer = sw.open(name, "w" if mode is Mode.Write else "a", **self._options(comm))
            side = Writing(writer, self)
        elif mode in (Mode.Read, Mode.ReadRandomAccess):
            side = Reading(self._open_dataset(name, comm), comm)
        else:
            raise sw.ArgumentError(f"a dataset cannot be opened in the mode {quote(mode)}")
        self._sides.append(side)
        return Engine(self, os.fsdecode(name), mode, side)

    def _rules_for(self, path: Path, operations: dict[str, Any]) -> dict[str, Any]:
        """Return what the parameter `variables` would come to with these operations."""
        options = self._options(None, operations=operations)
        given = OpenArguments(
            path, options.get("config"), {"adios2": options["adios2"]}, options.get("io")
        )
        rules: dict[str, Any] = given.resolve()["variables"]
        return rules

    def _options(self, comm: Comm | None, **settings: Any) -> dict[str, Any]:
        """Return the arguments of `stepwell.open`, which translates ADIOS2's settings."""
        settings.update(engine=self._engine, parameters=self._parameters)
        settings.update(transports=self._transports)
        options: dict[str, Any] = {"comm": comm, "adios2": settings}
        if self._adios._config is not None:
            options |= {"config": self._adios._config, "io": self._name}
        return options

    def _open_dataset(self, name: Path, comm: Comm | None) -> sw.Dataset:
        given = {key.lower(): value for key, value in self._parameters.items()}
        seconds = given.get("opentimeoutsecs", "0")
        try:
            timeout = float(seconds)
        except ValueError:
            raise sw.ParameterError(f"OpenTimeoutSecs cannot be {quote(seconds)}") from None
        try:
            return sw.open(name, "r", timeout=timeout or None, **self._options(comm))
        except sw.NoDatasetError as error:
            missing = _NoDatasetError(str(error))
            missing.errno, missing.rank = error.errno, error.rank
            raise missing from None

    def FlushAll(self) -> None:
        """Flush the writers that are open on this IO."""
        for writing in self._writings():
            writing.writer.flush()

    # ---- Variables -------------------------------------------------------------------------------

    def DefineVariable(
        self,
        name: str,
        array: object = "",
        shape: Dims = (),
        start: Dims = (),
        count: Dims = (),
        isConstantDims: bool = False,
    ) -> Variable:
        """Return a new variable. Raises ArgumentError if the name is defined.

        `array` gives only the type; without it, the variable is a string.
        """
        if not isinstance(name, str):
            raise sw.TypeMismatchError(f"a name must be a str, not {quote(name)}")
        if self._definitions.get(name) is not None:
            raise sw.ArgumentError(
                f"variable {quote(name)} is defined in {quote(self._name)} already"
            )
        shape, start = to_sizes(shape, "shape"), to_sizes(start, "start")
        count = to_sizes(count, "count")
        kind = kind_of(name, shape, start, count)
        if kind is ShapeID.LocalValue:
            start, count = (0,), (1,)
        serial, dtype = next(self._serials), _type_of(name, array)
        definition = Definition(dtype, kind, shape, start, count, bool(isConstantDims), (), serial)
        self._definitions.set(name, definition)
        return DefinedVariable(self, name, serial)

    def define_variable(
        self,
        name: str,
        content: object = None,
        shape: Dims = (),
        start: Dims = (),
        count: Dims = (),
        is_constant_dims: bool = False,
    ) -> Variable:
        """The same as `DefineVariable`."""
        example = "" if content is None else content
        return self.DefineVariable(name, example, shape, start, count, is_constant_dims)

    def inquire_variable(self, name: str) -> Variable | None:
        """Return an open reader's variable of this name, or else a defined one, or None."""
        for reading in self._readings():
            if stored := reading.variable(name):
                return stored
        return self._defined(name)

    def _defined(self, name: str) -> Variable | None:
        definition = self._definitions.get(name)
        return definition and DefinedVariable(self, name, definition.serial)

    def InquireVariable(self, name: str) -> Variable:
        """The result is false if there is no such variable."""
        return self.inquire_variable(name) or AbsentVariable("variable", name)

    def AvailableVariables(self) -> dict[str, dict[str, str]]:
        """Describe every variable. The result takes memory for each name."""
        found = {name: listing(item, 0) for name, item in self._definitions.copy().items()}
        for reading in reversed(self._readings()):
            found |= {variable.Name(): variable._listing() for variable in reading.variables()}
        return found

    def RemoveVariable(self, name: str) -> bool:
        """Forget a definition, and return whether it was there. Its handles become stale."""
        return self._definitions.remove(name)

    def RemoveAllVariables(self) -> None:
        """Forget every definition. Their handles become stale."""
        self._definitions.clear()

    # ---- Attributes ------------------------------------------------------------------------------

    def DefineAttribute(
        self, name: str, array: object, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """Copy `array` as an attribute. ArgumentError if it has another value already."""
        whole = full_name(name, variable_name, separator)
        value, earlier = to_value(whole, array), self._defined_attribute(whole)
        if earlier is not None:
            if not is_same(earlier.ravel(), value.ravel()):
                raise sw.ArgumentError(
                    f"attribute {quote(whole)} has another value already; remove it first, or "
                    "store a value that changes as a variable"
                )
            return Attribute(whole, earlier)
        if variable_name and not self.inquire_variable(variable_name):
            raise sw.ArgumentError(f"attribute {quote(name)}: no variable {quote(variable_name)}")
        if variable_name and separator == "/":
            self._describe_variable(variable_name, name, value)
        else:
            self._attributes[whole] = value
            for writing in self._writings():
                writing.describe_dataset(whole, value)
        return Attribute(whole, value)

    def define_attribute(
        self, name: str, content: object = None, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """The same as `DefineAttribute`."""
        return self.DefineAttribute(name, content, variable_name, separator)

    def _describe_variable(self, variable: str, name: str, value: NDArray[Any]) -> None:
        stored = [writing.describe_variable(variable, name, value) for writing in self._writings()]
        if not any(stored):
            self._homeless.setdefault(variable, {})[name] = value
        others = self._variable_attributes.get(variable) or {}
        self._variable_attributes.set(variable, {**others, name: value})

    def _defined_attribute(self, whole: str) -> NDArray[Any] | None:
        for owner, key in owners(whole):
            if key in (attributes := self._variable_attributes.get(owner) or {}):
                return attributes[key]
        return self._attributes.get(whole)

    def inquire_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        """Return an open reader's attribute of this name, or else a defined one, or None."""
        whole = full_name(name, variable_name, separator)
        stored = (reading.attribute(whole) for reading in self._readings())
        value = next((value for value in stored if value is not None), None)
        if value is None:
            value = self._defined_attribute(whole)
        return None if value is None else Attribute(whole, value)

    def InquireAttribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """The result is false if there is no such attribute."""
        found = self.inquire_attribute(name, variable_name, separator)
        return found or AbsentAttribute("attribute", full_name(name, variable_name, separator))

    def AvailableAttributes(
        self, varname: str = "", separator: str = "/"
    ) -> dict[str, dict[str, str]]:
        """Describe every attribute, or those of the variable `varname`."""
        prefix = full_name("", varname, separator)
        found = dict(self._attributes)
        for owner, attributes in self._variable_attributes.copy().items():
            found |= {f"{owner}/{key}": value for key, value in attributes.items()}
        for reading in reversed(self._readings()):
            found |= reading.attributes(prefix)
        return {
            name.removeprefix(prefix): Attribute(name, found[name])._listing()
            for name in sorted(found)
            if name.startswith(prefix)
        }

    def RemoveAttribute(self, name: str) -> bool:
        """Forget an attribute, and return whether it was there. What is stored stays."""
        for owner, key in owners(name):
            if key in (attributes := self._variable_attributes.get(owner) or {}):
                del attributes[key]
                self._variable_attributes.set(owner, attributes)
                self._homeless.get(owner, {}).pop(key, None)
                return True
        return self._attributes.pop(name, None) is not None

    def RemoveAllAttributes(self) -> None:
        """Forget every attribute. What is stored stays."""
        for attributes in (self._attributes, self._variable_attributes, self._homeless):
            attributes.clear()

    DefineDerivedVariable = define_derived_variable = unsupported("derived variables")
    open_with_metadata = unsupported("opening with another reader's metadata")

    set_engine = SetEngine
    engine_type = EngineType
    set_parameter = SetParameter
    set_parameters = SetParameters
    parameters = Parameters
    open = Open
    flush_all = FlushAll
    available_variables = AvailableVariables
    remove_variable = RemoveVariable
    remove_all_variables = RemoveAllVariables
    available_attributes = AvailableAttributes
    remove_attribute = RemoveAttribute
    remove_all_attributes = RemoveAllAttributes
