"""A fingerprint outlasts appends, and nothing else."""

import ctypes
import lzma
from pathlib import Path

import h5py
import numpy as np
import pytest
from golden_files import GOLDEN
from helpers import FILE, store


def fingerprints(*steps):
    library, reader = ctypes.CDLL("libstepwell.so.1"), ctypes.c_void_p()
    assert library.sw_reader_open(FILE.encode(), None, ctypes.byref(reader), None) == 0
    found = [(ctypes.c_uint64 * 2)() for _ in steps]
    for step, words in zip(steps, found, strict=True):
        assert library.sw_step_fingerprint(reader, ctypes.c_uint64(step), words, None) == 0
    library.sw_reader_close(reader)
    return [tuple(words) for words in found]


@pytest.mark.parametrize("release", ["this", "1.0.0"])
def test_it_changes_only_for_steps_that_are_made_anew(release):
    if release == "this":
        store(*[{"v": 1}] * 3)
    else:
        Path(FILE).write_bytes(lzma.decompress((GOLDEN / "killed.h5.xz").read_bytes()))
    first = fingerprints(0, 1, 2)
    assert len(set(first)) == 3
    store({"v": 1}, mode="a")
    assert fingerprints(0, 1, 2) == first
    store({"v": 1}, mode="a", restart_at=2)
    restarted = fingerprints(0, 1, 2)
    assert restarted[:2] == first[:2]
    assert (restarted[2][0] == first[2][0], restarted[2][1] == first[2][1]) == (True, False)
    store({"v": 1})
    assert not set(fingerprints(0)[0]) & set(first[0])


def test_another_programs_file_has_a_new_one_after_each_change_in_place():
    with h5py.File(FILE, "w") as file:
        file["v"] = np.zeros(100_000)
    seen = set()
    for value in range(10):
        with h5py.File(FILE, "a") as file:
            file["v"][50_000] = value
        seen.update(fingerprints(0) + fingerprints(0))
    assert len(seen) == 10
