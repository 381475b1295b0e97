"""Runs the examples as a user would."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
IMAGES = ROOT / "examples" / "images"
SIZE = 16


def run(program, *args, ranks=None, **env):
    launcher = [ROOT / "scripts" / "mpirun", "--timeout", 100, "-n", ranks] if ranks else []
    return subprocess.run(
        list(map(str, [*launcher, sys.executable, program, *args])),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        env={**os.environ, "STEPWELL_CONFIG": "", "OMPI_MCA_odls_base_sigkill_timeout": "0", **env},
    )


def pack(ranks, *args, size=SIZE):
    command = Path(sysconfig.get_path("scripts"), "stepwell")
    return run(command, "pack", *args, "--size", size, ranks=ranks)


def write_images(ranks, *args):
    return run(IMAGES / "write_images.py", *args, "--size", SIZE, ranks=ranks)
