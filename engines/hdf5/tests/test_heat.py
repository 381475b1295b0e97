"""One compiled program, retargeted by its parameter file alone."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import BUILD, assert_same_bits, run

import stepwell as sw

ROWS, COLUMNS, STEPS = 61, 40, 3


@pytest.fixture(scope="module")
def plates():
    """The same sums as heat.c's, in the same order."""
    plate = np.full((ROWS + 2, COLUMNS + 2), 280.0)
    plate[0] = 400.0
    inside = plate[1:-1, 1:-1]
    result = []
    for _ in range(STEPS):
        for _ in range(20):
            around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
            inside += 0.125 * (around - 4 * inside)
        result.append(inside.copy())
    return np.array(result)


# The quick cases have every pair of settings, and the slow ones complete the triples.
CASES = [
    pytest.param(engine, aggregators, codec, marks=[pytest.mark.slow] if (i + j + k) % 3 else [])
    for i, engine in enumerate(["flush", "hold", "hdf5"])
    for j, aggregators in enumerate([1, 2, 4])
    for k, codec in enumerate(["none", "zlib", "zstd", "lz4"])
]


@pytest.mark.parametrize(("engine", "aggregators", "codec"), CASES)
def test_heat_reads_back_identical(plates, engine, aggregators, codec):
    settings = {"engine": engine, "aggregators": aggregators, "compression": codec, "sync": "none"}
    Path("io.json").write_text(json.dumps(settings))
    size = (f"--rows={ROWS}", f"--columns={COLUMNS}", f"--steps={STEPS}")
    run(BUILD / "examples" / "heat" / "heat", *size, "plate", "io.json", ranks=4)
    with sw.open("plate") as dataset:
        assert_same_bits(dataset["T"][:], plates)
        assert dataset.attrs["title"] == "Heat in a plate"
        assert dataset.steps[-1]["T"].attrs["units"] == "K"
    assert h5py.is_hdf5("plate") == (engine == "hdf5")
    if engine != "hdf5":
        return
    with h5py.File("plate") as file:
        stored = [file[f"Step{step}/T"] for step in range(file.attrs["NumSteps"])]
        assert_same_bits([it[...] for it in stored], plates)
        assert file.attrs["title"] == "Heat in a plate"
        for it in stored:
            assert (it.attrs["units"], it.compression) == ("K", None if codec == "none" else "gzip")
