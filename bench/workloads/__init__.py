"""The measured Python programs, and what they share. Each runs in a process of its own."""

import importlib
import os
import re
from pathlib import Path
from typing import Any

import numpy as np

from contenders import Array, Follow, Reader, Samples, Settings, Writer

Measures = dict[str, float]


class Store:
    """A dataset, with the library and the settings to use on it."""

    def __init__(self, library: str, path: str, settings: Settings, ranks: int) -> None:
        self.library, self.path, self.settings, self.ranks = library, path, settings, ranks
        comm = importlib.import_module("mpi4py.MPI").COMM_WORLD if ranks > 1 else None
        self.comm: Any = comm
        self.rank: int = 0 if comm is None else comm.rank
        self.module = importlib.import_module(f"contenders.with_{library}")

    def writer(self) -> Writer:
        writer: Writer = self.module.Writer(self.path, self.settings, self.comm)
        return writer

    def reader(self) -> Reader:
        reader: Reader = self.module.Reader(self.path, self.settings)
        return reader

    @property
    def follow(self) -> Follow:
        follow: Follow = self.module.follow
        return follow

    @property
    def samples(self) -> type[Samples]:
        samples: type[Samples] = self.module.Samples
        return samples

    def barrier(self) -> None:
        if self.ranks > 1:
            self.comm.Barrier()

    def paths(self) -> list[Path]:
        return [Path(self.path), *sorted(Path(self.path).rglob("*"))]

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.paths() if path.is_file())

    def sync(self) -> None:
        for path in self.paths()[self.rank :: self.ranks]:
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)


class Growth:
    """How far the peak resident memory has risen since this was made."""

    def __init__(self) -> None:
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        self.start = self.peak()

    @staticmethod
    def peak() -> float:
        (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        return int(kib) / 1024

    def mib(self) -> float:
        return self.peak() - self.start


def expect(found: Array, wanted: Array) -> None:
    if found.dtype != wanted.dtype or not np.array_equal(found, wanted):
        raise SystemExit("error: wrong values were read back")
