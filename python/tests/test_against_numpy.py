"""Random types, shapes, decompositions, selections and step ranges give what NumPy gives."""

import itertools
import random

import numpy as np
import pytest
from support import NUMERIC_TYPES, assert_same

import stepwell as sw


def random_values(rng, kind, shape):
    count = int(np.prod(shape))
    if kind in (str, bytes):
        texts = ["".join(rng.choices("aé漢\0", k=rng.randrange(5))) for _ in range(count)]
        items = texts if kind is str else [text.encode() for text in texts]
        return np.array(items, object).reshape(shape)
    raw = np.frombuffer(rng.randbytes(count * np.dtype(kind).itemsize), "u1")
    return (raw & 1 if kind == "?" else raw).view(kind).reshape(shape).copy()


def random_boxes(rng, shape):
    """A grid that tiles the shape, with empty boxes, in random order."""
    axes = []
    for length in shape:
        cuts = sorted([0, length, *(rng.randint(0, length) for _ in range(rng.randrange(3)))])
        axes.append([slice(*pair) for pair in itertools.pairwise(cuts)])
    boxes = list(itertools.product(*axes))
    rng.shuffle(boxes)
    return boxes


def in_random_layout(rng, array):
    """The same values, with the axes in any order and direction in memory."""
    order = rng.sample(range(array.ndim), array.ndim)
    flips = (*(slice(None, None, rng.choice([1, -1])) for _ in order), ...)
    return array[flips].transpose(order).copy().transpose(np.argsort(order))[flips]


def random_index(rng, length):
    if length and rng.random() < 0.3:
        return rng.choice([int, np.int32])(rng.randrange(-length, length))
    ends = [rng.choice([None, rng.randint(-length - 2, length + 2)]) for _ in range(2)]
    return slice(*ends, rng.choice([None, 1, 1, 2, 3, -1, -1, -2, 2**70, -(2**70)]))


def random_key(rng, shape):
    items = [random_index(rng, length) for length in shape]
    first, last = sorted(rng.randint(0, len(shape)) for _ in range(2))
    items = rng.choice([items, items[:last], [*items[:first], ..., *items[last:]]])
    for _ in range(rng.choice([0, 0, 1, 2])):
        items.insert(rng.randint(0, len(items)), None)
    return items[0] if len(items) == 1 and rng.random() < 0.5 else tuple(items)


def random_advanced_key(rng, shape):
    """Index arrays and masks, which broadcast, among all that a basic key has."""
    size = rng.choice([0, 1, 2, 3, 8])
    numbers = np.random.default_rng(rng.getrandbits(32))
    items, axis = [], 0
    while axis < len(shape):
        lengths = shape[axis : axis + rng.choice([1, 1, 2])]
        kind = rng.choice(["basic", "basic", "array", "array", "mask"])
        if kind == "mask" and np.prod(lengths) >= size:
            items.append(numbers.permutation(np.prod(lengths)).reshape(lengths) < size)
            axis += len(lengths)
            continue
        if kind == "array" and shape[axis]:
            form = rng.choice([(size,), (size,), (1,), (2, 1), (2, size)])
            array = numbers.integers(-shape[axis], shape[axis], form)
            unsigned = (array % shape[axis]).astype("u2")
            items.append(rng.choice([array, array.astype("i2").T.copy().T, unsigned, [*array]]))
        else:
            items.append(random_index(rng, shape[axis]))
        axis += 1
    first, last = sorted(rng.randint(0, len(items)) for _ in range(2))
    items = rng.choice([items, items[:last], [*items[:first], ..., *items[last:]]])
    for _ in range(rng.choice([0, 0, 1, 2])):
        items.insert(rng.randint(0, len(items)), rng.choice([None, None, True, np.bool_(size)]))
    return items[0] if len(items) == 1 and rng.random() < 0.5 else tuple(items)


def any_key(rng, shape):
    return rng.choice([random_key, random_advanced_key])(rng, shape)


def exact_range(values):
    if values.dtype.kind not in "biuf":
        return None
    numbers = [x for x in values.ravel().tolist() if x == x]
    return (min(numbers), max(numbers)) if numbers else None


def write_randomly(rng, out):
    """Returns {name: {step: array}}."""
    variables = {
        f"v{i}": (kind, tuple(rng.choice([0, 1, 2, 5, 7, 9]) for _ in range(rng.randrange(4))))
        for i, kind in enumerate([*NUMERIC_TYPES, str, bytes])
    }
    model = {}
    handles = {name: out.define(name, *variable) for name, variable in variables.items()}
    for step in range(6):
        with out.step():
            for name in rng.sample(sorted(variables), 11):
                kind, shape = variables[name]
                values = model.setdefault(name, {})[step] = random_values(rng, kind, shape)
                for box in random_boxes(rng, shape):
                    block = in_random_layout(rng, values[(*box, ...)])
                    out.put(handles[name], block, start=[part.start for part in box])
    return model


@pytest.mark.parametrize("seed", range(10))
def test_reads_agree_with_numpy(create, path, seed):
    rng = random.Random(seed)
    with create(compression="zlib" if seed % 2 else None) as out:
        model = write_randomly(rng, out)
    with sw.open(path) as ds:
        assert list(ds.names()) == sorted(model)
        for name, by_step in model.items():
            series, stacked = ds[name], np.stack(list(by_step.values()))
            assert series.steps == list(by_step)
            assert series.range == exact_range(stacked)
            assert_same(np.asarray(series), stacked)
            for _ in range(30):
                key = any_key(rng, stacked.shape)
                assert_same(series[key], stacked[key])
            for step, values in by_step.items():
                array = ds.steps[step][name]
                assert array.covered and array.range == exact_range(values)
                for _ in range(8):
                    key = any_key(rng, values.shape)
                    assert_same(array[key], values[key])
        names = rng.choices(sorted(model), k=60)
        newest = [model[name][max(model[name])] for name in names]
        keys = [any_key(rng, values.shape) for values in newest]
        for found, values, key in zip(ds.read_many(names, keys=keys), newest, keys, strict=True):
            assert_same(found, values[key])


def test_selections_across_chunks_agree_with_numpy(create, path):
    rng = random.Random(0)
    values = random_values(rng, "u4", (70, 130, 110))
    with create() as out, out.step():
        out.write("v", values[:50], shape=values.shape)
        out.write("v", in_random_layout(rng, values[50:]), shape=values.shape, start=(50, 0, 0))
    with sw.open(path) as ds:
        for _ in range(100):
            key = any_key(rng, values.shape)
            wanted = values[key]
            assert_same(ds.read("v", key=key), wanted)
            ghosts = rng.randrange(2)
            padded = np.zeros([length + 2 * ghosts for length in wanted.shape], "u4")
            out = padded[(*(slice(ghosts, length + ghosts) for length in wanted.shape), ...)]
            assert ds.read("v", key=key, out=out) is out
            assert np.array_equal(out, wanted) and padded.sum() == wanted.sum()


@pytest.mark.parametrize("seed", range(10))
def test_rows_agree_with_numpy(path, seed):
    rng = random.Random(seed)
    kind = rng.choice(["u1", "f8", "c8", str])
    row_shape = tuple(rng.choice([1, 3, 40]) for _ in range(rng.randrange(3)))
    parts = [random_values(rng, kind, (rng.choice([0, 1, 2, 9]), *row_shape)) for _ in range(12)]
    with sw.open(path, "w", sync="none", compression="zstd" if seed % 2 else None) as out:
        variable = out.define("r", kind, row_shape, join=True)
        for part in parts:
            with out.step():
                out.put(variable, part)
    values = np.concatenate(parts)
    with sw.open(path) as ds:
        rows = ds["r"].rows
        for _ in range(100):
            key = any_key(rng, values.shape)
            assert_same(rows[key], values[key])
