"""Runs in a Python whose ADIOS2 has its HDF5 engine: adios2_peer.py write|read FILE

`read` prints what ADIOS2 finds in each step, as JSON.
"""

import json
import sys

import adios2
import numpy as np


def write(stream):
    for number, _ in enumerate(stream.steps(3)):
        stream.write("T", np.arange(6.0).reshape(2, 3) + number, [2, 3], [0, 0], [2, 3])
        for name in ["mesh/x", "/abs/y", "late"][: number + 1]:
            stream.write(name, np.arange(3, dtype="i2") * number, [3], [0], [3])
        stream.write("label", f"step {number}")
        stream.write("n", number)
        stream.write("wave", np.array([1 + 2j]), [1], [0], [1])
        stream.write_attribute("units", "K", "T")
        stream.write_attribute("units", "m", "mesh/x")
        stream.write_attribute("title", "run")
        stream.write_attribute("names", ["a", "bcd"])
        stream.write_attribute("levels", np.arange(3.0))


def read(stream):
    steps = [
        {
            "variables": {name: stream.read(name) for name in stream.available_variables()},
            "attributes": {
                name: stream.read_attribute(name) for name in stream.available_attributes()
            },
        }
        for _ in stream.steps()
    ]
    print(json.dumps(steps, default=lambda it: str(it) if isinstance(it, complex) else it.tolist()))


if __name__ == "__main__":
    action, path = sys.argv[1:]
    library = adios2.Adios()
    io = library.declare_io("peer")
    io.set_engine("HDF5")
    with adios2.Stream(io, path, action[0]) as opened:
        {"write": write, "read": read}[action](opened)
