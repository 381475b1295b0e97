"""Compression of real arrays, which a first program gathers in an .npz file for all contenders."""

from importlib.resources import files
from pathlib import Path
from time import perf_counter

import numpy as np

from workloads import Measures, Store, expect

# Those of scikit-image's samples that need no download and never were JPEG files.
SAMPLES = (
    "astronaut brick camera cell chelsea coffee coins grass gravel ihc moon motorcycle_left "
    "motorcycle_right page text"
)


def gather_images(store: Store, samples: str, count: int) -> Measures:
    from PIL import Image

    folder = files("skimage") / "data"
    names = SAMPLES.split()[:count]
    np.savez(samples, *(np.asarray(Image.open(str(folder / f"{name}.png"))) for name in names))
    return {}


def gather_heat(store: Store, samples: str, every: int) -> Measures:
    """Take fields from the store, which the heat example wrote."""
    import stepwell as sw

    with sw.open(store.path) as dataset:
        np.savez(samples, *dataset["T"][every - 1 :: every])
    return {}


def round_trip(store: Store, samples: str) -> Measures:
    arrays = dict(np.load(samples))
    raw = sum(array.nbytes for array in arrays.values())

    began = perf_counter()
    writer = store.writer()
    for name, array in arrays.items():
        writer.write(name, array, array.shape, (0,) * array.ndim)
    writer.close()
    write_seconds = perf_counter() - began

    for path in filter(Path.is_file, store.paths()):
        path.read_bytes()  # into the page cache
    began = perf_counter()
    reader = store.reader()
    found = {name: reader.read(name) for name in arrays}
    reader.close()
    read_seconds = perf_counter() - began

    for name, array in arrays.items():
        expect(found[name], array)
    return {
        "ratio": raw / store.size(),
        "write_rate": raw / 1e6 / write_seconds,
        "read_rate": raw / 1e6 / read_seconds,
    }
