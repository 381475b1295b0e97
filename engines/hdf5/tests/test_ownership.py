"""A writer keeps the file to itself, or notices that it has not."""

import os
import signal
from pathlib import Path

import h5py
import pytest
from helpers import (
    BUILD,
    FILE,
    add_steps,
    create,
    history,
    in_killed_child,
    run_python,
    store,
    with_faults,
)

import stepwell as sw


def without_locks():
    shim = BUILD / "tests" / "limited" / "limited.so"
    return {"LD_PRELOAD": str(shim), "LIMITED_FOLDER": str(Path.cwd())}


def replace():
    Path("other").write_bytes(b"other")
    Path("other").replace(FILE)


@pytest.mark.parametrize("call", ["sync", "close"])
@pytest.mark.parametrize(
    "harm", [Path(FILE).unlink, replace, lambda: Path(FILE).write_bytes(b"other")]
)
def test_sync_and_close_fail_once_the_file_is_gone(harm, call):
    out = add_steps(create(), 1)
    harm()
    with pytest.raises(sw.Error, match=r"deleted, moved or replaced|written over"):
        getattr(out, call)()
    if call == "sync":
        with pytest.raises(sw.Error):
            out.close()
    assert not Path(FILE).exists() or Path(FILE).read_bytes() == b"other"


def test_a_file_that_comes_during_a_replacement_is_not_replaced():
    store({"v": 1})
    out = create()
    replace()
    with pytest.raises(sw.Error, match="another file"):
        out.close()
    assert Path(FILE).read_bytes() == b"other"


def test_without_locks_a_second_writer_is_refused_and_a_killed_one_is_not_missed():
    code = """
        import pytest, stepwell as sw
        from helpers import *
        with add_steps(create(), 1):
            for mode in "wa":
                with pytest.raises(sw.Error, match="another writer"):
                    create(mode)
        in_killed_child(lambda: add_steps(create("a"), 2))
        with pytest.raises(sw.WriterGoneError):
            list(sw.open(FILE).follow(timeout=60))
        in_killed_child(create)
        store({"v": 3}, mode="a")
        assert (history("v"), files()) == ([1, 2, 3], [FILE])
    """
    run_python(code, env=without_locks())


@pytest.mark.parametrize("sync", ["none", "close"])
def test_a_writer_that_was_taken_for_dead_writes_over_nothing(sync):
    code = f"""
        import numpy as np, pytest, stepwell as sw
        from helpers import *
        first = add_steps(create(sync={sync!r}), 1)
        first.begin_step()
        first.write("v", np.zeros(9000))
        Path(".run.h5.stepwell-writer").write_text("a process on another machine")
        add_steps(create("a", sync={sync!r}), np.ones(9000)).close()
        stored = Path(FILE).read_bytes()
        with pytest.raises(sw.Error, match="taken over"), first:
            first.write("w", np.zeros(1 << 20))
            first.end_step()
        assert Path(FILE).read_bytes() == stored
        assert history("v") == [1, [1] * 9000]
    """
    run_python(code, env=without_locks())


def test_a_fork_does_not_deadlock_with_a_thread_that_opens_writers():
    script = """if True:
        import faulthandler, os, threading, stepwell as sw
        faulthandler.dump_traceback_later(60, exit=True)
        def write():
            for _ in range(60):
                sw.open("a.h5", "w", sync="none").close()
        (thread := threading.Thread(target=write)).start()
        while thread.is_alive():
            os.waitpid(os.fork() or os._exit(0), 0)
        print("done")
    """
    assert "done" in run_python(script)


def test_a_forked_child_does_not_keep_a_killed_writers_lock():
    reading, writing = os.pipe()

    def write_and_fork():
        out = add_steps(create(), 1)
        if os.fork() == 0:
            os.write(writing, b"%d" % os.getpid())
            signal.pause()
        return out

    in_killed_child(write_and_fork)
    orphan = int(os.read(reading, 20))
    try:
        with pytest.raises(sw.WriterGoneError), sw.open(FILE) as dataset:
            list(dataset.follow(timeout=60))
        store({"v": 2}, mode="a")
    finally:
        os.kill(orphan, signal.SIGKILL)
        os.close(reading)
        os.close(writing)
    assert history("v") == [1, 2]


def test_a_folder_that_cannot_be_synced_is_tolerated_but_a_failure_is_not():
    code = """
        import errno, pytest
        from helpers import fault, store
        for cause in errno.EOPNOTSUPP, errno.ENOSYS, errno.EINVAL, 524:
            fault("folder_sync_errno").value = cause
            store({"v": 1}, sync="close")
        fault("folder_sync_errno").value = errno.EIO
        with pytest.raises(OSError, match="folder"):
            store({"v": 1}, sync="close", mode="a")
    """
    run_python(code, env=with_faults())


def test_a_follower_behind_a_cache_gets_every_step():
    code = """
        import shutil, stepwell as sw
        from helpers import *
        out = add_steps(create(), *range(5))
        dataset = sw.open(FILE)
        cached = os.open(shutil.copy(FILE, "cached"), os.O_RDONLY)
        add_steps(out, *range(5, 10)).close()
        fault("cached_copy").value = cached
        assert [step["v"][()] for step in dataset.follow(timeout=60)] == list(range(10))
    """
    run_python(code, env=with_faults())


def test_ranks_that_see_different_files_do_not_read_them_as_one():
    for rank in "01":
        store({"v": int(rank)})
        Path(rank).mkdir()
        Path(FILE).rename(Path(rank, FILE))
    code = """
        import os, pytest, stepwell as sw
        from mpi4py import MPI
        os.chdir(str(MPI.COMM_WORLD.rank))
        with pytest.raises(sw.Error, match="different files"):
            sw.open("/proc/self/cwd/run.h5", comm=MPI.COMM_WORLD)
    """
    run_python(code, ranks=2)


def test_a_refused_append_changes_nothing():
    def kill_inside_a_step():
        out = add_steps(create(sync="close"), 1, 2)
        out.begin_step()
        out.write("v", range(1 << 18))
        return out

    in_killed_child(kill_inside_a_step)
    before = Path(FILE).read_bytes()
    with pytest.raises(sw.Error, match="only 2 steps"):
        create("a", restart_at=3)
    assert Path(FILE).read_bytes() == before


def test_an_append_unlinks_no_step_that_the_count_has_missed():
    store({"v": 1}, {"v": 2})
    with h5py.File(FILE, "a") as file:
        file.attrs.modify("NumSteps", 1)
    before = Path(FILE).read_bytes()
    with pytest.raises(sw.CorruptError, match="Step1"):
        create("a")
    assert Path(FILE).read_bytes() == before
