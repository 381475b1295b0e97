"""A restart leaves valid HDF5."""

import h5py
import histories
import numpy as np
from helpers import FILE, add_steps, create


def test_a_restart_that_brings_back_a_large_attribute():
    sizes = dict(zip("abcdefg", [1, 1, 1, 3000, 1000, 3000, 1000], strict=True))
    with create() as out:
        out.attrs.update({name: np.ones(size) for name, size in sizes.items()})
        add_steps(out, 0, 1)
        out.attrs["f"] = np.ones(1000)
        add_steps(out, 2)
    create("a", restart_at=1).close()
    with h5py.File(FILE) as file:
        assert {name: it.sum() for name, it in file.attrs.items() if len(name) == 1} == sizes


def test_random_histories_read_alike_in_h5py():
    for seed in range(15):
        histories.play(seed)
