"""Files from earlier releases still read, and those of a later format are refused."""

import lzma
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from golden_files import GOLDEN, HDF5, STORIES
from helpers import FILE, create, store

import stepwell as sw

# isort: split
# Importing golden_files has put tests/format on the path.
from compare import check_library
from golden_stories import numbered_steps
from plain_reader import xxh3
from stories import Epoch, play


@pytest.mark.parametrize("name", STORIES)
def test_a_golden_file_reads_whole_and_takes_more_steps(name):
    Path(FILE).write_bytes(lzma.decompress((GOLDEN / f"{name}.h5.xz").read_bytes()))
    story, more = STORIES[name](), [Epoch(numbered_steps(0, 2, "new"), HDF5)]
    check_library(FILE, story)
    with sw.open(FILE) as dataset:
        assert dataset.info.format == (2 if name == "named" else 1)
        assert dataset.info.closed == (name != "killed")
    play(FILE, more)
    check_library(FILE, story + more)


def test_the_chunks_of_a_golden_file_are_checked():
    Path(FILE).write_bytes(lzma.decompress((GOLDEN / "summed.h5.xz").read_bytes()))
    with h5py.File(FILE, "a") as file:
        file["Step0/v"][0] = 99
    with sw.open(FILE) as dataset, pytest.raises(sw.CorruptError, match="checksum"):
        dataset.steps[0]["v"][0]


def test_a_later_format_is_refused_by_its_number_whatever_follows_that():
    store({"v": 1})
    table = struct.pack("<I", 4)
    page = table + struct.pack("<QQ", len(table), xxh3(table, len(table)))
    with h5py.File(FILE, "a") as file:
        file.attrs["stepwell"] = np.frombuffer(page, "u1")
    before = Path(FILE).read_bytes()
    for attempt in (lambda: sw.open(FILE), lambda: create("a")):
        with pytest.raises(sw.UnsupportedError, match=r"version 4 of the hdf5 .* up to version 3"):
            attempt()
    assert Path(FILE).read_bytes() == before
