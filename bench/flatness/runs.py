"""Launches one job, and turns what its probes saw into figures. Each is that of the worst rank."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = {
    "C": [str(ROOT / "build/bench/flatness/flat_job")],
    "Python": [sys.executable, str(ROOT / "bench/flatness/job.py")],
}
MIB = 2**20
WARM = 2000  # growth is counted from this item
ITEM, RESIDENT, ANONYMOUS, PEAK, DESCRIPTORS, CACHED, CACHED_INDEX = range(7)  # a sample's columns


@dataclass
class Run:
    samples: list[NDArray[np.float64]]  # for each rank; the first row is the baseline
    elapsed: NDArray[np.float32]  # for each of rank 0's items
    processor: NDArray[np.float32]
    output: str

    def above_baseline(self, *columns: int) -> float:
        return float(max(rank[:, columns].max() - rank[0, columns[0]] for rank in self.samples))

    def peak(self) -> float:
        return self.above_baseline(RESIDENT, PEAK)

    def growth(self) -> float:
        """From item WARM to the highest later sample, closing aside.

        The kernel may drop idle code meanwhile, which would hide growth in the resident size alone.
        """
        later = (rank[:-1][rank[:-1, ITEM] >= WARM] for rank in self.samples)
        return float(max((rows - rows[0])[:, [RESIDENT, ANONYMOUS]].max() for rows in later))


def slowdown(times: NDArray[np.float32]) -> float:
    tenths = np.array_split(times, 10)
    return float(tenths[9].mean(dtype="f8") / tenths[1].mean(dtype="f8"))


@dataclass
class Launcher:
    folder: Path
    levelled: bool = False

    @property
    def dataset(self) -> Path:
        return self.folder / "data.sw"

    def level_the_cache(self) -> None:
        """A writer leaves only its last bytes cached, and in other pages than reads would."""
        if self.levelled:
            return
        for path in self.dataset.iterdir():
            with path.open("rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
                while file.read(MIB):
                    pass
        self.levelled = True

    def __call__(
        self, language: str, job: str, ranks: int, count: int, size: int, **params: object
    ) -> Run:
        print(f"flat: {language} {job}, ranks {ranks}, {count:,} x {size:,}", file=sys.stderr)
        if job == "walk":
            self.level_the_cache()
        else:
            # The file system must not still be busy with the last dataset.
            shutil.rmtree(self.dataset, ignore_errors=True)
            os.sync()
            self.levelled = False
        mpirun = [str(ROOT / "scripts/mpirun"), "--timeout", "1800", "-n", str(ranks)]
        arguments = [job, str(self.folder), str(count), str(size), json.dumps(params)]
        command = [*mpirun, *PROGRAMS[language], *arguments]
        output = subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True)
        samples = [np.loadtxt(self.folder / f"samples.{rank}") for rank in range(ranks)]
        times = np.fromfile(self.folder / "times.0", np.float32)
        return Run(samples, times[0::2], times[1::2], output)
