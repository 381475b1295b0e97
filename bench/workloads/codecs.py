"""Compression of whole arrays, and small reads of compressed ones."""

import math
import re
import sysconfig
from pathlib import Path
from time import perf_counter

import numpy as np

from workloads import Measures, Store, expect
from workloads.samples import turbulent_field

METADATA = re.compile(r"catalog|header|names.*|steps")


def data_size(store: Store) -> int:
    """Without a native dataset's metadata, or the list that stands for it beside a bare codec."""
    files = filter(Path.is_file, store.paths())
    return sum(path.stat().st_size for path in files if not METADATA.fullmatch(path.name))


def round_trip(store: Store, samples: str, least_bytes: int, error: float, flat: bool) -> Measures:
    """The samples are repeated up to `least_bytes`. With `flat`, they lose their shapes."""
    given = [array.ravel() if flat else array for array in np.load(samples).values()]
    given *= math.ceil(least_bytes / sum(array.nbytes for array in given))
    arrays = {str(number): array for number, array in enumerate(given)}
    raw = sum(array.nbytes for array in given)

    began = perf_counter()
    writer = store.writer()
    for name, array in arrays.items():
        writer.write(name, array, array.shape, (0,) * array.ndim)
    writer.close()
    write_seconds = perf_counter() - began

    reader = store.reader()
    for name, array in arrays.items():  # which also brings them into the page cache
        found = reader.read(name)
        if not error:
            expect(found, array)
        elif found.dtype != array.dtype or np.abs(found.astype("f8") - array).max() > error:
            raise SystemExit("error: values were read back beyond the bound")
    reader.close()
    began = perf_counter()
    reader = store.reader()
    for name in arrays:
        reader.read(name)
    reader.close()
    read_seconds = perf_counter() - began
    return {
        "ratio": raw / data_size(store),
        "disk_ratio": raw / store.size(),
        "write_rate": raw / 1e6 / write_seconds,
        "read_rate": raw / 1e6 / read_seconds,
    }


def planes(store: Store, side: int) -> Measures:
    """The worst of the three axes: the share of the block in the chunks that a plane crosses."""
    import stepwell as sw

    field = turbulent_field(side)
    writer = store.writer()
    writer.write("field", field, field.shape, (0, 0, 0))
    writer.close()
    with sw.open(store.path, "r", **store.settings) as dataset:
        array = dataset.steps[0]["field"]
        began = perf_counter()
        expect(array[...], field)
        whole = perf_counter() - began
        seconds = []
        for axis in range(3):
            began = perf_counter()
            plane = array[(*[slice(None)] * axis, side // 2)]
            seconds.append(perf_counter() - began)
            expect(plane, field.take(side // 2, axis))
        share = max(array.blocks[0].chunk or field.shape) / side
    return {"share": share, "plane_time": max(seconds) * 1e3, "whole_time": whole * 1e3}


def text_rows(store: Store, steps: int, reads: int) -> Measures:
    """The rows are the paragraphs of Python's own library, in steps of about 1 MiB."""
    import stepwell as sw

    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    rows = [row for path in sources for row in path.read_text(errors="replace").split("\n\n")]
    each = len(rows) * 2**20 // sum(len(row) + 8 for row in rows)
    rows = (rows * steps)[: each * steps]
    with sw.open(store.path, "x", **store.settings) as out:
        for first in range(0, len(rows), each):
            with out.step():
                out.write("text", rows[first : first + each], join=True)
    numbers = np.random.default_rng(0).integers(len(rows), size=reads).tolist()
    with sw.open(store.path) as dataset:
        stored = dataset["text"].rows
        expect(stored[:], np.array(rows, object))
        began = perf_counter()
        for number in numbers:
            stored[number]
        seconds = perf_counter() - began
    raw = sum(len(row.encode()) + 8 for row in rows)
    return {"row_time": seconds / reads * 1e6, "ratio": raw / data_size(store)}
