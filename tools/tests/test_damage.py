import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

import stepwell as sw
from harness import complaint, contents, exact, files_in, json_of, run, strict_json, text_of


def values_of(step, name):
    return np.random.default_rng([step, ord(name)]).integers(2**62, size=2000)


@pytest.fixture
def original():
    """run.sw, with a and b in six steps. Gives its contents."""
    with sw.open("run.sw", "w") as out:
        variables = {n: out.define(n, "i8", shape=(2000,), attrs={"name": n}) for n in "ab"}
        for step in range(6):
            out.attrs["pair"] = step // 2
            with out.step():
                for name, variable in variables.items():
                    out.put(variable, values_of(step, name))
    return contents("run.sw")


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def spoil(step, name):
    needle = values_of(step, name)[100:104].tobytes()
    (path,) = (path for path in Path("run.sw").iterdir() if needle in path.read_bytes())
    flip(path, path.read_bytes().index(needle))


def test_an_intact_dataset_passes_and_repairs_to_itself(everything):
    assert text_of("verify", everything).endswith(": intact, 4 steps\n")
    report = json_of("verify", everything)
    counts = {"steps": 4, "first_step": 0, "damaged_steps": 0}
    assert report == {"damage": [], **counts, "closed": True, "intact": True}
    assert text_of("repair", everything, "out.sw") == "out.sw: saved 4 of 4 steps whole\n"
    assert contents("out.sw") == contents(everything)


def test_verify_lists_each_damaged_variable(original):
    for step, name in [(1, "a"), (1, "b"), (4, "b")]:
        spoil(step, name)
    report = json_of("verify", "run.sw", status=1)
    found = [(d["first_step"], d["steps"], d["variable"]) for d in report["damage"]]
    assert found == [(1, 1, "a"), (1, 1, "b"), (4, 1, "b")]
    assert (report["intact"], report["damaged_steps"]) == (False, 2)
    text = text_of("verify", "run.sw", status=1)
    assert 'step 4, variable "b"\n' in text
    assert "2 of 6 steps affected" in text


def test_damage_is_still_a_failure_when_nobody_reads_the_report(original):
    spoil(0, "a")
    reading, writing = os.pipe()
    os.close(reading)
    assert complaint("verify", "run.sw", stdout=writing) == ""
    assert complaint("repair", "run.sw", "out.sw", stdout=writing) == ""
    os.close(writing)
    assert len(contents("out.sw")[0]) == 6


def test_convert_and_dump_refuse_damage_but_read_around_it(original):
    spoil(4, "b")
    assert "step 4" in complaint("convert", "run.sw", "out.sw")
    assert "step 4" in complaint("dump", "run.sw", "b", "--step", ":", "-o", "b.npy")
    assert os.listdir() == ["run.sw"]
    run("convert", "run.sw", "out.sw", "--step", ":4")
    assert contents("out.sw")[0] == original[0][:4]


@pytest.mark.parametrize("output", ["out.sw", "out.sw --shards 3", "out.h5"])
def test_repair_keeps_step_numbers_and_marks_what_it_lost(original, output):
    spoil(2, "b")
    spoil(5, "a")
    before = files_in("run.sw")
    report = text_of("repair", "run.sw", *output.split(), status=1)
    assert 'step 2: lost variable "b"' in report
    assert "saved 4 of 6 steps whole" in report
    assert files_in("run.sw") == before

    steps, last = original
    for step, name in [(2, "b"), (5, "a")]:
        del steps[step][1][name]
        steps[step][0]["stepwell.lost"] = exact("1 of 2 variables")
    last["stepwell.damaged_steps"] = exact(np.uint64(2))
    assert contents(output.split()[0]) == (steps, last)
    run("verify", output.split()[0])


def test_any_flip_or_cut_is_found_and_repair_returns_nothing_wrong(original):
    generator = random.Random(9)
    os.rename("run.sw", "good.sw")
    names = [path.name for path in sorted(Path("good.sw").iterdir()) if path.stat().st_size]
    for name, trial in ((name, trial) for name in names for trial in range(8)):
        shutil.rmtree("run.sw", ignore_errors=True)
        path = shutil.copytree(Path("good.sw"), Path("run.sw")) / name
        offset = generator.randrange(path.stat().st_size)
        (flip if trial % 2 else os.truncate)(path, offset)
        case = (name, trial, offset)

        assert not json_of("verify", "run.sw", status=1)["intact"], case
        listing = run("ls", "run.sw", "--step", ":", "--json", status=None)
        assert all(strict_json(line) for line in listing.stdout.splitlines()), case
        shutil.rmtree("out.sw", ignore_errors=True)
        lost = run("repair", "run.sw", "out.sw", status=None).returncode
        saved = contents("out.sw")
        assert (saved != original) == bool(lost), case
        for (attributes, arrays), good in zip(saved[0], original[0], strict=True):
            assert "stepwell.lost" in attributes or (attributes, arrays) == good, case
            assert all(good[1][name] == array for name, array in arrays.items()), case


@pytest.mark.parametrize(
    "harm",
    [lambda path: flip(path, 2000), lambda path: os.truncate(path, 0), os.remove],
    ids=["padding", "emptied", "removed"],
)
def test_a_damaged_header_costs_no_step(original, harm):
    harm(Path("run.sw/header"))
    report = json_of("verify", "run.sw", status=1)
    assert (report["steps"], report["damaged_steps"]) == (6, 0)
    assert "header" in report["damage"][0]["message"]
    run("repair", "run.sw", "out.sw")
    assert contents("out.sw") == original


def test_a_check_that_cannot_finish_still_gives_json():
    report = json_of("verify", "missing.sw", status=1)
    assert not report["intact"]
    assert "missing.sw" in report["error"]


def test_reindex_mends_the_name_index(original):
    for path in Path("run.sw").glob("names*"):
        flip(path, path.stat().st_size // 2)
    assert json_of("verify", "run.sw", status=1)["damaged_steps"] == 0
    run("reindex", "run.sw")
    run("verify", "run.sw")
    assert contents("run.sw") == original
    with sw.open("run.sw", "a"):
        assert "writer" in complaint("reindex", "run.sw")


def unclosed(steps):
    """run.sw as a killed writer leaves it."""
    with sw.open("live.sw", "w", sync="none") as out:
        for step in range(steps):
            with out.step():
                for name in "ab":
                    out.write(name, values_of(step, name))
        shutil.copytree("live.sw", "run.sw")
    return contents("live.sw")[0]


def test_repair_finds_the_steps_that_an_append_set_aside():
    steps = unclosed(4)
    spoil(3, "b")
    with pytest.warns(RuntimeWarning), sw.open("run.sw", "a") as out, out.step():
        out.write("new", 1)
    run("repair", "run.sw", "out.sw")
    assert list(contents("out.sw")[0][3][1]) == ["new"]
    report = text_of("repair", "run.sw", "out.sw", "--force", "--set-aside", status=1)
    assert 'step 3: lost variable "b"' in report
    saved = contents("out.sw")[0]
    assert saved[:3] == steps[:3]
    assert saved[3][1] == {"a": steps[3][1]["a"]}


@pytest.mark.parametrize("file", ["catalog", "shard.0", "steps"])
def test_convert_takes_the_whole_steps_of_a_copy_of_a_live_dataset(file):
    steps = unclosed(20)
    path = Path("run.sw", file)
    os.truncate(path, len(path.read_bytes().rstrip(b"\0")) * 3 // 4)
    assert "never closed" in complaint("convert", "run.sw", "out.sw", status=0)
    saved = contents("out.sw")[0]
    assert len(saved) >= 10
    assert saved == steps[: len(saved)]


@pytest.mark.parametrize("count", [2000, 600_000])
@pytest.mark.parametrize("last_bytes", [b"", b"wrong"])
def test_verify_finds_damage_in_the_checksums_that_a_whole_read_skips(count, last_bytes):
    with sw.open("run.sw", "w") as out, out.step():
        out.write("a", np.arange(count, dtype="f8"))
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes()[:-5] + last_bytes)
    run("verify", "run.sw", status=1)
    run("copy", "run.sw", "out.sw", status=1)


def test_a_last_step_that_lacks_only_its_checksums_is_not_whole():
    unclosed(20)
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes().rstrip(b"\0")[:-5])
    assert len(sw.open("run.sw").steps) == 19


def test_verify_finds_damage_in_a_change_to_many_attributes():
    with sw.open("run.sw", "w") as out:
        variable = out.define("x", "i8", (), attrs={f"a{i}": np.zeros(99) for i in range(50)})
        for step in range(400):
            out.attrs.update({"large": np.zeros(9999), "note": f"dataset {step:03}"})
            variable.attrs["note"] = f"variable {step:03}"
            with out.step():
                out.put(variable, step)
    catalog = Path("run.sw/catalog")
    for note in (b"dataset 013", b"variable 212"):
        flip(catalog, catalog.read_bytes().index(note))

    def is_readable(step):
        try:
            return bool(step.attrs and step["x"].attrs)
        except sw.CorruptError:
            return False

    with sw.open("run.sw") as dataset:
        expected = {step.index for step in dataset.steps if not is_readable(step)}
    damage = json_of("verify", "run.sw", status=1)["damage"]
    assert {found["first_step"] for found in damage if found["steps"]} == expected >= {13, 212}
