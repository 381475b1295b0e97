"""Gathers variables with their coordinates. It invents no value, and names what it leaves out."""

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
from stepwell._xarray.columns import Column, Steps, as_steps, block_chunks, steps_shown

if TYPE_CHECKING:
    from xarray.backends import CachingFileManager

LEFT_OUT = "stepwell.left_out"


class Entry(NamedTuple):
    column: Column
    dims: tuple[str, ...]  # without the step's, until it is placed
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


def steps_in_effect(series: sw.Series, wanted: Steps) -> Steps:
    """A coordinate holds until it is written again, so it may come from outside `wanted`."""
    first = max(series.position(wanted[0] + 1) - 1, 0)
    end = max(series.position(wanted[-1] + 1), first + 1)
    return as_steps(series.steps[first:end])


def is_constant(series: sw.Series, column: Column) -> bool:
    first = series.at(column.steps[0])[...]
    return all(is_same(first, series.at(step)[...]) for step in column.steps[1:])


class Assembly:
    """The variables of one group, by their names within it. A `prefix` of None is all as one."""

    def __init__(
        self,
        files: CachingFileManager[Any],
        ds: sw.Dataset,
        steps: Steps,
        prefix: str | None = None,
    ) -> None:
        self.files, self.ds, self.steps = files, ds, steps
        self.prefix, self.is_group = prefix or "", prefix is not None
        self.attrs: dict[str, Any] = {}
        if self.prefix in ("", "/"):
            to_the_end = len(steps) == 0 or steps[-1] == len(ds.steps) - 1
            self.attrs = plain(ds.attrs if to_the_end else ds.steps[steps[-1]].attrs)
        self.entries: dict[str, Entry] = {}
        self.left_out: dict[str, str] = {}
        # `lay_out` gives the entries their final names, and all their dimensions.
        self.placed: dict[str, Entry] = {}

    def leave_out(self, name: str, reason: object) -> None:
        self.entries.pop(name, None)
        self.left_out[name] = str(reason)

    def add(self, name: str, coordinate: bool) -> None:
        series = self.ds[self.prefix + name]
        steps = steps_shown(self.ds, series, self.steps)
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

    def gather(
        self, names: dict[str, bool], dropped: set[str], wanted: Collection[str] = ()
    ) -> set[str]:
        """Add the chosen variables, and the coordinates that they name or that are `wanted`.

        Return the coordinates that are not here.
        """
        coordinates = {*wanted, *listed_coordinates(self.attrs)}
        for name in names:
            self.add(name, coordinate=False)
        for entry in self.entries.values():
            coordinates.update(entry.column.form.dims or ())
            coordinates.update(listed_coordinates(entry.column.form.constant_attrs()))
        for name in sorted(coordinates):
            if self.prefix + name in dropped or (self.is_group and "/" in name):
                continue
            if name in self.entries and not self.entries[name].dims:
                continue  # A scalar is laid out alike either way.
            if self.prefix + name in self.ds and len(self.steps):
                self.left_out.pop(name, None)
                self.add(name, coordinate=True)
        self.settle_lengths()
        for name, reason in self.left_out.items():
            if names.get(name):
                where = f"dataset {quote(self.ds.path)}, variable {quote(self.prefix + name)}"
                raise sw.MismatchError(f"{where}: {reason}")
        for name, entry in self.entries.items():
            if changing := sorted(entry.column.form.changing):
                self.left_out[name] = f"only its attributes {quote(changing)}, which change"
        return coordinates - self.entries.keys()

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

    def variable(self, name: str) -> xr.Variable:
        column, dims, static = self.placed[name]
        lazy = indexing.LazilyIndexedArray(column)
        blocks = block_chunks(self.ds[column.name].at(column.steps[0]))
        if static:
            lazy = lazy[indexing.BasicIndexer((0, *[slice(None)] * len(dims)))]
        chunks = dict(zip(dims, blocks if static else [1, *blocks], strict=True))
        attrs = plain(column.form.constant_attrs())
        variable = xr.Variable(dims, lazy, attrs, {"preferred_chunks": chunks})
        # An index is loaded anyway, and older xarrays would make it from all steps of a lazy one.
        return variable.load() if static and dims == (name,) else variable

    def identity(self) -> str:
        """Return a digest of all that the values of the variables depend on."""
        digest = hashlib.blake2b(os.fsencode(self.ds.path), digest_size=16)
        for name, (column, dims, static) in sorted(self.entries.items()):
            steps = int(column.steps[0]), len(column.steps)
            digest.update(repr((name, dims, static, steps, column.pin)).encode())
            for item in sorted(column.form.constant_attrs().items()):
                digest.update(pickle.dumps(item))
        return digest.hexdigest()

    def omissions(self) -> list[str]:
        return [f"{quote(self.prefix + n)}: {why}" for n, why in sorted(self.left_out.items())]

    def finish(self) -> xr.Dataset:
        variables = {}
        for name, entry in self.placed.items():
            if not entry.static and entry.dims[0] not in variables:
                steps = entry.column.steps
                if isinstance(steps, range):
                    steps = np.arange(steps.start, steps.stop, steps.step)
                variables[entry.dims[0]] = xr.Variable(entry.dims[:1], steps)
            variables[name] = self.variable(name)
        omissions = {LEFT_OUT: self.omissions()} if self.left_out else {}
        return xr.Dataset(variables, attrs=self.attrs | omissions)
