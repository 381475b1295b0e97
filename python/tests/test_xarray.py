"""The xarray backend, against arrays in memory, and on a real Dask cluster."""

import importlib.util
import pickle

import numpy as np
import pytest
from support import refused, run, started

import stepwell as sw

xr = pytest.importorskip("xarray")


def write(path, *steps, mode="w", **params):
    """Each step maps a name to a value, or to a dict of write's arguments."""
    with sw.open(path, mode, sync="none", **params) as out:
        for values in steps:
            with out.step():
                for name, given in values.items():
                    out.write(name, **(given if isinstance(given, dict) else {"value": given}))


def along(dims, value, **attrs):
    return {"value": value, "dims": dims, "attrs": attrs}


def write_field(out, shape=(6, 9, 8)):
    """T in four blocks a step. Returns what xarray should make of it."""
    values = np.random.default_rng(4).normal(size=shape)
    x, time = np.linspace(0, 1, shape[2]), np.arange(shape[0]) / 4
    attrs = {"units": "K", "coordinates": "time"}
    with out:
        out.attrs["title"] = "heat"
        variable = out.define("T", "f8", shape[1:], dims=["y", "x"], attrs=attrs)
        for step, field in enumerate(values):
            with out.step():
                for rows in (slice(0, 4), slice(4, None)):
                    out.put(variable, field[rows, :3], start=(rows.start, 0))
                    out.put(variable, field[rows, 3:], start=(rows.start, 3))
                out.write("time", time[step])
                if step == 0:
                    out.write("x", x, dims="x")
    coordinates = {"step": range(shape[0]), "x": x, "time": ("step", time)}
    field = ("step", "y", "x"), values, {"units": "K"}
    return xr.Dataset({"T": field}, coordinates, {"title": "heat"})


def test_every_engine_gives_dimensions_coordinates_attributes_and_chunks(create, path):
    expected = write_field(create())
    with xr.open_dataset(path, engine="stepwell", chunks={}) as ds:
        assert ds["T"].chunks == ((1,) * 6, (4, 5), (3, 5))
        xr.testing.assert_identical(ds, expected)
    steps = slice(2, None, 3)
    with xr.open_dataset(path, engine="stepwell", steps=steps, variables=["T", "x"]) as ds:
        xr.testing.assert_identical(ds, expected.isel(step=steps))


def test_random_selections_match_those_in_memory(path):
    expected, random = write_field(sw.open(path, "w"))["T"], np.random.default_rng(5)

    def pick(length):
        first, last = map(int, random.integers(-length, length, 2))
        some = random.integers(length, size=random.integers(1, 4))
        kinds = [first, slice(first, last), slice(None, None, last or 1), some]
        return [*kinds, xr.DataArray(np.resize(some, 3), dims="points")][random.integers(5)]

    with xr.open_dataset(path, cache=False) as ds:
        for _ in range(150):
            key = tuple(map(pick, expected.shape))
            xr.testing.assert_identical(ds["T"][key], expected[key])


def test_only_the_selected_steps_and_elements_are_read(path):
    vast = {"value": [[7]], "shape": (2**20, 2**20), "start": (5, 5)}
    write(path, {"v": vast}, {"v": vast | {"start": (0, 0)}}, {"v": vast})
    with xr.open_dataset(path) as ds:
        assert ds.v.dims == ("step", "dim0_1048576", "dim1_1048576")
        assert ds.v[[0, 2], 5, 5].values.tolist() == [7, 7]
        with pytest.raises(sw.GapError):
            ds.v[1, 5, 5].load()


def test_variables_missing_from_steps_keep_their_own_steps(path):
    steps = [{"all": i} | ({"a": i, "b": -i} if i in (0, 1, 3) else {}) for i in range(5)]
    write(path, {"step": 99}, *steps)
    with xr.open_dataset(path) as ds:
        assert ds["all"].step.values.tolist() == [1, 2, 3, 4, 5]
        assert ds.b.to_series().to_dict() == {1: 0, 2: -1, 4: -3}
        assert (ds.a.dims, ds.b.dims, ds.b.dtype) == (("step_a",), ("step_a",), np.int64)
        assert ds.step_.values.tolist() == [99]
    with xr.open_dataset(path, variables=["[ab]"], steps=slice(0, None, 2)) as ds:
        assert (list(ds), ds.step.values.tolist()) == (["a", "b"], [2, 4])


CHANGES = {
    "shape": ([1, 2], [1, 2, 3], "shape (2,) in step 0 but (3,)"),
    "text": (1, "one", "type int64 in step 0 but string"),
    "local": ([1], {"value": [1], "local": True}, "local in step"),
    "units": (along((), 1, units="K"), along((), 1, units="C"), 'units "K" in step 0 but "C"'),
    "scale": (1, along((), 1, scale_factor=2), "scale_factor None in step 0 but 2"),
    "dims": (along("y", [1]), along("x", [1]), "stepwell.dims ['y'] in step 0 but ['x']"),
}


@pytest.mark.parametrize(("before", "after", "cause"), CHANGES.values(), ids=CHANGES)
def test_what_fits_no_array_is_named_at_the_open(path, before, after, cause):
    write(path, {"v": before, "fine": 1}, {"v": after, "fine": 2})
    with pytest.warns(RuntimeWarning, match='left out "v"'), xr.open_dataset(path) as ds:
        assert list(ds) == ["fine"]
        assert cause in ds.attrs["stepwell.left_out"][0]
    with refused(ValueError, cause):
        xr.open_dataset(path, variables="v")
    for choice in ({"steps": 0}, {"drop_variables": "v"}):
        with xr.open_dataset(path, **choice) as ds:
            assert ("v" in ds, ds.attrs) == ("steps" in choice, {})

    write(path, *({"v": after if step == 1 else before} for step in range(600)))
    with refused(ValueError, cause, "step 1"):
        xr.open_dataset(path, variables="v")


def test_types_widen_only_without_loss_and_changing_attributes_are_named(path):
    first = {"x": along((), 1, note="a", kept=np.nan), "big": 2**53 + 1}
    write(path, first, {"x": along((), 0.5, note="b", kept=np.nan), "big": 0.5})
    with pytest.warns(RuntimeWarning, match=r"attributes \['note'\]"), xr.open_dataset(path) as ds:
        assert (ds.x.values.tolist(), list(ds.x.attrs)) == ([1, 0.5], ["kept"])
        with refused(ValueError, "float64 cannot hold", "step 0"):
            ds.big.load()


def test_strings_fill_values_empty_arrays_and_cf_attributes(path):
    values = {
        "word": "θ\0",
        "blobs": [b"a", b"\xff\0"],
        "empty": np.zeros((0, 2)),
        "part": {"value": [0], "shape": 2, "fill": -1},
        "packed": along("n", np.array([4, -9], "i2"), scale_factor=0.5, _FillValue=np.int16(-9)),
        "when": along((), 36, units="hours since 2000-01-01"),
    }
    write(path, values, values)
    for chunks in (None, {}):
        with xr.open_dataset(path, chunks=chunks) as ds:
            assert ds.word[1].values.tolist() == "θ\0"
            assert ds.blobs.values.tolist() == [[b"a", b"\xff\0"]] * 2
            assert ds.empty.values.shape == (2, 0, 2)
            assert ds.part[0].values.tolist() == [0, -1]
            np.testing.assert_array_equal(ds.packed[0], [2, np.nan])
            assert ds.when[0] == np.datetime64("2000-01-02T12")


def test_the_datasets_attributes_are_those_of_the_last_chosen_step(path):
    with sw.open(path, "w") as out:
        for step in range(4):
            with out.step():
                out.attrs["stages"] = ["start", str(step)]
        out.attrs["stages"] = ["end"]
    for steps, stages in ((None, ["end"]), (1, ["start", "1"]), (slice(0, 4, 2), ["start", "2"])):
        with xr.open_dataset(path, steps=steps) as ds:
            assert ds.attrs == {"stages": stages}


def test_a_coordinate_loses_its_steps_only_if_it_never_changes(path):
    mesh = {"area": along("x", [7, 8])}
    steps = [
        {"x": along("x", [0, x]), "v": along("x", [1, 2], coordinates="area")} for x in (1, 1, 5)
    ]
    write(path, mesh, *steps)
    with xr.open_dataset(path, steps=slice(1, 3)) as ds:
        assert ds.v.sel(x=1).values.tolist() == [2, 2]
        assert ds.v.area.dims == ("x",)
    with xr.open_dataset(path) as ds:
        assert ds.x.values.tolist() == [[0, 1], [0, 1], [0, 5]]
        assert "x" not in ds.indexes


def test_dimensions_that_contradict_each_other_or_the_array_are_named(path):
    wrong = {"value": [1], "attrs": {"stepwell.dims": ["y", "z"]}}
    write(path, {"a": along("x", [1]), "x": along("x", [1, 2]), "wrong": wrong})
    with pytest.warns(RuntimeWarning), xr.open_dataset(path) as ds:
        clash, count = ds.attrs["stepwell.left_out"]
    assert clash == '"a": its dimension "x" has length 1, but 2 in "x"'
    assert "each of 1 axes" in count


@pytest.mark.parametrize("dims", ["yx", ["y"], ["y", "y"], ["y", ""], ["y", 1], {"y", "x"}, 2])
def test_wrong_dims_are_refused_when_writing(path, dims):
    with sw.open(path, "w") as out, out.step():
        with refused(ValueError, '"v"', "dims takes"):
            out.define("v", "f8", (2, 2), dims=dims)
        with refused(ValueError, '"v"', "dims takes"):
            out.write("v", np.eye(2), dims=dims)


def test_a_name_for_every_step_needs_a_choice(path):
    write(path, *({f"{i // 3}.png/{i % 3}": i} for i in range(1500)))
    with refused(ValueError, "over 1000 variables", "variables="):
        xr.open_dataset(path)
    with refused(KeyError, "no variable matches"):
        xr.open_dataset(path, variables="*.jpg")
    for choice in ({"variables": "7.png/*"}, {"steps": slice(21, 24)}):
        with xr.open_dataset(path, **choice) as ds:
            assert {name: ds[name].item() for name in ds} == {
                f"7.png/{i}": 21 + i for i in range(3)
            }


def test_a_name_late_in_a_long_range_of_steps_is_found(path):
    write(path, {"before": 0}, *[dict.fromkeys(map(str, range(100)), 1)] * 201, {"late": 2})
    with xr.open_dataset(path, steps=slice(1, None), drop_variables=map(str, range(100))) as ds:
        assert list(ds) == ["late"]


def test_dropped_steps_are_not_there_and_the_rest_keep_their_numbers(path):
    write(path, *({"v": i} for i in range(300)), max_shard_size="4KiB", retain_steps=5)
    for steps, kept in ((None, [295, 296, 297, 298, 299]), (slice(0, None, 2), [296, 298])):
        with xr.open_dataset(path, steps=steps) as ds:
            assert ds.v.values.tolist() == ds.step.values.tolist() == kept
    with pytest.raises(sw.DroppedError):
        xr.open_dataset(path, steps=3)
    with sw.open(path) as ds:
        assert "v         int64  ()     299" in repr(ds)


def test_chunks_never_cut_a_block(path):
    with sw.open(path, "w") as out, out.step():
        for start, shape in (
            ((0, 0), (4, 2)),
            ((0, 2), (1, 3)),
            ((1, 2), (3, 3)),
            ((4, 0), (2, 5)),
        ):
            out.write("v", np.ones(shape), shape=(6, 5), start=start)
    with xr.open_dataset(path, chunks={}) as ds:
        assert ds.v.chunks == ((1,), (4, 2), (5,))


def test_a_pickle_survives_a_move_and_an_append_but_not_a_rewrite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("plain")
    with xr.open_dataset("plain") as ds:
        assert not ds.variables
    write("plain", {"v": 1})
    with xr.open_dataset("plain") as ds:
        pickled = pickle.dumps(ds)
    monkeypatch.chdir("/")
    write(tmp_path / "plain", {"v": 2}, mode="a")
    with pickle.loads(pickled) as ds:
        assert ds.v.values.tolist() == [1]
    write(tmp_path / "plain", {"v": 3})
    with pickle.loads(pickled) as ds, refused(RuntimeError, "rewritten"):
        ds.v.load()


# By default Dask serves HTTP on every interface, and may probe a public address for its own.
ON_LOOPBACK = """
    def confine(event, details):
        if event in ("socket.bind", "socket.connect", "socket.sendto"):
            if details[1][0] != "127.0.0.1":
                print("refused", event, details[1], file=sys.stderr, flush=True)
                os._exit(1)
    sys.addaudithook(confine)

    import asyncio, dask, distributed
    dask.config.set({"temporary-directory": os.path.dirname(path)})
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    local["scheduler_file"] = f"{path}.json"
"""

WORKER = """
    async def work():
        async with distributed.Worker(nthreads=2, **local) as worker:
            await worker.finished()
    asyncio.run(work())
"""

SCHEDULER_AND_CLIENT = """
    import xarray as xr
    async def analyse():
        async with (
            distributed.Scheduler(port=0, **local) as scheduler,
            distributed.Client(scheduler.address, asynchronous=True, timeout=200) as client,
        ):
            await client.wait_for_workers(2)
            with xr.open_dataset(path, chunks={}) as ds:
                for step, worker in enumerate(list(scheduler.workers)):
                    mean = ds["T"][step::2].mean("step").data
                    np.save(f"{path}.{step}.npy", await client.compute(mean, workers=worker))
            print(*(await client.run(lambda: "stepwell._xarray" in sys.modules)).values())
    asyncio.run(analyse())
"""


def test_the_worker_processes_of_a_cluster_each_read_the_blocks(path):
    if not importlib.util.find_spec("distributed"):
        pytest.skip("needs dask.distributed")
    expected = write_field(sw.open(path, "w"))["T"].values
    with started(ON_LOOPBACK + WORKER, path), started(ON_LOOPBACK + WORKER, path):
        assert run(ON_LOOPBACK + SCHEDULER_AND_CLIENT, path, timeout=300).stdout == "True True\n"
    for step in range(2):
        np.testing.assert_allclose(np.load(f"{path}.{step}.npy"), expected[step::2].mean(axis=0))


@pytest.mark.parametrize("opener", ["open_dataset", "open_datatree"])
def test_a_value_that_outlived_its_step_is_like_any_that_was_written_once(path, opener):
    pytest.importorskip("dask")
    if not hasattr(xr, opener):
        pytest.skip("needs a newer xarray")
    with sw.open(path, "w", retain_steps=2) as out:
        x, mask = (out.define(name, "f8", 3, dims="x") for name in ("x", "mask"))
        for step in range(6):
            with out.step():
                out.write("u", np.full(3, step), dims="x")
                for variable in (x, mask) if step == 0 else ():
                    out.put(variable, np.arange(3.0))
    for chunks in (None, {}):
        with getattr(xr, opener)(path, chunks=chunks) as opened:
            ds = pickle.loads(pickle.dumps(opened))
        assert ds["u"].step.values.tolist() == [4, 5] and ds["x"].values.tolist() == [0, 1, 2]
        assert ds["mask"].sel(step_mask=0).values.tolist() == [0, 1, 2]
        ds.close()
    for step, names in ((4, ["mask", "u"]), (5, ["u"])):
        with getattr(xr, opener)(path, steps=step) as ds:
            assert sorted(ds.data_vars) == names and ds["u"].sel(step=step, x=2) == step
    with getattr(xr, opener)(path) as ds:
        copy = pickle.dumps(ds)
    write(path, *[{"mask": np.ones(3)}] * 6)
    with pickle.loads(copy) as ds, pytest.raises(sw.RewoundError):
        ds["mask"].load()
