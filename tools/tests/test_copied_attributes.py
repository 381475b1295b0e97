"""A copy gives each step exactly the attributes that it had."""

import random
from pathlib import Path
from typing import Any

import adios2
import numpy as np
import pytest

import stepwell as sw
from harness import contents, json_of, run, text_of

Attributes = dict[str, int]


def change(rng: random.Random, attrs: Any, model: Attributes) -> None:
    for key in rng.sample("pqrs", rng.choice([0, 0, 1, 2])):
        if key in model and rng.random() < 0.4:
            del attrs[key], model[key]
        else:
            attrs[key] = model[key] = rng.randrange(3)


@pytest.mark.parametrize("seed", range(12))
def test_random_attributes_survive_any_shards_steps_and_names(seed: int) -> None:
    rng = random.Random(seed)
    names = ["a", "b", "c", "v7", "v681"]  # The last two share a slot.
    expected = []
    defined: dict[str, tuple[sw.Variable, Attributes]] = {}
    own: Attributes = {}
    with sw.open("run.sw", "w") as out:
        # With a large attribute, the others are stored as changes.
        out.attrs["ballast"] = np.zeros(500 * (seed % 2))
        for _ in range(30):
            change(rng, out.attrs, own)
            for name in rng.sample(sorted(defined), min(len(defined), rng.randrange(2))):
                out.undefine(defined.pop(name)[0])
            held = {}
            with out.step():
                for name in rng.sample(names, rng.randrange(5)):
                    if name not in defined:
                        ballast = {"ballast": np.zeros(500)} if rng.random() < 0.5 else {}
                        variable = out.define(name, rng.choice(["i2", "f8"]), (4,), attrs=ballast)
                        defined[name] = variable, {}
                    variable, model = defined[name]
                    change(rng, variable.attrs, model)
                    for start in range(rng.randint(1, 4)):
                        out.put(variable, np.ones(1, variable.dtype), start=(start,))
                    held[name] = dict(model)
            expected.append((dict(own), held))
    steps = sorted(rng.sample(range(30), rng.choice([30, 20])))
    picked = names[seed % 3 :]
    output = ["out.h5"] if seed % 4 == 3 else ["out.sw", "--shards", str(1 + seed % 4)]
    run("convert", "run.sw", *output, *picked, "--step", ",".join(map(str, steps)))

    def plain(attrs: Any) -> Attributes:
        return {key: int(value) for key, value in attrs.items() if key != "ballast"}

    with sw.open(output[0]) as copy:
        found = [(plain(s.attrs), {n: plain(s[n].attrs) for n in s}) for s in copy.steps]
    assert found == [
        (expected[s][0], {n: a for n, a in expected[s][1].items() if n in picked}) for s in steps
    ]


@pytest.mark.parametrize("shards", [2, 3])
def test_a_new_type_inherits_nothing(shards: int) -> None:
    with sw.open("run.sw", "w") as out:
        with out.step():
            out.write("T", np.int16([300]), attrs={"scale_factor": 0.01})
        with out.step():
            out.write("T", [300.0])
    for command in ("convert", "repair"):
        run(command, "run.sw", "out.sw", "--shards", shards, "--force")
        assert contents("out.sw") == contents("run.sw")


def test_attributes_beyond_the_budget_reach_the_rank_that_puts() -> None:
    with sw.open("run.sw", "w") as out:
        variables = [out.define(f"v{i}", "i8", (), attrs={"name": i}) for i in range(5)]
        for step in range(4):
            with out.step():
                for variable in variables:
                    variable.attrs["large"] = np.full(step * 100_000, step)
                    out.put(variable, step)
    run("convert", "run.sw", "out.sw", "--shards", 3)
    assert contents("out.sw") == contents("run.sw")


LONG = "n" * 4090


@pytest.fixture
def late() -> None:
    """run.sw: a and the two long names end in step 0 or 1, b in step 2. Each then gets units."""
    with sw.open("run.sw", "w") as out:
        for names in (["a", "b", f"{LONG}0"], ["a", f"{LONG}1"], ["b"]):
            with out.step():
                variables = [out.define(n, "i8", (99,), attrs={"own": 1}) for n in names]
                for variable in variables:
                    out.put(variable, np.full(99, len(variable.name) + out.step_index * 1000))
            for variable in variables:
                variable.attrs["units"] = f"after {out.step_index - 1}"
                out.undefine(variable)


def units(path: str) -> dict[str, Any]:
    with sw.open(path) as dataset:
        assert all(set(array.attrs) == {"own"} for s in dataset.steps for array in s.values())
        return {name[-1]: dataset[name].attrs.get("units") for name in dataset.names()}


@pytest.mark.parametrize("output", ["out.sw --shards 2", "out.h5"])
def test_late_attributes_go_with_the_newest_step_of_their_name(late: None, output: str) -> None:
    path = output.split()[0]
    for command in ("convert", "repair"):
        run(command, "run.sw", *output.split(), "--force")
        assert units(path) == {"a": "after 1", "b": "after 2", "0": "after 0", "1": "after 1"}
    run("convert", "run.sw", *output.split(), "--force", "--step", "0")
    assert units(path) == {"a": None, "b": None, "0": "after 0"}
    run("convert", "run.sw", *output.split(), "--force", "--step", "0,2")
    assert units(path) == {"a": None, "b": "after 2", "0": "after 0"}
    run("convert", "run.sw", *output.split(), "--force", "b")
    with sw.open(path, "a") as out, out.step():
        out.write("a", 1, attrs={"own": 1})
    assert units(path) == {"a": None, "b": "after 2"}


def test_a_whole_copy_restarts_with_its_late_attributes(late: None) -> None:
    run("convert", "run.sw", "out.sw")
    for path in ("run.sw", "out.sw"):
        sw.open(path, "a", restart_at=2).close()
    assert units("out.sw") == units("run.sw")
    assert units("out.sw")["0"] == "after 0"


def test_a_lost_variable_leaves_no_attribute_on_its_earlier_step() -> None:
    values = np.random.default_rng(0).integers(2**62, size=(2, 99))
    with sw.open("run.sw", "w") as out:
        with out.step():
            out.write("a", values[0], attrs={"own": 1})
        with out.step():
            variable = out.define("a", "i8", (99,), attrs={"of the lost step": 1})
            out.put(variable, values[1])
        variable.attrs["units"] = "K"
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes().replace(values[1].tobytes(), bytes(792)))
    assert 'last attributes of "a"' in text_of("repair", "run.sw", "out.sw", status=1)
    with sw.open("out.sw") as dataset:
        assert dict(dataset["a"].attrs) == {"own": 1}


def test_ls_shows_late_attributes_on_their_variable(late: None) -> None:
    listing = json_of("ls", "run.sw", "a")
    assert listing["attributes"] == {}
    assert listing["variables"][0]["attributes"] == {"own": 1, "units": "after 1"}
    assert "stepwell.late" not in text_of("ls", "run.sw", "--attributes", "--step", ":")


def test_late_attributes_go_to_bp(late: None) -> None:
    run("convert", "run.sw", "out.bp", "a", "--step", ":2")
    with adios2.FileReader("out.bp") as stream:
        assert sorted(stream.available_attributes()) == ["a/own", "a/units"]
        assert stream.read_attribute("a/units") == "after 1"


def test_an_attribute_from_after_a_variables_last_step_comes_from_bp() -> None:
    with adios2.Stream("in.bp", "w") as out:
        for step in range(3):
            out.begin_step()
            out.write("b" if step else "a", np.zeros(2), [2], [0], [2])
            if step:
                out.write_attribute(f"a/after {step}", step)
            out.end_step()
    run("convert", "in.bp", "out.sw")
    with sw.open("out.sw") as dataset:
        assert dict(dataset["a"].attrs) == {"after 1": 1, "after 2": 2}


def test_ls_gives_the_range_of_the_values_that_are_read() -> None:
    with sw.open("run.sw", "w") as out, out.step():
        out.write("filled", [5, 5], shape=(4,), start=(0,), fill=0)
        out.write("hidden", [1e30, 1.0], shape=(3,), start=(0,))
        out.write("hidden", [2.0], shape=(3,), start=(0,))
    for options in ([], ["--step", "0"]):
        variables = json_of("ls", "run.sw", *options)["variables"]
        assert [(v["min"], v["max"]) for v in variables] == [(0, 5), (1, 2)]
