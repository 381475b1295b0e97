"""Run the image job on several ranks, read every step back, and compare it with its source."""

import argparse
import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import ImageSequence

import stepwell as sw
from demo_job import samples
from demo_job.check import Tally, WrongError, check
from demo_job.job import Job, Outcome
from stepwell._commands import complain
from stepwell._images.files import is_deep_grey, open_image
from stepwell._images.listing import Listing

HERE = Path(__file__).resolve().parent
MPIRUN = HERE.parent / "mpirun"
MIB = 2**20


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add = parser.add_argument
    ranks = min(4, max(2, len(os.sched_getaffinity(0))))
    add("folder", nargs="?", type=Path, help="your images (default: cut from scikit-image's)")
    add("-n", "--ranks", type=positive, default=ranks, help="MPI ranks (default: %(default)s)")
    add("--engine", help="flush (the default), hold or hdf5")
    add("--config", type=Path, metavar="FILE", help="a parameter file")
    add("--count", type=positive, help="images (default: 20,000, or all in the folder)")
    add("--full", action="store_true", help="samples of 512x512 (16 GB), not 128x128 (1 GB)")
    add("--keep", type=Path, metavar="PATH", help="keep the dataset here (default: in TMPDIR)")
    args = parser.parse_args()
    if not args.folder and (args.count or 0) > samples.MOST:
        parser.error(f"the samples give at most {samples.MOST:,} distinct images")
    return args


def plan(args: argparse.Namespace, dataset: Path) -> Job:
    files = []
    if args.folder:
        with contextlib.closing(Listing(args.folder, complain)) as listing:
            files = list(listing)[: args.count]
    images = len(files) or args.count or 20_000
    size = 512 if args.folder or args.full else 128
    watched = sys.stderr.isatty()
    return Job(args.folder, files, images, size, dataset, args.engine, args.config, watched)


def decoded_bytes(path: Path) -> int:
    """An upper bound, from the file's headers."""
    with contextlib.suppress(Exception), open_image(path) as image:
        pages = ImageSequence.Iterator(image)
        return sum(page.width * page.height * (12 if is_deep_grey(page) else 3) for page in pages)
    return 0


def require_space(job: Job) -> None:
    if job.folder:
        pixels = sum(decoded_bytes(job.folder / file) for file in job.files)
    else:
        pixels = job.images * job.size**2 * 3
    needed = pixels * 1.02 + 50e6
    place = next(parent for parent in job.dataset.absolute().parents if parent.exists())
    free = shutil.disk_usage(place).free
    if free < needed:
        raise OSError(
            f"this needs {needed / 1e9:.1f} GB, but '{place}' has {free / 1e9:.1f} GB free; "
            "lower --count, or set TMPDIR to a larger disk"
        )


def write(job: Job, ranks: int, scratch: Path) -> Outcome:
    given, result = scratch / "job", scratch / "outcome"
    given.write_bytes(pickle.dumps(job))
    command = list(map(str, [MPIRUN, "-n", ranks, sys.executable, HERE / "rank.py", given, result]))
    # In a session of its own, mpirun gets one signal and not two, so it has time to end its ranks.
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True) as mpirun:
        try:
            mpirun.wait()
        finally:
            mpirun.terminate()
            mpirun.wait()
    if mpirun.returncode != 0:
        raise OSError(f"the writers failed, with exit status {mpirun.returncode}")
    outcome: Outcome = pickle.loads(result.read_bytes())
    return outcome


def print_memory(outcome: Outcome) -> None:
    ranks = "".join(f"{f'rank {rank}':>9}" for rank in range(len(outcome.memory)))
    print("\nResident memory in MiB, with Python, MPI and the decoded images:")
    print(f"{'images':>9}{'seconds':>9}{ranks}")
    for mark, (images, seconds) in enumerate(outcome.marks):
        resident = "".join(f"{memory[mark] / MIB:9.2f}" for memory in outcome.memory)
        print(f"{images:9,}{seconds:9.2f}{resident}")
    growth = "".join(f"{(memory[-1] - memory[0]) / MIB:+9.2f}" for memory in outcome.memory)
    print(f"{'growth':>9}{'':9}{growth}\n")


def print_speed(job: Job, outcome: Outcome, tally: Tally) -> None:
    with sw.open(job.dataset) as ds:
        stored = ds.info.data_bytes + ds.info.metadata_bytes
    engine = outcome.params["engine"]
    for verb, size, seconds, note in (
        ("Wrote", stored, outcome.seconds, f"engine {engine}; cutting and closing included"),
        ("Read", tally.size, tally.seconds, "one process"),
    ):
        print(
            f"{verb:5} {size / 1e6:,.0f} MB in {seconds:.2f} s: {size / 1e6 / seconds:,.0f} MB/s, "
            f"{tally.patches / seconds:,.0f} patches/s ({note})"
        )


def run(args: argparse.Namespace, scratch: Path) -> None:
    job = plan(args, args.keep or scratch / "patches.sw")
    require_space(job)
    print(
        f"{job.images:,} images from {job.folder or 'the samples'}, in patches of "
        f"{job.size}x{job.size}x3; ranks: {args.ranks}",
        flush=True,
    )
    outcome = write(job, args.ranks, scratch)
    tally = check(job)
    if tally.patches == 0:
        raise OSError("none of the images could be read")
    print_memory(outcome)
    print_speed(job, outcome, tally)
    print(f"Every byte came back: {tally.patches:,} patches, {tally.distinct:,} distinct.")


def main() -> None:
    args = parse_arguments()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # Leave through the clean-up.
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        # /tmp is often memory.
        place = os.environ.get("TMPDIR") or "/var/tmp"
        with tempfile.TemporaryDirectory(prefix="stepwell-demo-", dir=place) as scratch:
            run(args, Path(scratch))
    except (OSError, WrongError, sw.Error) as error:
        sys.exit(f"demo: {error}")


if __name__ == "__main__":
    main()
