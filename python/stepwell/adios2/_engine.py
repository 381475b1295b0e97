"""ADIOS2's engine: an open dataset."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any, SupportsIndex

from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell.adios2._reading import Reading, StoredVariable
from stepwell.adios2._terms import Handle, Mode, StepMode, StepStatus, to_sizes, unsupported
from stepwell.adios2._variable import Variable
from stepwell.adios2._writing import Writing

if TYPE_CHECKING:
    from stepwell.adios2._io import IO


class Engine(Handle):
    """From `IO.Open`. Puts and gets take effect at once, in either `Mode`."""

    def __init__(self, io: IO, name: str, mode: Mode, side: Reading | Writing) -> None:
        self._io, self._name, self._mode, self._side = io, name, mode, side
        self._open = True

    def __bool__(self) -> bool:
        return self._open

    def __repr__(self) -> str:
        state = self._mode.name if self else "closed"
        return f"<stepwell.adios2.Engine {quote(self._name)}, {state}>"

    def __enter__(self) -> Engine:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is not None and self and isinstance(self._side, Writing):
            self._detach()
            self._side.writer.__exit__(kind, exception, traceback)  # cancels the unfinished step
        self.Close()

    def _writing(self) -> Writing:
        if not isinstance(self._side, Writing):
            raise sw.OrderError(f"dataset {quote(self._name)} is open for reading")
        return self._side

    def _reading(self) -> Reading:
        if not isinstance(self._side, Reading):
            raise sw.OrderError(f"dataset {quote(self._name)} is open for writing")
        return self._side

    def _detach(self) -> None:
        self._open = False
        self._io._sides.remove(self._side)

    def Name(self) -> str:
        """Return the path that was opened."""
        return self._name

    def Type(self) -> str:
        """Return a name such as "BP5Writer", going by what the script asked for."""
        engine = self._io.EngineType()
        role = "Reader" if isinstance(self._side, Reading) else "Writer"
        return ("BP5" if engine.lower() in ("file", "bpfile") else engine) + role

    def Close(self, transportIndex: int = -1) -> None:
        """Collective. End a step that is still open, and close."""
        if not self:
            return
        self._detach()
        if isinstance(self._side, Reading):
            self._side.dataset.close()
        else:
            self._side.close()

    def close(self, transport_index: int = -1) -> None:
        """Collective. The same as `Close`."""
        self.Close()

    # ---- Steps -----------------------------------------------------------------------------------

    def BeginStep(self, mode: StepMode | None = None, timeoutSeconds: float = -1.0) -> StepStatus:
        """Collective. A reader waits for the next step; with a negative timeout, for ever."""
        if isinstance(self._side, Writing):
            self._side.begin_step()
            return StepStatus.OK
        if self._mode is Mode.ReadRandomAccess:
            raise sw.OrderError(f"dataset {quote(self._name)}: BeginStep needs Mode.Read")
        return self._side.begin_step(None if timeoutSeconds < 0 else timeoutSeconds, self._is_bp4())

    def EndStep(self) -> None:
        """Collective. A writer commits the step, and raises as `stepwell.Writer.end_step` does."""
        self._side.end_step()

    def BetweenStepPairs(self) -> bool:
        """Tell whether `BeginStep` was called, and `EndStep` not yet."""
        return self._side.in_step

    def CurrentStep(self) -> int:
        """Return the number of the current step; between steps, a writer's next one."""
        if isinstance(self._side, Writing):
            return self._side.writer.step_index
        return 0 if self._side.step is None else self._side.step.index

    def Steps(self) -> int:
        """Return the number of steps written, or seen so far."""
        if isinstance(self._side, Writing):
            return self._side.writer.step_index
        return len(self._side.dataset.steps)

    # ---- Data ------------------------------------------------------------------------------------

    def Put(self, variable: Variable, array: Any, launch: Mode = Mode.Deferred) -> None:
        """Add `array` to the step at the variable's selection. It may be reused on return."""
        self._writing().put(_name_of(variable), variable._definition(), array)

    def put(self, variable: Variable, content: Any, mode: Mode = Mode.Deferred) -> None:
        """The same as `Put`."""
        self.Put(variable, content)

    def Get(
        self,
        variable: Variable,
        array: NDArray[Any] | Mode | None = None,
        launch: Mode = Mode.Deferred,
    ) -> Any:
        """Read the selection into `array`; without one, return the variable's single value."""
        stored = self._readable(variable)
        if array is not None and not isinstance(array, Mode):
            return stored._read_into(array)
        if stored.SelectionSize() != 1:
            raise stored._refusal("the selection is not a single value, so Get needs an array")
        return stored._read().flat[0]

    def get(
        self, variable: Variable, content: NDArray[Any] | None = None, mode: Mode = Mode.Sync
    ) -> Any:
        """The same as `Get`."""
        return self.Get(variable, content)

    def _readable(self, variable: Variable) -> StoredVariable:
        name, reading = _name_of(variable), self._reading()
        if not isinstance(variable, StoredVariable) or variable._reading is not reading:
            raise sw.StaleError(
                f"variable {quote(name)} was not inquired from the reader of {quote(self._name)}"
            )
        if not reading.has_data():
            raise sw.OrderError(f"dataset {quote(self._name)}: Get outside a step, or after Close")
        return variable

    def BlocksInfo(self, name: str, step: SupportsIndex) -> list[dict[str, str]]:
        """Describe a variable's blocks in `step`, or in the current one after `BeginStep`."""
        (number,) = to_sizes([step], "step")
        # BP5 counts only the steps that hold the variable.
        return self._reading().blocks(name, number, self._is_bp4())

    def _is_bp4(self) -> bool:
        return self._io.EngineType().upper() in ("BP3", "BP4")

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """Return `BlocksInfo` for each step within reach."""
        steps = self.Steps() if self._reading().step is None else 1
        return [self.BlocksInfo(name, step) for step in range(steps)]

    def PerformDataWrite(self) -> None:
        """Hand this rank's buffered data to the system."""
        self._writing().writer.flush()

    def Flush(self, transport_index: int = -1) -> None:
        """The same as `PerformDataWrite`."""
        self.PerformDataWrite()

    def PerformPuts(self) -> None:
        """Do nothing: no put or get is ever pending, and locks are only hints."""

    PerformGets = LockWriterDefinitions = LockReaderSelections = PerformPuts
    GetMetadata = get_metadata = unsupported("handing metadata to another reader")

    begin_step = BeginStep
    end_step = EndStep
    between_step_pairs = BetweenStepPairs
    current_step = CurrentStep
    steps = Steps
    blocks_info = BlocksInfo
    perform_data_write = PerformDataWrite
    flush = Flush
    perform_puts = perform_gets = lock_writer_definitions = lock_reader_selections = PerformPuts


def _name_of(variable: Variable) -> str:
    if not isinstance(variable, Variable):
        raise sw.TypeMismatchError(f"expected a Variable, not {quote(variable)}")
    return variable._name
