"""The writing side of an engine: ADIOS2's puts, steps and attributes on a `stepwell.Writer`."""

from __future__ import annotations

import contextlib
from collections import OrderedDict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

import stepwell as sw
from stepwell._casting import as_array
from stepwell._errors import quote
from stepwell._table import IN_MEMORY
from stepwell.adios2._terms import ShapeID, Sizes, fits
from stepwell.adios2._variable import Definition

if TYPE_CHECKING:
    from stepwell.adios2._io import IO

_ANY = "stepwell.operations"  # a name to translate operations under, which no other rule has


@dataclass(slots=True)
class _Live:
    """A variable as the writer has it defined."""

    variable: sw.Variable
    form: tuple[object, ...]  # what only a new definition can change
    step: int = -1  # of its last put


def _fitted(name: str, content: Any, count: Sizes) -> Any:
    """Give a flat or nested buffer the block's shape. The put refuses what then differs."""
    if not count and isinstance(content, (str, int, float, complex)):
        return content
    array = as_array(content)
    if array.shape != count and fits(array.shape, count):
        array = array.reshape(count)
    elif array.ndim != len(count):
        raise sw.ArgumentError(
            f"variable {quote(name)}: count is {count}, but the value has shape {array.shape}"
        )
    # Python's own numbers are cast by value, and arrays by type.
    return array.tolist() if isinstance(content, list) and array.size else array


class Writing:
    """A put outside a step begins one, and closing ends it."""

    def __init__(self, writer: sw.Writer, io: IO) -> None:
        self.writer = writer
        self.in_step = False  # between the script's own BeginStep and EndStep
        self._begins_steps = False
        self._io = io
        self._translated: tuple[object, Any] = [], None  # the last operations, as a compression
        self._live: OrderedDict[str, _Live] = OrderedDict()
        self._due = dict(io._attributes)  # the dataset's attributes that are not stored yet

    def begin_step(self) -> None:
        if self.in_step:
            raise sw.OrderError(f"dataset {quote(self.writer.path)}: BeginStep inside a step")
        self._enter_step()
        self.in_step = self._begins_steps = True

    def _enter_step(self) -> None:
        if not self.writer.in_step:
            self.writer.begin_step()

    def end_step(self) -> None:
        if not self._begins_steps:
            self._enter_step()  # Other ranks may have begun it with a put.
        self._store_attributes()
        self.in_step = False
        try:
            self.writer.end_step()
        except sw.Error:
            self._restate_attributes()
            raise
        self._due.clear()
        self._io._homeless.clear()

    def close(self) -> None:
        with self.writer:
            if self.writer.step_index == 0:
                self._enter_step()  # as above
            if self.writer.in_step:
                self.end_step()
            else:
                self._store_attributes()
                self._io._homeless.clear()

    def put(self, name: str, definition: Definition, content: Any) -> None:
        kind, count = definition.kind, definition.count or definition.shape
        if kind is ShapeID.LocalValue:
            count = ()
        value = _fitted(name, content, count)
        live = self._define(name, definition, len(count))
        self._enter_step()
        if kind is ShapeID.GlobalArray:
            start, shape = definition.start or None, definition.shape
            self.writer.put(live.variable, value, start=start, count=count, shape=shape)
        else:
            self.writer.put(live.variable, value, count=count)
        live.step = self.writer.step_index
        self._io._homeless.pop(name, None)

    def _compression(self, name: str, operations: list[dict[str, str]]) -> Any:
        """None leaves it to the parameters, as when STEPWELL_CONFIG has rules of its own."""
        if not operations:
            return None
        if operations != self._translated[0]:
            try:
                rule = self._io._rules_for(self.writer.path, {_ANY: operations}).get(_ANY, {})
            except sw.ParameterError:
                self._io._rules_for(self.writer.path, {name: operations})  # to raise with its name
                raise
            self._translated = operations, rule.get("compression")
        return self._translated[1]

    def _define(self, name: str, definition: Definition, ndim: int) -> _Live:
        joined = definition.kind is ShapeID.JoinedArray
        row = definition.shape[1:] if joined else None
        operations = [
            added.Parameters() | {"type": added.Type()} for added in definition.operations
        ]
        form = definition.dtype, definition.kind, ndim, row, operations
        live = self._live.get(name)
        if live is not None and live.form == form:
            return live
        compression = self._compression(name, operations)
        if live is not None:
            self.writer.undefine(self._live.pop(name).variable)
        elif len(self._live) >= IN_MEMORY:
            self.writer.undefine(self._live.popitem(last=False)[1].variable)
        dtype = str if definition.dtype.kind in "OU" else definition.dtype
        attrs = self._io._variable_attributes.get(name)
        options: dict[str, Any] = {"attrs": attrs, "compression": compression}
        if definition.kind in (ShapeID.LocalArray, ShapeID.LocalValue):
            variable = self.writer.define(name, dtype, local=True, ndim=ndim, **options)
        else:
            shape = definition.shape if row is None else row
            variable = self.writer.define(name, dtype, shape, join=joined, **options)
        live = self._live[name] = _Live(variable, form)
        return live

    # ---- Attributes ------------------------------------------------------------------------------

    def describe_dataset(self, name: str, value: NDArray[Any]) -> None:
        self._due[name] = value

    def describe_variable(self, variable: str, name: str, value: NDArray[Any]) -> bool:
        """Return whether the open step will store it."""
        live = self._live.get(variable)
        if live is None:
            return False
        live.variable.attrs[name] = value
        return live.step == self.writer.step_index

    def _store_attributes(self) -> None:
        for name, value in self._due.items():
            if name in self._io._attributes:  # It may have been removed since.
                self.writer.attrs[name] = value
        # A variable's attributes are stored with its data. Where there is none, they go by their
        # full names among the dataset's, since ADIOS2's readers expect them from this step on.
        for variable, attributes in self._io._homeless.items():
            for name, value in attributes.items():
                self.writer.attrs[f"{variable}/{name}"] = value

    def _restate_attributes(self) -> None:
        """A failed step takes its changes with it, but the script still has them defined."""
        with contextlib.suppress(sw.Error):  # The step's own failure is the one to report.
            for name, live in self._live.items():
                live.variable.attrs.update(self._io._variable_attributes.get(name) or {})
                live.step = -1
