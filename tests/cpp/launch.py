"""Runs programs in the current folder."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"


def run(*command: object, ranks: int = 0, succeeds: bool = True) -> str:
    """Gives standard output and standard error together."""
    launcher = [ROOT / "scripts" / "mpirun", "--timeout", 100, "-n", ranks] if ranks else []
    result = subprocess.run(
        [str(word) for word in (*launcher, *command)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=120,
    )
    assert (result.returncode == 0) == succeeds, result.stdout
    assert "time limit" not in result.stdout, result.stdout
    return result.stdout
