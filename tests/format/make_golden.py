"""Writes the golden datasets that are missing. Those that exist stand for users' old files."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from golden_by_name import BY_NAME
from golden_stories import GOLDEN, RANKS, STORIES, numbered_steps
from stories import Epoch, play, play_step

import stepwell as sw

MPIRUN = Path(__file__).parents[2] / "scripts" / "mpirun"


def make_unclosed(path, story):
    """Copies a live dataset that has two more steps, and tears the entries of those."""
    story[-1].steps += numbered_steps(0, 2, "torn")
    with tempfile.TemporaryDirectory() as folder:
        live = Path(folder, path.name)
        play(live, story, before_close=lambda: shutil.copytree(live, path))
    entries = (path / "steps").read_bytes()
    (path / "steps").write_bytes(entries[:-48] + bytes(16) + entries[-32:-20])


def make_aside(path, story):
    """Appends to a copy of a live dataset whose shard lacks its last two steps."""
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        live = Path(folder, path.name)
        first = Epoch(story[0].steps + numbered_steps(3, 5, "aside"))
        play(live, [first], before_close=lambda: shutil.copytree(live, path))
        play(Path(folder, "short.sw"), story[:1])
        os.truncate(path / "shard.0", Path(folder, "short.sw/shard.0").stat().st_size)
        warnings.simplefilter("ignore", RuntimeWarning)
        play(path, story[1:])


def make_replacing(path, story):
    """Stops a replacement after its stroke, with an old shard that cannot be deleted."""
    play(path, [Epoch(numbered_steps(0, 3, "old"))])
    (path / "shard.1").mkdir()
    with contextlib.suppress(IsADirectoryError), sw.open(path, "w") as out:
        play_step(out, story[0].steps[0], {})
    (path / "shard.1").rmdir()


def make(name):
    special = {"unclosed.sw": make_unclosed, "aside.sw": make_aside, "replacing.sw": make_replacing}
    if name in BY_NAME:
        BY_NAME[name][0](GOLDEN / name)
    elif name in special:
        special[name](GOLDEN / name, STORIES[name]())
    elif name in ("ranks.sw", "rows.sw"):
        command = [MPIRUN, "-n", str(RANKS), sys.executable, __file__, name]
        subprocess.run(command, check=True, timeout=120)
    else:
        play(GOLDEN / name, STORIES[name]())


def main():
    os.environ.pop("STEPWELL_CONFIG", None)
    if len(sys.argv) > 1:
        from mpi4py import MPI

        play(GOLDEN / sys.argv[1], STORIES[sys.argv[1]](), MPI.COMM_WORLD)
        return
    for name in [*STORIES, *BY_NAME]:
        if not (GOLDEN / name).exists():
            make(name)
            print("wrote", GOLDEN / name)


if __name__ == "__main__":
    main()
