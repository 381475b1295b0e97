"""Many ragged trajectories over many opens, with examples/trajectories."""

import resource
import shutil
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import trajectories
from flatness.report import Row, memory
from flatness.runs import MIB
from scaling.common import expect, file_sizes, in_new_process, peak

PER_OPEN = 100
DESCRIPTORS = 32
MOST_FILES = 36


def limit_descriptors() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def log(dataset: Path, opens: int) -> tuple[int, list[float], int]:
    """Return the most files after any open, the CPU time of each, and the peak."""
    limit_descriptors()
    trajectories.rollout(0)  # loads NumPy's generator
    before, most_files, seconds = peak(), 0, []
    for _ in range(opens):
        start = time.process_time()
        trajectories.log(dataset, PER_OPEN)
        seconds.append(time.process_time() - start)
        most_files = max(most_files, len(file_sizes(dataset)))
    return most_files, seconds, peak() - before


def replay(dataset: Path, episodes: int) -> tuple[float, int]:
    limit_descriptors()
    trajectories.rollout(0)
    before, start = peak(), time.process_time()
    expect(trajectories.replay(dataset) == episodes, "the number of trajectories")
    return (time.process_time() - start) / episodes, peak() - before


def appends(folder: Path, quick: bool) -> Iterator[Row]:
    dataset, opens = folder / "episodes.sw", 30 if quick else 1000
    job = f"{opens * PER_OPEN:,} trajectories over {opens:,} opens, `ulimit -n {DESCRIPTORS}`"
    most, seconds, rise = in_new_process(log, dataset, opens)
    files = f"{len(file_sizes(dataset))}; {most}"
    yield Row(
        job, "files at the end; most after any open", files, f"≤ {MOST_FILES}", most <= MOST_FILES
    )
    tenth = opens // 10
    early, late = statistics.mean(seconds[tenth : 2 * tenth]), statistics.mean(seconds[-tenth:])
    times = f"{early * 1e3:.1f} ms; {late * 1e3:.1f} ms"
    yield Row(job, f"CPU time to open, log {PER_OPEN} and close: second tenth; last", times)
    yield memory(job, "writer: peak", rise, 8 * MIB)
    each, rise = in_new_process(replay, dataset, opens * PER_OPEN)
    yield Row(job, "CPU time to read one by name and check it", f"{each * 1e6:.0f} µs")
    yield memory(job, "reader: peak", rise, 8 * MIB)
    shutil.rmtree(dataset)
