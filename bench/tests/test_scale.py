"""bench/scale at a small size. Its jobs check what they read back, and their own targets."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = ["bench", "examples/trajectories", "examples/ids", "examples/endless"]


@pytest.mark.parametrize(
    ("group", "targets"),
    [
        ("ranks", 2),
        ("catalog", 6),
        ("appends", 3),
        ("ids", 4),
        ("rows", 0),
        ("retention", 2),
        pytest.param("limited", 0, marks=pytest.mark.slow),
    ],
)
def test_a_small_run_meets_every_target(group, targets, tmp_path):
    result = subprocess.run(
        [sys.executable, ROOT / "bench/scaling/report.py", group, "--quick"],
        env={
            **os.environ,
            "PYTHONPATH": ":".join(str(ROOT / folder) for folder in FOLDERS),
            "TMPDIR": str(tmp_path),
        },
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert f"\n{targets} targets met, 0 missed" in result.stdout
    assert not list(tmp_path.iterdir())
