"""zarr, on one rank and for unique names only. The settings are keywords of create_array."""

import os
from collections.abc import Callable
from typing import Any

import obstore.store
import zarr

from contenders import Array, Index, Settings


def open_in_bucket(url: str, settings: Settings) -> Callable[[Any], Any]:
    zarr.config.set({"async.concurrency": 256})
    bucket = obstore.store.S3Store.from_url(
        url, endpoint=os.environ["AWS_ENDPOINT_URL"], client_options={"allow_http": True}
    )
    array = zarr.open_array(zarr.storage.ObjectStore(bucket, read_only=True), mode="r")
    return lambda key: array.oindex[key]


class Writer:
    def __init__(self, path: str, settings: Settings, comm: None) -> None:
        self.group = zarr.open_group(path, mode="w-")
        self.settings = settings

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        self.group.create_array(name, data=block, **self.settings)

    def close(self) -> None:
        self.group.store.close()


class Reader:
    def __init__(self, path: str, settings: Settings) -> None:
        self.group: Any = zarr.open_group(path, mode="r")

    def read(self, name: str) -> Any:
        return self.group[name][...]

    def close(self) -> None:
        self.group.store.close()
