"""Reading and writing in a bucket. A dataset is written to the store's path, and read at `url`."""

import importlib
import random
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np

from contenders import Array, plane_key
from workloads import Measures, Store, expect
from workloads.patches import Patch, name_of

PLANES = 4  # on each axis; no two share a chunk
STEP_BYTES = 32 << 20


def open_zarr(store: Store, url: str) -> Callable[[Any], Array]:
    """Gives what reads a key from a zarr array, by either library."""
    read: Callable[[Any], Array] = store.module.open_in_bucket(url, store.settings)
    return read


def read_batches(store: Store, url: str, count: int, side: int, batch: int, runs: int) -> Measures:
    """The first batch makes the connections, and is not timed."""
    order = random.Random(3).sample(range(count), batch * runs)
    patch = Patch(side, 1)
    out = np.ones((batch, *patch.pixels.shape), np.uint8)
    samples = store.samples(url, store.settings) if store.library == "stepwell" else None
    read = None if samples else open_zarr(store, url)
    seconds = []
    for first in range(0, len(order), batch):
        wanted = order[first : first + batch]
        names = list(map(name_of, wanted))
        began = perf_counter()
        found = samples.read(wanted, names, out) if samples else read and read(wanted)
        seconds.append(perf_counter() - began)
        expect(np.asarray(found), np.array([patch.numbered(i).copy() for i in wanted]))
    return {"seconds": float(np.mean(seconds[1:]))}


def write_field(store: Store, samples: str) -> Measures:
    field = np.load(samples)["arr_0"]
    if store.library == "stepwell":
        writer = store.writer()
        writer.append("field", field)
        writer.close()
    else:
        zarr = importlib.import_module("zarr")
        shards = field.shape if store.settings.get("shard") else None
        chunks = (min(store.settings["chunk"], len(field)),) * 3
        codec = zarr.codecs.BloscCodec(cname="zstd", clevel=1, shuffle="shuffle")
        zarr.create_array(store.path, data=field, chunks=chunks, shards=shards, compressors=codec)
    return {}


def read_planes(store: Store, url: str, samples: str) -> Measures:
    """Each axis has a reader of its own, whose first plane is not timed."""
    field = np.load(samples)["arr_0"]
    measures = {}
    for axis in range(3):
        seconds = []
        if store.library == "stepwell":
            read = store.module.sw.open(url, **store.settings).steps[0]["field"].__getitem__
        else:
            read = open_zarr(store, url)
        for index in range(1, len(field), len(field) // PLANES):
            began = perf_counter()
            plane = read(plane_key(axis, index))
            seconds.append(perf_counter() - began)
            expect(plane, field[plane_key(axis, index)])
        measures[f"axis{axis}_ms"] = 1e3 * float(np.mean(seconds[1:]))
    return measures


def noise(size: int) -> Array:
    return np.random.default_rng(5).integers(1 << 63, size=size // 8)


def write_bulk(store: Store, url: str, size: int) -> Measures:
    """Time open to close."""
    values = noise(size)
    began = perf_counter()
    writer = store.module.Writer(url, store.settings, None)
    for part in np.split(values, max(size // STEP_BYTES, 1)):
        writer.append("bulk", part)
    writer.close()
    return {"seconds": perf_counter() - began}


def read_bulk(store: Store, url: str, size: int) -> Measures:
    """Time reading all steps from an open dataset, into memory that has been touched."""
    with store.module.sw.open(url, **store.settings) as dataset:
        series = dataset["bulk"]
        out = np.ones(series.shape, np.int64)
        began = perf_counter()
        series.read(out=out)
        seconds = perf_counter() - began
    expect(out.reshape(-1), noise(size))
    return {"seconds": seconds}
