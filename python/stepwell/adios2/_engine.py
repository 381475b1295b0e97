"""ADIOS2's engine: an open dataset."""

from __future__ import annotations

from types import TracebackType
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell import _adios2
from stepwell._casting import _is_instance
from stepwell._errors import quote
from stepwell.adios2._guard import WriterGuard
from stepwell.adios2._terms import Handle, Mode, StepMode, StepStatus, unsupported
from stepwell.adios2._variable import Variable

if TYPE_CHECKING:
    from stepwell.adios2._io import IO

_STATUSES = tuple(StepStatus)


class Engine(Handle):
    """From `IO.Open`. Puts and gets take effect at once, in either `Mode`."""

    def __init__(
        self, io: IO, handle: _adios2.Engine, mode: Mode, guard: WriterGuard | None
    ) -> None:
        self._io, self._handle, self._mode, self._guard = io, handle, mode, guard
        self._steps_begun = False

    def __bool__(self) -> bool:
        return self._handle.ended is None and not (self._guard and self._guard.ending)

    def __repr__(self) -> str:
        state = self._mode.name if self else "closed"
        return f"<stepwell.adios2.Engine {quote(self.Name())}, {state}>"

    def __enter__(self) -> Engine:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        exception: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if kind is not None and self._guard:
            self._guard.unwind(exception, True)
        self.Close()

    def _require_reader(self) -> None:
        if self._guard:
            raise sw.OrderError(f"dataset {quote(self.Name())} is open for writing")

    def Name(self) -> str:
        """Return the path that was opened."""
        return self._handle.path

    def Type(self) -> str:
        """Return a name such as "BP5Writer", going by what the script asked for."""
        return self._handle.type()

    def Close(self, transportIndex: int = -1) -> None:
        """Collective. End a step that is still open, and close."""
        if self._guard is None:
            self._handle.close()
            return
        self._io._writers.discard(self._guard)
        if self:
            self._guard.close()

    def close(self, transport_index: int = -1) -> None:
        """Collective. The same as `Close`."""
        self.Close()

    # ---- Steps -----------------------------------------------------------------------------------

    def BeginStep(self, mode: StepMode | None = None, timeoutSeconds: float = -1.0) -> StepStatus:
        """Collective. A reader waits for the next step; with a negative timeout, for ever."""
        if self._guard:
            self._guard.resume()
        status = _STATUSES[self._handle.begin_step(timeoutSeconds)]
        if status is StepStatus.OK:
            self._steps_begun = True
        elif status is StepStatus.OtherError:
            raise sw.WriterGoneError(
                f"dataset {quote(self.Name())}: its writer ended without closing it"
            )
        return status

    def EndStep(self) -> None:
        """Collective. A writer commits the step, and raises as `stepwell.Writer.end_step` does."""
        (self._guard or self._handle).end_step()

    def BetweenStepPairs(self) -> bool:
        """Tell whether `BeginStep` was called, and `EndStep` not yet."""
        return self._handle.in_step()

    def CurrentStep(self) -> int:
        """Return the number of the current step; between steps, a writer's next one."""
        return self._handle.current_step()

    def Steps(self) -> int:
        """Return the number of steps written, or seen so far."""
        return self._handle.steps()

    # ---- Data ------------------------------------------------------------------------------------

    def Put(self, variable: Variable, array: Any, launch: Mode = Mode.Deferred) -> None:
        """Add `array` to the step at the variable's selection. It may be reused on return."""
        self._handle.put(handle_of(variable), array)

    def put(self, variable: Variable, content: Any, mode: Mode = Mode.Deferred) -> None:
        """The same as `Put`."""
        self._handle.put(handle_of(variable), content)

    def Get(
        self,
        variable: Variable,
        array: NDArray[Any] | Mode | None = None,
        launch: Mode = Mode.Deferred,
    ) -> Any:
        """Read the selection into `array`; without one, return the variable's single value."""
        handle = handle_of(variable)
        if array is not None and not isinstance(array, Mode):
            self._handle.read_into(handle, _as_buffer(array))
            return None
        if handle.size() != 1:
            raise sw.ArgumentError(
                f"variable {quote(handle.name)}: the selection is not a single value, so Get needs "
                "an array"
            )
        return self._handle.read(handle).flat[0]

    def get(
        self, variable: Variable, content: NDArray[Any] | None = None, mode: Mode = Mode.Sync
    ) -> Any:
        """The same as `Get`."""
        return self.Get(variable, content)

    def BlocksInfo(self, name: str, step: SupportsIndex) -> list[dict[str, str]]:
        """Describe a variable's blocks in `step`, or in the current one after `BeginStep`."""
        self._require_reader()
        variable = self._io._handle.inquire_variable(name)
        if variable is None or not variable.is_stored():
            return []
        return [
            {
                "BlockID": str(number),
                "Count": ",".join(map(str, count)),
                "IsReverseDims": "False",
                "IsValue": str(is_value),
                "Max": _spell(extremes[1]) if extremes else "",
                "Min": _spell(extremes[0]) if extremes else "",
                "Start": ",".join(map(str, start)),
                "WriterID": str(writer),
            }
            for number, writer, is_value, start, count, extremes in self._handle.blocks(
                variable, step
            )
        ]

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """Return `BlocksInfo` for each step within reach."""
        steps = 1 if self._steps_begun else self.Steps()
        return [self.BlocksInfo(name, step) for step in range(steps)]

    def PerformDataWrite(self) -> None:
        """Hand this rank's buffered data to the system."""
        self._handle.flush()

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


def handle_of(variable: Variable) -> _adios2.Variable:
    if not isinstance(variable, Variable):
        raise sw.TypeMismatchError(f"expected a Variable, not {quote(variable)}")
    return variable._handle


def _as_buffer(array: Any) -> NDArray[Any]:
    """A tensor in main memory shares it with an array."""
    if isinstance(array, np.ndarray):
        return array
    if _is_instance(array, "torch", "Tensor") and array.is_cpu:
        return np.asarray(array.detach())
    raise sw.TypeMismatchError(f"a get needs an array to fill, not {type(array).__name__}")


def _spell(number: np.generic) -> str:
    """As ADIOS2 describes a block, which rounds floats."""
    return f"{number:g}" if isinstance(number, np.floating) else str(int(number.item()))
