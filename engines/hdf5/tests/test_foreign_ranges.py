"""Another program's file has no stored ranges, and a search misses none of its values."""

import h5py
import numpy as np
from helpers import FILE

import stepwell as sw


def test_ranges_and_searches_go_by_the_values():
    values = np.random.default_rng(1).normal(size=(700, 1001))  # more than is read at once
    values[0, 0], values[-1, -1], values[3, 4] = np.nan, 1e30, -1e9
    with h5py.File(FILE, "w") as file:
        file["v"], file["nan"], file["empty"], file["one"] = values, [np.nan], np.zeros(0), 7
    with sw.open(FILE) as dataset:
        step = dataset.steps[0]
        assert step["v"].range == dataset["v"].range == (-1e9, 1e30)
        assert [block.shape for block in step["v"].find(1e29)] == [values.shape]
        assert list(dataset["v"].find(1e29)) == [0]
        assert not list(step["v"].find(1e31))
        assert step["one"].range == (7, 7)
        for name in "nan", "empty":
            assert step[name].range is None
            assert not list(step[name].find())
