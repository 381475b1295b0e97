"""Finding ADIOS2's library, and living with its process and with changing or damaged data."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import adios2
import numpy as np
import pytest
from adios2.bindings import Mode

import stepwell as sw
from bp_stories import FORMATS, Writer

BUILD = Path(__file__).resolve().parents[3] / "build"
LIBRARY = next(Path(adios2.__file__).parent.glob("libadios2_c.so.2.??"))


def workers():
    children = [
        pid
        for task in Path("/proc/self/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]
    return [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "bp-worker\n"]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def ls(**environment):
    """The compiled command, with no other environment."""
    line = [BUILD / "tools" / "stepwell", "ls", "in.bp"]
    env = {"PATH": "/nowhere"} | {key: str(value) for key, value in environment.items()}
    return subprocess.run(line, env=env, capture_output=True, text=True, timeout=60, check=False)


def test_the_library_is_found_in_each_documented_place(tmp_path):
    Writer("BP5").count([1]).close()
    (tmp_path / "c[o]nda").mkdir()
    (tmp_path / "c[o]nda" / "lib").symlink_to(LIBRARY.parent)
    for place in [
        {"STEPWELL_ADIOS2_LIBRARY": LIBRARY},
        {"CONDA_PREFIX": tmp_path / "c[o]nda"},
        {"LD_LIBRARY_PATH": LIBRARY.parent},
        {"STEPWELL_PYTHON": sys.executable},
        {"PATH": Path(sys.executable).parent},
    ]:
        assert ls(**place).returncode == 0, place


def test_without_the_library_the_message_says_how_to_get_it():
    Writer("BP5").count([1]).close()
    Path("text.so").write_text("no library")
    for library, cause in [
        ("./none.so", "No such file"),
        ("./text.so", "too short"),
        (BUILD / "engines/bp/bp.so", "drop-in"),
    ]:
        done = ls(STEPWELL_ADIOS2_LIBRARY=library)
        assert done.returncode == 1 and cause in done.stderr and "pip install" in done.stderr
    done = ls()
    assert (
        done.returncode == 0 or "pip install -U adios2" in done.stderr
    )  # The system may have one.


@pytest.mark.parametrize("engine", FORMATS)
def test_no_writer_touches_it(engine):
    Writer(engine).count([1]).close()
    before = files()
    for mode, options in [("w", {}), ("a", {}), ("x", {}), ("a", {"engine": "hdf5"})]:
        with pytest.raises(FileExistsError, match="stepwell convert"):
            sw.open("in.bp", mode, **options)
    with pytest.raises(sw.UnsupportedError, match="cannot write"):
        sw.open("in.bp", "w", engine="bp")
    assert files() == before


@pytest.mark.parametrize("engine", ["BP4", "BP5"])
def test_a_live_writer_is_followed_also_through_an_append(engine):
    out = Writer(engine).count([0])
    with sw.open("in.bp") as dataset:
        for last in range(1, 5):
            if last == 3:
                out.close()
                dataset.refresh()
                assert dataset.info.closed
                out = Writer(engine, mode=Mode.Append)
            out.count([last])
            dataset.refresh()
            assert not dataset.info.closed
            assert dataset["a"][:, 0].tolist() == dataset["n"][:].tolist() == list(range(last + 1))
    out.close()


@pytest.mark.parametrize("engine", FORMATS)
def test_data_that_was_replaced_is_not_read_as_the_old(engine):
    Writer(engine).count([1, 2]).close()
    with sw.open("in.bp") as dataset:
        Writer(engine).count([3, 4]).close()
        with pytest.raises(sw.Error, match="replaced"):
            dataset.read("a")


def test_a_worker_that_dies_fails_one_read_and_none_outlives_its_reader():
    Writer("BP5").count([1, 2]).close()
    with sw.open("in.bp") as dataset:
        assert dataset.read("a")[0] == 2
        (worker,) = workers()
        os.kill(worker, signal.SIGKILL)
        with pytest.raises(sw.Error, match="Killed"):
            dataset.read("a")
        assert dataset.read("a")[0] == 2
    assert not workers()


def test_threads_and_forked_children_read_at_once():
    def read_all(seed):
        steps = np.random.default_rng(seed).permutation(30)
        return all((dataset.steps[step]["a"][:] == step).all() for step in steps)

    Writer("BP5").count(range(30)).close()
    with sw.open("in.bp") as dataset, ThreadPoolExecutor(3) as pool:
        assert read_all(0)
        if (child := os.fork()) == 0:
            signal.alarm(60)
            try:
                os._exit(not read_all(1))
            finally:
                os._exit(2)
        assert all(pool.map(read_all, range(2, 5)))
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("engine", FORMATS)
def test_a_file_that_is_cut_short_gives_an_error_or_right_values(engine, capfd):
    os.mkdir("whole")
    Writer(engine, "whole/in.bp").count(range(5)).close()
    failures = 0
    for path, content in files().items():
        if (engine, path.name) == ("BP5", "md.0"):  # ADIOS2 waits 10 seconds for the rest.
            continue
        path.write_bytes(content[: len(content) // 2])
        try:
            with sw.open("whole/in.bp") as dataset:
                assert all((step["a"][:] == step.index).all() for step in dataset.steps)
                assert len(dataset.steps) == 5 or path.name == "md.idx"
        except sw.Error:
            failures += 1
        path.write_bytes(content)
    assert failures == 2 and capfd.readouterr() == ("", "")
