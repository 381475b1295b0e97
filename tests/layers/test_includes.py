"""The includes in lib, engines, tools and compat point one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]

# Lowest first. A folder may include those on earlier lines, and none on its own. A subfolder that
# is not listed counts as part of its parent.
OUTSIDE = [
    "engines/common",
    "engines",
    "engines/flush engines/hold engines/null engines/bp engines/hdf5 lib/storage/http",
    "tools/base",
    "tools/print compat",
    "tools/cli",
    "tools/read",
    "tools/write",
    "tools/python",
    "compat/command",
    "tools/commands",
    "tools",
]
LIBRARY = [
    "lib/kernels",
    "lib/base",
    "lib/storage lib/net lib/attributes lib/json",
    "compat/params lib/chunk",
    "lib/sort lib/params lib/net/mpi",
    "lib/agree lib/exec",
    "lib/plan",
    "lib/native/format",
    "lib/native/read",
    "lib/native/names",
    "lib/native/write",
    "lib/native lib/native/copy",
    "lib/stream",
    "lib/api",
]
LEVELS = {name: level for level, line in enumerate(OUTSIDE + LIBRARY) for name in line.split()}


def folder_of(file):
    listed = [str(parent) for parent in file.parents if str(parent) in LEVELS]
    assert listed, f"{file} is in no layer"
    return listed[0]


def includes():
    found = []
    for top in ["lib", "engines", "tools", "compat"]:
        for file in (ROOT / top).rglob("*.[ch]"):
            # The drop-in is a program on the library, and is built with only its public headers.
            if file.is_relative_to(ROOT / "compat" / "adios2"):
                continue
            places = [file.parent, ROOT / top, ROOT, ROOT / "lib", ROOT / "tools", ROOT / "engines"]
            for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
                header = next(place / name for place in places if (place / name).exists())
                found.append((file.relative_to(ROOT), header.resolve().relative_to(ROOT.resolve())))
    return found


def test_a_folder_includes_only_lower_layers():
    crossing = {(folder_of(file), folder_of(header)) for file, header in includes()}
    assert len(crossing) > 80
    assert [(a, b) for a, b in crossing if a != b and LEVELS[a] <= LEVELS[b]] == []


def test_the_library_sees_of_the_engines_only_their_list():
    inside = [pair for pair in includes() if LEVELS[folder_of(pair[0])] >= len(OUTSIDE)]
    outward = {str(header) for _, header in inside if LEVELS[folder_of(header)] < len(OUTSIDE)}
    assert outward == {"engines/builtin.h"}


def test_no_headers_include_each_other():
    order = TopologicalSorter()
    for file, header in includes():
        order.add(file, header)
    order.prepare()  # Raises CycleError, which names the circle.
