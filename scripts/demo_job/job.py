"""What the demo's launcher and its ranks both know."""

from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    folder: Path | None  # None stands for the samples
    files: list[str]
    images: int
    size: int
    dataset: Path
    engine: str | None
    config: Path | None
    watched: bool = False  # on a terminal, which a rank cannot tell


class Outcome(NamedTuple):
    params: dict[str, object]
    seconds: float
    marks: list[tuple[int, float]]  # images done, and seconds since the start
    memory: list[list[int]]  # each rank's resident bytes at each mark


def resident_bytes() -> int:
    """Counted page by page: the figures in /proc/self/status are only approximate."""
    return int(Path("/proc/self/smaps_rollup").read_text().partition("Rss:")[2].split()[0]) * 1024
