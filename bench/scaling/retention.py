"""Disk use over a long run that keeps only its newest steps, with examples/endless."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import endless
import stepwell as sw
from flatness.report import Row, memory
from flatness.runs import MIB
from scaling.common import expect, file_sizes, in_new_process, peak

SAMPLE_EVERY = 100
STEP_BYTES = 2400  # at most, with the metadata
SPARE_SEGMENTS = 7  # that docs/reliability.md allows the three files together


def write(dataset: Path, steps: int, keep: int, segment: int) -> tuple[list[int], int, int]:
    """Return the most disk in each tenth, the most files, and the rise of the peak memory."""
    before, disk, files = peak(), [0] * 10, 0
    with endless.open_run(dataset, keep, segment) as out:
        for step in range(steps):
            endless.write_step(out)
            if step % SAMPLE_EVERY == 0:
                sizes, tenth = file_sizes(dataset), step * 10 // steps
                disk[tenth], files = max(disk[tenth], sum(sizes)), max(files, len(sizes))
    return disk, files, peak() - before


def retention(folder: Path, quick: bool) -> Iterator[Row]:
    dataset = folder / "endless.sw"
    steps, keep, segment = (10_000, 500, MIB // 2) if quick else (1_000_000, 10_000, 4 * MIB)
    job = f"{steps:,} steps of 2 KiB, keeping {keep:,}, in segments of {segment / MIB:g} MiB"
    disk, files, rise = in_new_process(write, dataset, steps, keep, segment)
    with sw.open(dataset) as ds:
        expect(ds.first_step == steps - keep, "the first step")
        expect(all((step["frame"][...] == step.index).all() for step in ds.steps), "the frames")
    shutil.rmtree(dataset)
    yield memory(job, "most on disk", max(disk), keep * STEP_BYTES + SPARE_SEGMENTS * segment)
    tenths = "; ".join(f"{disk[tenth] / MIB:.1f} MiB" for tenth in (1, 4, 9))
    yield Row(job, "the same in the second tenth; the fifth; the last", tenths)
    yield Row(job, "most files", str(files))
    yield memory(job, "writer: peak", rise, 8 * MIB)
