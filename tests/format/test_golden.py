"""Datasets written by an earlier build still read, and still take more steps."""

import contextlib

import pytest
from compare import check_library, check_plain_reader
from forge import overwrite, set_header
from golden_by_name import BY_NAME
from golden_stories import GOLDEN, NATIVE, STORIES, numbered_steps
from plain_reader import HEADER_OFFSETS, Dataset
from stories import Epoch, play

import stepwell as sw


def test_each_golden_dataset_has_a_story():
    assert sorted(path.name for path in GOLDEN.iterdir()) == sorted(STORIES | BY_NAME)


@pytest.mark.parametrize("name", STORIES)
def test_the_library_reads_the_expected_values(name):
    check_library(GOLDEN / name, STORIES[name]())


@pytest.mark.parametrize("name", NATIVE)
def test_the_plain_reader_reads_the_expected_values(name):
    check_plain_reader(GOLDEN / name, NATIVE[name]())


@pytest.mark.parametrize("name", STORIES)
def test_a_copy_can_be_appended_to(name, copy_of):
    path = copy_of(name)
    more = [Epoch(numbered_steps(0, 2, "new"), {"engine": "flush" if name in NATIVE else "hdf5"})]
    torn = name == "unclosed.sw"
    with pytest.warns(RuntimeWarning, match="lost 2") if torn else contextlib.nullcontext():
        play(path, more)
    check_library(path, STORIES[name]() + more)
    if name in NATIVE:
        check_plain_reader(path, NATIVE[name]() + more)


@pytest.mark.parametrize("name", BY_NAME)
def test_reads_by_name_give_the_expected_values_also_after_an_append(name, copy_of):
    path, expected = copy_of(name), BY_NAME[name][1]
    for _ in range(2):
        with sw.open(path) as ds:
            assert {each: (ds.read(each), ds[each].attrs) for each in ds} == expected
        if name.endswith(".sw"):
            assert Dataset(path).by_name() == expected
        with sw.open(path, "a") as out, out.step():
            out.write("state", 8)
        expected = expected | {"state": (8, {})}


def test_entries_of_an_earlier_epoch_do_not_count_past_the_base_steps(copy_of):
    path = copy_of("unclosed.sw")
    set_header(path, 40, (3).to_bytes(8, "little"))
    first_writer = NATIVE["unclosed.sw"]()[:1]
    check_library(path, first_writer)
    check_plain_reader(path, first_writer)


@pytest.mark.parametrize("offset", HEADER_OFFSETS)
def test_either_copy_of_the_header_is_enough(offset, copy_of):
    path = copy_of("attributes.sw")
    overwrite(path / "header", offset + 48, b"\xff")
    check_library(path, NATIVE["attributes.sw"]())
    check_plain_reader(path, NATIVE["attributes.sw"]())
