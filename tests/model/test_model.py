"""The first trials of the model test. `scripts/torture model` runs 2,000."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize("trials", [40, pytest.param(80, marks=pytest.mark.slow)])
def test_random_datasets_and_their_copies_hold_what_the_model_does(trials):
    line = [sys.executable, Path(__file__).with_name("trials.py"), str(trials)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=900, check=False)
    assert done.stdout == f"0 of {trials} trials differ from the model\n", done.stdout + done.stderr
    assert done.returncode == 0
