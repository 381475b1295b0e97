"""Neither a copy nor damage makes an append give a joined row's number again."""

import os
import random
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import stepwell as sw
from harness import json_of, run

ENDLESS: dict[str, Any] = {"max_shard_size": "4KiB", "retain_steps": 2, "sync": "none"}


def rows_of(step: int) -> np.ndarray[Any, Any]:
    return np.random.default_rng(step).integers(2**62, size=500)


def write(steps: list[str], path: str = "run.sw", mode: Any = "w", **params: Any) -> None:
    """Each letter of a step gets 500 rows."""
    with sw.open(path, mode, **params) as out:
        for names in steps:
            with out.step():
                out.write(f"<step {out.step_index}>" if "!" in names else "plain", 0)
                for name in names.strip("!"):
                    out.write(name, rows_of(out.step_index), join=True)


def next_rows(path: str, names: str) -> list[int]:
    with sw.open(path, "a") as out:
        with out.step():
            for name in names:
                out.write(name, [0], join=True)
        return [out.first_row(name) for name in names]


def spoil(file: str, needle: bytes) -> None:
    (path,) = (path for path in Path("run.sw").glob(f"{file}*") if needle in path.read_bytes())
    data = bytearray(path.read_bytes())
    data[data.index(needle)] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize("shards", [1, 2])
def test_repair_counts_the_rows_of_a_damaged_last_step(shards: int) -> None:
    write(["ab", "a", "a"])
    spoil("shard", rows_of(2).tobytes())
    run("repair", "run.sw", "out.sw", "--shards", shards, status=1)
    run("verify", "out.sw")
    run("convert", "out.sw", "again.sw")
    assert next_rows("out.sw", "abc") == next_rows("again.sw", "abc") == [1500, 500, 0]
    assert next_rows("out.sw", "abc") == [1501, 501, 1]


def test_rows_skip_a_step_that_cannot_be_counted() -> None:
    write(["ab", "ac!", "b"])
    spoil("catalog", b"<step 1>")
    run("repair", "run.sw", "out.sw", status=1)
    shutil.copytree("run.sw", "unindexed.sw", ignore=shutil.ignore_patterns("names*"))
    for path in ("out.sw", "run.sw", "unindexed.sw"):
        a, b, c = next_rows(path, "abc")
        assert a >= 1000 and b == 1000 and c >= 500
        assert next_rows(path, "abc") == [a + 1, b + 1, c + 1]


def test_a_damaged_step_among_its_like_costs_no_skip() -> None:
    write(["a"] * 4)
    catalog = Path("run.sw/catalog")
    data = bytearray(catalog.read_bytes())
    data[int.from_bytes(Path("run.sw/steps").read_bytes()[32:40], "little")] ^= 1
    catalog.write_bytes(data)
    run("repair", "run.sw", "out.sw", status=1)
    assert next_rows("out.sw", "ab") == [2000, 0]


def test_a_second_loss_skips_further() -> None:
    write(["a", "a!", ""])
    spoil("catalog", b"<step 1>")
    write(["a!", ""], mode="a")
    with sw.open("run.sw") as dataset:
        given = dataset.steps[3]["a"].first_row
    spoil("catalog", b"<step 3>")
    assert given is not None and next_rows("run.sw", "a")[0] >= given + 500


def test_a_damaged_step_is_dropped_with_a_skip() -> None:
    write(["a", "ab!", ""], max_shard_size="4KiB")
    spoil("catalog", b"<step 1>")
    write(["c"] * 6, mode="a", **ENDLESS)
    assert json_of("info", "run.sw", "--quick")["first_step"] > 2
    a, b = next_rows("run.sw", "ab")
    assert a >= 1000 and b >= 500


@pytest.mark.parametrize("command", ["convert", "repair"])
def test_a_copy_knows_the_rows_of_dropped_steps(command: str) -> None:
    write(["ab", "a", *"cccccc"], **ENDLESS)
    run(command, "run.sw", "out.sw")
    assert next_rows("out.sw", "abcd") == [1000, 500, 3000, 0]


@pytest.mark.parametrize("lost", ["rows", "header"])
def test_repair_goes_on_without_a_file(lost: str) -> None:
    write(["ab", "a", *"cccccc"], **ENDLESS)
    os.remove(f"run.sw/{lost}")
    run("repair", "run.sw", "out.sw", status=None)
    a, b, c = next_rows("out.sw", "abc")
    assert a >= 1000 and b >= 500 and c == 3000


def test_a_copy_whose_reserved_rows_are_damaged_does_not_guess() -> None:
    write(["a", "a"])
    run("convert", "run.sw", "out.sw", "--step", "0")
    os.truncate("out.sw/rows", 9)
    with pytest.raises(sw.CorruptError, match="stepwell repair"):
        next_rows("out.sw", "a")
    run("repair", "out.sw", "saved.sw", status=None)
    assert next_rows("saved.sw", "a")[0] >= 1000


@pytest.mark.parametrize("seed", range(6))
def test_picked_steps_leave_every_name_where_it_was(seed: int) -> None:
    rng = random.Random(seed)
    steps = ["".join(rng.sample("abcd", rng.randint(0, 2))) for _ in range(12)]
    write(steps)
    picked = ",".join(map(str, rng.sample(range(12), 5)))
    run("convert", "run.sw", "half.sw", "--step", picked)
    run("convert", "half.sw", "out.sw", "--step", rng.choice([":", ":2", "1::2"]))
    assert next_rows("out.sw", "abcd") == [500 * "".join(steps).count(name) for name in "abcd"]


@pytest.mark.parametrize("between", ["out.h5", "out.bp"])
def test_numbers_outlast_another_format(between: str) -> None:
    write(["ab", "a", "ac"])
    run("convert", "run.sw", between)
    run("convert", between, "back.sw")
    assert next_rows("back.sw", "abcd") == [1500, 500, 500, 0]
    run("convert", "run.sw", between, "--step", "0", "--force")
    run("convert", between, "back.sw", "--force")
    assert min(next_rows("back.sw", "abc")) >= 1500


def test_copies_of_hdf5_keep_the_numbers_that_were_used() -> None:
    write(["a", "a", "a", "a"])
    run("convert", "run.sw", "some.h5", "--step", ":2")
    for output in ("out.h5", "out.sw"):
        run("convert", "some.h5", output, "--step", "0")
        assert next_rows(output, "a") == [2000]
    assert next_rows("some.h5", "a") == [2000]
    run("convert", "some.h5", "again.sw")
    assert next_rows("again.sw", "a") == [2001]


@pytest.mark.parametrize(("used", "expected"), [(0, [43, 0]), (90, [90, 90])])
def test_ordinary_arrays_that_were_joined_keep_their_rows(used: int, expected: list[int]) -> None:
    with sw.open("old.h5", "w") as out:
        with out.step():
            out.write("a", [1, 2, 3], attrs={"stepwell.first_row": np.uint64(40)})
        out.attrs["stepwell.used_rows"] = np.uint64(used)
    run("convert", "old.h5", "out.sw")
    assert next_rows("out.sw", "ab") == expected


def test_rows_skip_a_step_of_hdf5_that_cannot_be_counted() -> None:
    write(["ab", "ac!", "b"], "run.h5")
    file = Path("run.h5")
    file.write_bytes(file.read_bytes().replace(b"<step 1>", b"<step 9>"))
    assert not run("repair", "run.h5", "out.sw", status=1).stderr
    a, b, c = next_rows("out.sw", "abc")
    assert a >= 1000 and b == 1000 and c >= 500


def test_more_names_than_are_listed_only_skip() -> None:
    with sw.open("run.sw", "w") as out:
        for step in range(3):
            with out.step():
                for i in range(600 if step < 2 else 0):
                    out.write(chr(0x4E00 + 600 * step + i), np.zeros(1 + i % 3), join=True)
                out.write("a", [0], join=True)
    run("convert", "run.sw", "out.sw", "--step", "2")
    names = "".join(chr(0x4E00 + i) for i in range(0, 1200, 7))
    *found, a = next_rows("out.sw", names + "a")
    assert all(row >= 1 + 7 * i % 600 % 3 for i, row in enumerate(found))
    assert a == 3


def test_names_after_a_damaged_step_go_on_where_they_were() -> None:
    write(["a", "a!", "b", "c", "", "b", ""])
    spoil("catalog", b"<step 1>")
    a, b, c, d = next_rows("run.sw", "abcd")
    assert a >= 1000 and (b, c, d) == (1000, 500, 0)
