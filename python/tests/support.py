"""What several test files share."""

import contextlib
import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import stepwell as sw

NUMERIC_TYPES = "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()  # noqa: SIM905
TIMEOUT = 60

PRELUDE = """\
import os, signal, sys, threading, time
import numpy as np
import stepwell as sw
path = sys.argv[1]
"""


def assert_same(got, expected):
    """Same kind of object, shape, type and bits."""
    assert isinstance(got, np.ndarray) == isinstance(expected, np.ndarray)
    if isinstance(expected, (str, bytes)):
        assert got == expected
        return
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype == object:
        assert got.tolist() == expected.tolist()
    else:
        assert got.tobytes() == expected.tobytes()


@contextlib.contextmanager
def refused(builtin, *fragments):
    """Expects an error that is both sw.Error and `builtin`, and whose text has all `fragments`."""
    with pytest.raises(builtin) as caught:
        yield caught
    assert isinstance(caught.value, sw.Error)
    for fragment in fragments:
        assert fragment in str(caught.value)


@contextlib.contextmanager
def started(code, path, *args, launcher=(), env=None):
    """Runs `code` after PRELUDE in a new interpreter, which does not outlive the block."""
    command = [*launcher, sys.executable, "-c", PRELUDE + textwrap.dedent(code), path, *args]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        list(map(str, command)),
        stdin=pipe,
        stdout=pipe,
        stderr=pipe,
        text=True,
        env={**os.environ, **(env or {})},
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGTERM)  # mpirun passes this on to its ranks.


def run(code, path, *args, check=True, timeout=TIMEOUT, **options):
    with started(code, path, *args, **options) as process:
        stdout, stderr = process.communicate(timeout=timeout)
    if check:
        assert process.returncode == 0, stderr
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
