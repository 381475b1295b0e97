"""Values that have outlived the drop of their step."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import stepwell as sw
from harness import complaint, json_of, npy_of, run, text_of

MESH = np.arange(40) + 0x1122334400


@pytest.fixture(autouse=True)
def endless(scratch_folder: None) -> None:
    with sw.open("run.sw", "w", max_shard_size="4KiB", retain_steps=3, sync="none") as out:
        for step in range(30):
            with out.step():
                out.write("T", np.full(300, step))
                if step == 1:
                    out.write("mesh", MESH, attrs={"stepwell.keep": True, "units": "m"})
                    out.write("gone", 1)
    with sw.open("run.sw") as ds:
        assert ds.first_step > 1 and list(ds) == ["T", "mesh"]


def test_ls_and_dump_show_it() -> None:
    _, row = json_of("ls", "run.sw")["variables"]
    assert (row["steps"], row["first_step"], row["max"]) == (1, 1, MESH[-1])
    assert row["attributes"]["units"] == "m"
    for options in ([], ["-s", "1"], ["-s", ":"]):
        assert npy_of("run.sw", "mesh", *options).ravel().tolist() == MESH.tolist()
    assert "dropped" in complaint("dump", "run.sw", "T", "-s", "1")
    run("verify", "run.sw")


@pytest.mark.parametrize(
    "line",
    [
        "convert run.sw out.sw",
        "convert run.sw out.sw --step -1 --shards 2",
        "convert run.sw out.sw --newest",
        "convert run.sw out.sw mesh",
        "convert run.sw out.h5",
        "repair run.sw out.sw",
        "merge run.sw -o out.sw",
    ],
)
def test_a_copy_has_it_in_its_first_step(line: str) -> None:
    run(*line.split())
    with sw.open(next(Path().glob("out.*"))) as ds:
        assert list(ds["mesh"].steps) == [0] and ds["mesh"].attrs["units"] == "m"
        assert ds.read("mesh").tolist() == MESH.tolist()


def test_so_has_bp() -> None:
    run("convert", "run.sw", "out.bp")
    import adios2

    with adios2.FileReader("out.bp") as file:
        assert file.read("mesh").tolist() == MESH.tolist()
        assert file.read_attribute("mesh/units") == "m"


@pytest.mark.parametrize("output", ["out.nc", "out.zarr"])
def test_netcdf_and_zarr_have_it_under_its_own_step(output: str) -> None:
    xr = pytest.importorskip("xarray")
    run("convert", "run.sw", output)
    with xr.open_dataset(output) as ds:
        assert ds["mesh"].sel(step_mesh=1).values.tolist() == MESH.tolist()
        assert ds["mesh"].units == "m" and ds["T"].step[-1] == 29


@pytest.mark.parametrize("options", ["", "--step -2", "--newest"])
def test_a_copy_has_its_corrections(options: str) -> None:
    with sw.open("run.sw", "a") as out, out.step():
        out.set_attrs("mesh", {"units": "km"})
    run("convert", "run.sw", "out.sw", *options.split())
    with sw.open("out.sw") as ds:
        assert ds["mesh"].attrs["units"] == "km"


def test_repair_saves_it_beside_damage_and_says_if_it_is_lost() -> None:
    shutil.copytree("run.sw", "other.sw")
    with sw.open("run.sw") as ds:
        first = ds.steps[ds.first_step]["T"][:9].tobytes()
    for folder, needle in [("run.sw", first), ("other.sw", MESH.tobytes())]:
        for file in Path(folder).iterdir():
            file.write_bytes(file.read_bytes().replace(needle, bytes(len(needle))))
    assert "mesh" not in text_of("repair", "run.sw", "out.sw", status=1)
    with sw.open("out.sw") as ds:
        assert list(ds.steps[0]) == ["mesh"]
    assert 'kept value of "mesh"' in text_of("repair", "other.sw", "less.sw", status=1)
    with sw.open("other.sw") as ds, pytest.raises(sw.CorruptError, match="checksum"):
        ds.read("mesh")


def test_repair_saves_the_steps_if_the_list_is_lost() -> None:
    Path("run.sw/kept").unlink()
    assert "kept" in text_of("repair", "run.sw", "out.sw", status=1)
    with sw.open("run.sw") as old, sw.open("out.sw") as ds:
        assert np.array_equal(ds.read("T"), old.read("T"))


def test_merge_does_not_lose_it_among_parts() -> None:
    assert "stepwell convert" in complaint("merge", "run.sw", "run.sw", "-o", "all.sw")
