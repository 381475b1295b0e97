"""Each way to install with pip, and what it gives on a machine that lacks something."""

import shutil

import h5py
import numpy as np
import pytest
from clean_room import ROOT

import stepwell as sw

SERIAL_JOB = """
    with sw.open("serial.sw", "w", compression="zstd") as out, out.step():
        out.write("x", [1.5, 2.5])
    print(sw.open("serial.sw").read("x").tolist())
    print(*{line.split(maxsplit=5)[5] for line in open("/proc/self/maps") if "libstepwell" in line})
"""
PARALLEL_JOB = """
    from mpi4py import MPI
    comm = MPI.COMM_WORLD
    with sw.open("parallel.sw", "w", comm=comm) as out, out.step():
        out.write("ranks", [comm.rank], shape=(comm.size,), start=(comm.rank,))
"""


def assert_serial_use_works(room):
    values, *libraries = room.run_python(SERIAL_JOB).strip().splitlines()
    assert values == "[1.5, 2.5]"
    assert [it.startswith(str(room.prefix)) for it in libraries] == [True]
    assert room.stepwell("dump", "serial.sw", "x").split() == ["1.5", "2.5"]
    assert room.stepwell("--version") == f"stepwell {sw.__version__}\n"

    (packages,) = room.prefix.glob("lib/python*/site-packages")
    for source in (ROOT / "python" / "stepwell").rglob("*"):
        if source.suffix in (".py", ".pyi", ".typed"):
            assert (packages / source.relative_to(ROOT / "python")).is_file()


def assert_everything_works(room):
    assert_serial_use_works(room)
    room.run_python(PARALLEL_JOB, ranks=2)
    room.stepwell("convert", "parallel.sw", "parallel.h5")
    assert room.run_python("print(sw.open('parallel.h5').read('ranks'))") == "[0 1]\n"
    with h5py.File(room.folder / "parallel.h5") as file:
        assert np.ravel(file["Step0/ranks"]).tolist() == [0, 1]


def test_a_folder_installs_and_is_not_needed_afterwards(room, repository):
    sources = shutil.copytree(repository, room.folder / "my sources")
    shutil.rmtree(sources / ".git")
    room.install(".[mpi]", cwd=sources)
    shutil.rmtree(sources)
    assert_everything_works(room)


@pytest.mark.slow  # pip clones it, and then does as with a folder
def test_a_git_address_installs(room, repository):
    room.install(f"git+{repository.as_uri()}", "mpi4py")
    assert_everything_works(room)


def test_the_sdist_gives_a_wheel_that_installs(room, sdist):
    room.build_wheel(sdist)
    (wheel,) = room.folder.glob("stepwell-*.whl")
    room.install(f"{wheel}[mpi]")
    assert_everything_works(room)


def test_the_sdist_installs_without_mpi_and_hdf5_and_says_so_when_asked_for_them(room, sdist):
    room.hide(programs=["mpic", "h5cc", "h5pcc"], libraries=["mpi", "hdf5"])
    room.install(f"{sdist}[mpi]")
    assert_serial_use_works(room)

    assert "built without MPI" in room.run_python(PARALLEL_JOB, ranks=1, succeeds=False)

    h5py.File(room.folder / "given.h5", "w").close()
    for code in ("sw.open('given.h5')", "sw.open('new.h5', 'w', engine='hdf5')"):
        message = room.run_python(code, succeeds=False).splitlines()[-1]
        assert "UnsupportedError" in message and "built without HDF5" in message
    for command in (["ls", "given.h5"], ["convert", "serial.sw", "new.h5"]):
        assert "libhdf5-dev" in room.stepwell(*command, succeeds=False)
    assert not (room.folder / "new.h5").exists()


def test_all_missing_libraries_are_named_at_once_with_their_packages(room, repository):
    room.hide(libraries=["cjson", "zstd"])
    output = room.build_wheel(repository, succeeds=False)
    assert "apt-get install libcjson-dev libzstd-dev\n" in output
    assert "dnf install cjson-devel libzstd-devel\n" in output


def test_the_packages_named_without_pkg_config_are_in_the_manual(room, repository):
    room.hide(programs=["pkg-config", "pkgconf"])
    meson = shutil.which("meson")
    output = room.run(meson, "setup", "build", repository, succeeds=False)
    (advice,) = (line.split() for line in output.splitlines() if "apt-get" in line)
    assert "pkg-config" in advice
    assert set(advice) <= set((ROOT / "docs" / "install.md").read_text().split())
