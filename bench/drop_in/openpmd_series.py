"""Usage: openpmd_series.py write|read PATH ENGINE ITERATIONS. Prints the time and the peak."""

import json
import os
import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import openpmd_api as io

MESH, PARTICLES = np.arange(256.0).reshape(16, 16), np.arange(100.0)


def components(iteration: Any) -> list[tuple[Any, Any]]:
    position = iteration.particles["e"]["position"]
    return [(iteration.meshes["rho"], MESH), (position["x"], PARTICLES)]


def write(path: str, options: str, count: int) -> None:
    series = io.Series(path, io.Access.create_linear, options)
    for index in range(count):
        iteration = series.snapshots()[index]
        for component, values in components(iteration):
            component.reset_dataset(io.Dataset(values.dtype, values.shape))
            component.store_chunk(values + index)
        iteration.close()
    series.close()


def read(path: str, options: str, count: int) -> None:
    series = io.Series(path, io.Access.read_linear, options)
    right = 0
    for index, iteration in series.snapshots().items():
        pairs = [(each.load_chunk(), values) for each, values in components(iteration)]
        iteration.close()
        right += all(np.array_equal(found, values + index) for found, values in pairs)
    series.close()
    if right != count:
        sys.exit("error: wrong values were read back")


def main() -> None:
    action, path, engine, count = sys.argv[1:]
    os.environ["OPENPMD_BP5_GROUPENCODING_MAX_STEPS"] = "0"
    options = {"iteration_encoding": "group_based"}
    began = time.perf_counter()
    {"write": write, "read": read}[action](
        f"{path}.{engine.lower()}", json.dumps(options), int(count)
    )
    seconds = time.perf_counter() - began
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps({f"{action}_s": seconds, f"{action}_mib": int(kib) / 1024}))


main()
