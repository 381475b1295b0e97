"""A writer notices when its files are no longer the dataset's, and followers when it has ended."""

import contextlib
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from runs import (
    ROOT,
    TIMEOUT,
    add_steps,
    assert_steps,
    await_pause,
    command,
    finish,
    mpirun,
    run,
    started,
    write,
    write_and_die,
)

import stepwell as sw


def is_stopped(process):
    """A traced process also stops at each call, but then moves on."""
    status = Path(f"/proc/{process}/status")
    before = status.read_text()
    time.sleep(0.05)
    return "stop" in before and status.read_text() == before


def swap(path, name):
    shutil.copy(path / name, path / "swapped")
    os.rename(path / "swapped", path / name)


def put_another_in_place(path):
    path.rename(path.with_name("moved.sw"))
    write(path, 1)


def copy_another_over(path):
    write(path.with_name("other.sw"), 1)
    shutil.copytree(path.with_name("other.sw"), path, dirs_exist_ok=True)


HARMS = {
    "deleted": shutil.rmtree,
    "made again": lambda path: (shutil.rmtree(path), write(path, 1)),
    "moved for another": put_another_in_place,
    "copied over": copy_another_over,
    **{
        f"{name} {verb}": lambda path, name=name, harm=harm: harm(path, name)
        for name in ("header", "steps", "catalog", "shard.0")
        for verb, harm in (
            ("deleted", lambda path, name: (path / name).unlink()),
            ("swapped", swap),
        )
    },
}


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize(
    ("call", "sync"), [("sync", "close"), ("close", "close"), ("close", "none")]
)
def test_sync_and_close_fail_once_the_files_are_not_the_datasets(path, harm, call, sync):
    out = sw.open(path, "w", sync=sync)
    add_steps(out, 2)
    HARMS[harm](path)
    with pytest.raises(sw.StorageError, match="deleted or replaced"):
        getattr(out, call)()
    with contextlib.suppress(sw.StorageError):
        out.close()
    if harm in ("made again", "moved for another"):
        assert_steps(path, [0])


@pytest.mark.parametrize(("call", "retained"), [("close", None), ("sync", None), ("close", 1000)])
def test_a_full_segment_that_was_deleted_is_noticed(path, call, retained):
    out = sw.open(path, "w", max_shard_size="4KiB", retain_steps=retained)
    add_steps(out, 60)
    (path / "shard.0.1").unlink()
    with pytest.raises(sw.StorageError, match=r"shard\.0\.1"):
        getattr(out, call)()
    with contextlib.suppress(sw.StorageError):
        out.close()


def test_a_link_to_the_dataset_may_be_pointed_elsewhere(path):
    link, other = path.with_name("latest.sw"), path.with_name("other.sw")
    write(path, 1)
    write(other, 1)
    link.symlink_to(path)
    with sw.open(link, "a") as out:
        link.unlink()
        link.symlink_to(other)
        add_steps(out, 1)
    assert_steps(path, [0, 0])


def test_a_dataset_that_is_only_moved_gets_its_steps(path):
    with sw.open(path, "w") as out:
        add_steps(out, 1)
        moved = path.rename(path.with_name("moved.sw"))
        add_steps(out, 1)
    assert_steps(moved, [0, 0])


def test_a_follower_learns_that_the_dataset_was_deleted(path):
    write(path, 1)
    with sw.open(path) as ds:
        shutil.rmtree(path)
        with pytest.raises(sw.RewoundError, match="deleted"):
            ds.refresh()


@pytest.mark.parametrize("first_has_locks", [False, True])
def test_without_locks_a_displaced_writer_fails_before_it_writes(path, first_has_locks):
    limited = [ROOT / "scripts/limited", path.parent]
    code = """
        out = sw.open(path, "a")
        add_steps(out, 3, mark=1)
        pause()
        for attempt in (lambda: add_steps(out, 1, mark=1), out.close):
            try:
                attempt()
            except sw.LockedError as error:
                print("refused")
    """
    with started(code, path, launcher=[] if first_has_locks else limited) as first:
        await_pause(first)
        second_code = """
            with sw.open(path, "a") as out:
                add_steps(out, 2, mark=2)
                pause()
                add_steps(out, 1, mark=2)
        """
        with started(second_code, path, launcher=limited) as second:
            await_pause(second)
            assert finish(first) == "refused\n" * 2
            finish(second)
    assert_steps(path, [1, 1, 1, 2, 2, 2])
    assert command("verify", path).returncode == 0


@pytest.mark.parametrize("mode", ["a", "w"])
def test_without_locks_a_writer_that_is_displaced_in_a_slow_sync_changes_nothing(path, mode):
    write_and_die(path, 3)
    limited = [ROOT / "scripts/limited", path.parent]
    name = "shard.0" if mode == "a" else "header.new"
    stall = ["strace", "-qq", "-o/dev/null", "-P", path / name, "-efdatasync"]
    stall.append("-einject=fdatasync:signal=SIGSTOP:when=1")
    code = f"""
        print(os.getpid(), flush=True)
        try:
            with sw.open(path, {mode!r}) as out:
                add_steps(out, 1, mark=1)
        except sw.Error as error:
            print("refused" if "another writer" in str(error) else error)
    """
    with started(code, path, launcher=stall + limited) as first:
        process = int(first.stdout.readline())
        while sum(is_stopped(process) for _ in range(5)) < 5:
            continue
        run(f"with sw.open(path, {mode!r}) as out: add_steps(out, 2, 2)", path, launcher=limited)
        os.kill(process, signal.SIGCONT)
        assert finish(first) == "refused\n"
    assert_steps(path, [0, 0, 0, 2, 2] if mode == "a" else [2, 2])


def test_without_locks_readers_get_a_replacement_only_while_its_writer_lives(path):
    write(path, 3)
    limited = [ROOT / "scripts/limited", path.parent]
    count = "print(len(sw.open(path).steps))"
    with started("out = sw.open(path, 'w'); pause(); die()", path, launcher=limited) as writer:
        await_pause(writer)
        assert run(count, path, launcher=limited) == "0\n"
        finish(writer, -signal.SIGKILL)
    assert run("print(len(list(sw.open(path).follow(5))))", path, launcher=limited) == "3\n"


def test_without_locks_a_restart_after_a_kill_needs_no_hand(path):
    limited = [ROOT / "scripts/limited", path.parent]
    run(
        "out = sw.open(path, 'a'); add_steps(out, 2); die()",
        path,
        -signal.SIGKILL,
        launcher=limited,
    )
    run("with sw.open(path, 'a') as out: add_steps(out, 1, mark=1)", path, launcher=limited)
    assert_steps(path, [0, 0, 1])


def test_a_child_forked_behind_pythons_back_does_not_keep_the_lock(path):
    code = """
        import ctypes
        out, libc = sw.open(path, "w"), ctypes.PyDLL(None)
        add_steps(out, 2)
        if libc.fork() == 0:
            pause()
            os._exit(0)
        die()
    """
    with started(code, path) as writer:
        await_pause(writer)
        writer.wait(TIMEOUT)
        with sw.open(path) as ds, pytest.raises(sw.WriterGoneError):
            ds.wait(2, timeout=5)
        write(path, 1, "a", mark=1)
    assert_steps(path, [0, 0, 1])


def test_ranks_share_a_shard_whatever_mpi_uses_for_windows(path):
    code = """
        from mpi4py import MPI
        with sw.open(path, "w", comm=MPI.COMM_WORLD, aggregators=1) as out, out.step():
            out.write("U", np.full(10**5, out.rank), shape=(2 * 10**5,), start=(out.rank * 10**5,))
    """
    run(code, path, launcher=mpirun(2), env={"OMPI_MCA_osc": "ucx"})
    with sw.open(path) as ds:
        assert ds.read("U").tolist() == [0] * 10**5 + [1] * 10**5


@pytest.fixture
def cached_view(tmp_path):
    """The folder `real` once more, through FUSE with a long-lived cache of sizes, as on NFS."""
    real, view = tmp_path / "real", tmp_path / "view"
    real.mkdir()
    view.mkdir()
    options = ["--multithreaded", "--enable-lock-forwarding", "-oattr_timeout=60,entry_timeout=60"]
    mounted = subprocess.run(
        ["bindfs", *options, real, view], capture_output=True, text=True, timeout=TIMEOUT
    )
    if mounted.returncode != 0:
        pytest.skip(f"FUSE cannot be used here: {mounted.stderr.strip()}")
    yield real, view
    subprocess.run(["fusermount", "-uz", view], check=True, timeout=TIMEOUT)


@pytest.mark.parametrize("ending", ["out.close()", "die()"])
def test_a_follower_behind_an_attribute_cache_gets_every_step(cached_view, ending):
    real, view = cached_view
    code = f"out = sw.open(path, 'w'); add_steps(out, 5); pause(); add_steps(out, 5); {ending}"
    seen = []
    with started(code, real / "run.sw") as writer:
        await_pause(writer)
        with sw.open(view / "run.sw") as ds, contextlib.ExitStack() as stack:
            if ending == "die()":
                stack.enter_context(pytest.raises(sw.WriterGoneError))
            for step in ds.follow(timeout=10):
                seen.append(step["n"][()])
                if len(seen) == 5:
                    assert ds.refresh() == 5
                    finish(writer, -signal.SIGKILL if ending == "die()" else 0)
    assert seen == list(range(1, 11))
