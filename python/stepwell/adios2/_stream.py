"""`Stream` and `FileReader`: the high-level API of ADIOS2 2.10 and later."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

from numpy.typing import NDArray

import stepwell as sw
from stepwell import _adios2
from stepwell._adios2 import to_sizes
from stepwell._casting import as_array
from stepwell._errors import quote
from stepwell.adios2._adios import ADIOS, Adios
from stepwell.adios2._attribute import Attribute, full_name
from stepwell.adios2._engine import Engine, handle_of
from stepwell.adios2._io import IO
from stepwell.adios2._terms import Dims, Mode, ShapeID, Sizes, StepStatus
from stepwell.adios2._variable import Variable

if TYPE_CHECKING:
    from mpi4py.MPI import Comm
    from typing_extensions import Self

    from stepwell._open import Path

Operations: TypeAlias = Iterable[tuple[str, Mapping[str, str]]]

_MODES = {"r": Mode.Read, "rra": Mode.ReadRandomAccess, "w": Mode.Write, "a": Mode.Append}
_LOCAL_VALUE = ShapeID.LocalValue.value


def to_mode(letters: str) -> Mode:
    if letters not in _MODES:
        raise sw.ArgumentError(f'mode must be "r", "rra", "w" or "a", not {quote(letters)}')
    return _MODES[letters]


def _set_operations(variable: _adios2.Variable, operations: Operations) -> None:
    if operations:
        variable.remove_operations()
        for kind, parameters in operations:
            variable.add_operation(kind, parameters)


def put_by_name(
    engine: Engine,
    name: str,
    content: object,
    box: tuple[Sizes, Sizes, Sizes],
    operations: Operations,
) -> None:
    """Define the name, or apply to it what is given of `box`: shape, start and count. Then put."""
    shape, start, count = box
    variable = engine._io._handle.defined_variable(name)
    if variable is None:
        variable = engine._io.DefineVariable(name, content, shape, start, count)._handle
    elif variable.kind() != _LOCAL_VALUE:
        if shape:
            variable.set_shape(shape)
        if start or count:
            variable.select_box(start, count)
    _set_operations(variable, operations)
    # A value that comes with no box, for all of a variable, has outgrown it if it is longer.
    engine._handle.put(variable, content, not any(box) and variable.box()[1] == variable.shape())


def prepare_get(
    engine: Engine,
    variable: Variable | str,
    start: Dims,
    count: Dims,
    block_id: SupportsIndex | None,
    step_selection: Dims | None,
) -> Variable:
    """Apply what is given of a selection. As in ADIOS2, it also holds for later reads."""
    if isinstance(variable, str):
        variable = engine._io.InquireVariable(variable)
    engine._require_reader()
    handle = handle_of(variable)
    start, count = to_sizes(start, "start"), to_sizes(count, "count")
    if step_selection is not None:
        variable.SetStepSelection(step_selection)
    if block_id is not None:
        handle.select_block(block_id)
    if start or count:
        handle.select_box(start, count)
    return variable


def required_attribute(io: IO, name: str, variable_name: str, separator: str) -> Attribute:
    if attribute := io.inquire_attribute(name, variable_name, separator):
        return attribute
    whole = full_name(name, variable_name, separator)
    raise sw.NoAttributeError(f"there is no attribute {quote(whole)}")


class Stream:
    """`Stream(path, mode, comm=None)`, or the same after an `IO` whose settings it takes.

    Opening, closing and a step's begin and end are collective. What is written may be reused on
    return, and a read is complete on return.
    """

    DEFAULT_TIMEOUT_SEC = -1.0

    def __init__(self, source: IO | Path, /, *arguments: Any, **keywords: Any) -> None:
        if isinstance(source, IO):
            self._open(source, *arguments, **keywords)
        else:
            self._open(Adios().DeclareIO("stream"), source, *arguments, **keywords)
        self._index = -1
        self._limit = 0  # on the turns of a loop; 0 for none
        self._timeout = self.DEFAULT_TIMEOUT_SEC
        self._status = StepStatus.EndOfStream

    def _open(self, io: IO, path: Path, mode: str, comm: Comm | None = None) -> None:
        self._io, self._engine = io, io.Open(path, to_mode(mode), comm)

    def __repr__(self) -> str:
        return f"<stepwell.adios2.{type(self).__name__} {quote(self._engine.Name())}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: Any) -> None:
        self._engine.__exit__(*exception)

    def close(self) -> None:
        """Collective. End a step that is still open, and close."""
        self._engine.Close()

    @property
    def mode(self) -> Mode:
        """The mode in which it was opened."""
        return self._engine._mode

    @property
    def adios(self) -> ADIOS:
        """The object that declared its IO."""
        return self._io.adios()

    @property
    def io(self) -> IO:
        """The IO on which it was opened."""
        return self._io

    @property
    def engine(self) -> Engine:
        """The engine under it."""
        return self._engine

    def set_parameters(self, **parameters: Any) -> None:
        """Raise OrderError: parameters go on an IO, before the stream is opened."""
        raise sw.OrderError("the stream is open already; set parameters on an IO, and pass that")

    def get_metadata(self) -> bytes:
        """Raise UnsupportedError."""
        return self._engine.get_metadata()

    # ---- Steps -----------------------------------------------------------------------------------

    def steps(self, num_steps: int = 0, *, timeout: float = DEFAULT_TIMEOUT_SEC) -> Self:
        """Loop over `num_steps` steps; a reader's default is all. Each turn is one step."""
        if self.mode is Mode.ReadRandomAccess:
            raise sw.OrderError('steps() needs the mode "r", "w" or "a"')
        if self.mode is not Mode.Read and num_steps <= 0:
            raise sw.OrderError("a writer's steps() needs the number of steps")
        if self.mode is Mode.Read and self._index >= 0:
            raise sw.OrderError("a reader's steps() runs only once; open the stream again")
        self._index, self._limit, self._timeout = -1, num_steps, timeout
        return self

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Self:
        if self._status is StepStatus.OK and self._engine.BetweenStepPairs():
            self.end_step()
        self._status = StepStatus.EndOfStream
        if not 0 < self._limit <= self._index + 1:
            self._index += 1
            self._status = self._engine.BeginStep(timeoutSeconds=self._timeout)
        if self._status is StepStatus.NotReady:
            late = f"dataset {quote(self._engine.Name())}: no step came within {self._timeout:g} s"
            warnings.warn(f"{late}, so the loop ends", RuntimeWarning, stacklevel=2)
        if self._status is not StepStatus.OK:
            raise StopIteration
        return self

    def begin_step(self, *, timeout: float = DEFAULT_TIMEOUT_SEC) -> StepStatus:
        """Collective. Begin a step; a reader waits `timeout` seconds, or if negative for ever."""
        if self._engine.BetweenStepPairs():
            return StepStatus.OtherError
        return self._engine.BeginStep(timeoutSeconds=timeout)

    def end_step(self) -> None:
        """Collective. End the step, which a writer commits."""
        self._engine.EndStep()

    def step_status(self) -> StepStatus:
        """Return what came of the loop's last attempt to begin a step."""
        return self._status

    def current_step(self) -> int:
        """Return the number of the current step."""
        return self._engine.CurrentStep()

    def loop_index(self) -> int:
        """Return the number of the loop's turn, from 0."""
        return self._index

    def num_steps(self) -> int:
        """Return the number of steps that a reader has seen so far."""
        self._engine._require_reader()
        return self._engine.Steps()

    # ---- Variables -------------------------------------------------------------------------------

    def available_variables(self) -> dict[str, dict[str, str]]:
        """Describe every variable within reach."""
        return self._io.AvailableVariables()

    def define_variable(self, name: str) -> Variable:
        """Define a string variable."""
        return self._io.DefineVariable(name)

    def inquire_variable(self, name: str) -> Variable | None:
        """Return the variable of this name, or None."""
        return self._io.inquire_variable(name)

    def write(
        self,
        variable: Variable | str,
        /,
        content: Any,
        shape: Dims = (),
        start: Dims = (),
        count: Dims = (),
        operations: Operations | None = None,
    ) -> None:
        """Put `content`. A new name given no shape, start and count takes those of `content`."""
        if not isinstance(variable, str):
            _set_operations(handle_of(variable), operations or ())
            self._engine.Put(variable, content)
            return
        box = to_sizes(shape, "shape"), to_sizes(start, "start"), to_sizes(count, "count")
        if not any(box) and not self._io._handle.defined_variable(variable):
            whole = as_array(content).shape
            box = whole, (0,) * len(whole), whole
        put_by_name(self._engine, variable, content, box, operations or ())

    def read(
        self,
        variable: Variable | str,
        /,
        start: Dims = (),
        count: Dims = (),
        block_id: SupportsIndex | None = None,
        step_selection: Dims | None = None,
        defer_read: bool = False,
    ) -> Any:
        """Return the selection. Several steps follow one another along its first axis."""
        self._check_step_selection(step_selection)
        stored = prepare_get(self._engine, variable, start, count, block_id, step_selection)
        values = self._engine._handle.read(stored._handle)
        if values.ndim > 1:
            steps, rows, *others = values.shape
            return values.reshape(steps * rows, *others)
        if values.dtype == object:
            return values[0] if len(values) == 1 else values.tolist()
        return values if stored.Steps() > 1 else values.reshape(())

    def read_in_buffer(
        self,
        variable: Variable | str,
        /,
        buffer: NDArray[Any],
        start: Dims = (),
        count: Dims = (),
        block_id: SupportsIndex | None = None,
        step_selection: Dims | None = None,
        defer_read: bool = False,
    ) -> None:
        """As `read`, into `buffer`, which must have the variable's type."""
        self._check_step_selection(step_selection)
        stored = prepare_get(self._engine, variable, start, count, block_id, step_selection)
        self._engine.Get(stored, buffer)

    def _check_step_selection(self, step_selection: Dims | None) -> None:
        if step_selection is not None and self.mode is not Mode.ReadRandomAccess:
            raise sw.OrderError('step_selection needs the mode "rra"')

    def read_complete(self) -> None:
        """Do nothing, since no read is deferred."""

    def all_blocks_info(self, name: str) -> list[list[dict[str, str]]]:
        """Describe the variable's blocks in each step within reach."""
        if self.mode is Mode.Read:
            self.begin_step()
        return self._engine.all_blocks_info(name)

    def minmax(
        self, name: str, step: int | None = None, block_info_list: Sequence[Any] = ()
    ) -> tuple[Any, Any]:
        """Return the exact extremes over all steps within reach, or in one."""
        if step is not None and self.mode is Mode.Read:
            raise sw.ArgumentError('minmax takes a step only in the mode "rra"')
        self._engine._require_reader()
        variable = self._io._handle.inquire_variable(name)
        if variable is None:
            return None, None
        dtype = variable.dtype()
        if dtype.kind == "O":
            return "", ""
        if block_info_list:
            steps = block_info_list if step is None else block_info_list[:1]
            blocks = [block for blocks in steps for block in blocks]
            least = min(dtype.type(block["Min"]) for block in blocks)
            return least, max(dtype.type(block["Max"]) for block in blocks)
        least, greatest = variable.extremes(step) or (None, None)
        return least, greatest

    # ---- Attributes ------------------------------------------------------------------------------

    def available_attributes(
        self, varname: str = "", separator: str = "/"
    ) -> dict[str, dict[str, str]]:
        """Describe every attribute, or those of the variable `varname`."""
        return self._io.AvailableAttributes(varname, separator)

    def inquire_attribute(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> Attribute | None:
        """Return the attribute of this name, or None."""
        return self._io.inquire_attribute(name, variable_name, separator)

    def write_attribute(
        self, name: str, content: object, variable_name: str = "", separator: str = "/"
    ) -> None:
        """Copy `content` as an attribute. ArgumentError if it has another value already."""
        self._io.DefineAttribute(name, content, variable_name, separator)

    def read_attribute(self, name: str, variable_name: str = "", separator: str = "/") -> Any:
        """Return an attribute's value. Raises NoAttributeError."""
        attribute = required_attribute(self._io, name, variable_name, separator)
        return attribute.data_string() if attribute.Type() == "string" else attribute.data()

    def read_attribute_string(
        self, name: str, variable_name: str = "", separator: str = "/"
    ) -> str | list[str]:
        """Return a text attribute's value. Raises NoAttributeError or TypeMismatchError."""
        return required_attribute(self._io, name, variable_name, separator).data_string()


class FileReader(Stream):
    """`FileReader(path, comm=None)`, or the same after an `IO`: a stream in the mode "rra"."""

    def __init__(self, source: IO | Path, /, *arguments: Any, **keywords: Any) -> None:
        if isinstance(source, bytes):
            IO.open_with_metadata()
        if isinstance(source, IO) and "path" in keywords:
            arguments = (keywords.pop("path"), *arguments)
        paths = 1 if isinstance(source, IO) else 0
        super().__init__(source, *arguments[:paths], "rra", *arguments[paths:], **keywords)
