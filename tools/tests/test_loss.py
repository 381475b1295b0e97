"""A command that leaves data behind, or cannot check it, does not succeed."""

import os
from pathlib import Path

import adios2
import h5py
import numpy as np
import pytest

import stepwell as sw
from harness import complaint, json_of, run, save, text_of

REGIONS = h5py.regionref_dtype


@pytest.fixture
def foreign() -> None:
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("group/regions", (2,), REGIONS)
        file["plain"] = 2
        file["x"] = 1
        file["x"].attrs["pointer"] = file["plain"].ref


@pytest.mark.parametrize("output", ["out.sw", "out.h5", "out.bp"])
def test_what_stepwell_cannot_read_stops_a_copy_unless_allowed(foreign: None, output: str) -> None:
    refusal = complaint("convert", "in.h5", output)
    assert "--allow-loss" in refusal
    assert os.listdir() == ["in.h5"]
    for said in (refusal, complaint("convert", "in.h5", output, "--allow-loss", status=0)):
        assert "group/regions" in said
        assert "pointer" in said
    run("convert", output, "again.sw")
    with sw.open("again.sw") as dataset:
        assert (dataset.read("plain"), dataset.read("x")) == (2, 1)


@pytest.mark.parametrize(
    ("names", "status"), [("plain", 0), ("x", 1), ("plain *s", 1), ("[gp]*", 1)]
)
def test_only_what_is_picked_can_be_lost(foreign: None, names: str, status: int) -> None:
    run("convert", "in.h5", "out.sw", *names.split(), status=status)


def test_every_step_of_another_programs_file_counts() -> None:
    with h5py.File("in.h5", "w") as file:
        file.attrs["NumSteps"] = np.uint32(3)
        for step in range(3):
            file[f"Step{step}/x"] = step
        file.create_dataset("Step1/regions", (2,), REGIONS)
    assert "step 1" in complaint("convert", "in.h5", "out.sw")
    run("convert", "in.h5", "out.sw", "--step", "0,2")
    assert "regions" in text_of("verify", "in.h5", status=1)


def test_verify_ls_and_repair_name_what_they_cannot_read(foreign: None) -> None:
    report = text_of("verify", "in.h5", status=1)
    assert "2 parts could not be checked" in report
    assert not json_of("verify", "in.h5", status=1)["intact"]
    listings = [text_of("ls", "in.h5"), text_of("ls", "in.h5", "-s", "0")]
    listings.append(complaint("ls", "in.h5", "--json", status=0))
    for said in (report, *listings, text_of("repair", "in.h5", "out.sw", status=1)):
        assert "group/regions" in said
        assert "pointer" in said
    run("verify", "out.sw")


@pytest.mark.parametrize(
    ("engine", "steps"),
    [
        ("bp5", [{"x": b"bytes"}]),
        ("bp5", [{"x": 1}, {"x": 1.5}]),
        ("bp4", [{"x": 1}, {}, {"x": 1}]),
    ],
)
def test_what_bp_cannot_hold_stops_a_copy(engine: str, steps: list[dict[str, object]]) -> None:
    with sw.open("run.sw", "w") as out:
        for variables in steps:
            with out.step():
                for name, value in variables.items():
                    out.write(name, value)
    assert "--allow-loss" in complaint("convert", "run.sw", f"out.{engine}")
    assert os.listdir() == ["run.sw"]


def test_what_adios2_cannot_read_stops_a_copy() -> None:
    with adios2.Stream("in.bp", "w") as out:
        out.write("x", np.arange(3.0), [3], [0], [3])
        out.write("caf#", np.arange(3.0), [3], [0], [3])
    for metadata in Path("in.bp").glob("m*d.0"):
        metadata.write_bytes(metadata.read_bytes().replace(b"caf#", b"caf\xe9"))
    assert "--allow-loss" in complaint("convert", "in.bp", "out.sw")
    assert os.listdir() == ["in.bp"]
    assert '"caf\\xe9"' in complaint("convert", "in.bp", "out.sw", "--allow-loss", status=0)
    assert list(sw.open("out.sw")) == ["x"]


@pytest.mark.parametrize("name", ["o.vtu", "o.NC", "o.zarr/", "o.vtkhdf", "o.Tif", "o.csv.gz"])
def test_a_name_that_promises_another_format_is_refused(name: str) -> None:
    save(x=1)
    lines = [["repair", "run.sw"], ["dump", "run.sw", "x", "-o"]]
    if name in ("o.vtu", "o.Tif", "o.csv.gz"):
        lines.append(["convert", "run.sw"])
    for line in lines:
        assert "write" in complaint(*line, name, status=2)
    assert os.listdir() == ["run.sw"]
    run("convert", "run.sw", name, "--format", "hdf5")
    assert h5py.is_hdf5(name.rstrip("/"))


def test_the_format_that_is_asked_for_beats_the_name() -> None:
    save(x=1)
    run("convert", "run.sw", "out.h5", "--format", "native")
    assert Path("out.h5/header").exists()
    os.symlink("out.h5", "link.sw")
    run("convert", "run.sw", "link.sw", "--force")
    assert Path("out.h5/header").exists()


def test_a_sparse_array_is_never_written_out_in_full() -> None:
    with sw.open("run.sw", "w") as out, out.step():
        out.write("x", np.ones(4, "u1"), shape=(2**40,), start=(5,), fill=7)
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", (2**40,), "u1", chunks=(1024,))[5:9] = 1
    assert "sparse" in complaint("convert", "run.sw", "out.bp")
    for name in ("out.npy", "out.csv"):
        complaint("dump", "run.sw", "x", "-o", name)
    assert sorted(os.listdir()) == ["in.h5", "run.sw"]
    with open("out.txt", "wb") as file:
        complaint("dump", "run.sw", "x", stdout=file)
    assert os.path.getsize("out.txt") == 0
    run("dump", "run.sw", "x", "3:7", "-o", "part.npy")
    assert np.load("part.npy").tolist() == [7, 7, 1, 1]
    run("convert", "in.h5", "out.sw")
    assert json_of("info", "out.sw")["raw_bytes"] == 1024
    assert text_of("dump", "out.sw", "x", "3:7").split() == ["0", "0", "1", "1"]
    run("convert", "run.sw", "out.h5")
    with h5py.File("out.h5") as file:
        assert file["Step0/x"][3:7].tolist() == [7, 7, 1, 1]
    assert "fill value" in complaint("convert", "run.sw", "out.bp", "--allow-loss", status=0)
    with adios2.FileReader("out.bp") as stream:
        assert stream.read("x", [5], [4]).tolist() == [1] * 4


@pytest.mark.parametrize(
    "line",
    [
        "convert run.sw gs://bucket/out.sw",
        "convert run.sw gs://bucket/out.bp",
        "repair run.sw gs://bucket/out.h5",
        "dump run.sw x -o gs://bucket/out.npy",
        "plot run.sw x -o gs://bucket/out.png",
    ],
)
def test_a_url_is_no_local_path(line: str) -> None:
    save(x=[1, 2])
    assert "URL" in complaint(*line.split())
    assert os.listdir() == ["run.sw"]
