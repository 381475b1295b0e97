"""What the engine bp reads is what ADIOS2 reads."""

import json
import subprocess
from pathlib import Path

import adios2
import numpy as np
import pytest
import xarray

import stepwell as sw
from bp_stories import (
    FORMATS,
    Writer,
    open_with_adios2,
    random_box,
    read_with_adios2,
    same,
    write_story,
)


@pytest.mark.parametrize(
    "seed", [1, 2, *(pytest.param(s, marks=pytest.mark.slow) for s in range(3, 30))]
)
@pytest.mark.parametrize("engine", FORMATS)
def test_a_random_story_reads_alike_in_any_order(engine, seed):
    rng = np.random.default_rng(seed)
    expected = write_story(engine, rng)
    keys = list(expected)
    with sw.open("in.bp") as dataset:
        assert dataset.info.engine == "bp" and dataset.info.format == int(engine[-1])
        assert {(step.index, name) for step in dataset.steps for name in step} == set(keys)
        assert not dataset.attrs  # Nothing is left out.
        for name in dataset:
            assert list(dataset[name].steps) == [step for step, other in keys if other == name]
        for step, name in keys + [keys[i] for i in rng.permutation(len(keys))]:
            array, value = dataset.steps[step][name], expected[step, name]
            if isinstance(value, list):
                assert array.local
                assert all(same(b[...], v) for b, v in zip(array.blocks, value, strict=True))
            elif isinstance(value, str):
                assert array[()] == value
            else:
                assert same(array[...], value), (step, name)
                start, count = random_box(rng, value.shape)
                key = tuple(map(slice, start, np.add(start, count), rng.integers(1, 3, len(start))))
                assert same(array[key], value[key])
        with open_with_adios2("in.bp") as file:
            for step, name in keys:
                if name.startswith(("global", "value ")):
                    theirs = read_with_adios2(file, expected, step, name)
                    assert same(dataset.steps[step][name][...], theirs)


@pytest.mark.parametrize("engine", FORMATS)
def test_large_blocks_are_read_in_parts_and_a_later_one_covers_an_earlier(engine):
    values = np.arange(35 << 17).reshape(35, -1, 512)
    out = Writer(engine)
    with out.step():
        out.put("whole", values)
        out.put("covered", values[:3])
        out.put("covered", -values[:2], values[:3].shape, [1, 0, 0])
    out.close()
    with sw.open("in.bp") as dataset:
        step = dataset.steps[0]
        for key in np.s_[..., 20, 3:30:4, (slice(None), 7, slice(5, 99, 3))]:
            assert same(step["whole"][key], values[key])
        assert same(step["covered"][:, 9], np.stack([values[0, 9], *-values[:2, 9]]))
        if engine == "BP5":  # For the others, ADIOS2 reads a block from the array.
            assert same(step["covered"].blocks[0][2, 9], values[2, 9])


@pytest.mark.parametrize("engine", FORMATS)
def test_what_nobody_wrote_is_an_error(engine):
    out = Writer(engine)
    with out.step():
        out.put("gap", [1, 2], [5], [1])
    out.close()
    with sw.open("in.bp") as dataset:
        with pytest.raises(sw.Error, match=r"wr(ote|itten)"):
            dataset.read("gap")
        assert dataset.read("gap", fill=9).tolist() == [9, 1, 2, 9, 9]


@pytest.mark.parametrize("level", ["0", "1"])
@pytest.mark.parametrize("engine", FORMATS)
def test_ranges_are_right_around_a_nan_and_without_statistics(engine, level):
    out = Writer(engine, StatsLevel=level)
    for floats, ints in [([np.nan, 5, 1], [3, 4]), ([7, np.nan, 8], [-9, -8])]:
        with out.step():
            out.put("floats", floats)
            out.put("ints", ints)
    out.close()
    with sw.open("in.bp") as dataset:
        assert dataset["floats"].range == (1, 8) and list(dataset["floats"].find(0, 2)) == [0]
        assert dataset["ints"].range == (-9, 4) and list(dataset["ints"].find(-8, 0)) == [1]


@pytest.mark.parametrize("engine", FORMATS)
def test_thousands_of_attributes_are_those_of_adios2_in_each_step(engine):
    out = Writer(engine)
    for step in range(5):
        with out.step():
            out.put(f"/data/{step}/E", [step])
            out.io.DefineAttribute("unit", np.array(step + 0.5), f"/data/{step}/E")
            for i in range(1000):
                out.io.DefineAttribute(f"/data/{step}/{i}", np.array([step, i]))
            if engine == "BP5":
                out.io.RemoveAttribute("changing")
                out.io.DefineAttribute("changing", f"now {step}")
    out.close()
    io = adios2.Adios().declare_io("in")
    io.set_parameter("StreamReader", "on")  # Or BP4 shows all attributes from the start.
    with sw.open("in.bp") as dataset, adios2.Stream(io, "in.bp", "r") as stream:
        for _ in stream.steps():
            step = dataset.steps[stream.current_step()]
            ours = dict(step.attrs) | {
                f"{name}/unit": dataset[name].attrs["unit"]
                for name in dataset
                if engine == "BP3" or dataset[name].steps[0] <= step.index
            }
            assert ours.keys() == stream.available_attributes().keys()
            assert all(same(ours[name], stream.read_attribute(name)) for name in list(ours)[::50])
            assert ours.get("changing") == (f"now {step.index}" if engine == "BP5" else None)
        assert len(dataset.attrs) >= 5000


@pytest.mark.parametrize("with_variable", [False, True])
@pytest.mark.parametrize("engine", FORMATS)
def test_attributes_outside_any_step_are_read(engine, with_variable):
    out = Writer(engine).count(range(2 * with_variable))
    out.io.DefineAttribute("late", "yes")
    out.close()
    with open_with_adios2("in.bp") as file:
        expected = {name: file.read_attribute(name) for name in file.available_attributes()}
    with sw.open("in.bp") as dataset:
        assert dict(dataset.attrs) == expected


def test_char_and_attributes_are_in_adios2s_terms_if_asked():
    out = Writer("BP5")
    with out.step():
        out.put("c", np.int8([65, 66]))
        out.io.DefineAttribute("c/k", np.int8([67]))
    out.close()
    with sw.open("in.bp") as dataset:
        assert same(dataset.read("c"), np.int8([65, 66]))
        assert same(dataset["c"].attrs["k"], np.int8([67])) and not dataset.attrs
    with sw.open("in.bp", engine_options={"view": "adios2"}) as dataset:
        assert same(dataset.read("c"), [b"A", b"B"]) and same(dataset.attrs["c/k"], [b"C"])
        assert not dataset["c"].attrs


@pytest.mark.parametrize("engine", FORMATS)
def test_xarray_and_the_command_open_it(engine):
    def command(*words):
        return subprocess.check_output(["stepwell", *words], text=True, timeout=60)

    out = Writer(engine)
    out.io.DefineAttribute("a/units", "K")
    out.count([4, 5, 6]).close()
    with xarray.open_dataset("in.bp") as dataset:
        assert dataset["a"][:, 7].values.tolist() == [4, 5, 6]
        assert dataset["a"].attrs["units"] == "K"
    assert "units" in command("ls", "in.bp", "-a")
    assert command("dump", "in.bp", "a", "7", "--step=-1", "--format=csv").split()[-1][-1] == "6"
    info = json.loads(command("info", "in.bp", "--json"))
    data = Path("in.bp.dir/in.bp.0" if engine == "BP3" else "in.bp/data.0")
    assert (info["engine"], info["steps"], info["data_bytes"]) == ("bp", 3, data.stat().st_size)
    command("verify", "in.bp")


def test_a_dataset_that_adios2_appended_to_hides_neither_part():
    with sw.open("in.bp", "w") as out, out.step():
        out.write("ours", 1)
    with adios2.Stream("in.bp", "a") as out:
        out.write("theirs", 2)
    with pytest.raises(sw.MismatchError, match="both a Stepwell dataset and BP data"):
        sw.open("in.bp")
    Path("apart.bp").mkdir()
    for pattern in ("md.*", "mmd.*", "data.*", "profiling.json"):
        for file in Path("in.bp").glob(pattern):
            file.rename(Path("apart.bp") / file.name)
    assert (sw.open("in.bp").read("ours"), sw.open("apart.bp").read("theirs")) == (1, 2)
