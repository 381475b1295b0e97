"""From BP to a dataset."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from adios2 import bindings
from numpy.typing import NDArray

import stepwell as sw
from stepwell._bp.source import Source, leniently, opened
from stepwell._commands import CommandError, complain
from stepwell._errors import quote
from stepwell._export.job import MOST_IN_MEMORY, Job, variable_called
from stepwell._pieces import cut

DTYPES = {
    "char": "i1",
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "float": "f4",
    "double": "f8",
    "float complex": "c8",
    "double complex": "c16",
    "string": "O",
}
MOST_IDLE_NAMES = 1024
Piece = tuple[list[int] | None, Any]  # a start and the values


class Names:
    """The variables of all steps. To know them takes a pass, which is made only if they matter."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._surveyed = False

    def survey(self) -> None:
        job, unmatched = self._job, dict.fromkeys(self._job.patterns)
        with opened(job.source) as source:
            for _, names in source.steps():
                for name in names:
                    job.notes["variable", name] = True
                    for pattern in job.matching(name) if unmatched else ():
                        unmatched.pop(pattern, None)
        if unmatched:
            raise CommandError(f"no variable matches {quote(next(iter(unmatched)))}")
        self._surveyed = True

    def owner_of(self, attribute: str, present: set[str]) -> str | None:
        """ADIOS2 calls a variable's attribute "variable/attribute", and either may hold a /."""
        owner = attribute.removesuffix("/")
        while owner := owner.rpartition("/")[0]:
            if owner not in present and not self._surveyed:
                self.survey()
            if owner in present or self._job.notes.get("variable", owner):
                return owner
        return None


class Importer:
    def __init__(self, job: Job, source: Source, out: sw.Writer, names: Names) -> None:
        self.job, self.source, self.out, self.names = job, source, out, names
        self.defined: dict[str, sw.Variable] = {}  # by their last step, oldest first

    # ---- Attributes ------------------------------------------------------------------------------

    def attribute_value(self, name: str) -> Any:
        if not is_utf8(name):
            return self.job.leave_out(f"attribute {quote(name)}", "its name is not UTF-8")
        attribute = self.source.io.InquireAttribute(name)
        if attribute.Type() not in DTYPES:
            return self.job.leave_out(f"attribute {quote(name)}", f"its type is {attribute.Type()}")
        if attribute.Type() != "string":
            values = np.array(attribute.Data()).view(DTYPES[attribute.Type()])
        else:
            values = strings(leniently(attribute.DataString))
        return values[0] if attribute.SingleValue() else values

    def take_attributes(self, present: set[str]) -> None:
        for name in leniently(self.source.io.AvailableAttributes):
            owner = self.names.owner_of(name, present)
            if owner is not None and not self.job.picks(owner):
                continue
            value = self.attribute_value(name)
            if value is None:
                continue
            if owner is None:
                self.out.attrs[name] = value
            else:
                self.set_attribute(owner, name[len(owner) + 1 :], value, owner in present)

    def set_attribute(self, owner: str, key: str, value: Any, is_present: bool) -> None:
        notes = self.job.notes
        notes["attributes", owner] = (notes.get("attributes", owner) or {}) | {key: value}
        if owner in self.defined:
            self.defined[owner].attrs[key] = value
        elif not is_present and notes.get("newest is copied", owner):
            self.job.tell("attributes that come long after their variable go on the dataset")
            self.out.attrs[f"{owner}/{key}"] = value

    def pass_over(self, names: list[str]) -> None:
        """What a step that is not copied says of its variables is not for their earlier steps."""
        for name in filter(self.job.picks, names):
            self.job.notes["newest is copied", name] = False
            if name in self.defined:
                self.out.undefine(self.defined.pop(name))

    # ---- Values ----------------------------------------------------------------------------------

    def read(self, variable: Any, count: list[int]) -> NDArray[Any]:
        """Return the selected values."""
        if variable.Type() == "string":
            text = leniently(self.source.engine.Get, variable, bindings.Mode.Sync)
            return strings([text]).reshape(())
        values = self.job.buffer(count, np.dtype(DTYPES[variable.Type()]))
        if values.size:
            # ADIOS2 fills the buffer whatever its size.
            if variable.SelectionSize() != values.size:
                raise CommandError(f"the blocks of {variable_called(variable.Name())} are damaged")
            self.source.engine.Get(variable, values, bindings.Mode.Sync)
        self.job.advance(size=values.nbytes)
        return values

    def read_block(self, variable: Any, index: int, count: list[int]) -> NDArray[Any]:
        variable.SetBlockSelection(index)
        return self.read(variable, count)

    def read_value(self, variable: Any, blocks: list[dict[str, str]]) -> Iterator[Piece]:
        """Every writer may have put it, and ADIOS2 shows the first."""
        if len({block["Min"] for block in blocks}) > 1:  # Only BP5 tells.
            what = f"other writers' values of {variable_called(variable.Name())}"
            self.job.leave_out(what, "adios2 reads only the first")
        yield None, self.read(variable, [])

    def read_global(self, variable: Any, blocks: list[dict[str, str]]) -> Iterator[Piece]:
        for index, block in enumerate(blocks):
            start, count = sizes(block["Start"]), sizes(block["Count"])
            # A compressed block is unpacked whole for each piece, so few are cut.
            if math.prod(count) * variable.Sizeof() <= MOST_IN_MEMORY:
                yield start, self.read_block(variable, index, count)
                continue
            for box in cut(start, count, variable.Sizeof()):
                variable.SetSelection(box)
                yield box[0], self.read(variable, box[1])

    def read_local(self, variable: Any, blocks: list[dict[str, str]]) -> Iterator[Piece]:
        for index, block in enumerate(blocks):
            yield None, self.read_block(variable, index, sizes(block["Count"]))

    def definition(self, name: str, values: NDArray[Any], shape: list[int] | None) -> sw.Variable:
        """Reuse the last step's if it fits, so that its attributes are stored once."""
        kind = type(values.flat[0]) if values.dtype == object else values.dtype
        known = self.defined.get(name)
        if known is not None:
            stored = {"string": str, "bytes": bytes}.get(known.type, known.dtype)
            if (stored, known.ndim, known.local) == (kind, values.ndim, shape is None):
                return known
            self.out.undefine(self.defined.pop(name))
        form: dict[str, Any] = {"local": True, "ndim": values.ndim} if shape is None else {}
        attrs = self.job.notes.get("attributes", name)
        self.defined[name] = self.out.define(name, kind, shape, attrs=attrs, **form)
        return self.defined[name]

    def copy_variable(self, name: str, step: int) -> None:
        if not is_utf8(name):
            return self.job.leave_out(variable_called(name), "its name is not UTF-8")
        variable = self.source.io.InquireVariable(name)
        if not variable or variable.Type() not in DTYPES:
            kind = variable.Type() if variable else "unknown to adios2's Python API"
            return self.job.leave_out(variable_called(name), f"its type is {kind}")
        if variable.Type() == "string" and variable.Shape():
            return self.job.leave_out(variable_called(name), "adios2 reads no arrays of strings")
        blocks = leniently(self.source.engine.BlocksInfo, name, step)
        shape: list[int] | None = variable.Shape()
        pieces: Iterator[Piece]
        if variable.ShapeID() == bindings.ShapeID.LocalArray:
            shape, pieces = None, self.read_local(variable, blocks)
        elif shape:
            pieces = self.read_global(variable, blocks)
        elif all(block["IsValue"] == "True" for block in blocks):
            pieces = self.read_value(variable, blocks)
        else:
            reason = "where a variable starts empty, adios2 reads no dimensions from BP3 and BP4"
            return self.job.leave_out(variable_called(name), reason)
        for start, values in pieces:
            self.out.put(self.definition(name, values, shape), values, start=start, shape=shape)

    def copy_step(self, step: int, names: list[str]) -> None:
        # Only a live definition can take an attribute that comes after its last step.
        self.defined.update(
            {name: self.defined.pop(name) for name in names if name in self.defined}
        )
        idle = len(self.defined) - sum(name in self.defined for name in names)
        for name in list(itertools.islice(self.defined, max(0, idle - MOST_IDLE_NAMES))):
            self.job.notes["newest is copied", name] = True
            self.out.undefine(self.defined.pop(name))
        with self.out.step():
            for name in filter(self.job.picks, names):
                self.copy_variable(name, step)
        self.job.advance(steps=1)


def is_utf8(text: str) -> bool:
    return not re.search("[\udc80-\udcff]", text)


def strings(texts: list[str]) -> NDArray[Any]:
    """Return them as byte strings unless all are UTF-8."""
    if all(map(is_utf8, texts)):
        return np.array(texts, object)
    return np.array([text.encode(errors="surrogateescape") for text in texts], object)


def sizes(text: str) -> list[int]:
    return [int(size) for size in text.split(",") if size]


def import_dataset(job: Job, config: str | None, params: dict[str, Any]) -> None:
    names = Names(job)
    if job.patterns:
        names.survey()
    with opened(job.source) as source:
        picked = job.picked_steps(source.length)
        job.advance()
        # Not as keywords, where None would leave a key unset instead of turning it off.
        with sw.open(job.target, "x", config=config, outputs={"*": params}) as out:
            importer = Importer(job, source, out, names)
            wanted = next(picked, None)
            for step, present in source.steps():
                if step != wanted:
                    importer.pass_over(present)
                importer.take_attributes(set(present))
                if step == wanted:
                    importer.copy_step(step, present)
                    if (wanted := next(picked, None)) is None:
                        break
    if not source.closed:
        state = "is still being written, or was never closed"
        complain(f"{quote(job.source)} {state}; it had {source.length} whole steps")
