"""Measure whether memory, descriptors and the time of a step stay flat, against their targets."""

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import stepwell as sw
from flatness.runs import CACHED, CACHED_INDEX, DESCRIPTORS, MIB, PROGRAMS, Launcher, Run, slowdown

BUFFER = 20 * MIB
ALLOWANCE = 8 * MIB  # what the library may take beyond its buffer
SMALL = 8  # the side of a small image


class Row(NamedTuple):
    job: str
    figure: str
    measured: str
    target: str = ""
    met: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {' | '.join((*self[:4], verdict))} |"


def memory(job: str, figure: str, size: float, limit: int) -> Row:
    return Row(job, figure, f"{size / MIB:.2f} MiB", f"≤ {limit // MIB} MiB", size <= limit)


def on(ranks: int) -> str:
    return "1 rank" if ranks == 1 else f"{ranks} ranks"


def flatness(job: str, runs: list[Run], most_growth: int) -> Iterator[Row]:
    yield memory(job, "growth", max(run.growth() for run in runs), most_growth)
    elapsed = statistics.median(slowdown(run.elapsed) for run in runs)
    processor = statistics.median(slowdown(run.processor) for run in runs)
    measured = f"{elapsed:.2f} (CPU {processor:.2f})"
    yield Row(job, "last tenth / second", measured, "≤ 1.2", elapsed <= 1.2)


def stalls(job: str, run: Run) -> Iterator[Row]:
    median, slowest = np.median(run.elapsed), run.elapsed.max()
    yield Row(job, "median step; slowest", f"{median * 1e6:.1f} µs; {slowest * 1e3:.1f} ms")
    if len(run.samples) == 1:  # A rank that waits for another keeps its processor busy.
        most = float(run.processor.max())
        yield Row(job, "most CPU time in a step", f"{most * 1e3:.1f} ms", "≤ 20 ms", most <= 0.02)


def descriptors(job: str, run: Run) -> Row:
    count = run.above_baseline(DESCRIPTORS)
    return Row(job, "descriptors", f"{count:.0f}", "≤ 32", count <= 32)


def page_cache(job: str, run: Run, launch: Launcher, streams: int) -> Iterator[Row]:
    """`streams` counts the ranks, and the catalog and the step index if they are large."""
    stored = sum(file.stat().st_size for file in launch.dataset.iterdir())
    figure = f"page cache, of {stored / MIB:,.0f} MiB written"
    yield memory(job, figure, run.above_baseline(CACHED), streams * 48 * MIB)
    if (index := run.above_baseline(CACHED_INDEX)) > MIB:
        yield Row(job, "page cache of the name index", f"{index / MIB:.2f} MiB")


def images(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    size = 512 if args.full else 128
    for language in PROGRAMS:
        for ranks, engine in ((1, "flush"), (2, "flush"), (2, "hold")):
            job = f"20,000 images of {size}x{size}x3, {language}, {on(ranks)}, {engine}"
            runs = [
                launch(language, "images", ranks, 20_000, size, engine=engine)
                for _ in range(args.repeats)
            ]
            yield from flatness(job, runs, MIB)
    for language in PROGRAMS:
        runs = [launch(language, "walk", 1, 20_000, size) for _ in range(args.repeats)]
        yield from flatness(f"Reading them, {language}", runs, MIB)


def long_run(launch: Launcher, title: str, kind: str, count: int, size: int) -> Iterator[Row]:
    for language, ranks in (("Python", 1), ("C", 1), ("C", 2)):
        job = f"{count:,} {title}, {language}, {on(ranks)}"
        run = launch(language, kind, ranks, count, size)
        yield from flatness(job, [run], 2 * MIB)
        yield from stalls(job, run)
        if language == "C":
            yield descriptors(job, run)
            yield from page_cache(job, run, launch, ranks + 2)
    for language in PROGRAMS:
        job = f"Reading them, {language}"
        run = launch(language, "walk", 1, count, size)
        yield from flatness(job, [run], 2 * MIB)
        if language == "C":
            yield descriptors(job, run)


def small_images(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    return long_run(launch, f"images of {SMALL}x{SMALL}x3", "images", 2_000_000 // args.cut, SMALL)


def reused(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    return long_run(launch, "steps of 4 reused variables", "reused", 1_000_000 // args.cut, 64)


def adios2(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    count = 200_000 // args.cut
    for ranks in (1, 2):
        job = f"{count:,} images of 32x32x3 through stepwell.adios2, {on(ranks)}"
        run = launch("Python", "adios2", ranks, count, 32)
        yield memory(job, "growth", run.growth(), 2 * MIB)
        yield from stalls(job, run)


def has_rows(array: sw.Array, rows: int) -> bool:
    """Whether the first rows start with their own numbers."""
    return np.array_equal(array[:rows, :8].view("u8")[:, 0], np.arange(rows))


def one_large_step(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    total = 2**31 // args.cut
    for ranks, put in ((1, 4096), (1, 1024), (1, 1), (4, 64), (4, 1)):
        job = f"One step of {total / 2**30:.2g} GiB in puts of {put:,} KiB, {on(ranks)}"
        count = total // (put * 1024 * ranks)
        run = launch("C", "bulk", ranks, count, put * 1024, buffer_size=BUFFER, aggregators=1)
        with sw.open(launch.dataset) as ds:
            if not has_rows(ds.steps[0]["field_0"], count * ranks):
                sys.exit(f"flat: wrong data: {job}")
        yield memory(job, "peak", run.peak(), BUFFER + ALLOWANCE)
        yield from page_cache(job, run, launch, ranks)


def many_names(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    for ranks, size in ((1, SMALL), (1, 32), (4, 32)):
        count = 200_000 // args.cut // ranks
        job = f"One step of {count * ranks:,} images of {size}x{size}x3, {on(ranks)}"
        run = launch("C", "names", ranks, count, size, buffer_size=BUFFER, aggregators=1)
        with sw.open(launch.dataset) as ds:
            stamps = {name: array[0].tobytes()[:8] for name, array in ds.steps[0].items()}
        if len(stamps) != count * ranks or not all(
            name.endswith(f"_{int.from_bytes(stamp, sys.byteorder)}.png")
            for name, stamp in stamps.items()
        ):
            sys.exit(f"flat: wrong data: {job}")
        yield memory(job, "peak", run.peak(), BUFFER + ALLOWANCE)


def hold(launch: Launcher, _: argparse.Namespace) -> Iterator[Row]:
    for ranks, put in ((1, MIB), (4, MIB), (1, 16), (4, 16)):
        job = f"hold, puts of {put:,} bytes until one is refused, {on(ranks)}"
        count = 2 * BUFFER // max(put, 64)
        params = {"engine": "hold", "buffer_size": BUFFER, "aggregators": 1}
        run = launch("C", "overflow", ranks, count, put, **params)
        with sw.open(launch.dataset) as ds:
            earlier = ds["field_1"][:, :, :8].view("u8")[..., 0]
            whole = earlier.tolist() == [[step] * ranks for step in range(3)]
            whole &= has_rows(ds.steps[4]["field_0"], len(run.elapsed) // 2)
        clear = "buffer_size" in run.output and "flush" in run.output
        measured = f"{'clear' if clear else 'unclear'}; {'whole' if whole else 'damaged'}"
        yield Row(job, "error; steps", measured, "clear; whole", clear and whole)
        yield memory(job, "peak", run.peak(), BUFFER + ALLOWANCE)


def idle(launch: Launcher, _: argparse.Namespace) -> Iterator[Row]:
    for ranks in (1, 2):
        job = f"100,000 idle variables, {on(ranks)}"
        run = launch("C", "idle", ranks, 40_000, 64, buffer_size=MIB)
        ratio = float(np.median(run.elapsed[1::2]) / np.median(run.elapsed[0::2]))
        yield Row(job, "median step with / without", f"{ratio:.2f}", "≤ 1.1", ratio <= 1.1)
        yield Row(job, "peak for each definition", f"{run.peak() / 100_000:.0f} bytes")


def stream(launch: Launcher, args: argparse.Namespace) -> Iterator[Row]:
    count, queue = 100_000 // args.cut, MIB  # It must be full by the time that growth counts.
    for writers, policy in ((1, "block"), (2, "block"), (1, "discard")):
        job = f"A stream of {count:,} steps to a slow reader from {on(writers)}, {policy}"
        options = {"queue_size": queue, "queue_full": policy}
        run = launch(
            "C", "stream", writers + 1, count, 512, engine="stream", engine_options=options
        )
        missed = int(run.output)
        yield Row(job, "steps discarded", f"{missed:,}", "", (missed > 0) == (policy == "discard"))
        yield memory(job, "growth", run.growth(), MIB)
        yield memory(job, "peak", run.peak(), queue + ALLOWANCE)


GROUPS = {
    group.__name__: group
    for group in (
        images,
        small_images,
        reused,
        one_large_step,
        many_names,
        hold,
        idle,
        stream,
        adios2,
    )
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/flat", description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    add("--full", action="store_true", help="20,000 images of 512x512 (16 GB), not 128x128")
    add("--repeats", type=int, default=3, help="runs of each 20,000-image job (default: 3)")
    add("--quick", dest="cut", action="store_const", const=20, default=1, help="1/20 of long jobs")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"no group {min(unknown)!r}; choose from {', '.join(GROUPS)}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    return args


def report(rows: Iterable[Row]) -> bool:
    """Print the table, and return whether every target was met."""
    print("| Job | Figure | Measured | Target | |\n|---|---|--:|---|---|", flush=True)
    met, last_job = [], ""
    for row in rows:
        print(row._replace(job="") if row.job == last_job else row, flush=True)
        last_job = row.job
        met.append(row.met)
    print(f"\n{met.count(True)} targets met, {met.count(False)} missed.")
    return False not in met


def measure(program: str, gigabytes: int, rows: Callable[[Path], Iterable[Row]]) -> int:
    """Report what `rows` finds in a temporary folder, and return the exit status."""
    os.environ.pop("STEPWELL_CONFIG", None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Leave through the clean-up.
    place = os.environ.get("TMPDIR") or "/var/tmp"  # /tmp is often memory
    try:
        if shutil.disk_usage(place).free < gigabytes * 1e9:
            sys.exit(
                f"{program}: needs {gigabytes} GB free in '{place}'; set TMPDIR to a larger disk"
            )
        with tempfile.TemporaryDirectory(prefix=f"stepwell-{program}-", dir=place) as folder:
            return 0 if report(rows(Path(folder))) else 1
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"{program}: {error}")


def main() -> int:
    args = parse_arguments()

    def rows(folder: Path) -> Iterator[Row]:
        for group in args.groups or GROUPS:
            yield from GROUPS[group](Launcher(folder), args)

    return measure("flat", 17 if args.full else 3, rows)


if __name__ == "__main__":
    sys.exit(main())
