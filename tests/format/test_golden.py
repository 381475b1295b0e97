"""Datasets written by an earlier build still read, and still take more steps."""

import contextlib

import pytest
from compare import check_library, check_plain_reader
from forge import overwrite, set_header
from golden_stories import GOLDEN, NATIVE, STORIES, numbered_steps
from plain_reader import HEADER_OFFSETS
from stories import Epoch, play


def test_each_golden_dataset_has_a_story():
    assert sorted(path.name for path in GOLDEN.iterdir()) == sorted(STORIES)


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
