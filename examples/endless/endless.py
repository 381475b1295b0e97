"""Write for as long as you like in bounded disk space, and watch what the writer holds.

    python endless.py run.sw                    # until Ctrl-C; run it again to go on
    stepwell ls run.sw --follow --step -1:      # meanwhile, from another shell

Only the newest steps are kept. They keep their numbers, and so do the rows of `events`.
"""

import argparse
import contextlib
import itertools
import sys
from pathlib import Path

import numpy as np

import stepwell as sw

MIB = 1 << 20


def open_run(path: Path, keep: int, segment: int | str) -> sw.Writer:
    return sw.open(path, "a", retain_steps=keep, max_shard_size=segment, memory_limit="16MiB")


def write_step(out: sw.Writer) -> None:
    """Stands in for an instrument: a frame, and a few events."""
    step = out.step_index
    with out.step():
        out.write("frame", np.full((16, 16), step, np.int64))
        out.write("events", np.full(step % 4, step, np.int64), join=True)


def describe(out: sw.Writer) -> str:
    stats = out.stats()
    return (
        f"{out.step_index:,} steps: {stats.disk_bytes / MIB:.1f} MiB on disk, "
        f"{stats.memory.now / MIB:.1f} MiB held (at most {stats.memory.peak / MIB:.1f}), "
        f"{stats.descriptors} files open, {stats.io_seconds:.1f} s in I/O"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--steps", type=int, help="to write (default: no end)")
    parser.add_argument("--keep", type=int, default=10_000, help="steps (default: 10000)")
    parser.add_argument("--segment", default="4MiB", help="the size of a file (default: 4MiB)")
    args = parser.parse_args()
    try:
        with (
            open_run(args.dataset, args.keep, args.segment) as out,
            contextlib.suppress(KeyboardInterrupt),
        ):
            for _ in itertools.count() if args.steps is None else range(args.steps):
                write_step(out)
                if out.step_index % args.keep == 0:
                    print(describe(out), flush=True)
        with sw.open(args.dataset) as ds:
            print(f"{len(ds.steps):,} steps, of which the first {ds.first_step:,} are dropped")
    except sw.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
