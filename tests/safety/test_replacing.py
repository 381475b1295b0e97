"""Mode "w" gives up the old dataset only when the new one has something to show."""

import shutil
import signal
import stat

import pytest
from runs import (
    add_steps,
    assert_steps,
    await_pause,
    command,
    contents,
    field,
    finish,
    mpirun,
    run,
    started,
    write,
)

import stepwell as sw

PLAIN_FILES = {"header", "steps", "catalog", "names", "shard.0"}


@pytest.mark.parametrize(
    "doing", ["pass", "out.sync()", "out.begin_step(); out.write('U', np.ones(10**6)); out.flush()"]
)
def test_a_kill_before_the_first_commit_leaves_the_old_dataset(path, doing):
    write(path, 3)
    run(f"out = sw.open(path, 'w'); {doing}; die()", path, -signal.SIGKILL)
    assert_steps(path, [0] * 3)
    assert command("verify", path).returncode == 0
    write(path, 1, "a", mark=1)
    assert_steps(path, [0, 0, 0, 1])
    assert set(contents(path)) == PLAIN_FILES


@pytest.mark.parametrize("params", [{}, {"engine": "hold"}, {"async_": True, "commit_every": 5}])
def test_an_exception_in_the_first_step_changes_nothing(path, params):
    write(path, 3)
    before = contents(path)
    with pytest.raises(ZeroDivisionError), sw.open(path, "w", **params) as out, out.step():
        out.write("U", field(0, 1))
        out.write("n", 1 / 0)
    assert contents(path) == before


def test_the_first_step_replaces_it_even_if_commits_are_put_off(path):
    write(path, 3, max_shard_size="4KiB")
    (path / "notes.txt").write_text("mine")
    code = "out = sw.open(path, 'w', commit_every=9, sync='none'); add_steps(out, 1, 1); die()"
    run(code, path, -signal.SIGKILL)
    assert_steps(path, [1])
    with sw.open(path) as ds:
        assert ds.info.durable_steps == 1
    assert set(contents(path)) == PLAIN_FILES - {"names"} | {"notes.txt", "writer.claim"}


def test_a_clean_close_replaces_it_with_no_step(path):
    write(path, 3)
    with sw.open(path, "w") as out:
        out.attrs["title"] = "empty"
    with sw.open(path) as ds:
        assert (len(ds.steps), dict(ds.attrs), ds.info.closed) == (0, {"title": "empty"}, True)


def test_readers_follow_the_new_dataset_while_its_writer_lives(path):
    write(path, 3)
    with sw.open(path) as old, sw.open(path, "w") as out, sw.open(path) as new:
        assert (len(new.steps), new.info.closed) == (0, False)
        assert command("verify", path).returncode == 0
        assert old.read("n") == 3
        with pytest.raises(sw.TimedOutError):
            new.wait(0, timeout=0)
        add_steps(out, 2, mark=1)
        out.close()
        assert [step["U"][0] for step in new.follow()] == [field(i, 1)[0] for i in range(2)]
        with pytest.raises(sw.RewoundError):
            old.refresh()


def test_a_follower_of_a_replacement_learns_that_its_writer_died(path):
    write(path, 3)
    with started("out = sw.open(path, 'w'); pause(); die()", path) as writer:
        await_pause(writer)
        with sw.open(path) as new:
            finish(writer, -signal.SIGKILL)
            with pytest.raises(sw.WriterGoneError):
                new.wait(0)


@pytest.mark.parametrize("mode", ["w", "a"])
def test_an_open_that_runs_out_of_descriptors_keeps_every_step(path, mode):
    write(path, 3)
    code = f"""
        import resource
        from pathlib import Path
        from runs import assert_steps, contents
        before, limits = contents(Path(path)), resource.getrlimit(resource.RLIMIT_NOFILE)
        for most in range(3, 40):
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, limits[1]))
            try:
                out = sw.open(path, {mode!r})
                break
            except OSError as error:
                assert error.errno == 24, error
            finally:
                resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            assert_steps(path, [0] * 3)
            assert {mode!r} == "a" or contents(Path(path)) == before, most
        print(most, flush=True)
        die()
    """
    assert 6 < int(run(code, path, -signal.SIGKILL)) < 39


@pytest.mark.parametrize("other", ["older", "copy", "none"])
@pytest.mark.parametrize(("mode", "aggregators"), [("w", 2), ("a", 1)])
def test_ranks_that_see_different_folders_change_neither(tmp_path, other, mode, aggregators):
    first, second = tmp_path / "0/run.sw", tmp_path / "1/run.sw"
    write(first, 3)
    second.parent.mkdir()
    if other == "older":
        write(second, 2)
    elif other == "copy":
        shutil.copytree(first, second)
    before = [contents(place) for place in (first, second) if place.exists()]
    code = f"""
        from mpi4py import MPI
        os.chdir(f"{{path}}/{{MPI.COMM_WORLD.rank}}")
        try:
            here = "/proc/self/cwd/run.sw"
            sw.open(here, {mode!r}, comm=MPI.COMM_WORLD, aggregators={aggregators})
        except sw.Error as error:
            os.write(1, f"{{error.rank}}".encode())
    """
    assert run(code, tmp_path, launcher=mpirun(2)) == "11"
    assert [contents(place) for place in (first, second) if place.exists()] == before


def test_a_failed_creation_leaves_nothing(tmp_path):
    with pytest.raises(sw.NoStepError):
        sw.open(tmp_path / "deep/run.sw", "a", restart_at=2)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("mode", ["w", "a"])
@pytest.mark.parametrize("permissions", [0o600, 0o664])
def test_new_files_get_the_permissions_of_the_old(path, mode, permissions):
    write(path, 1, max_shard_size="4KiB")
    path.chmod(0o700)
    for file in path.iterdir():
        file.chmod(permissions)
    write(path, 40, mode, max_shard_size="4KiB")
    assert stat.S_IMODE(path.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in path.iterdir()} == {permissions}
