"""The reading side of an engine: ADIOS2's view of a `stepwell.Dataset`."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell._table import Table
from stepwell.adios2._attribute import owners
from stepwell.adios2._terms import ShapeID, Sizes, StepStatus, fits, spell, type_name
from stepwell.adios2._variable import Definition, Variable

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


class Selection(NamedTuple):
    box: tuple[Sizes, Sizes] | None = None  # start and count
    block: int | None = None
    first: int = 0  # counts the steps that hold the variable
    steps: int = 1


def _holds_local_values(array: sw.Array) -> bool:
    return array.local and array.ndim == 0


def shape_of(array: sw.Array) -> Sizes:
    """Local values read as an array with an element for each."""
    return (len(array.blocks),) if _holds_local_values(array) else array.shape or ()


def _source(array: sw.Array, selection: Selection) -> sw.Array | sw.Block:
    if selection.block is None and (not array.local or _holds_local_values(array)):
        return array
    return array.blocks[selection.block or 0]


def _extent(source: sw.Array | sw.Block) -> Sizes:
    return shape_of(source) if isinstance(source, sw.Array) else source.shape


def _extremes(found: sw.Range | None, dtype: np.dtype[Any], notation: str) -> dict[str, str]:
    if dtype.kind not in "biuf" or dtype.char == "g":
        return {}
    least, greatest = found or (dtype.type(math.nan if dtype.kind == "f" else 0),) * 2
    return {"Max": spell(greatest, notation), "Min": spell(least, notation)}


def listing(definition: Definition, steps: int) -> dict[str, str]:
    """Describe a variable as `AvailableVariables` does, but for its values."""
    return {
        "AvailableStepsCount": str(steps),
        "Shape": ", ".join(map(str, definition.shape)),
        "SingleValue": str(definition.kind is ShapeID.GlobalValue).lower(),
        "Type": type_name(definition.dtype),
    }


class StoredVariable(Variable):
    """A reader's variable. Kept across steps, it refers to the name in the current one."""

    def __init__(self, reading: Reading, array: sw.Array) -> None:
        self._reading, self._name = reading, array.name
        self._selections = reading.selections
        self._latest = array  # saves opening it again, and describes it after the reader closed

    def _selection(self) -> Selection:
        return self._selections.get(self._name) or Selection()

    def _array(self, position: int) -> sw.Array:
        steps = self._stored_steps()
        if position >= len(steps):
            raise sw.BoundsError(
                f"variable {quote(self._name)} has {len(steps)} steps within reach, so none at "
                f"{position}"
            )
        if steps[position] != self._latest.step:
            self._latest = self._reading.dataset.steps[steps[position]][self._name]
        return self._latest

    def _definition(self) -> Definition:
        selection = self._selection()
        array = self._array(selection.first) if self._reading.has_data() else self._latest
        if array.shape == ():
            return Definition(array.dtype, ShapeID.GlobalValue, (), (), ())
        shape = shape_of(array)
        start, count = selection.box or ((0,) * len(shape), _extent(_source(array, selection)))
        kind = ShapeID.GlobalArray if shape else ShapeID.LocalArray
        return Definition(array.dtype, kind, shape, start, count)

    def _select_box(self, start: Sizes, count: Sizes) -> None:
        # A box is within the chosen block of a local array, but replaces that of a global one.
        block = None if shape_of(self._latest) else self._selection().block
        self._select(box=(start or (0,) * len(count), count), block=block)

    def _select(self, **changes: Any) -> None:
        if self._reading.step is not None and changes.get("first", 0) + changes.get("steps", 1) > 1:
            raise self._refusal("steps cannot be selected once BeginStep was called")
        if "block" in changes:
            changes.setdefault("box", None)
        self._selections.set(self._name, self._selection()._replace(**changes))

    def _block(self) -> int:
        return self._selection().block or 0

    def _selected_steps(self) -> int:
        return self._selection().steps

    def _stored_steps(self) -> Sequence[int]:
        return self._reading.steps_of(self._name)

    def _shape_at(self, position: int) -> Sizes:
        return shape_of(self._array(position if self._reading.step is None else 0))

    def _whole(self) -> sw.Array | sw.Series:
        return self._reading.dataset[self._name] if self._reading.step is None else self._array(0)

    def _listing(self) -> dict[str, str]:
        definition = self._definition()
        fields = listing(definition, self.Steps())
        fields |= _extremes(self._whole().range, definition.dtype, "e")
        return dict(sorted(fields.items()))

    def _read(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Return the selection, with an axis for the steps in front. `out` has that shape."""
        selection = self._selection()
        # Too many steps are refused here, before anything is allocated.
        self._array(selection.first + selection.steps - 1)
        array = self._array(selection.first)
        whole = _extent(_source(array, selection))
        start, count = selection.box or ((0,) * len(whole), whole)
        self._check_box(array, start, count, whole)
        if out is None:
            out = np.empty((selection.steps, *count), array.dtype)
        out = out.reshape(selection.steps, *count)
        key = tuple(slice(low, low + length) for low, length in zip(start, count, strict=True))
        for index in range(selection.steps):
            array = self._array(selection.first + index)
            source = _source(array, selection)
            if selection.box is None and _extent(source) != whole:
                raise sw.MismatchError(
                    f"variable {quote(self._name)} changes its shape from {whole} to "
                    f"{_extent(source)} in step {array.step}; read those steps separately"
                )
            self._check_box(array, start, count, _extent(source))
            if source is array and array.local:
                for at, block in enumerate(array.blocks[key[0]]):
                    block.read(..., out=out[index, at, ...])
            else:
                source.read((*key, ...), out=out[index, ...])
        return out

    def _check_box(self, array: sw.Array, start: Sizes, count: Sizes, extent: Sizes) -> None:
        ends = [low + length for low, length in zip(start, count, strict=True)]
        if len(ends) != len(extent) or any(map(int.__gt__, ends, extent)):
            raise sw.BoundsError(
                f"variable {quote(self._name)}, step {array.step}: start {start} and count {count} "
                f"reach outside the shape {extent}"
            )

    def _read_into(self, buffer: NDArray[Any]) -> None:
        definition, steps = self._definition(), self._selected_steps()
        if not isinstance(buffer, np.ndarray) or buffer.dtype != definition.dtype:
            found = buffer.dtype if isinstance(buffer, np.ndarray) else type(buffer).__name__
            raise sw.TypeMismatchError(
                f"variable {quote(self._name)} needs an array of {definition.dtype}, not {found}"
            )
        size = steps * math.prod(definition.count)
        if buffer.ndim == 1:
            buffer = buffer[:size]  # A longer one is in order: the data is at its start.
        if not fits(buffer.shape, (steps, *definition.count)):
            raise self._refusal(
                f"{steps} steps of count {definition.count} do not match a buffer of shape "
                f"{buffer.shape}"
            )
        if not buffer.flags.writeable:
            raise self._refusal("the buffer is read-only")
        if buffer.flags.c_contiguous:
            self._read(buffer)
        else:
            buffer[...] = self._read().reshape(buffer.shape)


class Reading:
    """Sees all steps at once, until the first `begin_step`; from then on, only the current one."""

    def __init__(self, dataset: sw.Dataset, comm: Comm | None) -> None:
        self.dataset = dataset
        self.step: sw.Step | None = None
        self.in_step = False
        self.selections: Table[Selection] = Table()
        self._comm = comm
        self._arrived: sw.Step | None = None  # here, but not yet on all ranks
        # A step and the variables' attributes up to it, so that a listing in each step is cheap.
        self._listed: tuple[int, dict[str, Any]] | None = None
        self._gathered: Table[tuple[int, dict[str, Any]]] = Table()  # the same for one variable
        self._last_series: sw.Series | None = None

    def begin_step(self, timeout: float | None, keeps_selections: bool) -> StepStatus:
        if self.in_step:
            raise sw.OrderError(f"dataset {quote(self.dataset.path)}: BeginStep inside a step")
        first, late = None if self.step is None else self.step.index + 1, 0
        try:
            if self._arrived is None:
                self._arrived = next(self.dataset.follow(timeout, first_step=first), None)
        except sw.TimedOutError:
            late = 1
        # The ranks must all take the same way, though only some may have run out of time.
        if timeout is not None and self._comm is not None:
            late = self._comm.allreduce(late)
        if late:
            return StepStatus.NotReady
        if self._arrived is None:
            return StepStatus.EndOfStream
        if self.step is None or not keeps_selections:
            self.selections = Table()
        self.step, self._arrived = self._arrived, None
        self.in_step = True
        return StepStatus.OK

    def end_step(self) -> None:
        if not self.in_step:
            raise sw.OrderError(f"dataset {quote(self.dataset.path)}: EndStep outside a step")
        self.in_step = False

    def has_data(self) -> bool:
        return not self.dataset.closed and (self.step is None or self.in_step)

    # ---- Variables -------------------------------------------------------------------------------

    def steps_of(self, name: str) -> Sequence[int]:
        """Return the numbers of the steps in which a get can find the name."""
        if self.step is not None:
            return [self.step.index] if name in self.step else []
        if self._last_series is None or self._last_series.name != name:
            self._last_series = self.dataset[name]
        return self._last_series.steps

    def variable(self, name: str) -> StoredVariable | None:
        if self.step is not None:
            array = self.step.get(name)
        else:
            array = self.dataset[name].at(self.steps_of(name)[0]) if name in self.dataset else None
        return None if array is None else StoredVariable(self, array)

    def variables(self) -> Iterator[StoredVariable]:
        names = self.dataset if self.step is None else self.step
        return filter(None, map(self.variable, names))

    def blocks(self, name: str, step: int, counts_all_steps: bool) -> list[dict[str, str]]:
        """Describe those of the current step, or if there is none, of `step`."""
        array = None
        if self.step is not None:
            array = self.step.get(name)
        elif name in self.dataset:
            steps = range(len(self.dataset.steps)) if counts_all_steps else self.steps_of(name)
            array = self.dataset.steps[steps[step]].get(name) if step < len(steps) else None
        return [] if array is None else [_describe_block(array, block) for block in array.blocks]

    # ---- Attributes ------------------------------------------------------------------------------

    def _dataset_attributes(self) -> Mapping[str, Any]:
        return self.dataset.attrs if self.step is None else self.step.attrs

    def _attributes_of(self, name: str) -> Mapping[str, Any]:
        """In ADIOS2 they outlast their variable's steps, and a later run need not repeat them."""
        current = None if self.step is None else self.step.get(name)
        try:
            series = self.dataset[name]
            held = len(series) if self.step is None else series.position(self.step.index + 1)
        except (sw.NoVariableError, sw.UnsupportedError, sw.ArgumentError):
            return {} if current is None else current.attrs
        found = self._gather(series, series.steps[:held]) if held else {}
        return found if self.step is not None else found | dict(series.attrs)

    def _gather(self, series: sw.Series, steps: Sequence[int]) -> dict[str, Any]:
        """Return the latest value of each attribute in these steps, going on from the last call."""
        through, found = self._gathered.get(series.name) or (steps[0], None)
        if found is None or not steps[0] <= through <= steps[-1]:
            through, found = steps[0], dict(series.at(steps[0]).attrs)
        if through < steps[-1]:
            for _, changes in series._changes(steps[series.position(through) :]):
                found.update((key, value) for key, value in changes.items() if value is not None)
            self._gathered.set(series.name, (steps[-1], found))
        return found

    def attribute(self, name: str) -> Any:
        """Return the value with this full name, or None."""
        for owner, key in owners(name):
            if (value := self._attributes_of(owner).get(key)) is not None:
                return value
        return self._dataset_attributes().get(name)

    def attributes(self, prefix: str) -> dict[str, Any]:
        """Return, by full name, at least those whose names start with `prefix`."""
        step, listed = self.step, None if prefix else self._listed
        try:
            if step is not None and listed is not None:
                since = self.dataset.steps[listed[0] + 1 : step.index + 1]
                names = {name for later in since for name in later}
            else:
                names = {*self.dataset.names(prefix), *(owner for owner, _ in owners(prefix))}
        except (sw.OrderError, sw.NoStepError):  # A stream has only its current step.
            names = set(step or ())
        found = {} if listed is None else listed[1]
        for name in names:
            found |= {f"{name}/{key}": value for key, value in self._attributes_of(name).items()}
        if step is not None and not prefix:
            self._listed = step.index, found
        return {**self._dataset_attributes(), **found}


def _describe_block(array: sw.Array, block: sw.Block) -> dict[str, str]:
    start, count = block.start or (), block.shape
    if _holds_local_values(array):
        start, count = (block.index,), (1,)
    return {
        "BlockID": str(block.index),
        "Count": ",".join(map(str, count)),
        "IsReverseDims": "False",
        "IsValue": str(array.ndim == 0),
        "Max": "",
        "Min": "",
        **_extremes(block.range, array.dtype, "g"),
        "Start": ",".join(map(str, start)),
        "WriterID": str(block.rank),
    }
