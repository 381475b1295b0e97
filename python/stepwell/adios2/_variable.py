"""Variables."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import SupportsIndex

from stepwell import _adios2
from stepwell._errors import quote
from stepwell.adios2 import _terms
from stepwell.adios2._operator import Operator
from stepwell.adios2._terms import (
    Absent,
    Accuracy,
    Dims,
    Handle,
    L2_norm,
    ShapeID,
    python_type,
    unsupported,
)


class Variable(Handle):
    """From `IO.DefineVariable` or `IO.InquireVariable`."""

    _accuracy = 0.0, L2_norm, False  # as requested

    def __init__(self, handle: _adios2.Variable) -> None:
        self._handle = handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Variable) and self.Name() == other.Name()

    def __hash__(self) -> int:
        return hash(self.Name())

    def __repr__(self) -> str:
        return f"<stepwell.adios2.Variable {quote(self.Name())}>"

    # ---- Description -----------------------------------------------------------------------------

    def Name(self) -> str:
        """Return the name."""
        return self._handle.name

    def Type(self) -> str:
        """Return ADIOS2's name for the type, such as "double"."""
        return python_type(self._handle.type())

    def Sizeof(self) -> int:
        """Return the bytes in one element."""
        return self._handle.dtype().itemsize

    def ShapeID(self) -> _terms.ShapeID:
        """Return what kind of variable it is."""
        return ShapeID(self._handle.kind())

    def SingleValue(self) -> bool:
        """Tell whether it is a global or a local value, and not an array."""
        return self.ShapeID() in (ShapeID.GlobalValue, ShapeID.LocalValue)

    def Shape(self, step: SupportsIndex | None = None) -> list[int]:
        """Return the global shape; `step` counts the steps that hold the variable."""
        return list(self._handle.shape(step))

    def Start(self) -> list[int]:
        """Return where the selection starts."""
        return list(self._handle.box()[0])

    def Count(self) -> list[int]:
        """Return the shape of the selection."""
        return list(self._handle.box()[1])

    def SelectionSize(self) -> int:
        """Return the number of selected elements, in all selected steps."""
        return self._handle.size() if self._handle.is_stored() else math.prod(self.Count())

    def BlockID(self) -> int:
        """Return the number of the selected block, or 0."""
        return self._handle.block()

    def Steps(self) -> int:
        """Return how many steps within a reader's reach hold the variable."""
        return self._handle.steps()

    def StepsStart(self) -> int:
        """Return 0, as steps are counted from the first that holds the variable."""
        return 0

    # ---- Selection -------------------------------------------------------------------------------

    def SetShape(self, shape: Dims) -> None:
        """Reshape a global array from the next put on. ArgumentError with constant dimensions."""
        self._handle.set_shape(shape)

    def SetSelection(self, selection: Sequence[Dims]) -> None:
        """Select the box `(start, count)`."""
        start, count = selection
        self._handle.select_box(start, count)

    def SetBlockSelection(self, block_id: SupportsIndex) -> None:
        """Select one block of a reader's variable, in place of a box."""
        self._handle.select_block(block_id)

    def SetStepSelection(self, step_selection: Dims) -> None:
        """Select `(first, count)` among the steps that hold the variable."""
        first, count = step_selection
        self._handle.select_steps(first, count)

    def SetAccuracy(self, accuracy: Accuracy) -> None:
        """Allow reads an error. They still return the values as stored, which meets any."""
        self._accuracy = accuracy.error, accuracy.norm, accuracy.relative

    def set_accuracy(self, error: float, norm: float, relative: bool) -> None:
        """The same as `SetAccuracy`."""
        self._accuracy = error, norm, relative

    def GetAccuracyRequested(self) -> Accuracy:
        """Return what `SetAccuracy` was given."""
        return Accuracy(*self._accuracy)

    def GetAccuracy(self) -> Accuracy:
        """Return the error that reading adds, which is 0."""
        if self._handle.is_stored():
            return Accuracy(0.0, L2_norm, False)
        return Accuracy(0.0, *self._accuracy[1:])

    # ---- Compression -----------------------------------------------------------------------------

    def AddOperation(self, operation: Operator | str, params: Mapping[str, str] = {}) -> int:
        """Ask for compression, from the next put on, and return the operation's number."""
        if isinstance(operation, str):
            return self._handle.add_operation(operation, params)
        return self._handle.add_operation(operation.Type(), {**operation.Parameters(), **params})

    def add_operation_string(self, name: str, params: Mapping[str, str] = {}) -> int:
        """The same as `AddOperation`, by the operator's kind."""
        return self.AddOperation(name, params)

    def Operations(self) -> list[Operator]:
        """Return the operations that were added."""
        return list(map(Operator, self._handle.operations()))

    def RemoveOperations(self) -> None:
        """Remove them, from the next put on."""
        self._handle.remove_operations()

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
    get_accuracy = GetAccuracy
    add_operation = AddOperation
    operations = Operations
    remove_operations = RemoveOperations


class AbsentVariable(Absent, Variable):
    pass


class DerivedVariable:
    """No call returns one, since derived variables are not supported."""

    __init__ = unsupported("derived variables")
