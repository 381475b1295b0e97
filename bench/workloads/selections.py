"""Small parts of large data: one point through all steps, and a plane through all blocks."""

import itertools
from time import perf_counter

import numpy as np

from contenders import Array, block_key, plane_key
from workloads import Measures, Store, expect

POINT = (5, 7)
BLOCKS_PER_AXIS = 4
PLANES = 8


def noise(*shape: int) -> Array:
    return np.random.default_rng(4).random(shape)


def write_series(store: Store, steps: int, shape: list[int]) -> Measures:
    field = noise(*shape)
    writer = store.writer()
    for step in range(steps):
        writer.append("field", field + step)
    writer.close()
    return {}


def read_series(store: Store, steps: int, shape: list[int]) -> Measures:
    began = perf_counter()
    reader = store.reader()
    values = reader.series("field", POINT)
    seconds = perf_counter() - began
    reader.close()
    expect(values, noise(*shape)[POINT] + np.arange(steps))
    return {"ms": seconds * 1e3}


def write_cube(store: Store, side: int) -> Measures:
    cube = noise(side, side, side)
    edge = side // BLOCKS_PER_AXIS
    starts = itertools.product(range(0, side, edge), repeat=3)
    corner = cube[:edge, :edge, :edge]
    blocks = [(start, cube[block_key(start, corner)].copy()) for start in starts]
    writer = store.writer()
    writer.write_blocks("cube", cube.shape, blocks)
    writer.close()
    return {}


def read_planes(store: Store, side: int) -> Measures:
    """Time each plane on a reader of its own, so that none is served from a library's cache."""
    cube = noise(side, side, side)
    measures = {}
    for axis in range(3):
        seconds = []
        for index in range(1, side, side // PLANES):
            reader = store.reader()
            began = perf_counter()
            plane = reader.plane("cube", axis, index)
            seconds.append(perf_counter() - began)
            reader.close()
            expect(plane, cube[plane_key(axis, index)])
        measures[f"axis{axis}_ms"] = float(np.median(seconds)) * 1e3
    return measures
