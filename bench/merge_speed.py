"""Time `stepwell merge` against `cp -r` of the same parts, alone and followed by a sync.

python bench/merge_speed.py [--gib 2] [--folder PLACE] [CASE...]
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stepwell as sw

PARTS = 8
ROUNDS = 4
COMMAND = os.environ.get("STEPWELL_COMMAND", "stepwell")


class Case(NamedTuple):
    shape: tuple[int, ...]  # of the one array in each step
    compression: str
    share: float = 1  # of --gib


CASES = {
    "patches": Case((256, 256, 3), "zstd:1"),
    "blocks": Case((256, 512, 512), "none"),
    "tiny": Case((32, 32, 3), "zstd:1", 0.25),
}


def write_part(path: Path, case: Case, size: float) -> None:
    """Noise of five bits compresses about as well as tissue does."""
    values = np.random.default_rng(0).integers(32, size=case.shape, dtype=np.uint8)
    with sw.open(path, "w", compression=case.compression, sync="none") as out:
        while (path / "shard.0").stat().st_size < size:
            with out.step():
                number = out.step_index
                attrs = {"label": np.array(number % 10), "box": np.array([number, 0, 256, 256])}
                out.write(f"{path.stem}.svs/{number}_0", values, attrs=attrs)


def seconds_of(lines: Sequence[Sequence[str | Path]], inputs: Path, output: Path) -> float:
    """The inputs are in the page cache, and nothing else waits for the disk."""
    for file in inputs.glob("*/*"):
        with file.open("rb") as opened:
            while opened.read(1 << 22):
                pass
    os.sync()
    began = time.perf_counter()
    for line in lines:
        subprocess.run(line, check=True)
    seconds = time.perf_counter() - began
    shutil.rmtree(output)
    return seconds


def measure(name: str, folder: Path, gib: float) -> None:
    inputs, output = folder / "parts", folder / "all.sw"
    parts = [inputs / f"{number}.sw" for number in range(PARTS)]
    for part in parts:
        write_part(part, CASES[name], gib * CASES[name].share * 2**30 / PARTS)
    size = sum(file.stat().st_size for file in inputs.glob("*/*")) / 2**20
    copy: list[str | Path] = ["cp", "-r", "--reflink=never", inputs, output]
    ways: dict[str, list[list[str | Path]]] = {
        "merge": [[COMMAND, "merge", *parts, "-o", output]],
        "cp": [copy],
        "cp and sync": [copy, ["sync", "-f", output]],
    }
    # A first run pays for fresh pages of memory, whichever way it takes.
    best = [min(seconds_of(way, inputs, output) for _ in range(ROUNDS)) for way in ways.values()]
    print(f"{name}, {size:.0f} MiB:")
    for way, seconds in zip(ways, best, strict=True):
        ratio = "" if way == "merge" else f"; merge has {seconds / best[0]:.0%} of that"
        print(f"    {way:12} {seconds:6.2f} s, {size / seconds:5.0f} MiB/s{ratio}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--gib", type=float, default=2, help="the size of all parts together")
    parser.add_argument("--folder", default=".", help="where to write; it needs twice that")
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"there is no case {min(unknown)}")
    for name in given.cases or CASES:
        with tempfile.TemporaryDirectory(dir=given.folder) as folder:
            measure(name, Path(folder), given.gib)


if __name__ == "__main__":
    main()
