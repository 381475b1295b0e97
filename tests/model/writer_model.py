"""The rules of a writer on all its ranks: what its calls make of a dataset's contents."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np
from contents import REMOVED, Array, Attributes, Block, Contents, Form, Step, changed


@dataclass(eq=False)
class Definition:
    """From a rank's define to its undefine. With no name, that rank's view of the dataset."""

    rank: int
    name: str | None
    form: Form | None = None
    committed: Attributes = field(default_factory=dict)
    committed_in: dict[str, int] = field(default_factory=dict)  # the step, for each of those
    pending: Attributes = field(default_factory=dict)  # changes that outlive a cancelled step
    staged: Attributes = field(default_factory=dict)  # changes that do not
    is_live: bool = True
    is_new: bool = True  # No step was committed since it was made.
    is_held: bool = False  # It described a committed step.
    made_in_step: bool = False
    put_in_step: bool = False
    ended_in_step: bool = False

    @property
    def changes(self) -> Attributes:
        return self.pending | self.staged

    @property
    def attrs(self) -> Attributes:
        return changed(self.committed, self.changes)


class WriterModel:
    def __init__(self, contents: Contents, ranks: int) -> None:
        self.contents = contents
        self.views = [Definition(rank, None, committed=contents.attrs) for rank in range(ranks)]
        self.definitions: list[Definition] = []  # oldest first; ended ones stay until a commit
        self.removed_in: dict[tuple[str | None, str], int] = {}
        self.in_step = False
        self.puts: dict[str, tuple[Form, list[Block]]] = {}

    def find(self, rank: int, name: str) -> Definition | None:
        return next((d for d in self.of(name) if d.rank == rank and d.is_live), None)

    def of(self, name: str) -> list[Definition]:
        return [definition for definition in self.definitions if definition.name == name]

    def define(self, rank: int, name: str, form: Form) -> Definition:
        self.definitions.append(Definition(rank, name, form, made_in_step=self.in_step))
        return self.definitions[-1]

    def undefine(self, definition: Definition) -> None:
        definition.is_live, definition.ended_in_step = False, self.in_step

    def change(self, definition: Definition, changes: Attributes) -> None:
        is_staged = self.in_step and not definition.made_in_step
        (definition.staged if is_staged else definition.pending).update(changes)

    def put(self, definition: Definition, form: Form, block: Block) -> None:
        definition.form, definition.put_in_step = form, True
        self.puts.setdefault(definition.name, (form, []))[1].append(block)

    def begin_step(self) -> None:
        self.in_step = True

    def cancel_step(self) -> None:
        self.in_step, self.puts = False, {}
        for definition in self.views + self.definitions:
            definition.staged = {}
            definition.made_in_step = definition.put_in_step = definition.ended_in_step = False

    def end_step(self) -> None:
        described = {name: self.describing(name) for name in self.puts}
        # The others of those names have ended, and the step gets none of their changes.
        self.definitions = [d for d in self.definitions if d in described.get(d.name, [d])]
        self.commit_attributes()
        arrays = {}
        for name, definitions in described.items():
            arrays[name] = self.assemble(name, self.attributes_of(name, definitions))
            self.contents.late.pop(name, None)
            for definition in definitions:
                definition.is_held = True
        self.contents.steps.append(Step(self.contents.attrs, arrays, dict(self.contents.late)))
        self.definitions = [definition for definition in self.definitions if definition.is_live]
        self.cancel_step()

    def close(self) -> None:
        self.cancel_step()
        self.commit_attributes()

    def describing(self, name: str) -> list[Definition]:
        """The definitions whose attributes the open step gets."""
        result = []
        for rank in range(len(self.views)):
            own = [definition for definition in self.of(name) if definition.rank == rank]
            put = [definition for definition in own if definition.put_in_step]
            result += put or [d for d in own[-1:] if d.is_live or (d.is_new and d.ended_in_step)]
        return result

    def commit_attributes(self) -> None:
        contents, step = self.contents, len(self.contents.steps)
        for definition in self.views + self.definitions:
            name, changes = definition.name, definition.changes
            if name is None:
                contents.attrs = changed(contents.attrs, changes)
            elif definition.is_held:
                contents.late[name] = contents.late.get(name, {}) | changes
            definition.committed = definition.attrs
            definition.committed_in |= dict.fromkeys(changes, step)
            definition.pending, definition.staged, definition.is_new = {}, {}, False
            self.removed_in |= {(name, key): step for key in changes if changes[key] is REMOVED}

    def attributes_of(self, name: str, definitions: list[Definition]) -> Attributes:
        """Of each attribute, the newest value that one of them has, unless a rank removed it."""
        values = [
            (definition.committed_in[key], key, value)
            for definition in definitions
            for key, value in definition.committed.items()
            if definition.committed_in[key] > self.removed_in.get((name, key), -1)
        ]
        return {key: value for _, key, value in sorted(values, key=lambda entry: entry[0])}

    def assemble(self, name: str, attrs: Attributes) -> Array:
        form, blocks = self.puts[name]
        blocks = sorted(blocks, key=lambda block: block.rank)
        if form.layout != "joined":
            return Array(form, blocks, attrs)
        ends = np.cumsum([0, *(len(block.values) for block in blocks)]).tolist()
        rest = (0,) * (len(form.shape) - 1)
        blocks = [block._replace(start=(ends[i], *rest)) for i, block in enumerate(blocks)]
        form = form._replace(shape=(ends[-1], *form.shape[1:]))
        return Array(form, blocks, attrs, self.contents.row_ends().get(name, 0))


def copy_of(contents: Contents) -> Contents:
    """Steps and attributes are never changed in place, so they are shared."""
    return replace(contents, steps=list(contents.steps), late=dict(contents.late))


def cut_back(contents: Contents, steps: int) -> Contents:
    """As of the moment when it had that many steps."""
    last = contents.steps[steps - 1] if steps else Step({}, {}, {})
    return replace(contents, steps=contents.steps[:steps], attrs=last.attrs, late=dict(last.late))
