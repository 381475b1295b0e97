"""An array of records, read whole and by field."""

from time import perf_counter

import numpy as np

from workloads import Measures, Store, expect

PARTICLE = np.dtype([("id", "i8"), ("pos", "f8", 3), ("velocity", "f8", 3), ("mass", "f8")])


def one_field(store: Store, count: int) -> Measures:
    records = np.random.default_rng(0).random((count, 8)).view(PARTICLE)[:, 0]
    records["id"] = np.arange(count)
    began = perf_counter()
    writer = store.writer()
    writer.write("particles", records, records.shape, (0,))
    writer.close()
    measures = {"write_time": (perf_counter() - began) * 1e3}

    reader = store.reader()
    expect(reader.read("particles"), records)  # which also brings them into the page cache
    began = perf_counter()
    reader.read("particles")
    measures["whole_time"] = (perf_counter() - began) * 1e3
    reader.close()

    began = perf_counter()
    ids = store.module.read_field(store.path, store.settings, "particles", "id")
    measures["field_time"] = (perf_counter() - began) * 1e3
    expect(ids, records["id"])
    return measures
