"""Mode "w" gives up the old file only for a new one that has something to show."""

import contextlib
import os
from pathlib import Path

import pytest
from helpers import (
    FILE,
    add_steps,
    create,
    files,
    history,
    in_killed_child,
    run_python,
    store,
    with_faults,
)

import stepwell as sw


@pytest.fixture
def old():
    store({"v": 1}, {"v": 2})
    return Path(FILE).read_bytes()


def begin(out):
    out.begin_step()
    out.write("v", 9)
    return out


@pytest.mark.parametrize("cancels", [True, False])
def test_a_first_step_that_does_not_commit_leaves_the_old_file(old, cancels):
    out = begin(create())
    out.sync()
    if cancels:
        out.cancel_step()
    with contextlib.suppress(sw.Error):
        out.close()
    assert (files(), Path(FILE).read_bytes()) == ([FILE], old)


def test_a_step_that_another_rank_leaves_open_keeps_the_old_file(old):
    code = """
        import pytest, stepwell as sw
        from mpi4py import MPI
        from helpers import create
        out = create(comm=MPI.COMM_WORLD)
        if out.rank == 1:
            out.begin_step()
        with pytest.raises(sw.Error):
            out.close()
    """
    run_python(code, ranks=2)
    assert (files(), Path(FILE).read_bytes()) == ([FILE], old)


@pytest.mark.parametrize(("mode", "steps"), [("a", [1, 2, 3]), ("w", [3])])
def test_the_next_writer_clears_away_a_killed_replacement(old, mode, steps):
    in_killed_child(lambda: begin(create()))
    assert (len(files()), Path(FILE).read_bytes(), history("v")) == (2, old, [1, 2])
    store({"v": 3}, mode=mode)
    assert (files(), history("v")) == ([FILE], steps)


def test_readers_follow_the_new_file_while_its_writer_lives(old):
    out = create()
    with sw.open(FILE) as dataset:
        assert (len(dataset.steps), Path(FILE).read_bytes()) == (0, old)
        add_steps(out, 5, 6).close()
        assert [step["v"][()] for step in dataset.follow(timeout=60)] == [5, 6]


def test_an_open_that_runs_out_of_descriptors_changes_nothing(old):
    run_python("""
        import itertools, os, resource, stepwell as sw
        from helpers import create, files
        create("a").close()
        old, used = open("run.h5", "rb").read(), len(os.listdir("/proc/self/fd")) - 1
        limits = resource.getrlimit(resource.RLIMIT_NOFILE)
        for spare in itertools.count():
            resource.setrlimit(resource.RLIMIT_NOFILE, (used + spare, limits[1]))
            try:
                create().close()
                break
            except sw.Error:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
                assert (files(), open("run.h5", "rb").read()) == (["run.h5"], old), spare
        assert spare > 1
    """)


def test_a_close_that_fails_is_reported_and_replaces_nothing(old):
    code = """
        import errno, pytest
        from helpers import create, fault, history
        for mode in "wa":
            out = create(mode)
            fault("close_errno").value = errno.EDQUOT
            with pytest.raises(OSError, match="close failed.*quota"):
                out.close()
            fault("close_errno").value = 0
            assert history("v") == [1, 2]
    """
    run_python(code, env=with_faults())


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_the_permissions_stay(old, mode):
    group = 12345 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown(FILE, -1, group)
    Path(FILE).chmod(mode)
    store({"v": 3})
    assert (Path(FILE).stat().st_mode & 0o777, Path(FILE).stat().st_gid) == (mode, group)


def test_a_link_to_a_file_that_is_yet_to_come_is_followed():
    Path("far").mkdir()
    Path(FILE).symlink_to("far/" + "long" * 60)
    for value in 1, 2:
        with create() as out:
            assert history("v") == []
            add_steps(out, value)
    assert (Path(FILE).is_symlink(), history("v")) == (True, [2])
    assert [path.name for path in Path("far").iterdir()] == ["long" * 60]
