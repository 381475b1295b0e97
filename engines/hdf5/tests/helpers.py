"""Short ways to write files and to run programs."""

import ctypes
import os
import signal
import subprocess
import sys
import textwrap
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import stepwell as sw

ROOT = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("STEPWELL_BUILD", ROOT / "build"))
FILE = "run.h5"
NUMBER_TYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]


def create(mode="w", **params):
    return sw.open(FILE, mode, engine="hdf5", **{"sync": "none", **params})


def store(*steps, mode="w", **params):
    """Writes a step for each dict of whole variables."""
    with create(mode, **params) as out:
        for step in steps:
            with out.step():
                for name, value in step.items():
                    out.write(name, value)


def history(name):
    with sw.open(FILE) as dataset:
        return [step[name][...].tolist() for step in dataset.steps]


def random_array(dtype, shape, seed=0):
    """Any bits at all, NaNs included."""
    generator = np.random.default_rng(seed)
    if dtype == "?":
        return generator.random(shape) < 0.5
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(generator.bytes(size), dtype).reshape(shape)


def assert_same_bits(actual, expected):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.tobytes() == expected.tobytes()


def run(*command, ranks=None, env=None):
    """Gives the output of a command that must succeed without a word on stderr."""
    if ranks:
        command = (ROOT / "scripts" / "mpirun", "-n", ranks, *command)
    done = subprocess.run(
        list(map(str, command)),
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def python_command(code):
    preamble = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    return sys.executable, "-c", preamble + textwrap.dedent(code)


def run_python(code, **options):
    return run(*python_command(code), **options)


def with_faults() -> dict[str, str]:
    """The environment of a program that uses `fault`."""
    return {"LD_PRELOAD": str(BUILD / "engines" / "hdf5" / "faults.so")}


def fault(name: str) -> ctypes.c_int:
    """A variable of faults.c."""
    return ctypes.c_int.in_dll(ctypes.CDLL(None), name)


def in_killed_child(action: Callable[[], object]) -> None:
    """Runs the action in a process that ends without closing the writer that it returns."""
    if (child := os.fork()) == 0:
        try:
            _kept = action()
            os.kill(os.getpid(), signal.SIGKILL)
        finally:
            traceback.print_exc()
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL


def add_steps(out: sw.Writer, *values: Any) -> sw.Writer:
    for value in values:
        with out.step():
            out.write("v", value)
    return out


def files() -> list[str]:
    return sorted(path.name for path in Path().iterdir())


def verify() -> tuple[int, str]:
    command = [str(BUILD / "tools" / "stepwell"), "verify", FILE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    return done.returncode, done.stdout + done.stderr
