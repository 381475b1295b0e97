"""Variables. A handle has no state of its own: that is in a table, which may be on disk."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np

import stepwell as sw
from stepwell._errors import quote
from stepwell.adios2 import _terms
from stepwell.adios2._operator import Operator
from stepwell.adios2._terms import (
    Absent,
    Dims,
    Handle,
    JoinedDim,
    LocalValueDim,
    ShapeID,
    Sizes,
    to_sizes,
    type_name,
    unsupported,
)

if TYPE_CHECKING:
    from stepwell.adios2._io import IO


class Definition(NamedTuple):
    """What a variable is, and which part of it the next put or get is for."""

    dtype: np.dtype[Any]
    kind: ShapeID
    shape: Sizes
    start: Sizes
    count: Sizes  # type: ignore[assignment]  # hides tuple's method
    constant: bool = False
    operations: tuple[Operator, ...] = ()
    serial: int = 0  # tells it from a later definition of the same name

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpack, (self.dtype.str, self.kind.value, *self[2:])  # half the bytes on disk


def _unpack(dtype: str, kind: int, *others: Any) -> Definition:
    return Definition(np.dtype(dtype), ShapeID(kind), *others)


def kind_of(name: str, shape: Sizes, start: Sizes, count: Sizes) -> ShapeID:
    if not shape and not start:
        return ShapeID.LocalArray if count else ShapeID.GlobalValue
    if shape == (LocalValueDim,):
        return ShapeID.LocalValue
    if JoinedDim in shape[1:]:
        raise sw.UnsupportedError(f"variable {quote(name)}: only the first axis can be JoinedDim")
    if JoinedDim in shape:
        if len(count) == len(shape) and not any(start):
            return ShapeID.JoinedArray
    elif len(start) == len(count) and len(count) in (0, len(shape)):
        return ShapeID.GlobalArray
    raise sw.ArgumentError(
        f"variable {quote(name)}: shape {shape}, start {start} and count {count} do not go together"
    )


class Variable(Handle):
    """From `IO.DefineVariable` or `IO.InquireVariable`."""

    _name: str

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"<stepwell.adios2.Variable {quote(self._name)}>"

    # ---- What a writer's variable and a reader's do differently ----------------------------------

    def _definition(self) -> Definition:
        raise self._refusal("it has no definition")

    def _redefine(self, **changes: Any) -> None:
        raise self._refusal("it comes from a reader, so only its selection can change")

    def _select_box(self, start: Sizes, count: Sizes) -> None:
        self._redefine(start=start, count=count)

    def _select(self, **changes: Any) -> None:
        raise self._refusal("blocks and steps are selected on what a reader's IO inquires")

    def _block(self) -> int:
        return 0

    def _selected_steps(self) -> int:
        return 1

    def _stored_steps(self) -> Sequence[int]:
        return ()

    def _shape_at(self, position: int) -> Sizes:
        return self._definition().shape

    def _refusal(self, cause: str) -> sw.Error:
        return sw.ArgumentError(f"variable {quote(self._name)}: {cause}")

    # ---- Description -----------------------------------------------------------------------------

    def Name(self) -> str:
        """Return the name."""
        return self._name

    def Type(self) -> str:
        """Return ADIOS2's name for the type, such as "double"."""
        return type_name(self._definition().dtype)

    def Sizeof(self) -> int:
        """Return the bytes in one element."""
        return self._definition().dtype.itemsize

    def ShapeID(self) -> _terms.ShapeID:
        """Return what kind of variable it is."""
        return self._definition().kind

    def SingleValue(self) -> bool:
        """Tell whether it is a global or a local value, and not an array."""
        return self._definition().kind in (ShapeID.GlobalValue, ShapeID.LocalValue)

    def Shape(self, step: SupportsIndex | None = None) -> list[int]:
        """Return the global shape; `step` counts the steps that hold the variable."""
        if step is None:
            return list(self._definition().shape)
        return list(self._shape_at(*to_sizes([step], "step")))

    def Start(self) -> list[int]:
        """Return where the selection starts."""
        return list(self._definition().start)

    def Count(self) -> list[int]:
        """Return the shape of the selection."""
        return list(self._definition().count)

    def SelectionSize(self) -> int:
        """Return the number of selected elements, in all selected steps."""
        return math.prod(self._definition().count) * self._selected_steps()

    def BlockID(self) -> int:
        """Return the number of the selected block, or 0."""
        return self._block()

    def Steps(self) -> int:
        """Return how many steps within a reader's reach hold the variable."""
        return len(self._stored_steps())

    def StepsStart(self) -> int:
        """Return 0, as steps are counted from the first that holds the variable."""
        return 0

    # ---- Selection -------------------------------------------------------------------------------

    def SetShape(self, shape: Dims) -> None:
        """Reshape a global array from the next put on. ArgumentError with constant dimensions."""
        definition, sizes = self._definition(), to_sizes(shape, "shape")
        if definition.constant:
            raise self._refusal("it was defined with constant dimensions")
        if definition.kind is not ShapeID.GlobalArray and sizes != definition.shape:
            raise self._refusal(f"a {definition.kind.name} has no shape to set")
        self._redefine(shape=sizes)

    def SetSelection(self, selection: Sequence[Dims]) -> None:
        """Select the box `(start, count)`."""
        start, count = selection
        start, count = to_sizes(start, "start"), to_sizes(count, "count")
        definition = self._definition()
        if definition.constant:
            raise self._refusal("it was defined with constant dimensions")
        if definition.kind is ShapeID.GlobalValue:
            raise self._refusal("a single value has no parts to select")
        ndim = len(definition.shape or definition.count)
        may_lack_start = definition.kind is not ShapeID.GlobalArray
        if len(count) != ndim or not (len(start) == ndim or (may_lack_start and not start)):
            raise self._refusal(f"it has {ndim} dimensions, unlike start {start} and count {count}")
        self._select_box(start, count)

    def SetBlockSelection(self, block_id: SupportsIndex) -> None:
        """Select one block of a reader's variable, in place of a box."""
        (block,) = to_sizes([block_id], "block_id")
        self._select(block=block)

    def SetStepSelection(self, step_selection: Dims) -> None:
        """Select `(first, count)` among the steps that hold the variable."""
        first, steps = to_sizes(step_selection, "step_selection")
        if not steps:
            raise self._refusal("a selection needs at least one step")
        self._select(first=first, steps=steps)

    # ---- Compression -----------------------------------------------------------------------------

    def AddOperation(self, operation: Operator | str, params: Mapping[str, str] = {}) -> int:
        """Ask for compression, from the next put on, and return the operation's number."""
        if isinstance(operation, str):
            added = Operator(operation, operation, params)
        else:
            added = Operator(
                operation._name, operation.Type(), {**operation.Parameters(), **params}
            )
        earlier = self._definition().operations
        self._redefine(operations=(*earlier, added))
        return len(earlier)

    def add_operation_string(self, name: str, params: Mapping[str, str] = {}) -> int:
        """The same as `AddOperation`, by the operator's kind."""
        return self.AddOperation(name, params)

    def Operations(self) -> list[Operator]:
        """Return the operations that were added."""
        return list(self._definition().operations)

    def RemoveOperations(self) -> None:
        """Remove them, from the next put on."""
        self._redefine(operations=())

    SetAccuracy = set_accuracy = unsupported("reading at a chosen accuracy")
    GetAccuracy = GetAccuracyRequested = get_accuracy = SetAccuracy
    StoreStatsOnly = store_stats_only = unsupported("storing statistics without their data")

    name = Name
    type = Type
    sizeof = Sizeof
    shape_id = ShapeID
    single_value = SingleValue
    shape = Shape
    start = Start
    count = Count
    selection_size = SelectionSize
    block_id = BlockID
    steps = Steps
    steps_start = StepsStart
    set_shape = SetShape
    set_selection = SetSelection
    set_block_selection = SetBlockSelection
    set_step_selection = SetStepSelection
    add_operation = AddOperation
    operations = Operations
    remove_operations = RemoveOperations


class AbsentVariable(Absent, Variable):
    pass


class DefinedVariable(Variable):
    """A writer's variable."""

    def __init__(self, io: IO, name: str, serial: int) -> None:
        self._io, self._name, self._serial = io, name, serial

    def _definition(self) -> Definition:
        definition = self._io._definitions.get(self._name)
        if definition is None or definition.serial != self._serial:
            raise sw.StaleError(f"variable {quote(self._name)}: it was removed from its IO")
        return definition

    def _redefine(self, **changes: Any) -> None:
        self._io._definitions.set(self._name, self._definition()._replace(**changes))
