"""A story says what is put in a dataset. It can be played to a writer, or compared with a reader.

Values come from SHAKE-256 of a seed, so they are the same under every Python and NumPy.
"""

import hashlib
import math
from dataclasses import dataclass, field

import numpy as np

import stepwell as sw

NUMBERS = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
TYPES = [*NUMBERS.split(), "complex64", "complex128", "string", "bytes"]
TEXTS = {"string": str, "bytes": bytes}


@dataclass
class Put:
    values: np.ndarray
    start: tuple | None
    rank: int = 0


@dataclass
class Variable:
    type: str
    shape: tuple | None  # None if it is local
    puts: list
    fill: object = None
    attrs: dict = field(default_factory=dict)
    joined: bool = False  # see `joined`

    @property
    def blocks(self):
        return sorted(self.puts, key=lambda put: put.rank)

    def paint(self):
        """Returns the whole array, and where it has a value."""
        values = np.zeros(self.shape, self.puts[0].values.dtype)
        known = np.full(self.shape, self.fill is not None)
        if self.fill is not None:
            values.fill(self.fill)
        for put in self.blocks:
            box = (*map(slice, put.start, np.add(put.start, put.values.shape)), ...)
            values[box], known[box] = put.values, True
        return values, known

    def assemble(self):
        """Returns the whole array, or None if it has a gap."""
        values, known = self.paint()
        return values if known.all() else None


@dataclass
class Step:
    variables: dict
    attrs: dict = field(default_factory=dict)


@dataclass
class Epoch:
    """What one writer does. A story is a list of these."""

    steps: list
    params: dict = field(default_factory=dict)
    last_attrs: dict | None = None  # set after the last step


def noise(seed, size):
    return hashlib.shake_256(str(seed).encode()).digest(size)


def values(seed, type, shape):
    """Any bit pattern of the type, NaN included."""
    count = math.prod(shape)
    if type in TEXTS:
        texts = [noise((seed, i), size % 7) for i, size in enumerate(noise(seed, count))]
        if type == "string":
            texts = ["".join("ab é水🌊\n"[byte % 7] for byte in text) for text in texts]
        return np.array(texts, object).reshape(shape)
    if type == "bool":
        return (np.frombuffer(noise(seed, count), "u1") > 127).reshape(shape)
    dtype = np.dtype(type) if isinstance(type, np.dtype) else np.dtype(type).newbyteorder("<")
    return np.frombuffer(noise(seed, count * dtype.itemsize), dtype).reshape(shape)


def whole(array, **more):
    """A variable of numbers in one block."""
    return Variable(array.dtype.name, array.shape, [Put(array, (0,) * array.ndim)], **more)


def random_variable(seed, type, shape, **more):
    return Variable(type, shape, [Put(values(seed, type, shape), (0,) * len(shape))], **more)


def joined(type, puts, **more):
    """A variable of rows, from pairs of a rank and its values. Each gets its start here."""
    placed, row = [], 0
    for rank, rows in sorted(puts, key=lambda put: put[0]):
        placed.append(Put(rows, (row, *[0] * (rows.ndim - 1)), rank))
        row += len(rows)
    return Variable(type, (row, *rows.shape[1:]), placed, joined=True, **more)


def update(attrs, wanted):
    for name in set(attrs) - set(wanted):
        del attrs[name]
    attrs.update(wanted)


def play_step(out, step, defined):
    """`defined` keeps the last step's definitions, so that their attributes change in place."""
    before = dict(defined)
    defined.clear()
    for name, variable in step.variables.items():
        local, ndim = variable.shape is None, variable.puts[0].values.ndim
        shape = variable.shape[1:] if variable.joined else variable.shape
        key = (variable.type, shape, ndim, repr(variable.fill))
        old_key, handle = before.pop(name, (None, None))
        if old_key != key:
            if handle is not None:
                out.undefine(handle)
            form = {"local": True, "ndim": ndim} if local else {"shape": shape}
            dtype = TEXTS.get(variable.type, variable.type)
            handle = out.define(name, dtype, fill=variable.fill, join=variable.joined, **form)
        defined[name] = (key, handle)
        update(handle.attrs, variable.attrs)
    for _, handle in before.values():
        out.undefine(handle)
    update(out.attrs, step.attrs)
    with out.step():
        for name, variable in step.variables.items():
            for put in variable.puts:
                if put.rank == out.rank:
                    out.put(
                        defined[name][1], put.values, start=None if variable.joined else put.start
                    )


def play(path, story, comm=None, before_close=None):
    """Appends the story to `path`. `before_close` is called while the last writer is open."""
    for epoch in story:
        with sw.open(path, "a", comm=comm, **{"sync": "none", **epoch.params}) as out:
            defined = {}
            for step in epoch.steps:
                play_step(out, step, defined)
            if epoch.last_attrs is not None:
                update(out.attrs, epoch.last_attrs)
            if before_close and epoch is story[-1]:
                before_close()


def outcome(story):
    """Returns the steps that a story leaves, and the newest attributes."""
    steps = []
    for epoch in story:
        steps = steps[: epoch.params.get("restart_at")] + epoch.steps
    last_attrs = story[-1].last_attrs
    return steps, steps[-1].attrs if last_attrs is None else last_attrs


def first_step(story):
    """The oldest step that a story leaves, once its last writer has closed."""
    first, kept = 0, None
    for end, epoch in enumerate(story, 1):
        if kept := epoch.params.get("retain_steps", kept):
            first = max(first, len(outcome(story[:end])[0]) - kept)
    return first


def steps_by_name(steps, first):
    names = {}
    for index, step in enumerate(steps[first:], first):
        for name in step.variables:
            names.setdefault(name, []).append(index)
    return names
