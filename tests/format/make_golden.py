"""Writes the golden datasets that are missing. Those that exist stand for users' old files."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from golden_stories import GOLDEN, RANKS, STORIES, numbered_steps
from stories import play

MPIRUN = Path(__file__).parents[2] / "scripts" / "mpirun"


def make_unclosed(path, story):
    """Copies a live dataset that has two more steps, and tears the entries of those."""
    story[-1].steps += numbered_steps(0, 2, "torn")
    with tempfile.TemporaryDirectory() as folder:
        live = Path(folder, path.name)
        play(live, story, before_close=lambda: shutil.copytree(live, path))
    entries = (path / "steps").read_bytes()
    (path / "steps").write_bytes(entries[:-48] + bytes(16) + entries[-32:-20])


def make(name):
    if name == "unclosed.sw":
        make_unclosed(GOLDEN / name, STORIES[name]())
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
    for name in STORIES:
        if not (GOLDEN / name).exists():
            make(name)
            print("wrote", GOLDEN / name)


if __name__ == "__main__":
    main()
