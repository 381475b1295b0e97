"""The command on datasets with segments and dropped steps."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import stepwell as sw
from harness import (
    TIMEOUT,
    complaint,
    contents,
    exact,
    json_of,
    npy_of,
    run,
    started,
    strict_json,
    text_of,
)

STEPS, FIRST = 400, 250
ENDLESS = {"max_shard_size": "4KiB", "retain_steps": STEPS - FIRST, "sync": "none"}
OFFSET = "stepwell.step_offset"


def write_steps(out, count, width=20):
    for step in range(out.step_index, out.step_index + count):
        with out.step():
            out.write("x", np.full(width, step))
            out.write("log", np.full(2, step), join=True)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("endless") / "run.sw"
    with sw.open(path, "w", memory_limit="8MiB", **ENDLESS) as out:
        out.attrs["title"] = "endless"
        with out.step():
            out.write("early", 1)
            out.write("log", [0, 0], join=True)
        write_steps(out, STEPS - 1)
    return path


@pytest.fixture
def endless(original):
    """run.sw: x and two rows of log in each step, all of whose values are the step's number."""
    return shutil.copytree(original, Path("run.sw"))


def old_numbers(path):
    """Those of the steps that hold anything, checked against their values and their rows."""
    numbers = []
    with sw.open(path) as ds:
        for step in ds.steps:
            number = step.index + int(step.attrs[OFFSET])
            assert all((array[...] == number).all() for array in step.values())
            if "log" in step:
                log = step["log"]
                assert log.attrs.get("stepwell.first_row", log.first_row) == 2 * number
            if len(step) == 2:
                numbers.append(number)
    return numbers


def segments(path, stem):
    return sorted(Path(path).glob(f"{stem}.*"), key=lambda file: int(file.suffix[1:]))


def test_ls_info_dump_and_verify_take_the_kept_steps(endless):
    listing = json_of("ls", endless)
    assert (listing["steps"], listing["first_step"]) == (STEPS, FIRST)
    found = [(v["name"], v["steps"], v["first_step"], v["min"]) for v in listing["variables"]]
    assert found == [("log", 150, FIRST, FIRST), ("x", 150, FIRST, FIRST)]
    for way in (["--step", ":"], ["--follow"]):
        done = run("ls", endless, "--json", *way)
        assert [strict_json(line)["step"] for line in done.stdout.splitlines()] == [
            *range(FIRST, STEPS)
        ]
        assert done.stderr == b""
    assert npy_of(endless, "x", 0, "--step", "::7").tolist() == [*range(252, STEPS, 7)]

    info = json_of("info", endless)
    assert (info["first_step"], info["max_shard_size"], info["block_count"]) == (FIRST, 4096, 300)
    assert re.search(r"first step +250 .*segments +4", text_of("info", endless), re.DOTALL)
    assert "intact, 150 steps (those before 250 were dropped)" in text_of("verify", endless)


@pytest.mark.parametrize("line", ["ls run.sw", "ls run.sw -f", "dump run.sw x", "convert run.sw o"])
def test_asking_for_a_dropped_step_says_so(endless, line):
    for steps in ("249", "-151", "300,249", "10:250"):
        said = complaint(*line.split(), "--step", steps)
        assert "step 249 was dropped; the oldest that is kept is 250" in said
    assert "before 250 were dropped" in complaint(*line.split(), "--step", "240:260", status=0)


def test_a_follower_that_is_overtaken_says_so_and_goes_on():
    with sw.open("run.sw", "w", **{**ENDLESS, "retain_steps": 5}) as out:
        write_steps(out, 1)
        with started("ls", "run.sw", "--follow", "--json") as follower:
            assert strict_json(follower.stdout.readline())["step"] == 0
            follower.send_signal(signal.SIGSTOP)
            os.waitpid(follower.pid, os.WUNTRACED)
            write_steps(out, 99)
            out.close()
            follower.send_signal(signal.SIGCONT)
            listed, said = follower.communicate(timeout=TIMEOUT)
    assert [strict_json(line)["step"] for line in listed.splitlines()] == [95, 96, 97, 98, 99]
    assert (follower.returncode, b"steps 1..94 were dropped" in said) == (0, True)


@pytest.mark.parametrize("output", ["out.sw", "out.sw --shards 3", "out.h5"])
@pytest.mark.parametrize("command", ["convert", "repair"])
def test_a_copy_keeps_the_old_numbers_in_an_attribute(endless, command, output):
    assert OFFSET in complaint(command, endless, *output.split(), status=0)
    assert old_numbers(output.split()[0]) == [*range(FIRST, STEPS)]


def test_the_old_numbers_outlast_picking_and_further_copies(endless):
    run("convert", endless, "a.sw", "--step", "::10")
    run("convert", "a.sw", "b.sw", "--step", "1,3:5")
    assert old_numbers("b.sw") == [260, 280, 290]
    assert contents("b.sw")[0][0][0] == {"title": exact("endless"), OFFSET: exact(np.uint64(260))}


@pytest.mark.parametrize("output", ["out.sw", "out.h5"])
def test_the_parameter_file_of_the_run_costs_the_copy_no_step(endless, output, monkeypatch):
    Path("io.json").write_text(json.dumps({**ENDLESS, "retain_steps": 2}))
    run("convert", endless, output, "--config", "io.json")
    assert len(old_numbers(output)) == STEPS - FIRST
    monkeypatch.setenv("STEPWELL_CONFIG", "io.json")
    assert "STEPWELL_CONFIG sets retain_steps" in complaint("convert", endless, output, "--force")


def test_convert_keeps_adds_changes_and_removes_the_segment_size(everything):
    source = everything
    for size, expected in [("8KiB", 8192), (None, 8192), ("20480", 20480), ("none", None)]:
        output = Path(f"{size}.sw")
        run("convert", source, output, *(["--max-shard-size", size] if size else []))
        assert json_of("info", output)["max_shard_size"] == expected
        largest = max(file.stat().st_size for file in output.iterdir())
        assert largest == expected if expected else largest > 100_000
        assert contents(output) == contents(everything)
        source = output
    run("convert", source, "8KiB.sw", "--force")  # segments are no strangers in the folder
    assert "4KiB" in complaint("convert", source, "o.sw", "--max-shard-size", "9", status=2)
    assert "native" in complaint("convert", source, "o.h5", "--max-shard-size", "1G", status=2)


def test_reindex_starts_at_the_first_step(endless):
    before = json_of("ls", endless)
    (endless / "names").write_bytes(b"rubbish, and longer than a checksum")
    assert json_of("verify", endless, status=1)["damaged_steps"] == 0
    run("reindex", endless)
    run("verify", endless)
    assert json_of("ls", endless) == before


@pytest.mark.parametrize(("width", "size"), [(20, "4KiB"), (200, "4KiB"), (1500, "64KiB")])
def test_without_a_header_dropped_steps_are_not_taken_for_damage(width, size):
    with sw.open("run.sw", "w", **{**ENDLESS, "max_shard_size": size, "retain_steps": 10}) as out:
        write_steps(out, 150, width)
    os.remove("run.sw/header")
    assert json_of("verify", "run.sw", status=1)["damaged_steps"] == 0
    assert "taken to mean that they were dropped" in text_of("repair", "run.sw", "out.sw")
    saved = old_numbers("out.sw")
    assert saved == [*range(saved[0], 150)] and saved[0] <= 140


def test_dropped_rows_that_a_scan_finds_keep_their_numbers():
    for names in ("ab", "bb", "ab"):
        with sw.open("run.sw", "a", max_shard_size="1MiB", retain_steps=1) as out:
            for name in names:
                with out.step():
                    out.write(name, [1, 2, 3], join=True)
    os.remove("run.sw/header")
    run("repair", "run.sw", "out.sw")
    with sw.open("out.sw") as ds:
        rows = [array.first_row for step in ds.steps for array in step.values()]
    assert rows == [0, 3, 6, 3, 9]  # The first step had a segment of its own, which is gone.


@pytest.mark.parametrize("kept", [1, 2, 3])
def test_a_lost_header_costs_no_checkpoint(kept):
    with sw.open("run.sw", "w", retain_steps=kept) as out:
        for number in range(6):
            with out.step():
                out.write("T", np.full(100_000, number))
    os.remove("run.sw/header")
    run("repair", "run.sw", "out.sw")
    with sw.open("out.sw") as ds:
        assert ds["T"][:, -1].tolist() == list(range(6 - kept, 6))


@pytest.mark.parametrize("lost", ["steps", "steps.2", "steps.3"])
def test_a_lost_segment_of_the_step_index_costs_nothing(endless, lost):
    (endless / lost).unlink()
    run("repair", endless, "out.sw")
    assert old_numbers("out.sw") == [*range(FIRST, STEPS)]


@pytest.mark.parametrize("stem", ["catalog", "shard.0"])
def test_any_other_lost_segment_costs_only_the_steps_that_verify_names(original, stem):
    losses = []
    for file in [*original.glob(stem), *segments(original, stem)]:
        for path in ("run.sw", "out.sw"):
            shutil.rmtree(path, ignore_errors=True)
        shutil.copytree(original, "run.sw", ignore=shutil.ignore_patterns(file.name))
        damage = [d for d in json_of("verify", "run.sw", status=None)["damage"] if d["steps"]]
        hit = {d["first_step"] + i for d in damage for i in range(d["steps"])}
        run("repair", "run.sw", "out.sw", status=1 if hit else None)
        assert set(range(FIRST, STEPS)) - hit <= set(old_numbers("out.sw")), file.name
        assert len(contents("out.sw")[0]) == STEPS - FIRST
        losses.append(len(hit))
    assert 0 < max(losses) < STEPS - FIRST


def test_a_lost_start_of_the_catalog_costs_only_its_own_steps():
    with sw.open("run.sw", "w", max_shard_size="4KiB", sync="none") as out:
        write_steps(out, 100)
    good = contents("run.sw")[0]
    os.remove("run.sw/catalog")
    run("repair", "run.sw", "out.sw", status=1)
    saved = contents("out.sw")[0]
    assert "stepwell.lost" in saved[0][0] and saved[40:] == good[40:]
