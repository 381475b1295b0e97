"""No command brings back a removed name or an old label without a word."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import stepwell as sw
from harness import (
    by_name,
    complaint,
    contents,
    json_of,
    npy_of,
    run,
    run_here,
    text_of,
    write_corrected,
)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "line",
    [
        "convert run.sw out.sw",
        "convert run.sw out.sw --shards 3 -z lz4",
        "convert run.sw out.h5",
        "convert run.h5 out.sw",
        "repair run.sw out.sw",
    ],
)
def test_a_copy_shows_the_same_by_name_and_by_step(line: str, seed: int) -> None:
    _, source, target, *_ = line.split()
    write_corrected(source, random.Random(seed))
    assert not run(*line.split()).stderr
    assert by_name(target) == by_name(source)
    assert contents(target) == contents(source)
    run("verify", target)


@pytest.mark.parametrize("seed", range(40))
def test_some_steps_show_what_the_input_shows_of_them(seed: int) -> None:
    rng = random.Random(seed)
    labels = write_corrected("run.sw", rng)
    picked = sorted(rng.sample(range(30), rng.randint(1, 20)))
    said = complaint("convert", "run.sw", "out.sw", "-s", ",".join(map(str, picked)), status=0)
    with sw.open("run.sw") as whole, sw.open("out.sw") as part:
        shown = {name: [s for s in whole[name].steps if s in picked] for name in whole}
        assert {name: [picked[s] for s in part[name].steps] for name in part} == {
            name: steps for name, steps in shown.items() if steps
        }
        for name in part:
            if not said or shown[name][-1] == whole[name].steps[-1]:
                assert part[name].attrs == labels[name, shown[name][-1]]


def write_patients(path: str = "run.sw") -> None:
    with sw.open(path, "w") as out:
        with out.step():
            for name in ("alice", "bob", "carol"):
                out.write(name, np.full(3, 7), attrs={"label": "old"})
        with out.step():
            out.write("filler", np.full(50, 0x1122334455))
            out.remove("bob")
            out.set_attrs("alice", {"label": "new"})
        with out.step():
            out.remove("carol")
            out.write("carol", np.full(3, 1))


def test_an_old_label_of_a_replaced_value_is_announced() -> None:
    write_patients()
    with sw.open("run.sw", "a") as out, out.step():
        out.write("alice", 0)
    said = complaint("convert", "run.sw", "out.sw", "-s", "0", status=0)
    assert 'replaced value of "alice", without the attributes that step 1 set' in said


def test_names_that_are_not_picked_leave_no_corrections() -> None:
    write_patients()
    run("convert", "run.sw", "out.sw", "a*")
    assert by_name("out.sw") == {"alice": by_name("run.sw")["alice"]}
    assert b"bob" not in Path("out.sw/catalog").read_bytes()


def spoil(file: str, needle: bytes) -> None:
    data = bytearray(Path(file).read_bytes())
    data[data.index(needle)] ^= 1
    Path(file).write_bytes(data)


def test_a_step_with_damaged_values_keeps_its_corrections() -> None:
    write_patients()
    spoil("run.sw/shard.0", np.full(2, 0x1122334455).tobytes())
    assert 'dataset "run.sw", step 1' in complaint("convert", "run.sw", "out.sw")
    assert "corrections" not in text_of("repair", "run.sw", "out.sw", status=1)
    with sw.open("out.sw") as ds:
        assert list(ds) == ["alice", "carol"] and ds["alice"].attrs == {"label": "new"}


def test_a_lost_step_is_said_to_have_had_corrections() -> None:
    write_patients()
    spoil("run.sw/catalog", b"filler")
    assert "step 1: lost its corrections" in text_of("repair", "run.sw", "out.sw", status=1)
    assert "may have removed" in complaint("convert", "run.sw", "some.sw", "-s", "0", status=0)
    with sw.open("some.sw") as ds:
        assert "carol" not in ds


@pytest.mark.parametrize("lost", ["header", "steps"])
def test_corrections_outlast_a_lost_file(lost: str) -> None:
    write_patients()
    expected = by_name("run.sw")
    Path("run.sw", lost).unlink()
    run("repair", "run.sw", "out.sw")
    assert by_name("out.sw") == expected


def test_bp_is_refused_unless_the_loss_is_allowed() -> None:
    write_patients()
    with sw.open("run.sw", "a") as out:
        late = out.define("late", "i8", ())
        with out.step():
            out.put(late, 1)
        late.attrs["note"] = "after its last step"
    said = complaint("convert", "run.sw", "out.bp")
    assert "--newest" in said and "--allow-loss" in said and not Path("out.bp").exists()
    assert run_here("convert", "run.sw", "some.bp", "late", "-s", "3") == 0
    assert "corrections" in complaint("convert", "run.sw", "out.bp", "--allow-loss", status=0)
    assert Path("out.bp").exists()


@pytest.mark.parametrize("path", ["run.sw", "run.h5"])
@pytest.mark.parametrize("seed", range(4))
def test_ls_lists_what_the_names_show(path: str, seed: int) -> None:
    write_corrected(path, random.Random(seed))
    keys = ("name", "steps", "first_step", "min", "max", "attributes")
    rows: list[Any] = [[row[key] for key in keys] for row in json_of("ls", path)["variables"]]
    with sw.open(path) as ds:
        assert rows == [
            [name, len(s.steps), s.steps[0], s[:].min(), s[:].max(), dict(s.attrs)]
            for name, s in ((name, ds[name]) for name in ds)
        ]


def test_a_step_is_listed_and_dumped_as_it_was_written() -> None:
    write_patients()
    listed = text_of("ls", "run.sw", "-s", ":")
    assert "  bob\n" in listed and "\nsets attributes of alice\nremoves bob\nstep 2\n" in listed
    assert listed.endswith("removes the earlier values of carol\n")
    assert "removed in step 1" in complaint("dump", "run.sw", "bob")
    assert npy_of("run.sw", "bob", "-s", "0").tolist() == [7, 7, 7]
    assert npy_of("run.sw", "carol", "-s", ":").tolist() == [[1, 1, 1]]
    assert "intact, 3 steps" in text_of("verify", "run.sw")
