"""The hand-over to the Python package."""

import json
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from PIL import Image

import harness
import stepwell as sw
from harness import TIMEOUT, complaint, started, text_of

MISSING = '"gone.sw"'  # Only the Python side can find that this dataset is missing.
FROM_PIP = str(Path(sysconfig.get_path("scripts"), "stepwell"))


@pytest.fixture(params=["built", "from pip"])
def either_command(request, monkeypatch):
    if request.param == "from pip":
        monkeypatch.setattr(harness, "COMMAND", FROM_PIP)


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
    line = ["plot", "a b", "--force", "-s", "-1", "T", "-3:", "-o", "--x.png", "--block", 2**63 + 1]
    name, options, *operands = complaint(*line).split("|")[:5]
    assert (name, operands) == ("plot", ["a b", "T", "-3:"])
    options = json.loads(options)
    assert options.pop("staged").endswith("/--x.png")
    given = {"step": [-1], "slice": [[-3, None, None]], "output": "--x.png", "block": 2**63 + 1}
    assert options == given | {"force": True, "fill": None, "range": None, "colormap": None}
    monkeypatch.setenv("STEPWELL_PYTHON", "")
    assert text_of("pack", "a", "T") == "from the path\n"


def test_the_command_from_pip_uses_its_own_interpreter(monkeypatch):
    monkeypatch.setenv("STEPWELL_PYTHON", "/nowhere")
    monkeypatch.setenv("PATH", "/nowhere")
    line = [FROM_PIP, "plot", "gone.sw", "T"]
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
    [
        ("PIL", "pack . out.sw", "imagecodecs pillow tifffile tqdm"),
        ("matplotlib", "plot run.sw T", "matplotlib"),
    ],
)
def test_without_an_extra_there_is_advice(heat, tmp_path, monkeypatch, module, line, install):
    Path(f"{module}.py").write_text("raise ModuleNotFoundError('it is hidden')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert complaint(*line.split()).endswith(f"{sys.executable} -m pip install {install}\n")


def test_nothing_is_imported_from_the_current_folder(either_command, monkeypatch):
    # The interpreter of pip's command has imported sitecustomize before the command begins.
    early = [] if harness.COMMAND == FROM_PIP else ["sitecustomize"]
    for module in ("stepwell", "numpy", "runpy", "argparse", "json", *early):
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


def test_wrong_usage_that_only_the_data_shows_ends_the_same_way(either_command, heat):
    message = complaint("plot", "run.sw", "T", "--step", ":", status=2).splitlines()
    assert ["one more axis" in message[0], *message[1:]] == [True, "Try 'stepwell plot --help'."]
    assert os.listdir() == ["run.sw"]


def test_closed_output_streams_are_a_failure_in_python_too(either_command):
    Image.new("RGB", (2, 2)).save("a.png")
    line = ["pack", ".", "out.sw", "--force"]
    assert "cannot write the output" in complaint(*line, preexec_fn=lambda: os.close(1))
    assert text_of(*line, preexec_fn=lambda: os.close(2)) == "1 patch from 1 file\n"


@pytest.mark.parametrize(("line", "imports"), [("ls run.sw", 0), ("convert run.sw out.bp", 1)])
def test_the_command_from_pip_starts_one_interpreter(heat, monkeypatch, line, imports):
    monkeypatch.setattr(harness, "COMMAND", FROM_PIP)
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = [it.split("|")[-1].strip() for it in complaint(*line.split(), status=0).splitlines()]
    assert (imported.count("site"), imported.count("numpy")) == (1, imports)
    assert os.path.isdir("out.bp") == bool(imports)


def test_ctrl_c_ends_the_command_from_pip_while_it_waits_in_c(monkeypatch):
    monkeypatch.setattr(harness, "COMMAND", FROM_PIP)
    # A background job, as in CI, starts with SIGINT ignored.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with sw.open("run.sw", "w") as out:
        with out.step():
            out.write("x", 1)
        with started("ls", "run.sw", "--follow", **options) as process:
            assert process.stdout.readline() == b"step 0\n"
            process.send_signal(signal.SIGINT)
            assert (process.wait(TIMEOUT), process.stderr.read()) == (-signal.SIGINT, b"")
