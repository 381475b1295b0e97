"""The includes inside the command point one way."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[2]
TOOLS = ROOT / "tools"

# Lowest first. A file may include its own folder and earlier ones. Any may include compat/command.
FOLDERS = ["base", "print", "cli", "read", "write", "python", "command", "commands", "tools"]


def includes() -> list[tuple[Path, Path]]:
    files = [*TOOLS.rglob("*.[ch]"), *(ROOT / "compat" / "command").glob("*.[ch]")]
    return [
        (file, (ROOT if name.startswith("compat/") else TOOLS) / name)
        for file in files
        for name in re.findall(r'^#include "(.*)"', file.read_text(), re.MULTILINE)
    ]


def test_a_folder_includes_only_earlier_ones() -> None:
    pairs = [(a.parent.name, b.parent.name) for a, b in includes() if b.is_relative_to(TOOLS)]
    assert len(pairs) > 100
    assert [(a, b) for a, b in pairs if FOLDERS.index(a) < FOLDERS.index(b)] == []


def test_no_modules_include_each_other() -> None:
    order: TopologicalSorter[Path] = TopologicalSorter()
    for file, header in includes():
        if file.with_suffix("") != header.with_suffix(""):
            order.add(file.with_suffix(""), header.with_suffix(""))
    order.prepare()  # Raises CycleError, which names the circle.
