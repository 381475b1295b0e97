"""A pickle, a copy or a Dask key stands for the steps that its handle showed, and for no others."""

import copy
import os
import pickle
import shutil

import pytest
from support import refused, run

import stepwell as sw

xr = pytest.importorskip("xarray")
tokenize = pytest.importorskip("dask.base").tokenize


def write(path, values, mode="w", **params):
    """All steps have one shape, type and range, and the path keeps its time of change."""
    before = os.stat(path) if os.path.exists(path) else None
    with sw.open(path, mode, sync="none", **params) as out:
        for value in values:
            with out.step():
                out.write("v", [-1, value, 1000])
    if before:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


# For each kind of handle: how to get it, what it shows, and what that is in steps 0, 1 and 2.
HANDLES = {
    "dataset": (lambda ds: ds, lambda ds: ds["v"][:3, 1].tolist(), [0, 1, 2]),
    "steps": (lambda ds: ds.steps, lambda steps: [s["v"][1] for s in steps], [0, 1, 2]),
    "step": (lambda ds: ds.steps[-1], lambda step: step["v"][1], 2),
    "array": (lambda ds: ds.steps[-1]["v"], lambda array: array[1], 2),
    "block": (lambda ds: ds.steps[-1]["v"].blocks[0], lambda block: block[1], 2),
    "series": (lambda ds: ds["v"], lambda series: series[:, 1].tolist(), [0, 1, 2]),
    "its last": (lambda ds: ds["v"], lambda series: series.at(-1)[1], 2),
    "numbers": (lambda ds: ds["v"].steps, list, [0, 1, 2]),
}


def pickles(ds):
    return {kind: pickle.dumps(get(ds)) for kind, (get, _, _) in HANDLES.items()}


def test_a_rerun_from_a_backup_is_told_apart_though_it_ends_alike(path, tmp_path):
    write(path, [0])
    backup = shutil.copytree(path, tmp_path / "backup.sw")
    write(path, [1, 2], "a")
    with sw.open(path) as ds:
        pickled = pickle.dumps(ds["v"])
    shutil.copytree(backup, path, dirs_exist_ok=True)
    write(path, [7, 2], "a")
    with pytest.raises(sw.RewoundError):
        pickle.loads(pickled)[:]


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
def test_pickles_show_the_same_after_an_append(path, engine):
    write(path, range(3), engine=engine)
    with sw.open(path) as ds:
        pickled = pickles(ds)
    write(path, [3, 4], "a", engine=engine)
    for kind, (_, show, expected) in HANDLES.items():
        loaded = pickle.loads(pickled[kind])
        for handle in (loaded, copy.copy(loaded), copy.deepcopy(loaded)):
            assert show(handle) == expected, kind
    assert len(pickle.loads(pickled["dataset"]).steps) == 5


@pytest.mark.parametrize(
    ("engine", "change"),
    [
        *[(engine, {"mode": "w"}) for engine in ("flush", "hdf5", "logbook")],
        *[(engine, {"mode": "a", "restart_at": 2}) for engine in ("flush", "hdf5")],
    ],
    indirect=["engine"],
)
@pytest.mark.parametrize("values", [[], [7, 8, 9, 10]])
def test_pickles_raise_when_used_after_their_steps_were_rewritten(path, engine, change, values):
    write(path, range(3), engine=engine)
    with sw.open(path) as ds, xr.open_dataset(path, engine="stepwell") as view:
        pickled, lazy = pickles(ds), pickle.dumps(view)
    write(path, values, engine=engine, **change)
    for kind, (_, show, _) in HANDLES.items():
        handle = pickle.loads(pickled[kind])
        with refused(sw.RewoundError, "rewritten"):
            show(handle)
    for stale in (view, pickle.loads(lazy)):
        with refused(sw.RewoundError, "rewritten"):
            stale.v.load()
    assert "rewritten" in repr(pickle.loads(pickled["dataset"]))


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
@pytest.mark.parametrize("change", [{"mode": "w"}, {"mode": "a", "restart_at": 0}])
def test_a_handle_that_is_copied_only_after_a_rewrite_shows_nothing_new(path, engine, change):
    write(path, range(3), engine=engine)
    with sw.open(path) as ds:
        handles = {kind: get(ds) for kind, (get, _, _) in HANDLES.items()}
        write(path, [7, 8, 9], engine=engine, **change)
        for kind, (_, show, _) in HANDLES.items():
            with pytest.raises(sw.Error):
                show(copy.deepcopy(handles[kind]))


def test_a_step_outlasts_a_restart_after_it(path):
    write(path, range(3))
    with sw.open(path) as ds:
        pickled = pickle.dumps(ds.steps[1]["v"])
    write(path, [7], "a", restart_at=2)
    assert pickle.loads(pickled)[1] == 1


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
def test_a_dataset_with_no_steps_is_told_from_its_replacement(path, engine):
    write(path, [], engine=engine)
    with sw.open(path) as ds:
        pickled = pickle.dumps(ds)
    write(path, [1], "a", engine=engine)
    assert pickle.loads(pickled).read("v")[1] == 1
    write(path, [2], engine=engine)
    with refused(sw.RewoundError):
        pickle.loads(pickled).read("v")


def test_dropped_steps_shift_no_position(path):
    keep = {"max_shard_size": "4KiB", "retain_steps": 5}
    write(path, range(3), **keep)
    with sw.open(path) as ds:
        pickled = pickles(ds)
    write(path, range(3, 7), "a", **keep)
    with refused(sw.DroppedError):
        pickle.loads(pickled["series"])[0]
    assert pickle.loads(pickled["array"])[1] == 2
    write(path, range(7, 20), "a", **keep)
    for kind in ("step", "array", "block", "series"):
        with refused(sw.DroppedError):
            HANDLES[kind][1](pickle.loads(pickled[kind]))
    assert pickle.loads(pickled["dataset"]).read("v")[1] == 19


def test_a_pickled_series_and_its_rows_end_where_they_did(path):
    def append(rows, units):
        with sw.open(path, "a", sync="none") as out:
            for _ in range(2):
                with out.step():
                    out.write("r", rows, join=True, attrs={"units": units})

    append([1, 2], "m")
    with sw.open(path) as ds:
        pickled = pickle.dumps((ds["r"], ds["r"].rows))
    append([-50, 50, 0], "km")
    series, rows = pickle.loads(pickle.dumps(pickle.loads(pickled)))
    assert (series.shape, series.range, series.attrs) == ((2, 2), (1, 2), {"units": "m"})
    assert (series.position(9), list(series.find(40)), 2 in series.steps) == (2, [], False)
    assert list(rows) == series.rows[:].tolist() == [1, 2, 1, 2]
    with refused(sw.NoStepError):
        series.at(2)


def test_a_pool_reports_a_stale_handle_and_does_not_hang(path):
    code = """
        import multiprocessing, shutil
        with sw.open(path, "w") as out, out.step():
            out.write("v", 1)
        ds = sw.open(path)
        array = ds.steps[0]["v"]
        os.rename(path, path + ".moved")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for call, item in ((ds.read, "v"), (float, array)):
                try:
                    pool.map(call, [item])
                except sw.NoDatasetError:
                    print("raised")
    """
    assert run(code, path).stdout.split() == ["raised"] * 2


@pytest.mark.parametrize("engine", ["flush", "hdf5"])
def test_tokens_are_equal_only_for_the_same_steps(path, engine):
    def tokens():
        with sw.open(path) as ds:
            found = [tokenize(get(ds)) for get, _, _ in HANDLES.values()]
        for options in ({"chunks": {}}, {"chunks": {}, "steps": -1}, {"chunks": "auto"}):
            with xr.open_dataset(path, engine="stepwell", **options) as view:
                found.append(view.v.data.name)
        return found

    write(path, range(3), engine=engine)
    seen = set(tokens())
    assert set(tokens()) == seen
    for change in ({"mode": "w"}, {"mode": "a", "restart_at": 0}, {"mode": "a"}):
        write(path, [7, 8, 9], engine=engine, **change)
        found = tokens()
        assert seen.isdisjoint(found)
        seen.update(found)


@pytest.mark.parametrize("chunk_later", [False, True])
def test_two_views_of_a_growing_dataset_keep_their_own_values(path, chunk_later):
    views = []
    with sw.open(path, "w", sync="none") as out:
        for value in (0, 10):
            with out.step():
                out.write("v", value)
            os.utime(path, (0, 0))
            view = xr.open_dataset(path, chunks=None if chunk_later else {}, steps=-1)
            views.append(view.chunk() if chunk_later else view)
    assert xr.concat(views, "step").v.values.tolist() == [0, 10]


@pytest.mark.parametrize("chunks", [None, {}])
def test_what_xarray_returns_is_of_its_own_classes(path, chunks):
    write(path, range(3))
    with xr.open_dataset(path, chunks=chunks) as view:
        assert (type(view), type(view.v.variable)) == (xr.Dataset, xr.Variable)
        assert not any("stepwell" in key for key in view.v.encoding)
