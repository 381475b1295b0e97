"""Joined rows, against lists that are joined by hand."""

import operator
import random

import numpy as np
import pytest
from support import refused

import stepwell as sw


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("text", [False, True])
def test_rows_are_numbered_on_across_puts_steps_appends_and_restarts(path, seed, text):
    rng = random.Random(seed)
    steps = []

    def make(count):
        if text:
            return np.array(["é" * rng.randrange(9) for _ in range(count)], object)
        return np.array([rng.randrange(999) for _ in range(3 * count)], "i4").reshape(count, 3)

    for _ in range(5):
        restart = rng.randint(1, len(steps)) if steps and rng.random() < 0.5 else None
        del steps[restart or len(steps) :]
        settings = rng.choice([{}, {"async": True}, {"commit_every": 3}, {"engine": "hold"}])
        with sw.open(path, "a", restart_at=restart, sync="none", **settings) as out:
            for _ in range(10):
                puts = [make(rng.choice([0, 1, 7])) for _ in range(rng.choice([0, 1, 2, 300]))]
                out.begin_step()
                for rows in puts:
                    out.write("x", rows, join=True)
                if steps and rng.random() < 0.2:
                    out.cancel_step()
                    with refused(KeyError, "failed"):
                        out.first_row("x")
                    continue
                out.end_step()
                assert not puts or out.first_row("x") == sum(map(len, steps))
                steps.append(np.concatenate([make(0), *puts]))
    expected = np.concatenate(steps)
    owners = np.repeat(np.arange(len(steps)), list(map(len, steps)))
    with sw.open(path) as ds:
        rows = ds["x"].rows
        assert len(rows) == len(expected)
        assert np.array_equal(list(rows), expected)
        for step in ds["x"].steps:
            array = ds.steps[step]["x"]
            assert array.first_row == sum(map(len, steps[:step]))
            assert np.array_equal(array[:], steps[step]) and array.covered
            for block in array.blocks[-2:]:
                assert np.array_equal(block[:], steps[step][block.start[0] :][: block.shape[0]])
        for _ in range(50):
            row = rng.randrange(-len(rows), len(rows))
            assert np.array_equal(rows[row], expected[row]) and rows.step_of(row) == owners[row]
            ends = (rng.choice([None, rng.randint(-len(rows), len(rows))]) for _ in range(2))
            key = slice(*ends, rng.choice([1, 1, 5, -1, -400]))
            assert np.array_equal(rows[key], expected[key])


def test_counts_of_many_names_are_found_again_in_flat_memory(path):
    names = [f"{i:0100}" for i in range(4000)]
    with sw.open(path, "w", sync="none", commit_every=4) as out:
        for turn in range(2):
            for i, name in enumerate(names):
                with out.step():
                    out.write(name, np.zeros(i % 5), join=True)
                assert out.first_row(name) == turn * (i % 5)
        assert out.stats().step_metadata.peak < 300_000 < len(names) * 100


def test_rows_keep_their_numbers_when_steps_are_dropped(path):
    for _ in range(3):
        with sw.open(path, "a", max_shard_size="4KiB", retain_steps=4) as out:
            for _ in range(10):
                with out.step():
                    out.write("id", np.arange(500) + 500 * out.step_index, join=True)
    with sw.open(path) as ds:
        rows = ds["id"].rows
        assert (rows.first, len(rows), rows[14_321]) == (13_000, 15_000, 14_321)
        assert (
            rows[:].tolist() == list(rows) == rows[::-1][::-1].tolist() == [*range(13_000, 15_000)]
        )
        with refused(sw.DroppedError, "row 12999 was dropped", "13000"):
            rows[12_999]


def test_a_step_where_the_name_is_not_joined_takes_no_numbers(path):
    for join in (True, False, True):
        with sw.open(path, "a") as out, out.step():
            out.write("x", [1, 2], join=join)
    with sw.open(path) as ds:
        assert [step["x"].first_row for step in ds.steps] == [0, None, 2]
        assert [step["x"].joined for step in ds.steps] == [True, False, True]
        for ask in (lambda: ds["x"].rows[0], lambda: list(ds["x"].rows)):
            with refused(ValueError, "not joined", "step 1"):
                ask()


@pytest.mark.parametrize(("dtype", "row"), [("i2", ()), ("f4", (3,)), (str, (2, 2))])
def test_an_empty_list_is_no_rows_whatever_their_shape(path, dtype, row):
    with sw.open(path, "w") as out:
        variable = out.define("x", dtype, row, join=True)
        for put in (
            lambda: out.put(variable, []),
            lambda: out.write("x", []),
            lambda: out.write("x", (), join=True),
        ):
            with out.step():
                put()
            assert out.first_row("x") == 0
    with sw.open(path) as ds:
        assert (ds["x"].shape, ds["x"].dtype) == ((3, 0, *row), variable.dtype)


def test_an_empty_list_cannot_be_joined_to_a_global_variable(path):
    with sw.open(path, "w") as out, out.step():
        variable = out.define("x", "f8", 3)
        with refused(ValueError, "defined as global"):
            out.write(variable.name, [], join=True)


def test_bad_joins_are_refused_and_change_nothing(path):
    with sw.open(path, "w") as out:
        points = out.define("points", "f4", 3, join=True)
        assert (points.joined, points.local, points.ndim, points.shape) == (True, False, 2, None)
        with out.step():
            for call, words in [
                (lambda: out.put(points, np.ones((2, 4), "f4")), "rows have shape (3"),
                (lambda: out.put(points, np.ones((2, 3), "f4"), start=(1, 0)), "no start"),
                (lambda: out.write("points", np.ones((2, 3), "f4"), local=True), "joined"),
                (lambda: out.write("y", 1.0, join=True), "first for its rows"),
                (lambda: out.write("", [], join=True), "name is empty"),
                (lambda: out.write("y", [1.0], shape=5, join=True), "no shape"),
                (lambda: out.write("y", [1.0], join=True, fill=0.0), "no fill"),
                (lambda: out.write("y", [1.0], join=True, local=True), "both"),
                (lambda: out.first_row("points"), "when the step ends"),
            ]:
                with refused(ValueError, words):
                    call()
            out.put(points, np.ones((2, 3), "f4"))
            out.write("points", np.ones((1, 3), "f4"))
            for i in range(1023):
                out.write(str(i), [i], join=True)
            with refused(ValueError, "at most 1024"):
                out.write("one more", [0], join=True)
        with out.step():
            out.write("0", ["now text"], join=True)
    with sw.open(path) as ds:
        assert ds["points"].rows[:].shape == (3, 3)
        with refused(IndexError, "there are 3 rows"):
            ds["points"].rows[3]
        with refused(ValueError, "int64", "string"):
            ds["0"].rows[:]


@pytest.mark.parametrize("growth", [0.9, 1, 1.1])
def test_every_row_is_found_however_uneven_the_steps_are(path, growth):
    rng = random.Random(1)
    counts = [rng.choice([0, 1, 1 + int(9 * growth ** (step - 40))]) for step in range(80)]
    with sw.open(path, "w", sync="none") as out:
        for step, count in enumerate(counts):
            with out.step():
                out.write("x", np.full(count, step), join=True)
    with sw.open(path) as ds:
        rows = ds["x"].rows
        assert list(map(rows.step_of, range(len(rows)))) == list(np.repeat(range(80), counts))


def test_rows_have_a_shape_and_compare_element_by_element(path):
    values = np.arange(10, dtype=np.int16).reshape(5, 2) % 3
    with sw.open(path, "w") as out:
        for part in values[:2], values[2:]:
            with out.step():
                out.write("label", part, join=True)
    with sw.open(path) as ds:
        rows = ds["label"].rows
        assert (rows.shape, rows.ndim, rows.dtype) == (values.shape, 2, values.dtype)
        for compare in (
            operator.eq,
            operator.ne,
            operator.lt,
            operator.le,
            operator.gt,
            operator.ge,
        ):
            assert np.array_equal(compare(rows, 1), compare(values, 1))
            assert np.array_equal(compare(values[0], rows), compare(values[0], values))
        assert rows[rows == 1].tolist() == [1, 1, 1]
    with sw.open(path, "a") as out, out.step():
        out.remove("label")
        out.write("label", values, join=True)
    with sw.open(path) as ds, pytest.raises(sw.DroppedError, match="no rows before 5"):
        operator.eq(ds["label"].rows, 1)
