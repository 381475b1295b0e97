"""Kills, full disks, damage, rivals and live readers."""

import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import BUILD, FILE, create, history, python_command, run, run_python, store

import stepwell as sw

HERE = Path(__file__).parent


@pytest.mark.parametrize(("fault", "sync"), [("kill", "none"), ("full", "none"), ("full", "close")])
def test_every_ended_step_survives_a_fault_at_any_write(fault, sync):
    env = {"LD_PRELOAD": str(BUILD / "engines" / "hdf5" / "faults.so")}
    assert int(run(sys.executable, HERE / "interrupted.py", fault, sync, env=env)) > 30


def test_a_step_that_does_not_fit_the_disk_costs_nothing_else():
    run_python("""
        import errno, resource, numpy as np, pytest
        from helpers import create
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        with create() as out:
            for size in 1, 1 << 20, 2:
                try:
                    with out.step():
                        out.write("v", np.ones(size))
                except OSError as error:
                    assert (size, error.errno) == (1 << 20, errno.EFBIG)
    """)
    assert history("v") == [[1], [1, 1]]
    assert Path(FILE).stat().st_size < 10_000


def test_h5py_opens_the_file_of_a_writer_that_never_closed():
    run_python("""
        import os, numpy as np
        from helpers import create
        out = create()
        with out.step():
            out.write("v", 1)
        out.begin_step()
        out.write("v", np.ones(1 << 20))
        os._exit(0)
    """)
    with h5py.File(FILE) as file:
        assert (list(file), file["Step0/v"][()]) == (["Step0"], 1)
    store({"v": 2}, mode="a")
    assert history("v") == [1, 2]
    assert Path(FILE).stat().st_size < 10_000


def test_a_flipped_bit_is_an_error_or_changes_nothing():
    assert int(run(sys.executable, HERE / "flipped.py", 600)) > 300


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.999])
def test_a_truncated_file_is_damaged_and_is_not_appended_to(kept):
    store({"v": np.arange(9000)})
    cut = Path(FILE).read_bytes()[: int(kept * Path(FILE).stat().st_size)]
    Path(FILE).write_bytes(cut)
    for attempt in (lambda: history("v"), lambda: create("a")):
        with pytest.raises(sw.CorruptError):
            attempt()
    assert Path(FILE).read_bytes() == cut


def test_a_second_writer_and_h5py_are_kept_out():
    with create() as out:
        with out.step():
            out.write("v", 1)
        for mode in "wa":
            with pytest.raises(sw.Error, match="another writer"):
                create(mode)
        with pytest.raises(OSError, match="lock"):
            h5py.File(FILE, "a")
        with out.step():
            out.write("v", 2)
    assert history("v") == [1, 2]
    assert [path.name for path in Path().iterdir()] == [FILE]


def test_replacing_goes_through_a_symbolic_link():
    store({"v": 1})
    Path(FILE).rename("real.h5")
    Path(FILE).symlink_to("real.h5")
    store({"v": 2})
    assert Path(FILE).is_symlink()
    assert history("v") == [2]


def test_a_forked_child_that_exits_leaves_the_file_alone():
    run_python("""
        import ctypes, os
        from helpers import create
        with create() as out:
            out.begin_step()
            out.write("v", 1)
            go, signal = os.pipe()
            if (child := os.fork()) == 0:
                os.read(go, 1)
                ctypes.CDLL(None).exit(0)
            out.write("v", 2)
            out.end_step()
        os.write(signal, b".")
        os.waitpid(child, 0)
    """)
    assert history("v") == [2]


def test_a_follower_keeps_up_with_a_writer_at_full_speed():
    command = python_command("""
        from helpers import create
        with create() as out:
            for number in range(1500):
                with out.step():
                    out.write("s", f"text {number}", attrs={"n": number})
    """)
    with subprocess.Popen(command) as writer, sw.open(FILE, timeout=60) as dataset:
        seen = [(it["s"][()], it["s"].attrs["n"]) for it in dataset.follow(timeout=60)]
    assert writer.returncode == 0
    assert seen == [(f"text {number}", number) for number in range(1500)]


def test_a_reader_never_takes_rewritten_steps_for_its_own():
    store(*({"v": np.full(9000, number)} for number in range(3)))
    with sw.open(FILE) as dataset:
        opened = dataset.steps[2]["v"]
        store({"v": np.full(9000, 7)}, {"v": np.full(9000, 8)}, mode="a", restart_at=1)
        assert set(opened[:]) == {2}
        with pytest.raises(sw.Error, match="taken back steps"):
            dataset.steps[1]["v"]


def test_every_commit_changes_the_superblock_that_live_readers_go_by():
    superblocks = []
    with create() as out:
        for size in (50_000, 1, 1, 1, 1):
            with out.step():
                out.attrs["leaves a hole"] = np.ones(size)
            for _ in range(3):
                superblocks.append(Path(FILE).read_bytes()[:48])
                out.sync()
    assert len(set(superblocks)) == len(superblocks)
