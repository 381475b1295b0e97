"""Datasets written by an earlier build still read, and still take more steps."""

import contextlib

import pytest
from compare import check_library, check_plain_reader
from golden_stories import GOLDEN, NATIVE, STORIES, numbered_steps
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
    with pytest.warns(RuntimeWarning, match="dropped 2") if torn else contextlib.nullcontext():
        play(path, more)
    check_library(path, STORIES[name]() + more)
    if name in NATIVE:
        check_plain_reader(path, NATIVE[name]() + more)
