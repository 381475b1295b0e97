"""What h5py and h5dump see in a file that the engine wrote."""

import random
import re
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import FILE, NUMBER_TYPES, assert_same_bits, create, history, random_array, run, store

import stepwell as sw


def datasets_in(group):
    names = []
    group.visititems(lambda name, it: names.append(name) if isinstance(it, h5py.Dataset) else None)
    return names


def unescape(path):
    meanings = {"%25": "%", "%2F": "/", "%2E": ".", "%00": ""}
    return re.sub("|".join(meanings), lambda match: meanings[match[0]], path)


def test_steps_are_groups_and_nothing_else_is_in_sight():
    with create() as out:
        out.attrs["title"] = "heat"
        field = out.define("mesh/T", "f8", shape=(2, 3), attrs={"units": "K"})
        for step in range(2):
            with out.step():
                out.put(field, np.full((2, 3), step + 0.5))
                out.write("time", step / 4)
        with out.step():
            pass
    with h5py.File(FILE) as file:
        assert list(file) == ["Step0", "Step1", "Step2"]
        assert datasets_in(file) == ["Step0/mesh/T", "Step0/time", "Step1/mesh/T", "Step1/time"]
        assert set(dict(file.attrs)) == {"NumSteps", "stepwell", "title"}
        assert_same_bits(file.attrs["NumSteps"], np.uint32(3))
        assert file.attrs["title"] == "heat"
        assert dict(file["Step1/mesh/T"].attrs) == {"units": "K", "ADIOSName": b"mesh/T"}
        assert_same_bits(file["Step1/mesh/T"], np.full((2, 3), 1.5))
        assert_same_bits(file["Step1/time"][()], 0.25)


@pytest.mark.parametrize("shape", [(), (0, 3), (5, 7), (70, 1100)])
def test_h5py_gets_every_type_bit_for_bit(shape):
    arrays = {dtype: random_array(dtype, shape) for dtype in NUMBER_TYPES}
    store(arrays)
    with h5py.File(FILE) as file:
        for dtype, array in arrays.items():
            assert_same_bits(file["Step0"][dtype][()], array)


def test_h5py_gets_attributes_of_every_type():
    arrays = {dtype: random_array(dtype, (2, 3)) for dtype in NUMBER_TYPES}
    arrays["large"] = np.arange(100_000)
    with create() as out, out.step():
        out.attrs.update(arrays)
        out.write("v", 0, attrs=arrays)
    with h5py.File(FILE) as file:
        for name, array in arrays.items():
            assert_same_bits(file.attrs[name], array)
            assert_same_bits(file["Step0/v"].attrs[name], array)


def test_strings_are_utf8_and_bytes_are_sequences():
    words = ["", "温度", "x" * 100_000]
    store({"words": words, "nul": "a\0b", "bytes": b"\0\xff"})
    with h5py.File(FILE) as file:
        assert file["Step0/words"].asstr()[:].tolist() == words
        assert file["Step0/nul"][()] == b"a\xc0\x80b"
        assert file["Step0/bytes"][()].tobytes() == b"\0\xff"
    with sw.open(FILE) as dataset:
        assert dataset.read("nul") == "a\0b"


@pytest.mark.parametrize(
    ("codec", "level", "zlib_level"),
    [("zlib", 7, 7), ("zstd", 3, 1), ("zstd", 19, 9), ("lz4", 1, 1)],
)
@pytest.mark.parametrize("shuffle", [False, True])
def test_every_codec_becomes_the_standard_filters(codec, level, zlib_level, shuffle):
    values = np.arange(40_000) // 100
    store({"v": values}, compression={"codec": codec, "level": level, "shuffle": shuffle})
    with h5py.File(FILE) as file:
        stored = file["Step0/v"]
        assert (stored.compression, stored.compression_opts) == ("gzip", zlib_level)
        assert (stored.shuffle, stored.fletcher32) == (shuffle, True)
        assert stored.id.get_storage_size() < values.nbytes / 10
        assert_same_bits(stored, values)


def test_the_settings_in_effect_say_what_the_engine_does():
    asked = {"aggregators": 4, "async": True, "commit_every": 9, "io_path": "direct"}
    special = {"m*": {"compression": {"codec": "zstd", "level": 12, "shuffle": False}}}
    with create(compression="lz4", variables=special, **asked) as out, out.step():
        out.write("mask", np.zeros(9000))
        settings = out.params
    assert [settings[key] for key in asked] == [1, False, 1, "auto"]
    assert settings["compression"] == {"codec": "zlib", "level": 1, "shuffle": True}
    assert settings["variables"] == {
        "m*": {"compression": {"codec": "zlib", "level": 6, "shuffle": False}}
    }
    with h5py.File(FILE) as file:
        assert file["Step0/mask"].compression_opts == 6


def test_h5dump_shows_the_values():
    store(
        {"v": np.array([3, 1, 4], "i2")}, {"v": np.arange(9000.0), "s": "text"}, compression="zstd"
    )
    assert "(0): 3, 1, 4" in run("h5dump", "-d", "/Step0/v", FILE)
    everything = run("h5dump", FILE)
    assert "8999" in everything
    assert '"text"' in everything


@pytest.mark.parametrize("flags", [[], ["--latest"]])
def test_a_repacked_file_reads_the_same_and_takes_more_steps(flags):
    store({"a/b": np.arange(9000), "s": "text"})
    run("h5repack", *flags, FILE, "packed.h5")
    Path("packed.h5").replace(FILE)
    store({"s": "more"}, mode="a")
    with sw.open(FILE) as dataset, h5py.File(FILE) as file:
        assert dataset["s"][:].tolist() == ["text", "more"]
        assert file["Step1/s"][()] == b"more"
        assert_same_bits(dataset.read("a/b"), np.arange(9000))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"userblock_size": 512}, "user block"),
        ({"fs_strategy": "page"}, "paged"),
        ({"fs_strategy": "fsm", "fs_persist": True}, "stored free space"),
    ],
)
def test_a_copy_that_commits_cannot_handle_is_read_but_not_appended_to(options, reason):
    store({"v": 1})
    with h5py.File(FILE) as file, h5py.File("copy.h5", "w", **options) as copy:
        file.copy("Step0", copy)
        copy.attrs.update(file.attrs)
    before = Path("copy.h5").replace(FILE).read_bytes()
    with pytest.raises(sw.UnsupportedError, match=reason):
        create("a")
    assert Path(FILE).read_bytes() == before
    assert history("v") == [1]


def test_gaps_show_the_fill_value_and_local_blocks_a_dataset_each():
    with create() as out, out.step():
        out.put(out.define("v", "i8", shape=(4,), fill=9), [1, 2], start=(1,))
        for block in ([1], [2, 3]):
            out.write("mine", block, local=True, attrs={"units": "m"})
    with h5py.File(FILE) as file:
        assert file["Step0/v"][:].tolist() == [9, 1, 2, 9]
        assert {name: it[:].tolist() for name, it in file["Step0/mine"].items()} == {
            "0": [1],
            "1": [2, 3],
        }
        assert file["Step0/mine"].attrs["units"] == "m"


@pytest.mark.parametrize("order", [1, -1])
def test_only_names_that_hdf5_cannot_hold_are_escaped(order):
    paths = {
        "50% of θ": "50% of θ",
        "..": "..",
        ".": "%2E",
        "/t": "%2Ft",
        "t/": "t%2F",
        "t//u": "t%2F%2Fu",
        "%2Ft": "%252Ft",
        "a": "a%00",
        "a/b": "a/b%00",
        "a/b/c": "a/b/c",
    }
    store({name: name for name in list(paths)[::order]})
    with h5py.File(FILE) as file:
        step = file["Step0"]
        assert {step[path].asstr()[()]: path for path in datasets_in(step)} == paths


@pytest.mark.parametrize("seed", range(5))
def test_random_names_can_be_recovered_from_their_paths(seed):
    generator = random.Random(seed)
    pieces = ["a", "a", "/", "/", ".", "%", "25", "2F", "2E", "00", "é"]
    names = ["".join(generator.choices(pieces, k=generator.randint(1, 5))) for _ in range(300)]
    store({name: name for name in [*names, "a/" * 2000 + "a"]})
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        step = file["Step0"]
        found = {unescape(path): step[path].asstr()[()] for path in datasets_in(step)}
        assert found == {name: dataset.read(name) for name in dataset.names()}
        assert found == {name: name for name in [*names, "a/" * 2000 + "a"]}


def test_attributes_may_have_the_names_of_the_bookkeeping():
    attributes = {"NumSteps": 7, "stepwell": 8, "stepwell.0": 9, "NumSteps%00": 10}
    with create() as out, out.step():
        out.attrs.update(attributes)
    with h5py.File(FILE) as file, sw.open(FILE) as dataset:
        assert dict(dataset.attrs) == attributes
        assert file.attrs["NumSteps"] == 1
        assert [file.attrs[name] for name in ("NumSteps%00", "NumSteps%2500")] == [7, 10]


def test_a_restart_shows_in_the_groups_and_in_the_root_attributes():
    with create() as out:
        for step in range(4):
            with out.step():
                out.attrs[f"since{step}"] = out.attrs["last"] = step
    create("a", restart_at=2).close()
    with h5py.File(FILE) as file:
        assert list(file) == ["Step0", "Step1"]
        shown = {name: value for name, value in file.attrs.items() if name != "stepwell"}
        assert shown == {"NumSteps": 2, "last": 1, "since0": 0, "since1": 1}
