"""Shuffled batches of patches, as a training loop reads them."""

import random
from time import perf_counter

import numpy as np

from workloads import Measures, Store, expect
from workloads.patches import Patch, name_of


def write(store: Store, count: int, side: int) -> Measures:
    patch = Patch(side, 1)
    store.samples.write(
        store.path, store.settings, count, lambda i: (name_of(i), patch.numbered(i))
    )
    store.sync()
    return {}


def read(store: Store, count: int, side: int, batch: int) -> Measures:
    """Time reading every patch once from an open dataset. Each batch ends up in one array."""
    numbers = random.Random(3).sample(range(count), count)
    names = [name_of(number) for number in numbers]
    patch = Patch(side, 1)
    samples = store.samples(store.path, store.settings)
    out = np.ones((batch, *patch.pixels.shape), np.uint8)
    seconds = 0.0
    for first in range(0, count, batch):
        wanted = numbers[first : first + batch]
        began = perf_counter()
        found = samples.read(wanted, names[first : first + batch], out)
        seconds += perf_counter() - began
        expect(found.reshape(batch, -1).view(np.uint64)[:, 0], np.array(wanted, np.uint64))
        expect(found[-1], patch.numbered(wanted[-1]))
    return {"rate": count / seconds}
