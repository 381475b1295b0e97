"""Jobs that write steps whose values follow from their number, and checks of what they left."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

import stepwell as sw

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TIMEOUT = 60
PRELUDE = """\
import os, signal, sys, time
import numpy as np
import stepwell as sw
from runs import add_steps
path = sys.argv[1]
def die(): os.kill(os.getpid(), signal.SIGKILL)
def pause(): print("paused", flush=True); sys.stdin.readline()
"""


def field(step, mark=0):
    return np.arange(32) + 1000 * step + (mark << 40) + 0x5A5A << 8


def add_steps(out, count, mark=0):
    for _ in range(count):
        with out.step():
            out.write("U", field(out.step_index, mark))
            out.write("n", out.step_index + 1)


def write(path, count, mode="w", mark=0, **params):
    with sw.open(path, mode, **params) as out:
        add_steps(out, count, mark)


@contextlib.contextmanager
def started(code, path, launcher=(), env=None):
    command = [*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(code), path]
    with subprocess.Popen(
        list(map(str, command)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env={**os.environ, "PYTHONPATH": str(HERE), **(env or {})},
        start_new_session=True,
    ) as process:
        # No test may wait for ever on a line of its output.
        signal.alarm(TIMEOUT)
        try:
            yield process
        finally:
            signal.alarm(0)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)


def await_pause(process):
    assert process.stdout.readline() == "paused\n", process.stderr.read()


def finish(process, status=0):
    output, complaints = process.communicate("\n", timeout=TIMEOUT)
    assert process.returncode == status, complaints
    return output


def run(code, path, status=0, **options):
    with started(code, path, **options) as process:
        return finish(process, status)


def write_and_die(path, count, mode="w", **params):
    code = f"out = sw.open(path, {mode!r}, **{params}); add_steps(out, {count}); die()"
    run(code, path, -signal.SIGKILL)


def mpirun(ranks):
    return [ROOT / "scripts/mpirun", "--timeout", TIMEOUT, "-n", ranks]


def command(*arguments):
    return subprocess.run(
        [ROOT / "build/tools/stepwell", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
    )


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def assert_steps(path, marks):
    """`marks` has the mark of each step, or None for one that must give a damage error."""
    with sw.open(path) as ds:
        assert len(ds.steps) == len(marks)
        for step, mark in enumerate(marks):
            try:
                assert ds.read("U", step=step).tolist() == field(step, mark or 0).tolist()
                assert ds.read("n", step=step) == step + 1
                assert mark is not None
            except sw.CorruptError:
                assert mark is None


def flip(file, offset):
    data = bytearray(file.read_bytes())
    data[offset] ^= 4
    file.write_bytes(data)


def offset_of(path, step):
    return (path / "shard.0").read_bytes().index(field(step).tobytes())
