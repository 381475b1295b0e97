"""TensorStore, for samples by number: uncompressed zarr 3, with a chunk for each.

The setting "shard" gives the samples in a file, if that is more than one.
"""

from typing import Any

import tensorstore as ts

from contenders import Array, Sample, Settings

WRITTEN_AT_ONCE = 1024


def spec(path: str) -> Settings:
    context = {"file_io_concurrency": {"limit": 32}, "file_io_sync": False}
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}, "context": context}


class Samples:
    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None:
        shape = sample(0)[1].shape
        layout = ts.ChunkLayout(
            read_chunk_shape=(1, *shape), write_chunk_shape=(settings.get("shard", 1), *shape)
        )
        store = ts.open(
            spec(path), create=True, dtype=ts.uint8, shape=(count, *shape), chunk_layout=layout
        ).result()
        for first in range(0, count, WRITTEN_AT_ONCE):
            end = min(first + WRITTEN_AT_ONCE, count)
            store[first:end] = [sample(number)[1].copy() for number in range(first, end)]

    def __init__(self, path: str, settings: Settings) -> None:
        self.store = ts.open(spec(path), read=True).result()

    def read(self, numbers: list[int], names: list[str], out: Array) -> Any:
        return self.store[numbers].read().result()
