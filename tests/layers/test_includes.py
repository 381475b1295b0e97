"""The includes inside lib/ and compat/ point one way."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
LIB = ROOT / "lib"

# Lowest first. A folder may include those on earlier lines, and none on its own.
LAYERS = [
    "kernels",
    "base",
    "storage net chunk attributes json",
    "compat",
    "sort params net/mpi",
    "agree exec",
    "plan",
    "native/format",
    "native/read",
    "native/names",
    "native/write",
    "native",
    "api",
]
LEVELS = {folder: level for level, line in enumerate(LAYERS) for folder in line.split()}


def folder_of(file: Path) -> str:
    """A subfolder that is not listed counts as part of its parent."""
    listed = [str(parent) for parent in file.parents if str(parent) in LEVELS]
    assert listed, f"{file} is in no layer"
    return listed[0]


def includes() -> list[tuple[Path, Path]]:
    found = []
    for file in [*LIB.rglob("*.[ch]"), *(ROOT / "compat").rglob("*.[ch]")]:
        if file.is_relative_to(ROOT / "compat" / "command"):  # It is part of the command.
            continue
        top = LIB if file.is_relative_to(LIB) else ROOT
        for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE):
            if (LIB / name).exists() or name.startswith("compat/"):
                found.append((file.relative_to(top), Path(name)))
            else:
                assert "/" not in name, f"{file} does not name {name} from the top of lib/"
    return found


def test_a_folder_includes_only_lower_layers() -> None:
    crossing = [pair for pair in includes() if folder_of(pair[0]) != folder_of(pair[1])]
    assert len(crossing) > 100
    assert [(a, b) for a, b in crossing if LEVELS[folder_of(a)] <= LEVELS[folder_of(b)]] == []
