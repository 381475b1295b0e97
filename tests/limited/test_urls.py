"""What needs a filesystem refuses a URL, even if a storage serves it. Reading needs none."""

import os
import subprocess
from pathlib import Path

import pytest

import stepwell as sw

BUILD = Path(__file__).resolve().parents[2] / "build"


@pytest.fixture
def url(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> str:
    monkeypatch.setenv("STEPWELL_ENGINE_PATH", str(BUILD / "tests/limited"))
    monkeypatch.chdir(tmp_path)
    with sw.open("run.h5", "w", sync="none") as out, out.step():
        out.write("v", [1, 2, 3])
    return f"remote://{tmp_path}"


def command(*words: str) -> subprocess.CompletedProcess[str]:
    line = [str(BUILD / "tools/stepwell"), *words]
    return subprocess.run(line, capture_output=True, text=True, timeout=60, check=False)


def test_an_hdf5_file_is_read_from_any_storage(url: str) -> None:
    assert command("convert", f"{url}/run.h5", "copy.sw").returncode == 0
    for path in f"{url}/run.h5", "copy.sw":
        with sw.open(path) as dataset:
            assert dataset.read("v").tolist() == [1, 2, 3]


@pytest.mark.parametrize("engine", ["hdf5", "stream"])
def test_an_engine_that_needs_a_filesystem_says_so(url: str, engine: str) -> None:
    with pytest.raises(sw.UnsupportedError, match=f"URL, and .* {engine}"):
        sw.open(f"{url}/new/out", "w", engine=engine)
    assert os.listdir() == ["run.h5"]


def test_the_command_writes_to_no_storage_that_only_reads(url: str) -> None:
    assert "is a URL" in command("convert", "run.h5", f"{url}/out.h5").stderr
    assert "cannot write" in command("convert", "run.h5", f"{url}/out.sw").stderr
    assert os.listdir() == ["run.h5"]


@pytest.mark.parametrize("mode", ["w", "a", "x"])
def test_a_storage_that_only_reads_says_so(url: str, mode: str) -> None:
    with pytest.raises(sw.UnsupportedError, match="its storage cannot write"):
        sw.open(f"{url}/new.sw", mode)
    assert os.listdir() == ["run.h5"]


def test_a_url_that_nothing_serves_names_the_plugin_for_it(url: str) -> None:
    with pytest.raises(sw.UnsupportedError, match=r"other\.storage\.so is in STEPWELL_ENGINE_PATH"):
        sw.open("other://bucket/run.sw")
