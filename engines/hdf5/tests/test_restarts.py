"""Any history of attributes and restarts leaves valid HDF5, and reads back."""

import h5py
import histories
import numpy as np
from helpers import BUILD, FILE, add_steps, create, run

import stepwell as sw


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


def test_a_copy_gets_the_attributes_of_each_step():
    with create() as out:
        out.attrs["a large one keeps the chain of changes long"] = np.ones(2000)
        for number in range(30):
            out.attrs[f"a{number % 7}"] = number // 14
            out.attrs.pop(f"a{number % 5}", None)
            add_steps(out, number, number)
    run(BUILD / "tools" / "stepwell", "convert", FILE, "copy.sw")
    with sw.open(FILE) as source, sw.open("copy.sw") as copy:
        for old, new in zip(source.steps, copy.steps, strict=True):
            assert histories.plain(new.attrs) == histories.plain(old.attrs)
