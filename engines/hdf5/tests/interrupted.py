"""Stops each write of a run in turn, by a kill or a full disk, and checks what is left.

Run with faults.c preloaded: interrupted.py kill|full SYNC
"""

import ctypes
import errno
import itertools
import os
import signal
import sys

import h5py
import numpy as np
from helpers import FILE, create

import stepwell as sw

KILLS = sys.argv[1] == "kill"
EARLIER, STEPS = 8, 3  # the ninth link makes HDF5 rebuild the root group
FINISHED = 100


def set_fault(name, value):
    ctypes.c_int.in_dll(ctypes.CDLL(None), name).value = value


def add_step(out, number):
    with out.step():
        out.attrs["last"] = f"step {number}"
        out.write("v", np.arange(1000) + number)
        out.write("s", f"text {number}")
        if number == EARLIER + 1:
            out.write("too large for the journal", np.ones(20_000))


def run_until_fault(writes, progress):
    set_fault("fault_kills", KILLS)
    set_fault("writes_left", writes)
    try:
        with create("a", sync=sys.argv[2]) as out:
            for number in range(EARLIER, EARLIER + STEPS):
                add_step(out, number)
                os.write(progress, b".")
    except sw.Error as error:
        return int(
            errno.ENOSPC not in (getattr(it, "errno", 0) for it in (error, error.__context__))
        )
    return FINISHED


def check_steps():
    with sw.open(FILE) as dataset:
        for step in dataset.steps:
            assert np.array_equal(step["v"][:], np.arange(1000) + step.index)
            assert step["s"][()] == f"text {step.index}"
        assert dataset.attrs["last"] == f"step {len(dataset.steps) - 1}"
        return len(dataset.steps)


for writes in itertools.count():
    with create() as out:
        for number in range(EARLIER):
            add_step(out, number)
    reading, writing = os.pipe()
    if (child := os.fork()) == 0:
        os._exit(run_until_fault(writes, writing))
    os.close(writing)
    ending = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    ended = EARLIER + len(os.read(reading, 100))
    os.close(reading)
    assert ending in (FINISHED, -signal.SIGKILL if KILLS else 0), (writes, ending)
    steps = check_steps()
    assert ended <= steps <= ended + 1, writes
    with create("a") as out:
        add_step(out, steps)
    assert check_steps() == steps + 1
    with h5py.File(FILE) as file:
        assert [file[f"Step{n}/v"][0] for n in range(len(file))] == list(range(steps + 1))
    if ending == FINISHED:
        print(writes)
        break
