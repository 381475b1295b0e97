"""TensorStore, for samples by number: uncompressed zarr 3, with a chunk for each.

The setting "shard" gives the samples in a file, if that is more than one.
"""

import os
from collections.abc import Callable
from typing import Any

import tensorstore as ts

from contenders import Array, Sample, Settings

WRITTEN_AT_ONCE = 1024


def spec(path: str) -> Settings:
    context = {"file_io_concurrency": {"limit": 32}, "file_io_sync": False}
    return {"driver": "zarr3", "kvstore": {"driver": "file", "path": path}, "context": context}


def open_in_bucket(url: str, settings: Settings) -> Callable[[Any], Any]:
    """The cache has room for the shards' indexes, which are never checked again."""
    bucket, _, path = url.removeprefix("s3://").partition("/")
    place = {"driver": "s3", "bucket": bucket, "path": f"{path}/"}
    place |= {"endpoint": os.environ["AWS_ENDPOINT_URL"], "aws_region": os.environ["AWS_REGION"]}
    context = {
        "s3_request_concurrency": {"limit": 256},
        "cache_pool": {"total_bytes_limit": (64 << 20) * bool(settings.get("shard"))},
    }
    whole = {"driver": "zarr3", "kvstore": place, "context": context, "recheck_cached_data": False}
    store = ts.open(whole, read=True).result()
    return lambda key: store[key].read().result()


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
