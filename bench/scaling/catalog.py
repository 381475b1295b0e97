"""A dataset whose catalog passes 4 GiB: written, reopened, appended to, and read at both ends."""

import hashlib
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

import stepwell as sw
from flatness.report import Row, memory
from flatness.runs import MIB
from scaling.common import expect, file_sizes, in_new_process, peak

NAMES = 64  # in each step
NAME_BYTES = 4096  # Long names that share no prefix are the cheapest way to a large catalog.
STEPS_PER_SET = 64  # then come new names, so that the name index has work too


def names_of(step: int) -> list[str]:
    seeds = (f"{step // STEPS_PER_SET} {index}".encode() for index in range(NAMES))
    return [hashlib.shake_128(seed).hexdigest(NAME_BYTES // 2) for seed in seeds]


def catalog_size(dataset: Path) -> int:
    return file_sizes(dataset, "catalog")[0]


def write_until(out: sw.Writer, size: int) -> None:
    while catalog_size(Path(out.path)) <= size:
        names = names_of(out.step_index)
        for step in range(out.step_index, out.step_index + STEPS_PER_SET):
            with out.step():
                for index, name in enumerate(names):
                    out.write(name, step * NAMES + index)


def create(dataset: Path, size: int) -> tuple[int, int]:
    """Return the rise of the peak, in all and in the second half."""
    before = peak()
    with sw.open(dataset, "x") as out:
        write_until(out, size // 2)
        halfway = peak()
        write_until(out, size)
    return peak() - before, peak() - halfway


def append(dataset: Path) -> tuple[float, int, int]:
    """Return the CPU time of opening, the rise of the peak, and the steps that there are then."""
    before, start = peak(), time.process_time()
    with sw.open(dataset, "a") as out:
        opening = time.process_time() - start
        write_until(out, catalog_size(dataset))
        steps = out.step_index
    return opening, peak() - before, steps


def read_ends(dataset: Path, steps: int) -> tuple[float, int]:
    """Read the first and the last step, by number and by name. Return CPU time and peak."""
    before, start = peak(), time.process_time()
    with sw.open(dataset) as ds:
        expect(len(ds.steps) == steps, "the number of steps")
        for step in (0, steps - 1):
            first = step - step % STEPS_PER_SET
            holders = list(range(first, first + STEPS_PER_SET))
            for index, name in enumerate(names_of(step)):
                expect(ds.steps[step][name][()] == step * NAMES + index, f"step {step}")
                expect(ds.read(name) == holders[-1] * NAMES + index, "a read by name")
                expect(ds[name].steps == holders, "the steps of a name")
    return time.process_time() - start, peak() - before


def read_all(dataset: Path) -> int:
    before = peak()
    with sw.open(dataset) as ds:
        for step in ds.steps:
            total = sum(array[()] for array in step.values())
            first = step.index * NAMES
            expect(total == sum(range(first, first + NAMES)), f"step {step.index}")
    return peak() - before


def catalog(folder: Path, quick: bool) -> Iterator[Row]:
    dataset, least = folder / "catalog.sw", 2**25 if quick else 2**32
    job = f"Steps of {NAMES} names of {NAME_BYTES:,} bytes"
    rise, late_rise = in_new_process(create, dataset, least)
    size = catalog_size(dataset)
    yield Row(job, "catalog", f"{size / MIB:,.0f} MiB", f"> {least // MIB:,} MiB", size > least)
    yield memory(job, "writer: peak", rise, 8 * MIB)
    yield memory(job, "writer: its rise in the second half", late_rise, 2 * MIB)
    opening, rise, steps = in_new_process(append, dataset)
    yield Row(job, "append: CPU time to open", f"{opening * 1e3:.1f} ms")
    yield memory(job, "append: peak", rise, 8 * MIB)
    seconds, rise = in_new_process(read_ends, dataset, steps)
    yield Row(job, "open and read both ends: CPU time", f"{seconds * 1e3:.0f} ms")
    yield memory(job, "open and read both ends: peak", rise, 8 * MIB)
    yield memory(job, f"read all {steps:,} steps: peak", in_new_process(read_all, dataset), 8 * MIB)
    shutil.rmtree(dataset)
