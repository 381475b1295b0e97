"""What the files in golden/ hold. They stand for users' files, so neither they nor these change.

To write a missing one:
LD_PRELOAD=build/engines/hdf5/faults.so python engines/hdf5/tests/golden_files.py
"""

import ctypes
import itertools
import lzma
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from helpers import ROOT

sys.path.append(str(ROOT / "tests" / "format"))

from golden_stories import attributes, named_step, numbered_steps, ramp, types
from stories import Epoch, Step, play, values, whole

GOLDEN = Path(__file__).parent / "golden"
HDF5 = {"engine": "hdf5"}


def closed():
    """Every kind of record and name, a chain of changes, and filters of 32 and 1,024 steps."""
    names = [".", "/t", "%2Ft", "a", "a/b", "a/" * 33 + "a"]
    escaped = {name: whole(np.array(number)) for number, name in enumerate(names)}
    sizes = {"chunks": whole(ramp(70_000, "i8")), "zlib": whole(ramp(70_000, "i8"))}
    pages = {"pages": np.resize(values(0, "uint8", (251,)), 40_000), "NumSteps": "taken"}
    chain = [Step({}, {**pages, "link": link}) for link in range(3)]
    first = [*types()[0].steps, Step(escaped), Step(sizes), *chain]
    first += [Step({})] * (1030 - len(first))
    (last,) = attributes()
    return [
        Epoch(first, {**HDF5, "variables": {"zlib": {"compression": "zlib"}}}),
        Epoch(last.steps, {**HDF5, "restart_at": 1025}, last.last_attrs),
    ]


def killed():
    """Its last step is committed only in the journal."""
    return [Epoch(numbered_steps(0, 3, "a"), HDF5)]


def summed():
    """It has an identity, and its chunks have checksums."""
    steps = [Step({"v": whole(ramp(size, "i8"))}, {"size": size}) for size in (600, 70_000, 1)]
    return [Epoch(steps, HDF5)]


def named():
    """Version 2: named types and joined rows."""
    return [Epoch([named_step(5)], HDF5), Epoch([named_step(150)], {**HDF5, "compression": "zlib"})]


def kill_in_last_commit(path, story):
    """Kills the writer at each write in turn, and keeps the first file with the last journal."""
    faults = ctypes.CDLL(None)
    # Looked up here: in a child, the lack of LD_PRELOAD would pass for a kill, for ever.
    kills, left = (ctypes.c_int.in_dll(faults, name) for name in ("fault_kills", "writes_left"))
    by_journal = {}
    for writes in itertools.count():
        path.unlink(missing_ok=True)
        if os.fork() == 0:
            kills.value, left.value = 1, writes
            play(path, story, before_close=lambda: os._exit(0))
        if os.wait()[1] == 0:
            break
        stored = path.read_bytes() if path.exists() else b""
        if stored[-24:-16] == b"SWJRNL1\0":
            by_journal.setdefault(stored[-16:-8], stored)
    path.write_bytes(by_journal.popitem()[1])


STORIES = {"closed": closed, "killed": killed, "summed": summed, "named": named}
WRITERS = {"closed": play, "killed": kill_in_last_commit, "summed": play, "named": play}

if __name__ == "__main__":
    os.environ.pop("STEPWELL_CONFIG", None)
    for name, story in STORIES.items():
        if not (target := GOLDEN / f"{name}.h5.xz").exists():
            with tempfile.TemporaryDirectory() as folder:
                file = Path(folder, "golden.h5")
                WRITERS[name](file, story())
                target.write_bytes(lzma.compress(file.read_bytes()))
