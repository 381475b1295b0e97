"""The command on joined arrays."""

import random
from pathlib import Path

import h5py
import numpy as np
import pytest

import stepwell as sw
from harness import contents, exact, json_of, run, text_of


def first_rows(path):
    with sw.open(path) as ds:
        return [{name: array.first_row for name, array in step.items()} for step in ds.steps]


@pytest.fixture
def corpus():
    """run.sw, where text has 3, 0, no and 6 rows in its steps."""
    with sw.open("run.sw", "w") as out:
        for puts in ([["a", "b"], ["c"]], [[]], [], [["d"], ["e", "f", "g"], ["h", "i"]]):
            with out.step():
                out.write("plain", [1, 2])
                for rows in puts:
                    out.write("text", np.array(rows, object), join=True, attrs={"language": "en"})


def test_ls_shows_the_rows(corpus):
    assert text_of("ls", "run.sw").endswith("text\n    joined: 9 rows (0..8)\n")
    assert text_of("ls", "run.sw", "--step", "1").endswith("joined: 0 rows\n")
    plain, text = json_of("ls", "run.sw", "--step", "3")["variables"]
    assert "rows" not in plain
    assert (text["rows"], text["first_row"], text["end_row"]) == (6, 3, 9)


def test_picked_steps_keep_their_row_numbers(corpus):
    run("convert", "run.sw", "out.sw", "--step", "3")
    with sw.open("out.sw") as ds:
        assert (ds["text"].rows.first, ds["text"].rows[4]) == (3, "e")
    assert "joined: 6 rows (3..8)" in text_of("ls", "out.sw")


def test_rows_stay_joined_in_hdf5(corpus):
    for source, output in [("run.sw", "out.h5"), ("out.h5", "back.sw")]:
        assert not run("convert", source, output).stderr
        assert (contents(output), first_rows(output)) == (contents("run.sw"), first_rows("run.sw"))
    with h5py.File("out.h5") as file:
        assert file["Step3/text"].attrs["stepwell.first_row"] == 3


@pytest.mark.parametrize("seed", range(8))
def test_random_rows_keep_their_order_and_numbers(seed):
    rng, generator = random.Random(seed), np.random.default_rng(seed)
    with sw.open("run.sw", "w") as out:
        for _ in range(25):
            with out.step():
                for name in rng.sample("abc", rng.randint(1, 3)):
                    shape = (2, 0) if name == "c" else rng.choice([(3,)] * 5 + [(2,), ()])
                    options = {"join": rng.random() < 0.9, "attrs": {"kept": name}}
                    for _ in range(rng.randint(1, 6) if options["join"] else 1):
                        out.write(name, generator.random((rng.randint(0, 3), *shape)), **options)
    picked = sorted(rng.sample(range(25), rng.choice([25, 18])))
    steps = ",".join(map(str, picked))
    assert not run("convert", "run.sw", "out.sw", "--shards", 1 + seed % 4, "-s", steps).stderr
    for describe in (first_rows, lambda path: contents(path)[0]):
        whole = describe("run.sw")
        assert describe("out.sw") == [whole[step] for step in picked]


def test_large_blocks_are_cut_between_rows():
    with sw.open("run.sw", "w") as out, out.step():
        out.write("wide", np.arange(2 * 1_100_000).reshape(2, 2, -1), join=True)
        out.write("long", np.arange(7 * 200_001).reshape(-1, 7), join=True)
        out.write("text", [[c * 3_000_000 for c in row] for row in ("abc", "def")], join=True)
    run("convert", "run.sw", "out.sw", "--shards", 2, "-z", "none")
    assert contents("out.sw") == contents("run.sw")
    assert [v["block_count"] for v in json_of("ls", "out.sw")["variables"]] == [2, 2, 2]
    assert first_rows("out.sw") == [{"long": 0, "text": 0, "wide": 0}]


def test_attributes_of_joined_rows_are_stored_once():
    with sw.open("run.sw", "w") as out:
        rows = out.define("rows", "i8", (), join=True, attrs={"large": np.zeros(10_000)})
        for step in range(50):
            with out.step():
                out.put(rows, [step])
    run("convert", "run.sw", "out.sw")
    assert json_of("info", "out.sw")["metadata_bytes"] < 2 * 80_000


@pytest.mark.parametrize("shards", [1, 3])
def test_rows_after_lost_ones_keep_their_numbers(shards):
    rows = np.random.default_rng(0).integers(2**62, size=(4, 2, 100))
    with sw.open("run.sw", "w") as out:
        for step in rows:
            with out.step():
                for name, values in zip("ab", step, strict=True):
                    out.write(name, values, join=True, attrs={"name": name})
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes().replace(rows[1, 1].tobytes(), bytes(800)))
    assert not run("repair", "run.sw", "out.sw", "--shards", shards, status=1).stderr
    with sw.open("out.sw") as ds:
        assert exact(ds["a"].rows[:]) == exact(rows[:, 0].ravel())
        assert exact(ds["b"].rows[200:]) == exact(rows[2:, 1].ravel())
        with pytest.raises(sw.BoundsError, match="no step holds row 150"):
            ds["b"].rows[150]
