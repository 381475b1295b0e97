"""From a dataset to Zarr, in version 2 of the format, which all of its readers know."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray
from zarr import consolidate_metadata, create_array, create_group
from zarr.storage import LocalStore

import stepwell as sw
from stepwell._errors import quote
from stepwell._export.arrays import Exporter, Store, Variable
from stepwell._export.job import Job

DIMENSIONS = "_ARRAY_DIMENSIONS"
RESERVED = re.compile(r"zarr\.json|\.z(array|attrs|group|metadata)|.*[\\/].*", re.DOTALL)
LONGEST_NAME = 255


def as_json(attrs: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: values.tolist() for name, values in attrs.items()}


class Zarr(Store):
    title = "Zarr"

    def __init__(self, path: str) -> None:
        self.folder = LocalStore(path)

    def name_obstacle(self, name: str) -> str | None:
        fits = not RESERVED.fullmatch(name) and len(name.encode()) <= LONGEST_NAME
        return None if fits else f"Zarr does not allow the name {quote(name)}"

    def attribute_obstacle(self, name: str, values: NDArray[Any]) -> str | None:
        return "xarray keeps that name for itself" if name == DIMENSIONS else None

    def add_group(self, path: str, attrs: Mapping[str, Any]) -> None:
        create_group(self.folder, path=path, attributes=as_json(attrs), zarr_format=2)

    def add_variable(self, path: str, name: str, variable: Variable) -> Any:
        return create_array(
            self.folder,
            name=posixpath.join(path, name),
            shape=variable.shape,
            dtype=str if variable.dtype == object else variable.dtype,
            chunks=variable.sides,
            fill_value=variable.masked,
            attributes={**as_json(variable.attrs), DIMENSIONS: list(variable.dims)},
            zarr_format=2,
            # Without a fill value, a chunk that is not there has no defined values.
            config={"write_empty_chunks": True},
        )


def export(job: Job, dataset: sw.Dataset, length: int) -> None:
    store = Zarr(job.target)
    Exporter(job, dataset, length, store).run()
    consolidate_metadata(store.folder, zarr_format=2)
