"""Plays random histories of attributes, steps and restarts, and reads each with h5py too.

Usage: histories.py SEED COUNT
"""

import os
import random
import sys
import tempfile
from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np
from helpers import FILE, create, verify

import stepwell as sw

# On each side of the sizes at which HDF5 stores an attribute in another way.
SIZES = [1, 1, 1, 400, 1000, 3000, 9000]


def plain(attrs: Mapping[str, Any]) -> dict[str, Any]:
    return {name: np.asarray(attrs[name]).tolist() for name in attrs if name[0] == "a"}


def change(out: sw.Writer, attrs: dict[str, Any], dice: random.Random) -> None:
    for _ in range(dice.choice([0, 1, 1, 7])):
        name, size, token = f"a{dice.randrange(12)}", dice.choice(SIZES), dice.randrange(3)
        if name in attrs and dice.random() < 0.3:
            del out.attrs[name], attrs[name]
        else:
            value = str(token) * size if dice.random() < 0.2 else np.full(size, float(token))
            out.attrs[name] = attrs[name] = value


def play(seed: int) -> None:
    dice = random.Random(seed)
    steps: list[dict[str, Any]] = []
    attrs: dict[str, Any] = {}
    for writer in range(dice.randrange(2, 5)):
        params: dict[str, Any] = {"sync": dice.choice(["none", "close"])}
        if steps and dice.random() < 0.7:
            params["restart_at"] = kept = dice.randrange(len(steps))
            del steps[kept:]
            attrs = dict(steps[-1]) if steps else {}
        with create("a" if writer else "w", **params) as out:
            for _ in range(dice.randrange(5)):
                change(out, attrs, dice)
                with out.step():
                    out.write("v", np.full(dice.choice(SIZES), len(steps)))
                steps.append(dict(attrs))
            change(out, attrs, dice)
        with h5py.File(FILE) as file, sw.open(FILE) as dataset:
            assert plain(file.attrs) == plain(dataset.attrs) == plain(attrs), seed
            assert len(file) == len(dataset.steps) == len(steps), seed
            for number, step in enumerate(dataset.steps):
                assert plain(step.attrs) == plain(steps[number]), seed
                assert set(file[f"Step{number}/v"][:]) == set(step["v"][:]) == {number}, seed
    assert verify()[0] == 0, seed


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for each in range(first, first + count):
            play(each)
    print(f"{count} histories")
