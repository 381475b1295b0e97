"""No C files call each other in a circle, and only the local storage touches files."""

import re
import subprocess
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

BUILD = Path(__file__).parents[2] / "build"
PROGRAMS = {
    "library": ["lib/libstepwell.so.*.p", "lib/libengines.a.p"],
    "hdf5": ["engines/hdf5/hdf5.so.p"],
    "command": ["tools/*.p"],
}
FILE_CALLS = re.compile(
    r"(open|openat|creat|pread|pwritev?|f?stat|fstatat|lstat|statx|mkdir|rmdir|unlink(at)?|link"
    r"|rename(at2?)?|fsync|fdatasync|ftruncate|flock|opendir|fopen|nftw|mko?stemp|mkdtemp)(64)?"
)


def objects(program):
    """For each object file of the present build: the names that it defines, and those it needs."""
    rules = (BUILD / "build.ninja").read_text()
    files = [
        file
        for pattern in PROGRAMS[program]
        for file in BUILD.glob(f"{pattern}/*.o")
        if f"build {file.relative_to(BUILD)}:" in rules and "tests_" not in file.name
    ]
    assert len(files) > 10
    found = {file.name: (set(), set()) for file in files}
    listing = subprocess.run(["nm", "-APg", *files], capture_output=True, text=True, check=True)
    for line in listing.stdout.splitlines():
        file, name, kind = line.split()[:3]
        found[Path(file[:-1]).name][kind == "U"].add(name)
    return found


@pytest.mark.parametrize("program", PROGRAMS)
def test_no_files_call_each_other(program):
    files = objects(program)
    home = {name: file for file, (defined, _) in files.items() for name in defined}
    calls = {file: {home[n] for n in needed if n in home} for file, (_, needed) in files.items()}
    assert sum(map(len, calls.values())) > len(files)
    TopologicalSorter(calls).prepare()  # Raises CycleError, which names the circle.


@pytest.mark.parametrize("program", ["library", "hdf5"])
def test_only_the_local_storage_makes_system_calls_on_files(program):
    callers = {
        file: sorted(filter(FILE_CALLS.fullmatch, needed))
        for file, (_, needed) in objects(program).items()
    }
    assert program != "library" or "pread64" in callers["storage_posix_table.c.o"]
    assert {f: c for f, c in callers.items() if c and not f.startswith("storage_posix_")} == {}
