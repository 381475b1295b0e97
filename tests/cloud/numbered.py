"""Steps whose values follow from their number and their writer's."""

import numpy as np

import stepwell as sw


def field(step, writer=0, size=3000):
    return np.random.default_rng([step, writer]).integers(0, 1 << 60, size)


def put_step(out, step, writer=0, size=3000):
    start, count = sw.split(size, out.ranks, out.rank)
    with out.step():
        part = field(step, writer, size)[start : start + count]
        out.write("field", part, shape=(size,), start=(start,))
        out.write(f"mark/{step}", writer)


def write_steps(path, mode, steps, writer=0, size=3000, **params):
    with sw.open(path, mode, **params) as out:
        for step in steps:
            assert out.step_index == step
            put_step(out, step, writer, size)


def check_steps(path, first=0):
    """Checks every value, and gives each step's writer."""
    with sw.open(path) as ds:
        assert ds.first_step == first
        writers = []
        for step in ds.steps:
            writers.append(int(ds.read(f"mark/{step.index}")))
            values = step["field"].read()
            assert np.array_equal(values, field(step.index, writers[-1], len(values)))
        assert list(ds.names("mark/")) == sorted(f"mark/{step.index}" for step in ds.steps)
        return writers
