"""Reads a file with one bit flipped, many times, and prints how often that was noticed.

Usage: flipped.py COUNT
"""

import random
import sys
from pathlib import Path

import numpy as np
from helpers import FILE, create

import stepwell as sw


def everything_in(path):
    with sw.open(path) as dataset:
        return [dict(dataset.attrs)] + [
            (name, np.asarray(array[...]).tolist(), dict(array.attrs))
            for step in dataset.steps
            for name, array in step.items()
        ]


with create() as out:
    out.attrs["title"] = "heat"
    for step in range(3):
        with out.step():
            out.write("chunked", np.arange(600) + step, attrs={"units": "K"})
            out.write("small", [step, 1])
            out.write("words", ["one", "two" * 30])
expected = everything_in(FILE)
intact = Path(FILE).read_bytes()
generator = random.Random(1)
noticed = 0
for _ in range(int(sys.argv[1])):
    damaged = bytearray(intact)
    damaged[generator.randrange(len(intact))] ^= 1 << generator.randrange(8)
    Path("damaged.h5").write_bytes(damaged)
    try:
        assert everything_in("damaged.h5") == expected
    except sw.CorruptError:
        noticed += 1
print(noticed)
