"""Runs the real command."""

import shutil
import subprocess
from pathlib import Path

BUILT = Path(__file__).resolve().parents[2] / "build" / "tools" / "stepwell"
COMMAND = str(BUILT) if BUILT.exists() else shutil.which("stepwell")


def finish(arguments, status):
    line = [COMMAND, *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def run(*arguments):
    return finish(arguments, 0).stdout


def complaint(*arguments, status=1):
    return finish(arguments, status).stderr
