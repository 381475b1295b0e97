"""ADIOS2's IO: settings and definitions, and the engines that are opened with them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import DTypeLike

import stepwell as sw
from stepwell import _adios2
from stepwell._casting import as_array
from stepwell._convert import OpenArguments
from stepwell._errors import quote
from stepwell._open import lost_steps
from stepwell._types import describe
from stepwell.adios2._attribute import AbsentAttribute, Attribute, full_name, to_value
from stepwell.adios2._engine import Engine
from stepwell.adios2._guard import WriterGuard
from stepwell.adios2._terms import Dims, Handle, Mode, python_type, unsupported
from stepwell.adios2._variable import AbsentVariable, Variable

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

    from stepwell._open import Path
    from stepwell.adios2._adios import ADIOS

# An IO and its open writers. ADIOS holds these, and no IO, so that nothing waits for a collection.
Declared: TypeAlias = tuple[_adios2.Io, set[WriterGuard]]
Listing: TypeAlias = dict[str, dict[str, str]]


class _NoDatasetError(sw.NoDatasetError, RuntimeError):
    """Scripts that wait for a file catch RuntimeError."""


def _type_of(name: str, example: object) -> DTypeLike:
    array = as_array(example)
    if array.dtype.kind in "biufc":
        return array.dtype
    if array.dtype.kind == "U" or (array.size and isinstance(array.flat[0], str)):
        return str
    raise sw.TypeMismatchError(f"variable {quote(name)} cannot hold {describe(array)}")


def _with_python_types(listing: Listing) -> Listing:
    for fields in listing.values():
        fields["Type"] = python_type(fields["Type"])
    return listing


class IO(Handle):
    """From `ADIOS.DeclareIO`."""

    def __init__(self, adios: ADIOS, name: str, declared: Declared) -> None:
        self._adios, self._name = adios, name
        self._handle, self._writers = declared

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IO) and self._handle is other._handle

    def __hash__(self) -> int:
        return hash(self._handle)

    def __repr__(self) -> str:
        return f"<stepwell.adios2.IO {quote(self._name)}>"

    def __enter__(self) -> IO:
        return self

    def __exit__(self, *exception: object) -> None:
        self.FlushAll()

    def adios(self) -> ADIOS:
        """Return the object that declared this IO."""
        return self._adios

    # ---- Settings and engines --------------------------------------------------------------------

    def SetEngine(self, name: str) -> None:
        """Choose the engine for later opens, by ADIOS2's name. `Open` checks it."""
        self._handle.set_engine(name)

    def EngineType(self) -> str:
        """Return the name from `SetEngine` or the run-time file, or "File"."""
        return self._handle.engine_type()

    def SetParameter(self, key: str, value: str) -> None:
        """Set one of ADIOS2's parameters for later opens. `Open` checks it."""
        self._handle.set_parameter(key, value)

    def SetParameters(self, parameters: Mapping[str, str] = {}) -> None:
        """Set several parameters, and keep the others."""
        for key, value in parameters.items():
            self.SetParameter(key, value)

    def Parameters(self) -> dict[str, str]:
        """Return a copy of the parameters."""
        return self._handle.parameters()

    def AddTransport(self, type: str, parameters: Mapping[str, str] = {}) -> int:
        """Add a transport for later opens, and return its number."""
        return self._handle.add_transport(type, parameters)

    def add_transport(self, kind: str, parameters: Mapping[str, str] = {}) -> int:
        """The same as `AddTransport`."""
        return self.AddTransport(kind, parameters)

    def Open(self, name: Path, mode: Mode, comm: Comm | None = None) -> Engine:
        """Collective over `comm`, or else over the communicator that `ADIOS` was given.

        The engine is the caller's to close. Raises as `stepwell.open` does.
        """
        if isinstance(mode, bytes):
            self.open_with_metadata()
        if not isinstance(mode, Mode) or mode in (Mode.Sync, Mode.Deferred):
            raise sw.ArgumentError(f"a dataset cannot be opened in the mode {quote(mode)}")
        if isinstance(name, list | tuple):
            raise sw.TypeMismatchError(f"{quote(name)} is not a path")
        comm = self._adios._comm if comm is None else comm
        try:
            handle = self._handle.open(OpenArguments(name, None, {}), mode.value, comm)
        except sw.NoDatasetError as error:
            missing = _NoDatasetError(str(error))
            missing.errno, missing.rank = error.errno, error.rank
            raise missing from None
        if mode in (Mode.Read, Mode.ReadRandomAccess):
            return Engine(self, handle, mode, None)
        guard = WriterGuard(handle, comm)
        if handle.lost_steps() and (comm is None or comm.rank == 0):
            warnings.warn(
                lost_steps(handle.path, handle.lost_steps(), handle.current_step()),
                RuntimeWarning,
                2,
            )
        self._writers.add(guard)
        return Engine(self, handle, mode, guard)

    def FlushAll(self) -> None:
        """Flush the writers that are open on this IO."""
        for guard in list(self._writers):
            if not guard.ending:
                guard.handle.flush()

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
        dtype = _type_of(name, array)
        return Variable(
            self._handle.define_variable(name, dtype, shape, start, count, isConstantDims)
        )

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
        handle = self._handle.inquire_variable(name)
        return None if handle is None else Variable(handle)

    def InquireVariable(self, name: str) -> Variable:
        """The result is false if there is no such variable."""
        return self.inquire_variable(name) or AbsentVariable("variable", name)

    def AvailableVariables(self) -> Listing:
        """Describe every variable. The result takes memory for each name."""
        return _with_python_types(self._handle.available_variables())

    def RemoveVariable(self, name: str) -> bool:
        """Forget a definition, and return whether it was there. Its handles become stale."""
        return self._handle.remove_variable(name)

    def RemoveAllVariables(self) -> None:
        """Forget every definition. Their handles become stale."""
        self._handle.remove_all_variables()

    # ---- Attributes ------------------------------------------------------------------------------

    def DefineAttribute(
        self, name: str, array: object, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """Copy `array` as an attribute. ArgumentError if it has another value already."""
        value = to_value(full_name(name, variable_name, separator), array)
        return Attribute(*self._handle.define_attribute(name, value, variable_name, separator))

    def define_attribute(
        self, name: str, content: object = None, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """The same as `DefineAttribute`."""
        return self.DefineAttribute(name, content, variable_name, separator)

    def inquire_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        """Return an open reader's attribute of this name, or else a defined one, or None."""
        found = self._handle.inquire_attribute(name, variable_name, separator)
        return None if found is None else Attribute(*found)

    def InquireAttribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute:
        """The result is false if there is no such attribute."""
        found = self.inquire_attribute(name, variable_name, separator)
        return found or AbsentAttribute("attribute", full_name(name, variable_name, separator))

    def AvailableAttributes(self, varname: str = "", separator: str = "/") -> Listing:
        """Describe every attribute, or those of the variable `varname`."""
        return _with_python_types(self._handle.available_attributes(varname, separator))

    def RemoveAttribute(self, name: str) -> bool:
        """Forget an attribute, and return whether it was there. What is stored stays."""
        return self._handle.remove_attribute(name)

    def RemoveAllAttributes(self) -> None:
        """Forget every attribute. What is stored stays."""
        self._handle.remove_all_attributes()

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
