"""Writes random datasets on 1 to 4 ranks, copies them, and compares all with a NumPy model.

A seed decides a trial. Each that differs is printed, and the exit status is then 1.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import pickle
import shlex
import shutil
import subprocess
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from compare import at
from copies import check, check_convert, check_repair
from story import MOST_RANKS, Story, make_story
from values import Difference, require

import stepwell as sw

HERE = Path(__file__).resolve().parent
MPIRUN = HERE.parents[1] / "scripts" / "mpirun"
BATCH = 50  # trials for each start of MPI


def play(folders: list[Path]) -> None:
    """After a crash or a hang, it goes on with the next trial."""
    while folders:
        launcher = [MPIRUN, "--timeout", str(60 + 5 * len(folders)), "-n", str(MOST_RANKS)]
        line = [*launcher, sys.executable, HERE / "player.py", *folders]
        done = subprocess.run(line, capture_output=True, stdin=subprocess.DEVNULL, check=False)
        folders = [folder for folder in folders if not (folder / "played").exists()]
        if folders:
            ending = f"mpirun gave status {done.returncode}:\n".encode() + done.stderr
            (folders.pop(0) / "played").write_bytes(ending)


def has_outlived(path: str) -> bool:
    """Whether a value has outlived its step. The model does not know what a copy makes of that."""
    with sw.open(path) as ds:
        return any(ds[name].steps[0] < ds.first_step for name in ds)


def judge(story: Story, random: Random) -> None:
    """In the trial's folder."""
    faults = Path("played").read_text(errors="replace")
    require(not faults, faults.strip())
    datasets = []
    for number, session in enumerate(story.sessions):
        path = f"after{number}/{story.file}"
        with at(f'mode "{session.mode}" on {session.ranks} ranks with {session.params}'):
            datasets.append((path, session.expected, check(path, session.expected, random)))
    datasets = [dataset for dataset in datasets if not has_outlived(dataset[0])]
    if not datasets:
        return
    weights = [1 + len(contents.steps) ** 2 for _, contents, _ in datasets]
    check_convert(*random.choices(datasets, weights)[0], random, again=random.random() < 0.3)
    if story.file.endswith(".sw"):
        check_repair(*random.choices(datasets, weights)[0], random)


def run_batch(root: Path, keep: bool, seeds: range) -> list[str]:
    """Return a report on each trial that differs. This process never starts MPI."""
    stories, reports = {seed: make_story(seed) for seed in seeds}, []
    for seed, story in stories.items():
        (root / str(seed)).mkdir(parents=True)
        (root / str(seed) / "story.pickle").write_bytes(pickle.dumps(story))
    play([root / str(seed) for seed in seeds])
    for seed, story in stories.items():
        os.chdir(root / str(seed))
        try:
            with np.errstate(invalid="ignore"):  # Random bits make signalling NaNs.
                judge(story, Random(seed))
        except Exception as error:
            cause = error if isinstance(error, Difference) else traceback.format_exc()
            replay = shlex.join([sys.executable, __file__, f"--seed={seed}", "--keep=FOLDER", "1"])
            reports.append(f"seed {seed}: {cause}\n    replay: {replay}")
        os.chdir(root)
        if keep:
            write_calls(story, root / str(seed) / "calls.txt")
        else:
            shutil.rmtree(str(seed))
    return reports


def write_calls(story: Story, path: Path) -> None:
    with path.open("w") as file, np.printoptions(threshold=8, edgeitems=1):
        for mode, ranks, params, calls, _ in story.sessions:
            print(f'\nmode "{mode}" on {ranks} ranks with {params}', file=file)
            for index, (rank, verb, arguments) in enumerate(calls):
                who = "all" if rank is None else f"rank {rank}"
                print(index, who, verb, *repr(arguments).split(), file=file)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=int)
    parser.add_argument("--seed", type=int, default=0, help="that of the first trial")
    parser.add_argument("--keep", metavar="FOLDER", help="leave the datasets and calls there")
    given = parser.parse_args()
    os.environ.pop("STEPWELL_CONFIG", None)
    seeds, differing = range(given.seed, given.seed + given.trials), 0
    workers = len(os.sched_getaffinity(0))
    size = min(BATCH, -(-len(seeds) // workers))
    batches = [seeds[at : at + size] for at in range(0, len(seeds), size)]
    with contextlib.ExitStack() as resources:
        root = Path(given.keep or resources.enter_context(tempfile.TemporaryDirectory())).resolve()
        pool = resources.enter_context(ProcessPoolExecutor(min(workers, len(batches))))
        for reports in pool.map(partial(run_batch, root, bool(given.keep)), batches):
            differing += len(reports)
            for report in reports:
                print(report, flush=True)
    print(f"{differing} of {len(seeds)} trials differ from the model")
    return int(differing > 0)


if __name__ == "__main__":
    sys.exit(main())
