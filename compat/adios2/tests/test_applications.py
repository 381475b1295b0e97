"""conda-forge's builds of programs that use ADIOS2, as they are, under `stepwell exec`."""

import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import conda_forge
import stepwell as sw
from sides import Side

APPS = Path(__file__).with_name("apps")


def sides_of(name: str, prefix: Path) -> tuple[Side, Side]:
    """Real and swapped. Each has a folder of its name to run in."""
    root = conda_forge.environment(name)
    real = Side("real", root, root / "bin")
    swapped = replace(real, name="swapped", launcher=(prefix / "bin/stepwell", "exec", "--"))
    for side in (real, swapped):
        Path(side.name).mkdir()
    return real, swapped


def script(side: Side, name: str, *arguments: object, cwd: str | None = None) -> dict:
    done = side.run(side.root / "bin/python", APPS / name, *arguments, cwd=cwd or side.name)
    return json.loads(done.stdout)


def assert_all_are_ours(folder: str, count: int) -> None:
    datasets = list(Path(folder).glob("*.bp*"))
    assert len(datasets) == count
    for path in datasets:
        assert not (path / "md.idx").exists()
        sw.open(path).close()


def test_openpmd_writes_appends_and_reads_each_encoding_as_on_adios2_and_reads_its_data(prefix):
    real, swapped = sides_of("openpmd", prefix)
    actions = ["write", "read", "append", "read-appended"]
    seen = script(swapped, "series.py", *actions)
    assert len(seen) == 2 * 3 * 2
    assert seen == script(real, "series.py", *actions)
    assert_all_are_ours("swapped", 5 + 2)
    old_data = script(swapped, "series.py", "read-appended", cwd="real")
    assert old_data == {key: seen[key] for key in seen if key.startswith("read-appended")}


@pytest.mark.slow
@pytest.mark.parametrize(("encoding", "backend"), [("f", "bp5"), ("g", "bp4"), ("v", "bp5")])
def test_warpx_stores_the_fields_and_particles_that_it_does_on_adios2(prefix, encoding, backend):
    digests = []
    for side in sides_of("warpx", prefix):
        command = [side.root / "bin/warpx.2d", APPS / "wave.inputs"]
        options = [f"out.openpmd_encoding={encoding}", f"out.openpmd_backend={backend}"]
        side.run(*command, *options, cwd=side.name, env={"OMP_NUM_THREADS": 1})
        name = f"openpmd_%T.{backend}" if encoding == "f" else f"openpmd.{backend}"
        digests.append(script(side, "digest.py", f"diags/out/{name}"))
    assert digests[0] == digests[1]
    shape, largest, _ = digests[1]["20/E/x"]
    assert shape == [32, 32] and largest > 1e6
    assert digests[1]["20/electrons/position/x"][0] == [2 * 32 * 32]
    assert_all_are_ours("swapped/diags/out", 5 if encoding == "f" else 1)


@pytest.mark.slow
def test_what_dolfinx_writes_on_two_ranks_opens_in_vtk(prefix):
    import pyvista

    from stepwell.vtk import Reader

    _, swapped = sides_of("dolfinx", prefix)
    env = {"XDG_CACHE_HOME": os.getcwd()}
    swapped.run(swapped.root / "bin/python", APPS / "vtx.py", ranks=2, env=env, cwd="swapped")
    assert_all_are_ours("swapped", 4)

    def read(reader: Reader, time: float) -> pyvista.UnstructuredGrid:
        grid = pyvista.wrap(reader.read(time))
        middles = np.unique(grid.cell_centers().points.round(9), axis=0)
        assert len(middles) == 2 * 6 * 4
        assert np.allclose(grid.compute_cell_sizes()["Area"], 1 / len(middles))
        return grid

    for degree in (1, 2):
        reader = Reader(f"swapped/degree{degree}.bp")
        assert reader.times.tolist() == [0, 0.5, 1]
        for time in reader.times:
            grid = read(reader, time)
            x, y, z = grid.points.T
            owned = grid["vtkOriginalPointIds"][grid["vtkGhostType"] == 0]
            assert sorted(owned) == list(range((6 * degree + 1) * (4 * degree + 1)))
            assert np.allclose(grid["heat"], x + 2 * y + time)
            assert np.allclose(grid["flow"], np.stack([-y, time * x, z], axis=1))
    grid = read(Reader("swapped/cells.bp"), 0)
    assert np.allclose(grid.cell_data["middle"], grid.cell_centers().points[:, 0])
    read(Reader("swapped/mesh.bp"), 0)
