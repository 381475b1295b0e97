"""h5py, with no flush before the end.

The settings are "file" and "dataset", which hold keywords of File and of create_dataset, and
"low_level", which goes around h5py's classes to its wrappers of the C calls.
"""

from collections.abc import Callable, Sequence
from typing import Any

import h5py
import numpy as np

from contenders import Array, Index, Settings, block_key, plane_key

ALL = h5py.h5s.ALL


class Writer:
    def __init__(self, path: str, settings: Settings, comm: Any) -> None:
        parallel = {} if comm is None else {"driver": "mpio", "comm": comm}
        self.file = h5py.File(path, "x", **parallel, **settings.get("file", {}))
        self.options = settings.get("dataset", {})
        self.low_level = settings.get("low_level", False)

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        if block.shape != shape:
            dataset = self.file.create_dataset(name, shape, block.dtype, **self.options)
            dataset[block_key(start, block)] = block
        elif self.low_level:
            kind, space = h5py.h5t.py_create(block.dtype), h5py.h5s.create_simple(shape)
            h5py.h5d.create(self.file.id, name.encode(), kind, space).write(ALL, ALL, block, kind)
        else:
            self.file.create_dataset(name, data=block, **self.options)

    def append(self, name: str, value: Array) -> None:
        if name not in self.file:
            shape = value.shape
            self.file.create_dataset(
                name, (0, *shape), value.dtype, maxshape=(None, *shape), chunks=(1, *shape)
            )
        dataset = self.file[name]
        dataset.resize(len(dataset) + 1, axis=0)
        dataset[-1] = value

    def write_blocks(self, name: str, shape: Index, blocks: Sequence[tuple[Index, Array]]) -> None:
        first = blocks[0][1]
        dataset = self.file.create_dataset(name, shape, first.dtype, chunks=first.shape)
        for start, block in blocks:
            dataset[block_key(start, block)] = block

    def close(self) -> None:
        self.file.close()


def read_field(path: str, settings: Settings, name: str, field: str) -> Any:
    with h5py.File(path, "r", **settings.get("file", {})) as file:
        return file[name].fields(field)[()]


class Reader:
    def __init__(self, path: str, settings: Settings) -> None:
        self.file = h5py.File(path, "r", **settings.get("file", {}))
        self.low_level = settings.get("low_level", False)

    def read(self, name: str) -> Any:
        if not self.low_level:
            return self.file[name][()]
        dataset = h5py.h5d.open(self.file.id, name.encode())
        value = np.empty(dataset.shape, dataset.dtype)
        dataset.read(ALL, ALL, value)
        return value

    def visit_names(self, visit: Callable[[str], None]) -> None:
        """In one pass, and in the order stored, which spares HDF5 a sort."""
        self.file.id.links.iterate(lambda name: visit(name.decode()), order=h5py.h5.ITER_NATIVE)

    def series(self, name: str, point: Index) -> Any:
        return self.file[name][(slice(None), *point)]

    def plane(self, name: str, axis: int, index: int) -> Any:
        return self.file[name][plane_key(axis, index)]

    def close(self) -> None:
        self.file.close()
