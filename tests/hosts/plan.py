"""What job.py writes, and test_hosts.py expects."""

import numpy as np

STORING = ["flush", "hold", "hdf5"]
ENGINES = [*STORING, "null"]
FOLLOWED = [*STORING, "stream"]
AGGREGATORS = [1, 4, 5]
STEPS = 3


def small_row(rank, step):
    return np.random.default_rng([0, rank, step]).integers(256, size=32, dtype="u1")


def large_row(rank, step):
    return np.random.default_rng([1, rank, step]).integers(256, size=2**17, dtype="u1")
