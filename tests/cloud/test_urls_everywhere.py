"""The command, pickles, xarray, VTK and Dask take a URL wherever they take a path."""

import json
import os
import pickle
import sys

import numpy as np
import pytest
import xarray as xr
from command import complaint, run
from numbered import check_steps, write_steps

import s3_server
import stepwell as sw

HEAT = np.random.default_rng(1).normal(size=(4, 30, 40))


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STEPWELL_PYTHON", sys.executable)
    monkeypatch.setenv("TMPDIR", str(tmp_path))


@pytest.fixture(scope="module")
def heat(server, tmp_path_factory):
    """A local dataset, which is at public/heat/run.sw too."""
    path = tmp_path_factory.mktemp("heat") / "run.sw"
    with sw.open(path, "w", compression="zstd") as out:
        for step, field in enumerate(HEAT):
            with out.step():
                out.write("T", field, attrs={"units": "K"})
                out.write(f"patch/{step}", field[:3, :3])
    server.upload(path, "public/heat/run.sw")
    return path


@pytest.fixture(params=["s3", "http"])
def url(request, heat, direct):
    return ("s3://" if request.param == "s3" else f"{direct.endpoint}/") + "public/heat/run.sw"


def test_reading_commands_say_what_they_say_of_the_folder(url, heat):
    for command, *rest in (["ls", "--json"], ["dump", "T", "::7,3"], ["verify", "--json"]):
        assert run(command, url, *rest) == run(command, heat, *rest).replace(str(heat), url)
    assert json.loads(run("info", url, "--json"))["steps"] == 4
    run("dump", url, "T", "--step", "2", "-o", "T.npy")
    assert np.array_equal(np.load("T.npy").reshape(30, 40), HEAT[2])


def test_convert_and_merge_read_urls(url, heat):
    for _ in range(2):
        run("convert", url, "run.h5", "--force")
    run("merge", url, heat, url, "-o", "all.sw")
    for path, times in (("run.h5", 1), ("all.sw", 3)):
        with sw.open(path) as ds:
            assert np.array_equal(ds["T"][:], np.concatenate([HEAT] * times))


@pytest.mark.parametrize("url", ["s3"], indirect=True)
def test_the_commands_in_python_read_urls(url):
    run("plot", url, "T", "-o", "T.png")
    with open("T.png", "rb") as picture:
        assert picture.read(4) == b"\x89PNG"
    run("convert", url, "run.nc", "T")
    with xr.open_dataset("run.nc") as ds:
        assert np.array_equal(ds["T"], HEAT)


def test_convert_and_merge_write_to_a_bucket(direct, folder):
    url = f"s3://{folder}"
    write_steps("a.sw", "w", range(2), writer=1)
    run("convert", "a.sw", url, "--compression", "lz4", "--shards", "2")
    assert check_steps(url) == [1, 1]
    assert "--force" in complaint("merge", "a.sw", "a.sw", "-o", url)
    assert "is the input" in complaint("convert", url, f"{url}/", "--force")
    run("merge", "a.sw", "a.sw", "-o", f"{url}/", "--force")
    with sw.open(url, "a") as out:
        assert out.step_index == 4
    assert os.listdir() == ["a.sw"]


def test_an_output_that_cannot_be_sent_is_kept(proxy, folder, tmp_path, monkeypatch):
    write_steps("a.sw", "w", range(2))
    monkeypatch.setenv("STEPWELL_RETRY_SECONDS", "0.1")
    proxy.set(fault_rate=1, faults=["error"], only="PUT.*shard")
    assert "stepwell copy" in complaint("convert", "a.sw", f"s3://{folder}")
    proxy.set()
    run("copy", *tmp_path.glob("stepwell-partial-*/run.sw"), f"s3://{folder}")
    assert check_steps(f"s3://{folder}") == [0, 0]


def test_other_outputs_are_refused(heat, direct, folder):
    url = f"s3://{folder}"
    for line in (
        *(
            ["convert", heat, f"{url}/out.{ending}"]
            for ending in ("h5", "nc", "zarr", "xdmf", "bp")
        ),
        ["merge", heat, "-o", url, "--format", "hdf5"],
        ["pack", ".", f"{url}/out.h5"],
        ["dump", heat, "T", "-o", f"{url}/T.npy"],
        ["plot", heat, "T", "-o", f"{url}/T.png"],
    ):
        assert "only a native dataset can be written" in complaint(*line)
    assert "plain HTTP" in complaint("convert", heat, f"{direct.endpoint}/{folder}")
    assert not direct.sizes(folder)
    assert not os.listdir()


def test_pack_writes_to_a_bucket_and_goes_on(direct, folder):
    image = pytest.importorskip("PIL.Image")
    pixels = np.random.default_rng(2).integers(0, 256, (2, 16, 16), "u1")
    os.mkdir("images")
    for number in range(2):
        image.fromarray(pixels[number]).save(f"images/{number}.png")
        run("pack", "images", f"s3://{folder}", "--size", "8")
    with sw.open(f"s3://{folder}") as ds:
        assert len(ds.steps) == 8
        assert np.array_equal(ds.read("1.png/8_0"), pixels[1, 8:, :8])
    assert os.listdir() == ["images"]


def test_handles_are_pickled_without_a_secret(url, heat):
    with sw.open(url) as ds, sw.open([url, heat]) as both:
        text = pickle.dumps((ds["T"], ds.samples("patch/"), both))
    assert s3_server.variables("")["AWS_SECRET_ACCESS_KEY"].encode() not in text
    series, samples, both = pickle.loads(text)
    assert np.array_equal(series[:], HEAT)
    assert np.array_equal([samples[index] for index in range(4)], HEAT[:, :3, :3])
    assert np.array_equal(both["T"][:], np.concatenate([HEAT, HEAT]))


def test_xarray_reads_a_url(url):
    with xr.open_dataset(url, engine="stepwell", variables="T") as ds:
        assert np.array_equal(ds["T"], HEAT)
    with xr.open_datatree(url, engine="stepwell") as tree:
        assert np.array_equal(tree["T"][2], HEAT[2])


def test_vtk_reads_a_url(url):
    arrays = pytest.importorskip("vtkmodules.util.numpy_support")
    from stepwell.vtk import Reader

    reader = Reader(url, variables=["T"])
    reader.UpdateTimeStep(2)
    found = reader.GetOutputDataObject(0).GetPointData().GetArray("T")
    assert np.array_equal(arrays.vtk_to_numpy(found), HEAT[2].ravel())


def test_a_dask_cluster_of_processes_computes_over_urls(heat, direct):
    import dask.array
    from distributed import Client, LocalCluster

    place = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        LocalCluster(n_workers=2, threads_per_worker=2, **place) as cluster,
        Client(cluster) as pool,
    ):
        assert len({os.getpid(), *pool.run(os.getpid).values()}) == 3
        for base in ("s3://", f"{direct.endpoint}/"):
            url = f"{base}public/heat/run.sw"
            with xr.open_dataset(url, engine="stepwell", variables="T", chunks={"step": 1}) as ds:
                assert np.allclose(ds["T"].mean("step").compute(), HEAT.mean(0))
            with sw.open(url) as ds:
                lazy = dask.array.from_array(ds["T"], chunks=(1, 10, 40))
                assert np.array_equal(lazy.max(axis=1).compute(), HEAT.max(1))
