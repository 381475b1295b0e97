"""`open` and its `File`: the high-level API of ADIOS2 up to 2.9."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, SupportsIndex

from numpy.typing import NDArray

import stepwell as sw
from stepwell._adios2 import to_sizes
from stepwell._errors import quote
from stepwell.adios2._adios import ADIOS
from stepwell.adios2._engine import Engine
from stepwell.adios2._io import IO
from stepwell.adios2._stream import prepare_get, put_by_name, required_attribute, to_mode
from stepwell.adios2._terms import Dims, LocalValueDim, Mode, StepStatus

if TYPE_CHECKING:
    from stepwell._open import Path


def _bind(given: Iterable[Any], names: str, keywords: dict[str, Any]) -> dict[str, Any]:
    """Name the arguments of a call that has several forms, once its form is known."""
    given, allowed = list(given), names.split()
    bound = dict(zip(allowed, given, strict=False))
    if len(given) > len(allowed) or not keywords.keys() <= set(allowed[len(given) :]):
        raise sw.TypeMismatchError(f"this form of the call takes {', '.join(allowed)}")
    return bound | keywords


def open(name: Path, mode: str, *arguments: Any, **keywords: Any) -> File:
    """Collective. Return a `File`, which is the caller's to close.

    After `mode` may come `comm`, and then `engine_type` or `config_file, io_in_config_file`.
    """
    comm = keywords.pop("comm", None)
    if arguments and not isinstance(arguments[0], (str, os.PathLike)):
        comm, arguments = arguments[0], arguments[1:]
    if len(arguments) == 2 or "io_in_config_file" in keywords:
        given = _bind(arguments, "config_file io_in_config_file", keywords)
        io = ADIOS(given.get("config_file"), comm).DeclareIO(given["io_in_config_file"])
    else:
        io = ADIOS(comm).DeclareIO("file")
        io.SetEngine(_bind(arguments, "engine_type", keywords).get("engine_type", ""))
    return File(io, name, to_mode(mode))


class File:
    """A writer opens at its first use, so that parameters can be set before that."""

    def __init__(self, io: IO, name: Path, mode: Mode) -> None:
        self._io, self._name, self._mode = io, name, mode
        if mode in (Mode.Read, Mode.ReadRandomAccess):
            self._engine = io.Open(name, mode)

    @cached_property
    def _engine(self) -> Engine:
        return self._io.Open(self._name, self._mode)

    def __repr__(self) -> str:
        return f"<stepwell.adios2.File {quote(os.fsdecode(self._name))}>"

    def __enter__(self) -> File:
        return self

    def __exit__(self, *exception: Any) -> None:
        if exception[0] is None or "_engine" in vars(self):
            self._engine.__exit__(*exception)

    def close(self) -> None:
        """Collective. End a step that is still open, and close."""
        self._engine.Close()

    def _unopened(self) -> IO:
        if self._io._writers:
            raise sw.OrderError("parameters must be set before the first write")
        return self._io

    def set_parameter(self, key: str, value: str) -> None:
        """Set one of ADIOS2's parameters. Raises OrderError after the first write."""
        self._unopened().SetParameter(key, value)

    def set_parameters(self, parameters: Mapping[str, str]) -> None:
        """Set several parameters. Raises OrderError after the first write."""
        self._unopened().SetParameters(parameters)

    def add_transport(self, type: str, parameters: Mapping[str, str] = {}) -> int:
        """Add a transport, and return its number."""
        return self._io.AddTransport(type, parameters)

    # ---- Steps -----------------------------------------------------------------------------------

    def __iter__(self) -> File:
        return self

    def __next__(self) -> File:
        self._engine._require_reader()
        if self._engine.BetweenStepPairs():
            self._engine.EndStep()
        if self._engine.BeginStep() is not StepStatus.OK:
            raise StopIteration
        return self

    def end_step(self) -> None:
        """Collective. End the step, which a writer commits."""
        self._engine.EndStep()

    def current_step(self) -> int:
        """Return the number of the current step."""
        return self._engine.CurrentStep()

    def steps(self) -> int:
        """Return the number of steps written, or seen so far."""
        return self._engine.Steps()

    # ---- Variables -------------------------------------------------------------------------------

    def available_variables(self, keys: Iterable[str] = ()) -> dict[str, dict[str, str]]:
        """`keys` chooses among the fields of each variable."""
        wanted = {key.lower() for key in keys}
        return {
            name: {key: text for key, text in fields.items() if not wanted or key.lower() in wanted}
            for name, fields in self._io.AvailableVariables().items()
        }

    def write(self, name: str, array: Any = None, *arguments: Any, **keywords: Any) -> None:
        """Then come `shape, start, count[, operations]` or `local_value`, and last `end_step`."""
        content = keywords.pop("string", array)
        if "local_value" in keywords or (arguments and isinstance(arguments[0], int)):
            form = "local_value end_step"
        elif len(arguments) == 4 and isinstance(arguments[3], int):
            form = "shape start count end_step"
        else:
            form = "shape start count operations end_step"
        given = _bind(arguments, form, keywords)
        shape, start, count = (
            to_sizes(given.get(key, ()), key) for key in ("shape", "start", "count")
        )
        if given.get("local_value"):
            shape = (LocalValueDim,)
        operations = given.get("operations", ())
        put_by_name(self._engine, name, content, (shape, start, count), operations)
        if given.get("end_step"):
            self.end_step()

    def read(self, name: str, *arguments: Any, **keywords: Any) -> NDArray[Any]:
        """Then may come `start, count[, step_start, step_count]`, and last `block_id`."""
        if len(arguments) == 1 and not isinstance(arguments[0], Iterable):
            form = "block_id"
        elif len(arguments) > 3 or "step_count" in keywords:
            form = "start count step_start step_count block_id"
        else:
            form = "start count block_id"
        given = _bind(arguments, form, keywords)
        values = self._read(name, **given)
        return values if "step_count" in given else values[0, ...]

    def read_string(self, name: str, *arguments: Any, **keywords: Any) -> list[str]:
        """Then may come `step_start, step_count`, and last `block_id`."""
        over_steps = len(arguments) > 1 or "step_count" in keywords
        form = "step_start step_count block_id" if over_steps else "block_id"
        values = self._read(name, **_bind(arguments, form, keywords))
        if values.dtype != object:
            raise sw.TypeMismatchError(f"variable {quote(name)} is not text; use read")
        return list(values.ravel().tolist())

    def _read(
        self,
        name: str,
        start: Dims = (),
        count: Dims = (),
        step_start: SupportsIndex = 0,
        step_count: SupportsIndex = 1,
        block_id: SupportsIndex = 0,
    ) -> NDArray[Any]:
        """Here, unlike in a `Stream`, no selection outlasts its call."""
        self._engine._require_reader()
        variable = self._io.InquireVariable(name)
        block = block_id if block_id or not variable.Shape() else None
        steps = step_start, step_count
        try:
            prepare_get(self._engine, variable, start, count, block, steps)
            return self._engine._handle.read(variable._handle)
        finally:
            variable._handle.select_all()

    # ---- Attributes ------------------------------------------------------------------------------

    def available_attributes(self) -> dict[str, dict[str, str]]:
        """Describe every attribute."""
        return self._io.AvailableAttributes()

    def write_attribute(
        self,
        name: str,
        array: object,
        variable_name: str = "",
        separator: str = "/",
        end_step: bool = False,
    ) -> None:
        """Copy `array` as an attribute. With `end_step`, this is collective."""
        self._io.DefineAttribute(name, array, variable_name, separator)
        if end_step:
            self.end_step()

    def read_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> NDArray[Any]:
        """Return an attribute's numbers. Raises NoAttributeError or TypeMismatchError."""
        return required_attribute(self._io, name, variable_name, separator).Data()

    def read_attribute_string(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> list[str]:
        """Return an attribute's strings. Raises NoAttributeError or TypeMismatchError."""
        return required_attribute(self._io, name, variable_name, separator).DataString()
