"""Steps, series, names, indexing, gaps and statistics."""

from collections.abc import Mapping, Sequence

import numpy as np
import pytest
from support import assert_same, refused

import stepwell as sw

GRID = np.arange(12).reshape(3, 4)


def test_a_step_is_a_mapping_of_lazy_arrays(store):
    with store({"b": GRID, "a": 0.25}, {}) as ds:
        first, second = ds.steps
        assert isinstance(first, Mapping) and isinstance(ds.steps, Sequence)
        assert (first.index, list(first), len(first), dict(second)) == (0, ["a", "b"], 2, {})
        assert "a" in first and first.get("c") is None
        assert not any(name in first or name in ds for name in ("c", "", "a\0", 5, "a" * 5000))
        array = first["b"]
        assert (array.name, array.step, array.shape, array.size) == ("b", 0, (3, 4), 12)
        assert (array.dtype, array.type, array.ndim, len(array)) == (np.int64, "int64", 2, 3)
        assert [row.tolist() for row in array] == GRID.tolist()
        assert_same(np.asarray(array, "f4"), GRID.astype("f4"))
        assert (float(first["a"]), np.max(array)) == (0.25, 11)
        assert first["a"] == 0.25 and (array > 9).sum() == (ds["b"] < 2).sum() == 2
        with refused(KeyError, "step 1"):
            second["a"]


def test_a_dataset_without_steps_has_no_names(store):
    with store() as ds:
        assert (len(ds.steps), list(ds), "x" in ds, ds.attrs) == (0, [], False, {})
        with refused(KeyError):
            ds.read("x")


def test_steps_are_indexed_and_sliced_like_a_list(store):
    with store(*[{"x": i} for i in range(5)]) as ds:
        assert [step.index for step in ds.steps[::-2]] == [4, 2, 0]
        assert ds.steps[-1] == ds.steps[4] != ds.steps[3]
        assert ds.read("x", step=-2) == ds.read("x", step=ds.steps[3]) == 3
        for call in (lambda: ds.steps[5], lambda: ds.read("x", step=-6), lambda: ds["x"].at(2**70)):
            with refused(IndexError, "5 steps"):
                call()


def test_a_series_counts_only_the_steps_that_hold_the_name(store):
    with store({"v": GRID}, {"v": GRID + 1}, {"w": 0}, {"v": GRID + 3}, {"w": 0}) as ds:
        series = ds["v"]
        assert series.steps == [0, 1, 3] and series.steps[1:] == (1, 3) and series.steps != [0, 1]
        assert [step in series.steps for step in range(-1, 5)] == [0, 1, 1, 0, 1, 0]
        assert (series.steps.index(3), series.position(2)) == (2, 2)
        assert (len(series), series.shape, series.dtype) == (3, (3, 3, 4), np.int64)
        assert series[:, 1, 2].tolist() == [6, 7, 9]
        assert_same(series.at(3)[...], GRID + 3)
        assert_same(ds.read("v"), GRID + 3)
        for call in (lambda: series.at(2), lambda: ds.read("v", step=2), lambda: ds["absent"]):
            with refused(KeyError):
                call()


@pytest.mark.parametrize("element", [0, "text"])
def test_a_series_whose_shape_changes_says_where(store, element):
    values = [np.full(n, element) for n in (8, 3, 3, 12)]
    with store(*[{"v": value} for value in values]) as ds:
        series = ds["v"]
        assert [len(value) for value in series] == [8, 3, 3, 12]
        assert (series[1:3].shape, series[3, 11]) == ((2, 3), element)
        for call in (lambda: series[1:], lambda: series[2:, 0]):
            with refused(sw.MismatchError, "step 3"):
                call()
        with refused(ValueError, "(8,)", "(3,)"):
            _ = series.shape


def test_a_series_whose_type_changes_is_promoted_only_without_loss(store):
    with store({"x": 0}, {"x": 0.5}, {"x": 2**53 + 1}, {"x": "text"}) as ds:
        assert_same(ds["x"][:2], np.array([0, 0.5]))
        assert_same(ds["x"][..., 2], np.array(2**53 + 1))
        with refused(TypeError, "step 2"):
            ds["x"][:3]
        with refused(TypeError, "step 3"):
            ds["x"][::3]


@pytest.mark.parametrize(
    "key",
    [3, -4, 2**70, (0, 0, 0), (..., ...), 1.0, "a", np.array(0.0), np.s_[0.5:]],
    ids=repr,
)
def test_a_bad_key_is_an_index_error(path, key):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("v", GRID)
    with sw.open(path) as ds, refused(IndexError):
        ds.steps[0]["v"][key]


def test_out_takes_the_result_whatever_its_layout(store):
    with store({"v": GRID}, {"v": -GRID}) as ds:
        for out in (np.empty((3, 4), "i8"), np.empty((4, 3), "i8").T, np.empty((3, 4), ">i8")):
            assert ds.read("v", out=out) is out
            assert np.array_equal(out, -GRID)
            assert ds["v"].read(np.s_[0, ::-1], out=out) is out
            assert np.array_equal(out, GRID[::-1])
        for builtin, out in [
            (ValueError, np.empty((4, 3), "i8")),
            (ValueError, np.broadcast_to(0, (3, 4))),
            (TypeError, np.empty((3, 4), "f8")),
            (TypeError, [0] * 12),
        ]:
            with refused(builtin, "out"):
                ds.read("v", out=out)


def test_what_nobody_wrote_is_an_error_unless_there_is_a_fill(create, path):
    with create() as out, out.step():
        out.write("bare", [1, 2, 3, 4], shape=10)
        out.write("filled", [1, 2, 3, 4], shape=10, fill=-1)
        out.write("text", ["a"], shape=2, fill="none")
    with sw.open(path) as ds:
        bare, filled, text = ds.steps[0].values()
        assert (bare.covered, bare.fill, filled.fill, text.fill) == (False, None, -1, "none")
        assert bare[:4].tolist() == [1, 2, 3, 4]
        with refused(sw.GapError, "bare", "fill"):
            bare[:]
        assert ds.read("bare", fill=0).tolist() == [1, 2, 3, 4] + [0] * 6
        assert ds["bare"].read(np.s_[:, 3:5], fill=9).tolist() == [[4, 9]]
        assert (filled[4], filled.read(4, fill=7), text[1]) == (-1, 7, "none")
        with refused(TypeError, "fill"):
            bare.read(fill=np.nan)


def test_a_huge_sparse_array_is_read_in_part_and_refused_whole(path):
    with sw.open(path, "w") as out, out.step():
        out.write("v", [7], shape=2**59, start=2**58)
    with sw.open(path) as ds:
        assert ds.read("v", key=np.s_[:: 2**58], fill=0).tolist() == [0, 7]
        with refused(MemoryError, "select less"):
            ds.read("v", fill=0)


def test_ranges_find_the_steps_and_blocks_that_can_hold_a_value(create, path):
    with create() as out:
        for step in range(4):
            with out.step():
                for row in range(3):
                    low = 100 * step + 10 * row
                    out.write("v", [[low, low + 5]], shape=(3, 2), start=(row, 0))
    with sw.open(path) as ds:
        series, array = ds["v"], ds["v"].at(1)
        assert (series.range, array.range, array.covered) == ((0, 325), (100, 125), True)
        assert [(b.start, b.shape, b.rank, b.range.max) for b in array.blocks] == [
            ((row, 0), (1, 2), 0, 105 + 10 * row) for row in range(3)
        ]
        assert list(series.find(120, 200)) == [1, 2]
        assert list(series.find(low=225.5)) == [3]
        assert list(series.find(106, 109)) == list(series.find(high=-(10**400))) == []
        assert [block.index for block in array.find(np.float32(105), 110)] == [0, 1]
        with refused(ValueError, "NaN"):
            series.find(np.nan)


def test_thousands_of_blocks_are_listed_once_each(create, path):
    with create() as out, out.step():
        for i in range(2500):
            out.write("v", [i], local=True)
    with sw.open(path) as ds:
        array = ds.steps[0]["v"]
        assert [block.range.min for block in array.blocks] == list(range(2500))
        assert [block.index for block in array.find(100)] == list(range(100, 2500))
        assert [block[0] for block in array.blocks[:-3:-1]] == [2499, 2498]


def test_names_are_sorted_unique_and_filtered_by_prefix(store):
    names = [f"{i}_slide.png" for i in range(120)]
    with store(*[{name: 0, "time": 0} for name in names]) as ds:
        assert list(ds.names()) == sorted([*names, "time"])
        assert list(ds.names(prefix="7")) == sorted(n for n in names if n.startswith("7"))
        assert list(ds.names(prefix="none")) == []


def test_reindex_restores_a_lost_name_index(path):
    with sw.open(path, "w") as out:
        for i in range(50):
            with out.step():
                out.write(f"v{i}", i)
        with pytest.raises(sw.LockedError):
            sw.reindex(path)
    (path / "names").unlink()
    assert sw.open(path).read("v7") == 7
    sw.reindex(path)
    assert (path / "names").exists()
    assert sw.open(path).read("v7") == 7


def test_info_describes_the_storage(path):
    with sw.open(path, "w", engine="hold") as out, out.step():
        out.write("v", np.zeros(10_000))
    info = sw.open(path).info
    assert (info.closed, info.steps, info.durable_steps, info.shards) == (True, 1, 1, 1)
    assert info.data_bytes >= 80_000 and info.params["engine"] == "hold"
    assert info.max_shard_size == 0
    sw.open(path, "w", max_shard_size="1MiB").close()
    assert sw.open(path).info.max_shard_size == 2**20
