"""Watches one rank of a Python job. It leaves the same files as probe.c, less the page cache."""

import array
import os
import time
from pathlib import Path


def field_bytes(path: str, field: str) -> int:
    return int(Path(path).read_text().partition(field)[2].split()[0]) * 1024


class Probe:
    def __init__(self, folder: Path, rank: int, count: int) -> None:
        """Take the baseline. What the probe will need is resident before that."""
        self.count, self.done = count, 0
        self.times = array.array("f", [-1]) * (2 * count)
        self.times_path = folder / f"times.{rank}"
        self.samples = (folder / f"samples.{rank}").open("w", buffering=1)
        Path("/proc/self/clear_refs").write_text("5")
        self.sample()

    def sample(self) -> None:
        resident = field_bytes("/proc/self/smaps_rollup", "Rss:")
        anonymous = field_bytes("/proc/self/smaps_rollup", "Anonymous:")
        peak = field_bytes("/proc/self/status", "VmHWM:")
        descriptors = len(os.listdir("/proc/self/fd"))
        print(self.done, resident, anonymous, peak, descriptors, file=self.samples)
        self.elapsed, self.processor = time.perf_counter(), time.thread_time()

    def tick(self) -> None:
        elapsed, processor = time.perf_counter(), time.thread_time()
        self.times[2 * self.done] = elapsed - self.elapsed
        self.times[2 * self.done + 1] = processor - self.processor
        self.elapsed, self.processor = elapsed, processor
        self.done += 1
        if self.done == 2000 or self.done * 100 % self.count < 100:
            self.sample()

    def finish(self) -> None:
        self.sample()
        self.samples.close()
        self.times_path.write_bytes(self.times)
