"""Building with the drop-in, through its CMake package and through adios2-config."""

import re
import shutil
from pathlib import Path

import pytest

from sides import Side, run

PROJECT = Path(__file__).parent / "cmake"


def find(arguments: str, *options: str) -> str:
    """Gives the version that find_package finds in a project without languages, or nothing."""
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\n"
        "project(probe NONE)\n"
        f"find_package({arguments})\n"
        f"if({arguments.split()[0]}_FOUND)\n"
        f'  message("found ${{{arguments.split()[0]}_VERSION}}")\n'
        "endif()\n"
    )
    # A real ADIOS2 on this machine, or in the environment, must not answer.
    alone = [f"-DCMAKE_FIND_USE_{way}_PATH=OFF" for way in ("SYSTEM_ENVIRONMENT", "CMAKE_SYSTEM")]
    Path("build/CMakeCache.txt").unlink(missing_ok=True)
    make = f"-DCMAKE_MAKE_PROGRAM={shutil.which('ninja')}"
    errors = run("cmake", "-GNinja", make, "-B", "build", *alone, *options).stderr
    return "".join(re.findall(r"^found (.*)", errors, re.MULTILINE))


@pytest.mark.parametrize("name", ["ours", pytest.param("real", marks=pytest.mark.slow)])
def test_a_project_in_three_languages(name: str, request: pytest.FixtureRequest) -> None:
    side: Side = request.getfixturevalue(name)
    compilers = {"OMPI_CC": "gcc", "OMPI_CXX": "g++", "OMPI_FC": "gfortran"}
    roots = [f"-DADIOS2_ROOT={side.root}", f"-DMPI_HOME={side.mpi_bin.parent}"]
    if name == "real":  # It needs its own libstdc++.
        roots.append(f"-DCMAKE_EXE_LINKER_FLAGS=-L{side.root}/lib -Wl,-rpath,{side.root}/lib")
    run("cmake", "-GNinja", "-S", PROJECT, "-B", ".", *roots, env=compilers, timeout=600)
    run("ninja", timeout=600)
    side.run("./simulate", ranks=2)
    assert side.run("./analyse").stdout.splitlines() == [
        "2x3 reversed 1 2 3 11 12 13 K",
        "2x3 reversed 101 102 103 111 112 113 K",
    ]
    assert Path("heat.bp/md.idx").exists() == (name == "real")
    for target, mpi in ("", 0), ("_cxx11", 0), ("_adios2", 1), ("_cxx_mpi", 1), ("_cxx11_mpi", 1):
        assert side.run(f"./version{target}").stdout == f"2.12 {mpi}\n"
    assert side.run("./start_fortran").stdout == "T 0\n"
    assert side.run("./start_adios2_f").stdout == "T 1\n"
    if name == "ours":
        assert "libmpi" not in run("ldd", "analyse", "version", "start_fortran").stdout
        rival = request.getfixturevalue("real").root / "lib"
        loaded = run("ldd", "analyse", env={"LD_LIBRARY_PATH": rival}).stdout
        assert f"{side.root}/lib/libadios2_cxx" in loaded and f"{rival}/libadios2" not in loaded


def test_it_is_found_only_on_request(ours: Side, prefix: Path) -> None:
    assert find("ADIOS2", f"-DCMAKE_PREFIX_PATH={prefix}") == ""
    for name, option in [
        ("ADIOS2", f"-DADIOS2_ROOT={ours.root}"),
        ("adios2", f"-Dadios2_ROOT={ours.root}"),
        ("ADIOS2", f"-DCMAKE_PREFIX_PATH={ours.root}"),
        ("ADIOS2", f"-DADIOS2_DIR={ours.root}"),
        ("ADIOS2", f"-DADIOS2_DIR={ours.root}/lib/cmake/adios2"),
    ]:
        assert find(name, option) == "2.12.1"
    outside = [path for path in prefix.rglob("*") if ours.root not in (path, *path.parents)]
    assert not [path for path in outside if path.name.lower().startswith(("adios2", "libadios2"))]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        ("2.7", True),
        ("2.12.1 EXACT", True),
        ("2.9...<3", True),
        ("2.13", False),
        ("2.11 EXACT", False),
        ("2.9...<2.12.1", False),
        ("COMPONENTS Fortran", False),
        ("COMPONENTS Kokkos", False),
        ("OPTIONAL_COMPONENTS Kokkos", True),
    ],
)
def test_versions_and_components(ours: Side, wanted: str, found: bool) -> None:
    assert bool(find(f"ADIOS2 {wanted}", f"-DADIOS2_ROOT={ours.root}")) == found


def test_adios2_config_gives_a_makefile_its_flags(ours: Side) -> None:
    def flags(*options: str) -> list[str]:
        return run(ours.root / "bin/adios2-config", *options).stdout.split()

    run("gcc", "-c", PROJECT / "version.c", *flags("--serial", "--c-flags"))
    run("gcc", "version.o", *flags("--serial", "--c-libs"))
    assert run("./a.out").stdout == "2.12 0\n"
    run("gcc", PROJECT / "version.c", *flags("-c"))
    assert run("./a.out").stdout == "2.12 1\n"
    run("gfortran", "-c", PROJECT / "simulate.F90", *flags("-m", "--fortran-flags"))
    run("gfortran", "simulate.o", PROJECT / "annotate.c", *flags("-m", "--fortran-libs", "-c"))
    ours.run("./a.out", ranks=1)
    assert Path("heat.bp").exists()
    assert flags("-s", "--cxx-libs")[-1] == "-ladios2_cxx"
    assert flags("--prefix") == [str(ours.root)]
    assert flags("--version") == ["ADIOS", "2.12.1"]
    assert "unknown option -z" in run(ours.root / "bin/adios2-config", "-z", status=1).stderr
