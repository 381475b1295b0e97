"""zarr, on one rank and for unique names only. The settings are keywords of create_array."""

from typing import Any

import zarr

from contenders import Array, Index, Settings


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
