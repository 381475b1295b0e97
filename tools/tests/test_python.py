"""The hand-over to the Python package."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from harness import TIMEOUT, complaint, text_of

MISSING = '"gone.sw"'  # Only the Python side can find that this dataset is missing.


def script(path, body):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def test_the_named_interpreter_wins_over_the_path_and_gets_whole_arguments(tmp_path, monkeypatch):
    script(tmp_path / "bin" / "python3", "echo from the path")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv(
        "STEPWELL_PYTHON", script(tmp_path / "my python", 'shift 2; printf "%s|" "$@"')
    )
    given = text_of("plot", "a b", "--force", "-s", "-1", "T", "-3:", "-o", "--x.png")
    assert given == "plot|--step=-1|--output=--x.png|--force|--|a b|T|-3:|"
    monkeypatch.setenv("STEPWELL_PYTHON", "")
    assert text_of("plot", "a", "T") == "from the path\n"


def test_the_command_from_pip_uses_its_own_interpreter(monkeypatch):
    monkeypatch.setenv("STEPWELL_PYTHON", "/nowhere")
    monkeypatch.setenv("PATH", "/nowhere")
    line = [Path(sysconfig.get_path("scripts"), "stepwell"), "plot", "gone.sw", "T"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    assert done.returncode == 1
    assert MISSING in done.stderr


def test_without_python_there_is_help_and_advice(monkeypatch):
    monkeypatch.setenv("STEPWELL_PYTHON", "/nowhere")
    assert "FOLDER OUT" in text_of("pack", "--help")
    assert 'pack needs Python, but "/nowhere" cannot be run' in complaint("pack", "a", "b")


def test_without_the_package_there_is_advice(tmp_path, monkeypatch):
    bare = script(tmp_path / "bare", f'exec {shlex.quote(sys.executable)} -S -E "$@"')
    monkeypatch.setenv("STEPWELL_PYTHON", bare)
    message = complaint("plot", "run.sw", "T")
    assert "plot needs the Python package stepwell" in message
    assert "Traceback" not in message


@pytest.mark.parametrize(
    ("module", "line", "install"),
    [("PIL", "pack . out.sw", "pillow tqdm"), ("matplotlib", "plot run.sw T", "matplotlib")],
)
def test_without_an_extra_there_is_advice(heat, tmp_path, monkeypatch, module, line, install):
    Path(f"{module}.py").write_text("raise ModuleNotFoundError('it is hidden')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert complaint(*line.split()).endswith(f"{sys.executable} -m pip install {install}\n")


def test_nothing_is_imported_from_the_current_folder(monkeypatch):
    for module in ("stepwell", "numpy", "runpy", "argparse", "sitecustomize"):
        Path(f"{module}.py").write_text("open('imported', 'w')")
    monkeypatch.setenv("PYTHONPATH", ":/nowhere::/else:")
    assert MISSING in complaint("plot", "gone.sw", "T")
    assert not os.path.exists("imported")


def test_wrong_usage_found_in_python_ends_as_in_c():
    assert complaint("plot", "run.sw", "T", "\x1b[2J", status=2).splitlines() == [
        'stepwell: "\\x1b[2J" is not a list of numbers and START:STOP:STRIDE ranges, such as '
        "5,10:20:2, with at most one ...",
        "Try 'stepwell plot --help'.",
    ]


def test_closed_standard_input_does_no_harm():
    assert MISSING in complaint("plot", "gone.sw", "T", preexec_fn=lambda: os.close(0))
