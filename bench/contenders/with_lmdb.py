"""LMDB, for samples by name. The settings are "readahead", and "threads" that copy."""

from concurrent.futures import ThreadPoolExecutor

import lmdb
import numpy as np

from contenders import Array, Sample, Settings


class Samples:
    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None:
        size = 2 * count * sample(0)[1].nbytes + (1 << 20)
        with lmdb.open(path, map_size=size) as store, store.begin(write=True) as change:
            for name, value in map(sample, range(count)):
                change.put(name.encode(), value.tobytes())

    def __init__(self, path: str, settings: Settings) -> None:
        self.store = lmdb.open(path, readonly=True, lock=False, readahead=settings["readahead"])
        self.threads = settings.get("threads", 1)
        self.pool = ThreadPoolExecutor(self.threads)

    def read(self, numbers: list[int], names: list[str], out: Array) -> Array:
        rows = out.reshape(len(names), -1)

        def copy(first: int) -> None:
            with self.store.begin(buffers=True) as view:
                for i in range(first, len(names), self.threads):
                    rows[i] = np.frombuffer(view.get(names[i].encode()), out.dtype)

        list((map if self.threads == 1 else self.pool.map)(copy, range(self.threads)))
        return out
