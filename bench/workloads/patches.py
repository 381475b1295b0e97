"""A step for each RGB patch, under a name of its own."""

import random
import statistics
from time import perf_counter

import numpy as np

from contenders import Array
from workloads import Growth, Measures, Store, expect

OPENINGS = 15
OPENING_SECONDS = 0.5  # no further opening starts after this


def name_of(number: int) -> str:
    return f"{number}_slide.png"


class Patch:
    """Noise. The first eight bytes of each rank's rows hold the patch's number."""

    def __init__(self, side: int, ranks: int) -> None:
        self.pixels = np.random.default_rng(1).integers(0, 256, (side, side, 3), np.uint8)
        self.stamps = self.pixels.reshape(ranks, -1).view(np.uint64)[:, 0]

    def numbered(self, number: int) -> Array:
        self.stamps[:] = number
        return self.pixels


def write(store: Store, count: int, side: int) -> Measures:
    """Time open to close. The ranks share the rows of each patch."""
    pixels = Patch(side, store.ranks).pixels
    shape, start = pixels.shape, (store.rank * side // store.ranks, 0, 0)
    rows = np.split(pixels, store.ranks)[store.rank]
    stamp = rows.data.cast("B").cast("Q")

    store.barrier()
    began = perf_counter()
    writer = store.writer()
    for number in range(count):
        stamp[0] = number
        writer.write(name_of(number), rows, shape, start)
    writer.close()
    store.barrier()
    closed = perf_counter()
    store.sync()
    store.barrier()
    synced = perf_counter()

    payload = count * pixels.size + sum(len(name_of(number)) for number in range(count))
    return {
        "seconds": closed - began,
        "synced_seconds": synced - began,
        "metadata_bytes": (store.size() - payload) / count,
    }


def time_steps(store: Store, count: int, side: int) -> Measures:
    """Time each step of a serial writer, and watch its memory."""
    patch = Patch(side, 1)
    seconds = np.ones(count)
    growth = Growth()
    writer = store.writer()
    for number in range(count):
        name, pixels = name_of(number), patch.numbered(number)
        began = perf_counter()
        writer.write(name, pixels, pixels.shape, (0, 0, 0))
        seconds[number] = perf_counter() - began
    writer.close()
    return {
        "growth_mib": growth.mib(),
        "median_us": float(np.median(seconds)) * 1e6,
        "slowest_ms": float(seconds.max()) * 1e3,
    }


def check(store: Store, count: int, side: int, writers: int = 1, every: int = 1) -> Measures:
    patch = Patch(side, writers)
    reader = store.reader()
    for number in range(count - 1, -1, -every):
        expect(reader.read(name_of(number)), patch.numbered(number))
    reader.close()
    return {}


def open_one(store: Store, count: int, side: int) -> Measures:
    """Time opening and reading one patch, several times, and watch the memory of the first."""
    patch = Patch(side, 1)
    numbers = random.Random(2).sample(range(count), OPENINGS)
    seconds: list[float] = []
    growths = []
    for number in numbers:
        growth = Growth()
        began = perf_counter()
        reader = store.reader()
        pixels = reader.read(name_of(number))
        seconds.append(perf_counter() - began)
        growths.append(growth.mib())
        reader.close()
        del reader
        expect(pixels, patch.numbered(number))
        if sum(seconds) > OPENING_SECONDS:
            break
    return {"open_ms": statistics.median(seconds) * 1e3, "open_mib": growths[0]}


def list_names(store: Store, count: int, side: int) -> Measures:
    listed = digest = 0

    def visit(name: str) -> None:
        nonlocal listed, digest
        listed += 1
        digest += hash(name)

    growth = Growth()
    began = perf_counter()
    reader = store.reader()
    reader.visit_names(visit)
    measures = {"list_rate": count / (perf_counter() - began), "list_mib": growth.mib()}
    reader.close()
    if listed != count or digest != sum(hash(name_of(number)) for number in range(count)):
        raise SystemExit("error: wrong names were listed")
    return measures


def read_shuffled(store: Store, count: int, side: int) -> Measures:
    """Time reading every patch once, in a random order, from an open dataset."""
    numbers = random.Random(3).sample(range(count), count)
    names = [name_of(number) for number in numbers]
    reader = store.reader()
    began = perf_counter()
    low_bytes = [reader.read(name).item(0) for name in names]
    seconds = perf_counter() - began
    reader.close()
    expect(np.array(low_bytes), np.array(numbers) % 256)
    return {"rate": count / seconds}
