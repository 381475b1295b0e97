"""Blocks of many chunks: their checksums, and their mix with small ones."""

import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import assert_same, refused

import stepwell as sw

EXTENT = 2 << 20
TABLE = EXTENT // 4096 * 8
NOISE = np.random.default_rng(0).integers(1, 256, 2 * EXTENT + 30_000, np.uint8)


def store_damaged(path, offset):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("x", NOISE)
    with (path / "shard.0").open("r+b") as shard:
        shard.seek(offset)
        byte = shard.read(1)[0]
        shard.seek(offset)
        shard.write(bytes([byte ^ 1]))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("place", [0, EXTENT - 1, EXTENT + 300_000, len(NOISE) - 1])
def test_a_whole_read_names_the_damaged_chunk(path, place, threads):
    offset = place + place // EXTENT * TABLE
    store_damaged(path, offset)
    with (
        sw.open(path, read_threads=threads) as ds,
        refused(sw.CorruptError, f"at offset {offset - place % 4096} ", "checksum"),
    ):
        ds.read("x")


def test_reads_are_right_as_the_file_turns_cold_and_warm_again(path):
    values = np.concatenate([NOISE + turn for turn in range(5)])
    with sw.open(path, "w") as out, out.step():
        out.write("x", values)
    with sw.open(path, read_threads=2) as ds, (path / "shard.0").open("r+b") as shard:
        for cold_from in 0, 0, 3 * EXTENT, len(values), 0:
            os.posix_fadvise(shard.fileno(), cold_from, 0, os.POSIX_FADV_DONTNEED)
            assert_same(ds.read("x"), values)
        os.pwrite(shard.fileno(), b"damage", 2 * (EXTENT + TABLE))
        with refused(sw.CorruptError, f"at offset {2 * (EXTENT + TABLE)} "):
            ds.read("x")


def test_a_damaged_table_of_checksums_fails_only_what_needs_it(path):
    store_damaged(path, EXTENT + 9)
    with sw.open(path, read_threads=1) as ds:
        assert_same(ds.read("x"), NOISE)
        with refused(sw.CorruptError, f"at offset {EXTENT} "):
            ds.read("x", key=5)
    verify = subprocess.run(
        [Path(sys.executable).with_name("stepwell"), "verify", path],
        capture_output=True,
        timeout=60,
    )
    assert verify.returncode == 1 and b"checksum" in verify.stdout + verify.stderr


@pytest.mark.parametrize(
    "settings",
    [{}, {"commit_every": 3}, {"async": True}, {"engine": "hold"}, {"max_shard_size": "1MiB"}],
    ids=str,
)
def test_blocks_of_any_size_in_any_order_read_back(path, settings):
    rng = random.Random(str(settings))
    kept = []
    with sw.open(path, "w", sync="none", **settings) as out:
        names = list("abcd")
        for _ in range(80):
            if rng.random() < 0.3:
                names = rng.choices("abcd", k=rng.randint(3, 4))
            sizes = {
                name: rng.choice([9, 5000, 65_536, 70_000, 131_072, 300_001]) for name in names
            }
            values = {}
            out.begin_step()
            for name in names:
                values[name] = NOISE[rng.randrange(9999) :][: sizes[name]]
                out.write(name, values[name])
                rng.choices([lambda: None, out.flush, out.sync], [30, 3, 1])[0]()
            if rng.random() < 0.1:
                out.cancel_step()
            else:
                out.end_step()
                kept.append(values)
    with sw.open(path) as ds:
        for step, values in zip(ds.steps, kept, strict=True):
            assert sorted(step) == sorted(values)
            for name, value in values.items():
                assert_same(step[name][...], value)
    last = max(path.glob("shard.*"), key=lambda file: (len(file.name), file.name))
    assert any(last.read_bytes()[-8:])
