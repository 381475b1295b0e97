"""Pack slides on several ranks, compare every patch with its source, then train and correct."""

import argparse
import json
import math
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import stepwell as sw
from demo_job.check import Tally, WrongError, check
from demo_job.watch import Mark, watch

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
STEPWELL = Path(sysconfig.get_path("scripts"), "stepwell")
SLIDES = 4
MIB = 2**20


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    add = parser.add_argument
    ranks = min(4, max(2, len(os.sched_getaffinity(0))))
    add("folder", nargs="?", type=Path, help="your slides or images (default: four are made)")
    add("-n", "--ranks", type=positive, default=ranks, help="MPI ranks (default: %(default)s)")
    add("--engine", help="flush (the default), hold or hdf5")
    add("--config", type=Path, metavar="FILE", help="a parameter file")
    add("--count", type=positive, help="patches in the slides that are made (default: 20,000)")
    add("--full", action="store_true", help="patches of 512x512 (16 GB), not 128x128 (1 GB)")
    add("--keep", type=Path, metavar="PATH", help="keep the dataset here (default: in TMPDIR)")
    args = parser.parse_args()
    if args.folder and args.count:
        parser.error("--count is for the slides that are made; all of a folder is packed")
    return args


def require_space(needed: float, path: Path) -> None:
    place = next(parent for parent in path.absolute().parents if parent.exists())
    if (free := shutil.disk_usage(place).free) < needed:
        raise OSError(
            f"this needs {needed / 1e9:.1f} GB, but '{place}' has {free / 1e9:.1f} GB free; "
            "lower --count, or set TMPDIR to a larger disk"
        )


def announce(command: list[object], scratch: Path) -> None:
    """Show it as a user would type it."""
    words = [str(word).replace(f"{scratch}/", "") for word in command]
    words = [word.removeprefix(f"{EXAMPLES.parent}/") for word in words]
    print(f"\n$ {shlex.join([Path(words[0]).name, *words[1:]])}", flush=True)


def call(scratch: Path, *command: object) -> None:
    announce(list(command), scratch)
    if status := subprocess.run(list(map(str, command)), stdin=subprocess.DEVNULL).returncode:
        raise OSError(f"that failed, with exit status {status}")


def make_slides(args: argparse.Namespace, folder: Path, dataset: Path) -> list[object]:
    """Return pack's options for them."""
    size, each = 512 if args.full else 128, math.ceil((args.count or 20_000) / SLIDES)
    columns = min(each, 100)
    height, width = math.ceil(each / columns) * size, columns * size
    # The check decodes one slide at a time into a file. HDF5 gets pixels in place of JPEG tiles.
    pixels = SLIDES * height * width * 3
    require_space(pixels * (1.5 if args.engine == "hdf5" else 0.6), dataset)
    shape = ["--height", height, "--width", width, "--tile", min(size, 256)]
    call(folder.parent, sys.executable, EXAMPLES / "images/make_slides.py", folder, *shape)
    return ["--size", size, "--labels", folder / "labels.csv"]


def print_memory(marks: list[Mark]) -> None:
    ranks = "".join(f"{f'rank {rank}':>9}" for rank in range(len(marks[0].peaks)))
    print(f"\nPeak resident memory in MiB, with Python and MPI:\n{'seconds':>9}{ranks}")
    for seconds, peaks in marks:
        print(f"{seconds:9.2f}" + "".join(f"{peak / MIB:9.1f}" for peak in peaks))


def print_speed(dataset: Path, seconds: float, tally: Tally) -> None:
    with sw.open(dataset) as ds:
        stored, params = ds.info.data_bytes + ds.info.metadata_bytes, ds.info.params or {}
    print(f"\nStored {tally.size / 1e6:,.0f} MB of pixels in {stored / 1e6:,.0f} MB")
    for verb, taken, note in (
        ("Packed", seconds, f"engine {params.get('engine')}; starting and closing included"),
        ("Read", tally.seconds, "one process"),
    ):
        print(
            f"{verb:6} in {taken:.2f} s: {tally.size / 1e6 / taken:,.0f} MB/s, "
            f"{tally.patches / taken:,.0f} patches/s ({note})"
        )


def print_labels(dataset: Path) -> None:
    with sw.open(dataset) as ds:
        table = ds.table(["patient", "label"])
    counts = table.group_by(["patient", "label"]).aggregate([("name", "count")]).sort_by("patient")
    print('\nFrom ds.table(["patient", "label"]):')
    for row in counts.to_pylist():
        print(f"  patient {row['patient']}  {row['label']:8}{row['name_count']:8,} patches")


def train_and_correct(dataset: Path, scratch: Path) -> None:
    print_labels(dataset)
    loader = EXAMPLES / "loader/patch_loader.py"
    call(scratch, sys.executable, loader, dataset, "--label", "tumour", "--epochs", 1)
    correct = (sys.executable, EXAMPLES / "images/correct_images.py", dataset)
    call(scratch, *correct, "case2.tif", "--label", "tumour")
    call(scratch, *correct, "case3.tif", "--remove")
    clean = scratch / f"clean{dataset.suffix}"
    call(scratch, STEPWELL, "convert", dataset, clean, "--newest")
    print_labels(clean)
    with sw.open(clean) as ds:
        if any(name.startswith("case3.tif/") for step in ds.steps for name in step):
            raise WrongError("the copy still holds a removed patch")


def run(args: argparse.Namespace, scratch: Path) -> None:
    folder = args.folder or scratch / "slides"
    dataset = args.keep or scratch / ("patches.h5" if args.engine == "hdf5" else "patches.sw")
    options = [] if args.folder else make_slides(args, folder, dataset)
    options += ["--config", args.config] if args.config else []
    options += ["--force"] if dataset.exists() else []
    environment = dict(os.environ)
    if args.engine:
        (scratch / "engine.json").write_text(json.dumps({"engine": args.engine}))
        environment["STEPWELL_CONFIG"] = str(scratch / "engine.json")
    command = [STEPWELL, "pack", folder, dataset, *options]
    announce(["mpirun", "-n", args.ranks, "stepwell", *command[1:]], scratch)
    status, marks = watch(command, args.ranks, scratch, environment)
    # Status 1 may only mean that some of a folder's files were unreadable.
    if status > bool(args.folder) or status < 0:
        raise OSError(f"the writers failed, with exit status {status}")
    tally = check(folder, dataset, scratch)
    if tally.patches == 0 or (tally.unchecked and not args.folder):
        raise WrongError(f"only {tally.patches:,} patches could be compared with their source")
    print_memory(marks)
    print_speed(dataset, marks[-1].seconds, tally)
    others = f" No other reader decodes the other {tally.unchecked:,}." if tally.unchecked else ""
    print(f"Every byte came back: {tally.patches:,} patches.{others}")
    if status:
        raise OSError("not all of the folder was packed; see above")
    if not args.folder:
        train_and_correct(dataset, scratch)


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
