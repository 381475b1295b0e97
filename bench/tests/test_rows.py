"""Every row runs at smoke size, without the peers. Needs what scripts/setup builds."""

import json
import re
import subprocess
import sys

import pytest

import stepwell as sw
from harness.contenders import STEPWELL, bare
from harness.lab import BENCH, Lab, Steps, TrialError
from harness.rows import ROWS

BUILD = BENCH.parent / "build"
# Each runs the code of a quick row again, at another size, error bound or number of ranks, or on
# data that a quick row makes too.
REPEATS = r"small-1|read-bulk|open-2m|tissue-32|.*-1e-6|codecs-(turbulence|gray-scott)"
SLOW = rf"{REPEATS}|cloud-.*"  # These start a server.
CASES = [
    pytest.param(name, marks=[pytest.mark.slow] if re.fullmatch(SLOW, name) else [])
    for name, row in ROWS.items()
    if not (row.optional or row.needs_peers)
]


def bench(tmp_path, *arguments):
    options = ["--quick", "--no-peers", "--build", BUILD, "--python", sys.executable]
    command = [sys.executable, BENCH / "run", *options, "--scratch", tmp_path, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path, BUILD, sys.executable, None, {}, quick=True, timeout=60, verbose=False)


@pytest.mark.parametrize("name", CASES)
def test_a_row_gives_all_its_figures_and_leaves_no_files(tmp_path, name):
    row = ROWS[name]
    done = bench(tmp_path, name)
    assert done.returncode == 0, done.stderr
    assert "failed" not in done.stdout
    summary = [line.split(" | ") for line in done.stdout.splitlines() if line.startswith("| [")]
    assert [cells[1].split(" ", 1)[1] for cells in summary] == [each.unit for each in row.figures]
    assert not list(tmp_path.iterdir())


def test_parameters_reach_stepwell_and_data_that_is_not_there_fails_the_run(tmp_path):
    done = bench(tmp_path, "small-1", "--params", json.dumps({"engine": "null"}))
    assert done.returncode == 1
    assert "**failed**" in done.stdout


def test_an_unknown_row_is_refused_with_the_known_ones(tmp_path):
    done = bench(tmp_path, "blk")
    assert done.returncode == 2
    assert "'blk'" in done.stderr and "bulk" in done.stderr


def test_the_c_check_sees_one_wrong_bit(lab):
    contender, job = bare("cached"), Steps(ranks=1, steps=3, variables=2, block_bytes=64)
    lab.run_c(contender, "write", job)
    lab.run_c(contender, "check", job)
    file = lab.dataset(contender) / "0"
    data = bytearray(file.read_bytes())
    data[-8] ^= 1
    file.write_bytes(data)
    with pytest.raises(TrialError, match="wrong values"):
        lab.run_c(contender, "check", job)


def test_the_python_check_sees_one_patch_in_place_of_another(lab):
    lab.run_python(STEPWELL, "patches.write", count=3, side=8)
    with sw.open(lab.dataset(STEPWELL)) as dataset:
        other = dataset.read("2_slide.png")
    with sw.open(lab.dataset(STEPWELL), "a") as out, out.step():
        out.write("1_slide.png", other)
    with pytest.raises(TrialError, match="wrong values"):
        lab.run_python(STEPWELL, "patches.check", count=3, side=8)
