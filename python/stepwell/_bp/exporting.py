"""From a dataset to BP4 or BP5."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from adios2 import bindings
from numpy.typing import NDArray

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._export.job import (
    LARGE_OUTPUT,
    MOST_FILL_PER_BYTE,
    MOST_IN_MEMORY,
    Job,
    variable_called,
)
from stepwell._pieces import cut
from stepwell._types import is_number, metadata_of

WIDER = {"bool": "uint8", "bfloat16": "float32", "float16": "float32"}
# As in tools/write/copy.h and tools/write/rows.h.
STEP_OFFSET = "stepwell.step_offset"
FIRST_ROW, USED_ROWS = "stepwell.first_row", "stepwell.used_rows"
# The drop-in ADIOS2 stores char as this type. This variable has the dataset's further attributes.
CHAR = np.dtype("S1")
MORE_ATTRIBUTES = "adios2.attributes"
WRITERS_ORDER = "adios2.order"  # Its note of a Fortran writer. The copy is in C's order.
BP4_BUFFER = 64 << 20
BP4_LONGEST_STRING = 65_000  # Its lengths have 16 bits, and go unchecked.
# BP5 takes memory and time by the square of the names that come and go.
BP5_MOST_LATER_NAMES = 200
Piece = tuple[list[int], NDArray[Any]]  # a start and the values


def read_box(
    source: sw.Array | sw.Block, start: Sequence[int], count: Sequence[int]
) -> Iterator[Piece]:
    for first, size in cut(start, count, source.dtype.itemsize):
        yield first, source[tuple(slice(at, at + n) for at, n in zip(first, size, strict=True))]


def has_twin(dtype: np.dtype[Any]) -> bool:
    """Tell whether ADIOS2 has a type for these values, or is at least given their text."""
    if dtype.kind == "O":
        return not isinstance(metadata_of(dtype).get("vlen"), np.dtype)
    return dtype == CHAR or (is_number(dtype) and dtype.char not in "gG")


class Exporter:
    def __init__(self, job: Job, engine: str, dataset: sw.Dataset, *, late: bool) -> None:
        """`late` tells whether any variable has attributes from after its last step."""
        self.job, self.is_bp4, self.dataset, self.late = job, engine == "BP4", dataset, late
        self.fill_bytes = self.data_bytes = 0  # of the arrays with gaps
        self.adios = bindings.ADIOS()
        self.io = self.adios.DeclareIO("target")
        self.io.SetEngine(engine)
        limit = {"MaxBufferSize": f"{BP4_BUFFER}b"} if self.is_bp4 else {"BufferChunkSize": "16Mb"}
        self.io.SetParameters({"Profile": "off", "AsyncOpen": "off", **limit})
        self.engine = self.io.Open(job.target, bindings.Mode.Write)
        self.in_step = False
        self.buffered = self.steps = 0
        self.has_more_attributes = MORE_ATTRIBUTES in dataset

    def obstacle(self, values: NDArray[Any]) -> str | None:
        """Return why these strings cannot be stored."""
        if any(isinstance(text, bytes) for text in values.flat):
            return "ADIOS2 has no byte strings"
        if self.is_bp4 and any(len(text.encode()) > BP4_LONGEST_STRING for text in values.flat):
            return "it is too long for BP4"
        if not self.is_bp4 and any("\0" in text for text in values.flat):
            return "BP5 ends a string at a NUL"
        return None

    def widened(self, what: str, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype == CHAR:  # The adios2 package stores int8 as char.
            return np.asarray(values, order="C").view(np.int8)
        if "enum" in metadata_of(values.dtype):
            self.job.leave_out(f"the labels of {what}", "ADIOS2 has no enumerations")
        wider = WIDER.get(values.dtype.name)
        if wider:
            self.job.tell(f"{what} is stored as {wider}: ADIOS2 has no {values.dtype.name}")
        return np.asarray(values, wider, order="C")

    # ---- Attributes ------------------------------------------------------------------------------

    def copy_attribute(self, name: str, owner: str, value: Any) -> None:
        what = f"attribute {quote(name)}"
        values = np.asarray(
            value, object if isinstance(value, str) or type(value) is bytes else None
        )
        if values.ndim > 1 or values.size == 0:
            return self.job.leave_out(what, "ADIOS2 takes only a value or a row of values")
        if not has_twin(values.dtype):
            return self.job.leave_out(what, "ADIOS2 has no such type")
        values, is_text = self.widened(what, values), values.dtype == object
        if is_text and (reason := self.obstacle(values)):
            return self.job.leave_out(what, reason)
        content = repr(values.tolist()).encode() if is_text else values.tobytes()
        state = (values.dtype.name, values.shape, hashlib.sha256(content).digest())
        # The dataset and a variable may both have the name. The last change counts.
        notes = self.job.notes
        if notes.get("attribute of", owner, name) == state:
            return None
        notes["attribute of", owner, name] = state
        earlier, since, whose = notes.get("attribute", name) or (None, None, None)
        if earlier == state:
            return None
        if since == self.steps and whose == MORE_ATTRIBUTES:  # of a step that is not copied
            earlier = None
        if earlier and self.is_bp4:
            return self.job.leave_out(f"a change to {what}", "BP4 has one value for all steps")
        if earlier and (earlier[0] != state[0] or (since == self.steps and whose != owner)):
            return self.job.leave_out(f"a change to {what}", "its type or owner differs")
        notes["attribute", name] = (state, self.steps, owner)
        self.io.RemoveAttribute(name)
        self.io.DefineAttribute(name, values.tolist() if is_text else values)
        return None

    def copy_attributes(self, owner: str, attrs: Mapping[str, Any]) -> None:
        """`owner` is "" for the dataset. A value of None removes its attribute."""
        for key, value in attrs.items():
            name = f"{owner}/{key}" if owner else key
            if name == WRITERS_ORDER:
                continue
            if value is None:
                self.job.leave_out(f"the removal of attribute {quote(name)}", "ADIOS2 keeps it")
            else:
                self.copy_attribute(name, owner, value)

    def changes(self, step: sw.Step, array: sw.Array | None) -> dict[str, Any]:
        """Return at least what is new in the attributes of the dataset, or of a variable.

        What was set after the last step of either goes with that step.
        """
        name = None if array is None else array.name
        since = self.job.notes.get("since", name or "")
        self.job.notes["since", name or ""] = step.index
        is_last = self.is_last(step, name)
        if since is not None and not is_last:
            changes = step._attribute_changes(name, since)
            if changes is not None:
                return changes
        attrs: dict[str, Any] = {}
        if since is not None:
            earlier = self.dataset.steps[since]
            attrs = dict.fromkeys((earlier if name is None else earlier[name]).attrs)
        if is_last:
            return attrs | dict((self.dataset if name is None else self.dataset[name]).attrs)
        return attrs | dict((step if array is None else array).attrs)

    def is_last(self, step: sw.Step, name: str | None) -> bool:
        if name is None:
            return step.index == len(self.dataset.steps) - 1
        if not self.late:
            return False
        last = self.job.notes.get("last step", name)
        if last is None:
            last = int(self.dataset[name].steps[-1]) if name in self.dataset else -1  # if removed
            self.job.notes["last step", name] = last
        return bool(step.index == last)

    # ---- Values ----------------------------------------------------------------------------------

    def may_fill(self, array: sw.Array) -> bool:
        """Tell whether to write the fill value into the gaps."""
        if array.fill is None:
            return False
        written = sum(math.prod(block.shape) for block in array.blocks)
        size = max(0, array.size - written) * array.dtype.itemsize
        disk = shutil.disk_usage(os.path.dirname(self.job.target))
        self.data_bytes += written * array.dtype.itemsize
        most = max(LARGE_OUTPUT, MOST_FILL_PER_BYTE * self.data_bytes)
        if self.fill_bytes + size <= most and (size <= disk.free or disk.total == 0):
            self.fill_bytes += size
            return True
        what = f"the fill value of {variable_called(array.name)}"
        self.job.leave_out(what, "BP has none, and the array is too sparse to write it in the gaps")
        return False

    def global_pieces(self, array: sw.Array) -> Iterator[Piece]:
        """Keep the blocks where they are the whole story. ADIOS2 has no fill value."""
        origin = [0] * array.ndim
        if array.covered and 0 < array.size == sum(math.prod(b.shape) for b in array.blocks):
            for block in array.blocks:
                for at, values in read_box(block, origin, block.shape):
                    yield [a + b for a, b in zip(block.start, at, strict=True)], values
        elif array.covered or self.may_fill(array):
            yield from read_box(array, origin, array.shape)
        else:  # From the array, so that the order of overlapping blocks does not matter.
            for block in array.blocks:
                yield from read_box(array, block.start, block.shape)
            if not array.blocks:
                yield origin, np.empty(origin, array.dtype)

    def local_pieces(self, array: sw.Array) -> Iterator[Piece]:
        for block in array.blocks:
            if array.ndim == 0:  # as ADIOS2 itself presents local values
                yield [block.index], np.reshape(block[()], 1)
            elif self.is_bp4 and block.raw_bytes > BP4_BUFFER // 2 // (1 + (array.type in WIDER)):
                what = variable_called(array.name)
                raise CommandError(f"{what} has a block too large for BP4 here; use --format bp5")
            else:
                yield [], block.read(out=self.job.buffer(block.shape, array.dtype))

    def variable_obstacle(self, array: sw.Array) -> str | None:
        """ADIOS2 would take most of these without a word, and then crash or misread them."""
        if array.local and not array.blocks:
            return "it has no blocks"
        if not has_twin(array.dtype):
            return f"ADIOS2 has no type {quote(array.type)}"
        if array.dtype == object and (array.ndim > 0 or array.local):
            return "ADIOS2 has no arrays of strings"
        if array.dtype == object and (reason := self.obstacle(np.array(array[()], object))):
            return reason
        if (
            self.is_bp4
            and array.ndim
            and not any((array.blocks[0] if array.local else array).shape)
        ):
            return "BP4 loses the dimensions of a variable that starts empty"
        form = (array.type, array.ndim, array.local)
        earlier = self.job.notes.get("form", array.name)
        if earlier is None:
            self.job.notes["form", array.name] = earlier = form
        return None if earlier == form else "ADIOS2 cannot change its type or its number of axes"

    def begin_step(self) -> None:
        if not self.in_step:
            self.engine.BeginStep()
        self.in_step = True

    def copy_variable(self, step: sw.Step, array: sw.Array) -> None:
        if array.name == MORE_ATTRIBUTES:
            for name, value in self.changes(step, array).items():
                if value is not None:  # Those that a later step lacks still hold.
                    self.copy_attribute(name, MORE_ATTRIBUTES, value)
            return None
        what = variable_called(array.name)
        if reason := self.variable_obstacle(array):
            return self.job.leave_out(what, reason)
        self.begin_step()
        attrs = self.changes(step, array)
        if array.first_row is not None:
            self.job.tell(f"BP has no row numbers; they are in the attribute {FIRST_ROW}")
            attrs[FIRST_ROW] = np.uint64(array.first_row)
        self.copy_attributes(array.name, attrs)
        if array.dtype == object:
            self.engine.Put(self.io.DefineVariable(array.name), array[()])
            return None
        if array.local:
            shape, pieces = [] if array.ndim else [len(array.blocks)], self.local_pieces(array)
        else:
            shape, pieces = list(array.shape), self.global_pieces(array)
        variable = None
        for start, piece in pieces:
            values = self.widened(what, np.asarray(piece))
            if variable is None:
                variable = self.io.DefineVariable(array.name, values, shape, start, values.shape)
            else:
                variable.SetSelection((start, values.shape))
            self.engine.Put(variable, values, bindings.Mode.Sync)
            self.job.advance(size=values.nbytes)
            self.buffered += values.nbytes
            if self.buffered >= MOST_IN_MEMORY and not self.is_bp4:
                self.engine.PerformDataWrite()
                self.buffered = 0
        return None

    def picks(self, name: str) -> bool:
        return name == MORE_ATTRIBUTES or self.job.picks(name)

    def pass_over(self, steps: range) -> None:
        """Take the further attributes of steps that are not copied."""
        for index in steps if self.has_more_attributes else ():
            if MORE_ATTRIBUTES in (step := self.dataset.steps[index]):
                self.copy_variable(step, step[MORE_ATTRIBUTES])

    def copy_kept_values(self, step: sw.Step) -> None:
        """Put the values that have outlived their dropped steps into this one."""
        for name in filter(self.picks, self.dataset.names()):
            series = self.dataset[name]
            if series.steps[-1] < self.dataset.first_step:
                self.copy_variable(step, series.at(series.steps[-1]))

    def copy_step(self, step: sw.Step, attrs: Mapping[str, Any]) -> None:
        if self.steps == 0 and self.dataset.first_step > 0:
            self.copy_kept_values(step)
        for name in filter(self.picks, step):
            self.copy_variable(step, step[name])
        if self.is_bp4 and not self.in_step:
            self.job.leave_out("the steps with no variable", "ADIOS2 crashes on them in BP4")
            self.copy_attributes("", attrs)
        else:
            self.begin_step()
            self.copy_attributes("", attrs)
            self.engine.EndStep()
            self.steps += 1
            self.io.RemoveAllVariables()
            self.io.RemoveAllAttributes()
        self.in_step, self.buffered = False, 0
        self.job.advance(steps=1)


def choose_engine(job: Job, dataset: sw.Dataset, first: int) -> str:
    step = dataset.steps[first]
    later = (name for name in dataset.names() if job.picks(name) and name not in step)
    if next(itertools.islice(later, BP5_MOST_LATER_NAMES, None), None) is None:
        return "BP5"
    job.tell("writing BP4, because BP5's memory grows fast with names that come and go")
    return "BP4"


def export_dataset(job: Job, engine: str, length: int, used_rows: int, *, late: bool) -> None:
    """`engine` is "BP4", "BP5", or "BP" for whichever suits."""
    if length == 0:
        raise CommandError(f"{quote(job.source)} has no steps, and BP needs one")
    with sw.open(job.source) as dataset:
        if engine == "BP":
            engine = choose_engine(job, dataset, next(job.picked_steps(length, dataset.first_step)))
        picked = job.picked_steps(length, dataset.first_step)
        job.advance()
        exporter = Exporter(job, engine, dataset, late=late)
        earlier = None  # the input's own offset
        unseen = dataset.first_step
        for index, following in itertools.pairwise(itertools.chain(picked, [None])):
            assert index is not None
            exporter.pass_over(range(unseen, index))
            step, unseen = dataset.steps[index], index + 1
            attrs = exporter.changes(step, None)
            earlier = attrs.get(STEP_OFFSET, earlier)
            if dataset.first_step > 0 or earlier is not None:
                job.tell(f"steps are numbered from 0; the attribute {STEP_OFFSET} has the rest")
                offset = int(earlier) if isinstance(earlier, np.uint64) else 0
                attrs[STEP_OFFSET] = np.uint64((offset + index - exporter.steps) % 2**64)
            if used_rows and following is None:
                attrs[USED_ROWS] = np.uint64(used_rows)
            exporter.copy_step(step, attrs)
        exporter.engine.Close()
