"""Has the real adios2 package write BP data, and read it for the right answers."""

import contextlib

import adios2
import numpy as np
from adios2.bindings import ADIOS, LocalValueDim, Mode

FORMATS = ["BP3", "BP4", "BP5"]
JOINED = LocalValueDim + 1
TYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8", "c8", "c16"]


class Writer:
    def __init__(self, engine, path="in.bp", mode=Mode.Write, **parameters):
        self.adios = ADIOS()
        self.io = self.adios.DeclareIO("out")
        self.io.SetEngine(engine)
        self.io.SetParameters({"AsyncOpen": "off", **parameters})
        self.engine = self.io.Open(path, mode)

    def close(self):
        self.engine.Close()

    @contextlib.contextmanager
    def step(self):
        self.engine.BeginStep()
        yield
        self.engine.EndStep()

    def put(self, name, values, shape=None, start=None):
        """By default the values are the whole array."""
        values = np.array(values)
        if shape is None:
            shape, start = values.shape, [0] * values.ndim
        is_array = values.ndim > 0
        variable = self.io.InquireVariable(name) or self.io.DefineVariable(
            name, values, shape, start or [], values.shape
        )
        if is_array and start:
            variable.SetShape(shape)
        if is_array:
            variable.SetSelection((start or [], values.shape))
        self.engine.Put(variable, values, Mode.Sync)

    def count(self, numbers):
        for number in numbers:
            with self.step():
                self.put("a", np.full(100, number))
                self.put("n", number)
        return self


def random_values(rng, dtype, shape):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(rng.bytes(size), dtype).reshape(shape)


def random_box(rng, shape):
    start = [int(rng.integers(size)) for size in shape]
    return start, [int(rng.integers(n - at)) + 1 for n, at in zip(shape, start, strict=True)]


def put_random(out, rng, name, dtype, ndim):
    """Gives what should be read. For a local array that is a list of blocks."""
    kind, blocks = name.split()[0], range(rng.integers(1, 4))

    def put(count, *place):
        values = random_values(rng, dtype, count)
        out.put(name, values, *place)
        return values

    if kind == "value":
        return put(())
    if kind == "values":  # BP5 keeps one for each rank.
        blocks = blocks[:1] if out.io.EngineType() == "BP5" else blocks
        return np.array([put((), [LocalValueDim]) for _ in blocks])
    if kind == "joined":
        return np.concatenate([put((rng.integers(1, 4), 3), [JOINED, 3]) for _ in blocks])
    if kind == "local":
        return [put(rng.integers(1, 6, ndim), []) for _ in blocks]
    if kind == "text":
        text = "θx" * rng.integers(3000)
        out.engine.Put(out.io.InquireVariable(name) or out.io.DefineVariable(name), text)
        return text
    whole = put(rng.integers(1, 6, ndim)).copy()
    for start, count in (random_box(rng, whole.shape) for _ in blocks[1:]):
        whole[tuple(map(slice, start, np.add(start, count)))] = put(count, whole.shape, start)
    return whole


def write_story(engine, rng, steps=8):
    """Variables of every kind come and go, and change their shapes. Gives {(step, name): value}."""
    kinds = ["value", "text", "global", "local", "values", *["joined"] * (engine != "BP3")]
    forms = {
        f"{kind} {i}/x": (rng.choice(TYPES), rng.integers(1, 4)) for kind in kinds for i in range(3)
    }
    out, written = Writer(engine), {}
    for step in range(steps):
        with out.step():
            for name, (dtype, ndim) in forms.items():
                if rng.random() < 0.6:
                    written[step, name] = put_random(out, rng, name, dtype, ndim)
    out.close()
    return written


def open_with_adios2(path):
    """With several threads, BP5 copies blocks that overlap in any order."""
    io = adios2.Adios().declare_io("in")
    io.set_parameter("Threads", "1")
    return adios2.FileReader(io, path)


def read_with_adios2(file, written, step, name):
    """One global array or value, by ADIOS2's random access."""
    variable = file.inquire_variable(name).impl
    variable.SetStepSelection((sum((earlier, name) in written for earlier in range(step)), 1))
    values = np.zeros_like(written[step, name])
    if values.ndim:
        variable.SetSelection(([0] * values.ndim, values.shape))
    file.engine.impl.Get(variable, values, Mode.Sync)
    return values


def same(a, b):
    """In type, shape and bits."""
    a, b = np.asarray(a), np.asarray(b)
    return (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())
