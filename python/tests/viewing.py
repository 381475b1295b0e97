"""What the tests of the viewers and the exports share."""

import json
import subprocess
import sys
from pathlib import Path

import stepwell as sw
from stepwell import _commands

TIMEOUT = 120
COMMAND = Path(sys.executable).with_name("stepwell")


def write(path, *steps, attrs=None, **params):
    """Each step maps a name to a value, to a dict of write's arguments, or to a list of dicts."""
    with sw.open(path, "w", sync="none", **params) as out:
        out.attrs.update(attrs or {})
        for values in steps:
            with out.step():
                for name, given in values.items():
                    for put in given if isinstance(given, list) else [given]:
                        out.write(name, **(put if isinstance(put, dict) else {"value": put}))


def export(path, kind, *names, step=None, allow_loss=False):
    """Runs the Python part of convert in this process, which spares starting Python."""
    target = path.with_name(f"out{len(list(path.parent.iterdir()))}.{kind}")
    with sw.open(path) as ds:
        job = {"format": {"nc": "netcdf"}.get(kind, kind), "input": {"length": len(ds.steps)}}
    options = {"export": job, "staged": str(target), "step": step, "allow-loss": allow_loss}
    assert _commands.run("convert", json.dumps(options), str(path), str(target), *names) == 0
    return target


def convert(*arguments, status=0):
    """Runs the real command, and returns what it complained of."""
    line = [COMMAND, "convert", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode == status, done.stderr
    return done.stderr


def peak_mib(*arguments):
    """Started from a small process, because a child inherits its parent's peak."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    line = [sys.executable, "-S", "-c", script, COMMAND, "convert", *map(str, arguments)]
    return int(subprocess.check_output(line, timeout=5 * TIMEOUT)) / 1024
