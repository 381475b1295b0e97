"""What index arrays and masks do that random keys against NumPy do not show."""

import numpy as np
import pytest
from support import assert_same, refused

import stepwell as sw

GRID = np.arange(12).reshape(3, 4)


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ([0, 3], "index 3 is out of bounds for axis 0"),
        ((0, [-5]), "index -5 is out of bounds for axis 1"),
        (np.array([2**64 - 1], "u8"), "index 18446744073709551615"),
        (([0], 2**70), "out of bounds"),
        (([], 4), "index 4"),
        ([0.0], "arrays of integers or booleans"),
        ([[0], [1, 2]], "arrays of integers or booleans"),
        (([0, 1], [0, 1, 2]), "broadcast"),
        ([True, False], "mask has shape (2,)"),
        ((GRID > 3, 0), "too many indices"),
        (([0], ..., ...), "one ellipsis"),
        (([0], *[None] * 70), "too many dimensions"),
        (([0], np.s_[0.5:]), "slice"),
    ],
    ids=repr,
)
def test_a_key_that_numpy_refuses_is_refused_with_its_cause(path, key, cause):
    with sw.open(path, "w", sync="none") as out:
        for row in GRID:
            with out.step():
                out.write("grid", GRID)
                out.write("series", row)
                out.write("rows", row[None], join=True)
    with sw.open(path) as ds:
        for source in ds.steps[0]["grid"], ds["series"], ds["rows"].rows:
            with refused(IndexError, cause):
                source[key]


def test_out_may_be_in_any_byte_order_or_hold_the_indices(path):
    values = np.random.default_rng(0).permutation(140_000)
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("v", values, join=True)
    with sw.open(path) as ds:
        array = ds.steps[0]["v"]
        for source, key in (array, [5, 3]), (ds["v"], (0, [5, 3])), (ds["v"].rows, [5, 3]):
            assert np.array_equal(source.read(key, out=np.zeros(2, ">i8")), values[[5, 3]])
        indices = np.arange(len(values))
        assert_same(array.read(indices[::-1], out=indices), values[::-1])


def test_only_a_selected_gap_is_an_error(create, path):
    with create() as out, out.step():
        for start in range(0, 40, 4):
            out.write("v", [start, start + 1], shape=40, start=start)
    with sw.open(path) as ds:
        written = [index for index in range(40) if index % 4 < 2]
        assert ds.read("v", key=written).tolist() == written
        assert ds.read("v", key=np.arange(40) % 4 < 2).tolist() == written
        assert ds.read("v", key=[3, 4, 39], fill=-1).tolist() == [-1, 4, -1]
        assert ds["v"].read(([0], [3, 4]), fill=-1).tolist() == [-1, 4]
        with refused(sw.GapError, "start (6"):
            ds.read("v", key=[*written, 6])


def test_blocks_of_a_local_array_take_them(create, path):
    with create() as out, out.step():
        for name, value in ("v", GRID), ("text", GRID.astype(str)):
            variable = out.define(name, value.dtype, ndim=2, local=True)
            out.put(variable, value[:1])
            out.put(variable, value[1:])
    with sw.open(path) as ds:
        assert_same(ds.read("v", block=1, key=np.s_[:, [3, 0]]), GRID[1:, [3, 0]])
        assert ds.steps[0]["text"].blocks[1][[1, 0], 2].tolist() == ["10", "6"]
        with refused(TypeError, "block must be an integer"):
            ds.read("v", block=[1])


def test_a_stored_array_is_an_index(store):
    with store({"v": GRID, "order": [2, 0], "mask": GRID % 5 == 0}) as ds:
        step = ds.steps[0]
        assert_same(step["v"][step["order"]], GRID[[2, 0]])
        assert step["v"][step["mask"]].tolist() == [0, 5, 10]


def test_only_the_selected_steps_must_agree(store):
    values = [[1, 2, 3], [4], [0.5], [2**53 + 1], ["text"], [5]]
    with store(*[{"x": value} for value in values]) as ds:
        series = ds["x"]
        assert_same(series[[5, 1]], np.array([[5], [4]]))
        assert_same(series[[1, 2, 5], 0], np.array([4, 0.5, 5]))
        assert series.read(([1, 2], 0), out=np.empty(2)).tolist() == [4, 0.5]
        assert_same(series[[1, 2], :0], np.empty((2, 0)))
        for key in [1, 0], np.s_[[1, 0], :0]:
            with refused(sw.MismatchError, "step 0", "step 1"):
                series[key]
        with refused(TypeError, "cannot hold", "step 3"):
            series[[2, 3]]
        with refused(TypeError, "string in step 4"):
            series[[1, 4]]
        with refused(TypeError, "out has type"):
            series.read(([1, 2], 0), out=np.empty(2, int))


def test_rows_that_were_dropped_are_refused(path):
    with sw.open(path, "w", retain_steps=2, max_shard_size="1MiB", sync="none") as out:
        for step in range(12):
            with out.step():
                out.write("r", np.full((2, 40_000), step), join=True)
    with sw.open(path) as ds:
        rows = ds["r"].rows
        assert rows[:, [0]].ravel().tolist() == [row // 2 for row in range(rows.first, 24)]
        with refused(sw.DroppedError, "row 0"):
            rows[[23, 0]]
        with refused(IndexError, "a mask has shape"):
            rows[rows[:, 0] > 0]


@pytest.mark.parametrize("width", [700, 7])
def test_many_points_and_long_columns(path, width):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 1 << 60, (3000, 700))
    with sw.open(path, "w", sync="none") as out, out.step():
        for j in range(0, 700, width):
            out.write("v", values[:, j : j + width], shape=values.shape, start=(0, j))
    keys = [
        values % 7 == 0,
        values % (np.arange(3000)[:, None] // 10 + 1) == 0,  # from dense to sparse
        values[:, 0] % 3 == 0,
        tuple(rng.integers(0, 700, (2, 200_000))),
        np.s_[::-1, rng.integers(0, 700, 50)],
        np.ix_(rng.integers(0, 3000, 900), rng.integers(0, 700, 400)),
        rng.integers(0, 3000, 2000),
    ]
    with sw.open(path) as ds:
        for key in keys:
            assert_same(ds.read("v", key=key), values[key])
