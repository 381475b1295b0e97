"""A killed job's files are damaged or out of step; reading and appending lose nothing more."""

import os
import shutil

import pytest
from runs import (
    add_steps,
    assert_steps,
    command,
    contents,
    field,
    flip,
    offset_of,
    write,
    write_and_die,
)

import stepwell as sw

STEPS = 300


@pytest.fixture(scope="module")
def killed_once(tmp_path_factory):
    path = tmp_path_factory.mktemp("killed") / "run.sw"
    write_and_die(path, STEPS)
    return path


@pytest.fixture
def killed(killed_once, path):
    return shutil.copytree(killed_once, path)


def record_of(path, step):
    return int.from_bytes((path / "steps").read_bytes()[32 * step : 32 * step + 8], "little")


@pytest.mark.parametrize("name", ["shard.0", "catalog", "steps"])
def test_an_append_keeps_the_steps_after_a_damaged_one(killed, name):
    flip(
        killed / name,
        {"shard.0": offset_of(killed, 2), "catalog": record_of(killed, 2) + 9, "steps": 70}[name],
    )
    write(killed, 1, "a", mark=1)
    assert_steps(killed, [0, 0, None] + [0] * (STEPS - 3) + [1])
    assert command("verify", killed).returncode == 1


@pytest.mark.parametrize("mode", ["a", "x"])
@pytest.mark.parametrize("missing", ["shard.0", "catalog", "steps", "header", "header steps"])
def test_a_missing_file_is_refused_and_nothing_changes(killed, mode, missing):
    for name in missing.split():
        (killed / name).unlink()
    before = contents(killed)
    with pytest.raises(sw.CorruptError if mode == "a" else sw.ExistsError):
        sw.open(killed, mode)
    assert contents(killed) == before


@pytest.mark.parametrize("size", [0, 4096, 4101, 32 * (STEPS - 2)])
def test_steps_that_the_index_lacks_are_found_in_the_catalog(killed, size):
    os.truncate(killed / "steps", size)
    assert_steps(killed, [0] * STEPS)
    result = command("verify", killed)
    assert result.returncode == 1
    assert f"entries of steps {size // 32} to {STEPS - 1}" in result.stdout
    with sw.open(killed) as ds:
        assert ds.refresh() == STEPS
        write(killed, 1, "a", mark=1)
        assert ds.refresh() == STEPS + 1
        assert ds["n"][:].tolist() == list(range(1, STEPS + 2))
    assert_steps(killed, [0] * STEPS + [1])
    assert command("verify", killed).returncode == 0


def test_steps_beyond_a_gap_in_the_catalog_stay(path):
    write_and_die(path, STEPS, max_shard_size="8KiB")
    os.truncate(path / "catalog.1", 4096)
    os.truncate(path / "steps", 1024)
    with sw.open(path, "a") as out:
        assert out.step_index == STEPS
    with sw.open(path) as ds:
        assert ds.read("n", step=STEPS - 20) == STEPS - 19


def test_an_empty_catalog_or_another_runs_header_is_refused(killed, killed_once, tmp_path):
    write_and_die(tmp_path / "other.sw", 1)
    for name, data in [("catalog", b""), ("header", (tmp_path / "other.sw/header").read_bytes())]:
        (killed / name).write_bytes(data)
        before = contents(killed)
        with pytest.raises(sw.CorruptError, match=name):
            sw.open(killed, "a")
        assert contents(killed) == before
        shutil.copy(killed_once / name, killed / name)


def test_verify_reports_a_header_that_is_older_than_the_steps(path):
    write(path, 5)
    header = (path / "header").read_bytes()
    write(path, 20, "a")
    (path / "header").write_bytes(header)
    result = command("verify", path)
    assert result.returncode == 1 and "hides step 5" in result.stdout


def test_a_reader_of_a_moved_folder_finds_a_killed_writers_steps(path):
    write(path, 2)
    with sw.open(path) as ds:
        write_and_die(path, 10, "a")
        path.rename(path.with_name("moved.sw"))
        write(path, 1)
        assert ds.refresh() == 12


def test_rows_of_a_step_that_is_set_aside_keep_their_numbers(path, tmp_path):
    copy = tmp_path / "copy.sw"
    with sw.open(path, "w") as out:
        for step in range(3):
            with out.step():
                out.write("R", field(step), join=True)
        shutil.copytree(path, copy)
    flip(copy / "shard.0", offset_of(copy, 2))
    with pytest.warns(RuntimeWarning):
        sw.open(copy, "a").close()
    with sw.open(copy, "a") as out:
        with out.step():
            out.write("R", field(2), join=True)
        assert out.first_row("R") == 3 * len(field(0))


def test_a_step_from_the_catalog_is_never_mistaken_for_its_successor(killed):
    os.truncate(killed / "steps", 4096)
    with sw.open(killed) as ds:
        write(killed, STEPS - 200, "a", mark=1, restart_at=200)
        with pytest.raises(sw.RewoundError):
            ds.read("U", step=250)


def test_lost_entries_are_told_from_commits_that_were_put_off(path):
    write_and_die(path, 27, commit_every=10)
    assert_steps(path, [0] * 20)
    assert command("verify", path).returncode == 0
    os.truncate(path / "steps", 32 * 5)
    assert_steps(path, [0] * 20)
    assert command("verify", path).returncode == 1


def test_steps_that_an_append_sets_aside_stay_for_repair(killed, tmp_path):
    whole, cut = (killed / "shard.0").read_bytes(), offset_of(killed, 100) + 8
    os.truncate(killed / "shard.0", cut)
    assert_steps(killed, [0] * 100)
    with pytest.warns(RuntimeWarning), sw.open(killed, "a") as out:
        assert (out.step_index, out.lost_steps) == (100, STEPS - 100)
    write(killed, 2, "a", mark=1)
    assert_steps(killed, [0] * 100 + [1, 1])
    assert command("verify", killed).returncode == 0
    assert command("repair", killed, tmp_path / "plain.sw").returncode == 0
    assert_steps(tmp_path / "plain.sw", [0] * 100 + [1, 1])

    # The rest of the copy arrives.
    with open(killed / "shard.0", "r+b") as shard:
        shard.write(whole.rstrip(b"\0"))
    assert command("repair", killed, tmp_path / "aside.sw", "--set-aside").returncode == 0
    assert_steps(tmp_path / "aside.sw", [0] * STEPS)
    assert_steps(killed, [0] * 100 + [1, 1])


def test_a_damaged_last_step_is_an_error_until_it_is_set_aside(killed, tmp_path):
    flip(killed / "shard.0", offset_of(killed, STEPS - 1))
    assert_steps(killed, [0] * (STEPS - 1) + [None])
    with pytest.warns(RuntimeWarning):
        write(killed, 1, "a", mark=1)
    assert_steps(killed, [0] * (STEPS - 1) + [1])
    assert command("repair", killed, tmp_path / "aside.sw", "--set-aside").returncode == 1
    with sw.open(tmp_path / "aside.sw") as ds:
        assert list(ds.steps[-1]) == ["n"]


@pytest.mark.parametrize("older", ["catalog", "shard.0", "steps"])
def test_a_copy_of_a_live_dataset_reads_as_its_whole_steps(path, tmp_path, older):
    copy = tmp_path / "copy.sw"
    with sw.open(path, "w") as out:
        add_steps(out, 100)
        early = (path / older).read_bytes()
        add_steps(out, 50)
        shutil.copytree(path, copy)
    (copy / older).write_bytes(early)
    steps = 150 if older == "steps" else 100
    assert_steps(copy, [0] * steps)
    with sw.open(copy) as ds:
        assert ds["U"][0].tolist() == field(0).tolist()
        assert ds.refresh() == len(ds["U"]) == steps
    result = command("verify", copy)
    assert result.returncode == 1
    assert "steps 100 to 149" in result.stdout and older in result.stdout
    assert command("convert", copy, tmp_path / "whole.sw").returncode == 0
    assert_steps(tmp_path / "whole.sw", [0] * steps)


@pytest.mark.parametrize("params", [{"async_": True}, {"commit_every": 2}])
def test_a_restart_past_the_end_names_what_put_the_commit_off(path, params):
    write_and_die(path, 3, **params)
    with pytest.raises(sw.NoStepError, match=r"only 2 steps.*async or commit_every.*call sync"):
        sw.open(path, "a", restart_at=3)
