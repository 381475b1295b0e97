"""A tour is a program that prints all that it sees of an API into seen.RANK."""

from pathlib import Path

from sides import Side

CONFIG = """<?xml version="1.0"?>
<adios-config>
  <io name="configured">
    <engine type="BP4"><parameter key="NumAggregators" value="1"/></engine>
  </io>
</adios-config>
"""


def take(side: Side, program: Path, folder: Path, ranks: int) -> list[str]:
    """Runs it in a new folder, and gives the lines of each rank in turn."""
    folder.mkdir()
    (folder / "adios2.xml").write_text(CONFIG)
    errors = side.run(program, ranks=ranks, cwd=folder, timeout=60).stderr
    (folder / "errors").write_text(errors)
    lines = []
    for rank in range(ranks or 1):
        lines += (folder / f"seen.{rank}").read_text(errors="replace").splitlines()
        assert lines[-1] == "== the end", errors
    assert not [line for line in lines if "FAILED" in line], errors
    return lines
