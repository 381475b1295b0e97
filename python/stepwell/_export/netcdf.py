"""From a dataset to netCDF-4."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

import h5netcdf
import h5py
import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell._export.arrays import Exporter, Store, Variable
from stepwell._export.job import Job
from stepwell._pieces import boxes

NAME = re.compile(r"[\w\x80-\U0010ffff][^\0-\x1f\x7f/]*(?<! )")
LONGEST_NAME = 255
RESERVED = {"CLASS", "DIMENSION_LIST", "DIMENSION_LABELS", "NAME", "REFERENCE_LIST"}
RESERVED |= {"_NCProperties", "_Netcdf4Coordinates", "_Netcdf4Dimid", "_nc3_strict"}
HAS_NUL = "netCDF ends a string at a NUL"


def set_attributes(owner: Any, attrs: Mapping[str, NDArray[Any]]) -> None:
    for name, values in attrs.items():
        if values.dtype == object:
            owner.attrs[name] = values.tolist()
        else:
            owner.attrs[name] = values.astype("i1") if values.dtype == bool else values


class NetCDF(Store):
    title = "netCDF"

    def __init__(self, file: h5netcdf.File) -> None:
        self.groups = {"/": file}

    def name_obstacle(self, name: str) -> str | None:
        is_plain = NAME.fullmatch(name) and unicodedata.is_normalized("NFC", name)
        fits = is_plain and len(name.encode()) <= LONGEST_NAME
        return None if fits else f"netCDF does not allow the name {quote(name)}"

    def attribute_obstacle(self, name: str, values: NDArray[Any]) -> str | None:
        if name in RESERVED:
            return "netCDF keeps that name for itself"
        if values.ndim > 1 or (values.dtype == object and values.size == 0):
            return "netCDF takes only a value or a row of values"
        if values.dtype == object and any("\0" in text for text in values.flat):
            return HAS_NUL
        return self.name_obstacle(name)

    def values_obstacle(self, variable: Variable) -> str | None:
        if variable.dtype.kind == "c":
            return "netCDF has no complex numbers"
        if variable.dtype == bool:  # This is how xarray stores them.
            variable.dtype, variable.attrs["dtype"] = np.dtype("i1"), "bool"
        if variable.dtype == object:
            pieces = map(variable.read, boxes(variable.shape, variable.sides))
            if any("\0" in text for piece in pieces for text in piece.flat):
                return HAS_NUL
        return None

    def add_group(self, path: str, attrs: Mapping[str, Any]) -> None:
        if path not in self.groups:
            self.groups[path] = self.groups["/"].create_group(path)
        set_attributes(self.groups[path], attrs)

    def around(self, path: str) -> list[Any]:
        """Return a group and those that it lies in."""
        return [self.groups[str(at)] for at in (path, *PurePosixPath(path).parents)]

    def add_variable(self, path: str, name: str, variable: Variable) -> Any:
        group = self.groups[path]
        for dim, length in zip(variable.dims, variable.shape, strict=True):
            # A coordinate of a group further out applies only if its dimension is not made anew.
            scopes = [group] if dim == name else self.around(path)
            if not any(dim in scope.dimensions for scope in scopes):
                group.dimensions[dim] = length
        dtype = h5py.string_dtype() if variable.dtype == object else variable.dtype
        target = group.create_variable(name, variable.dims, dtype, fillvalue=variable.masked)
        set_attributes(target, variable.attrs)
        return target


def export(job: Job, dataset: sw.Dataset, length: int) -> None:
    with h5netcdf.File(job.target, "w", locking=False) as file:
        Exporter(job, dataset, length, NetCDF(file)).run()
