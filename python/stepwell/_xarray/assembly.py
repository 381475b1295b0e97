"""Lays variables out along dimensions. It invents no value, and names whatever it leaves out."""

from __future__ import annotations

import hashlib
import os
import pickle
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.core import indexing

import stepwell as sw
from stepwell._casting import is_same
from stepwell._errors import quote
from stepwell._xarray.columns import Column, Steps, as_steps, block_chunks, steps_holding

if TYPE_CHECKING:
    from xarray.backends import CachingFileManager

STEP = "step"
LEFT_OUT = "stepwell.left_out"


class Entry(NamedTuple):
    column: Column
    dims: tuple[str, ...]  # without the step's
    static: bool  # a coordinate that needs no step dimension


def plain(attrs: Mapping[str, Any]) -> dict[str, Any]:
    """Arrays of strings become lists, which xarray can write to other formats."""
    return {
        name: value.tolist() if isinstance(value, np.ndarray) and value.dtype == object else value
        for name, value in attrs.items()
    }


def listed_coordinates(attrs: Mapping[str, Any]) -> list[str]:
    """By the CF convention."""
    listed = attrs.get("coordinates")
    return listed.split() if isinstance(listed, str) else []


def steps_in_effect(series: sw.Series, wanted: range) -> Steps:
    """A coordinate holds until it is written again, so it may come from outside `wanted`."""
    first = max(series.position(wanted[0] + 1) - 1, 0)
    end = max(series.position(wanted[-1] + 1), first + 1)
    return as_steps(np.fromiter(series.steps[first:end], np.int64))


def is_constant(series: sw.Series, column: Column) -> bool:
    first = series.at(column.steps[0])[...]
    return all(is_same(first, series.at(step)[...]) for step in column.steps[1:])


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


class Assembly:
    def __init__(self, files: CachingFileManager[Any], ds: sw.Dataset, steps: range) -> None:
        self.files, self.ds, self.steps = files, ds, steps
        to_the_end = not steps or steps[-1] == len(ds.steps) - 1
        self.attrs = plain(ds.attrs if to_the_end else ds.steps[steps[-1]].attrs)
        self.entries: dict[str, Entry] = {}
        self.left_out: dict[str, str] = {}

    def leave_out(self, name: str, reason: object) -> None:
        self.entries.pop(name, None)
        self.left_out[name] = str(reason)

    def add(self, name: str, coordinate: bool) -> None:
        series = self.ds[name]
        steps = steps_holding(series, self.steps)
        coordinate = coordinate and series.at(series.steps[0]).ndim > 0
        if coordinate and len(steps) < len(self.steps):
            steps = steps_in_effect(series, self.steps)
        if len(steps) == 0:
            self.leave_out(name, "none of the chosen steps holds it")
            return
        try:
            column = Column(self.files, self.ds, series, steps)
            unnamed = (f"dim{axis}_{length}" for axis, length in enumerate(column.form.shape))
            dims = column.form.dims or tuple(unnamed)
            # Only what xarray will load anyway, as an index, is read to compare its steps.
            index = coordinate and dims == (name,)
            static = is_constant(series, column) if index else coordinate and len(steps) == 1
        except (sw.MismatchError, sw.UnsupportedError) as error:
            self.leave_out(name, error)
        else:
            self.entries[name] = Entry(column, dims, static)

    def gather(self, names: dict[str, bool], dropped: set[str]) -> None:
        """Add the chosen variables, and the coordinates that they name."""
        coordinates = set(listed_coordinates(self.attrs))
        for name in names:
            self.add(name, coordinate=False)
        for entry in self.entries.values():
            coordinates.update(entry.column.form.dims or ())
            coordinates.update(listed_coordinates(entry.column.form.constant_attrs()))
        for name in sorted(coordinates - dropped):
            if name in self.entries and not self.entries[name].dims:
                continue  # A scalar is laid out alike either way.
            if name in self.ds and self.steps:
                self.left_out.pop(name, None)
                self.add(name, coordinate=True)
        self.settle_lengths()
        for name, reason in self.left_out.items():
            if names.get(name):
                where = f"dataset {quote(self.ds.path)}, variable {quote(name)}"
                raise sw.MismatchError(f"{where}: {reason}")

    def settle_lengths(self) -> None:
        """A dimension has its coordinate's length, or else that in the first variable by name."""
        owners: dict[str, tuple[int, str]] = {}
        for name in sorted(
            self.entries, key=lambda name: (self.entries[name].dims != (name,), name)
        ):
            lengths = dict(
                zip(self.entries[name].dims, self.entries[name].column.form.shape, strict=True)
            )
            clashes = [dim for dim in lengths if dim in owners and owners[dim][0] != lengths[dim]]
            if clashes:
                dim, (length, owner) = clashes[0], owners[clashes[0]]
                self.leave_out(
                    name,
                    f"its dimension {quote(dim)} has length {lengths[dim]}, but {length} in "
                    f"{quote(owner)}",
                )
            else:
                owners = {dim: (length, name) for dim, length in lengths.items()} | owners

    def step_dims(self, taken: set[str]) -> dict[str, str]:
        """Variables in the same steps share a dimension. The one with most steps is `step`."""
        by_steps: dict[object, str] = {}
        dims = {}
        for name in sorted(self.entries, key=lambda n: (-len(self.entries[n].column.steps), n)):
            if not self.entries[name].static:
                steps = self.entries[name].column.steps
                key = steps if isinstance(steps, range) else steps.tobytes()
                if key not in by_steps:
                    by_steps[key] = unused(f"{STEP}_{name}", taken) if by_steps else STEP
                    taken.add(by_steps[key])
                dims[name] = by_steps[key]
        return dims

    def variable(self, entry: Entry, dims: tuple[str, ...]) -> xr.Variable:
        column = entry.column
        lazy = indexing.LazilyIndexedArray(column)
        blocks = block_chunks(self.ds.steps[column.steps[0]][column.name])
        attrs = plain(column.form.constant_attrs())
        if column.form.changing:
            self.left_out[column.name] = (
                f"only its attributes {quote(sorted(column.form.changing))}, which change"
            )
        if entry.static:
            lazy = lazy[indexing.BasicIndexer((0, *[slice(None)] * len(dims)))]
        chunks = dict(zip(dims, blocks if entry.static else [1, *blocks], strict=True))
        variable = xr.Variable(dims, lazy, attrs, {"preferred_chunks": chunks})
        # An index is loaded anyway, and older xarrays would make it from all steps of a lazy one.
        return variable.load() if entry.static and entry.dims == (column.name,) else variable

    def identity(self) -> str:
        """Return a digest of all that the values of the variables depend on."""
        digest = hashlib.blake2b(os.fsencode(self.ds.path), digest_size=16)
        for name, (column, dims, static) in sorted(self.entries.items()):
            steps = int(column.steps[0]), len(column.steps)
            digest.update(repr((name, dims, static, steps, column.pin)).encode())
            for item in sorted(column.form.constant_attrs().items()):
                digest.update(pickle.dumps(item))
        return digest.hexdigest()

    def finish(self) -> xr.Dataset:
        taken = {STEP, *self.entries, *(dim for e in self.entries.values() for dim in e.dims)}
        renamed = {STEP: unused(STEP, taken)}
        step_dims = self.step_dims(taken | {renamed[STEP]})
        variables = {}
        for name, entry in sorted(self.entries.items()):
            dims = tuple(renamed.get(dim, dim) for dim in entry.dims)
            if not entry.static:
                dims = (step_dims[name], *dims)
                if dims[0] not in variables:
                    steps = entry.column.steps
                    if isinstance(steps, range):
                        steps = np.arange(steps.start, steps.stop, steps.step)
                    variables[dims[0]] = xr.Variable(dims[:1], steps)
            variables[renamed.get(name, name)] = self.variable(entry, dims)
        if self.left_out:
            self.attrs[LEFT_OUT] = [
                f"{quote(n)}: {why}" for n, why in sorted(self.left_out.items())
            ]
        return xr.Dataset(variables, attrs=self.attrs)
