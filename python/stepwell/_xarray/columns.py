"""One variable across some steps, as the single lazy array that xarray wants.

Opening looks at the description of every step. A read then only has to check, by their fingerprint,
that these are still the steps at the path.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

import stepwell as sw
from stepwell._casting import cast, is_same
from stepwell._dims import DIMS, dims_of
from stepwell._errors import quote
from stepwell._types import common_dtype

if TYPE_CHECKING:
    from xarray.backends import CachingFileManager

# Rising step numbers. Evenly spaced ones are always a range, which takes no memory.
Steps: TypeAlias = range | NDArray[np.int64]

# The attributes that say what the values mean: steps that differ in one cannot share an array.
MEANING = (
    DIMS,
    "_FillValue",
    "_Unsigned",
    "add_offset",
    "calendar",
    "missing_value",
    "scale_factor",
    "units",
)


def as_steps(numbers: Iterable[int]) -> Steps:
    even, rest = range(0), iter(numbers)
    for number in rest:
        if len(even) > 1 and number != even[-1] + even.step:
            return np.fromiter(itertools.chain(even, [number], rest), np.int64)
        even = range(even[0], number + 1, number - even[-1]) if even else range(number, number + 1)
    return even


def steps_holding(series: sw.Series, wanted: Steps) -> Steps:
    if not isinstance(wanted, range):
        held = (n for n in map(int, wanted) if series.position(n) < series.position(n + 1))
        return as_steps(held)
    within = series.steps[series.position(wanted.start) : series.position(wanted.stop)]
    if len(within) == wanted.stop - wanted.start:
        return wanted
    return as_steps(filter(wanted.__contains__, within))


def steps_shown(ds: sw.Dataset, series: sw.Series, wanted: Steps) -> Steps:
    """A value that has outlived its dropped step is chosen with the oldest step that is kept."""
    if len(wanted) and series.steps[-1] < wanted[0] == ds.first_step:
        return as_steps(series.steps)
    return steps_holding(series, wanted)


class Form:
    """What all steps of a variable must share. A `MismatchError` says why they do not."""

    def __init__(self, array: sw.Array) -> None:
        self.step, self.shape, self.type = array.step, array.shape, array.type
        self.stored_dtype = array.dtype
        self.attrs = dict(array.attrs)
        self.changing: set[str] = set()
        self._check(array, {})
        self.dims = dims_of(array, self.attrs)

    @property
    def dtype(self) -> np.dtype[Any]:
        """Without the metadata of strings."""
        return np.dtype(object) if self.stored_dtype.kind == "O" else self.stored_dtype

    def _check(self, array: sw.Array, changes: Mapping[str, Any]) -> None:
        if array.local:
            raise sw.MismatchError(f"it is local in step {array.step}, so it has no global shape")
        if array.shape != self.shape:
            raise self._mismatch("shape", self.shape, array.shape, array)
        for name in filter(changes.__contains__, MEANING):
            before, now = self.attrs.get(name), changes[name]
            if not is_same(before, now):
                shown = (quote(np.asarray(value).tolist()) for value in (before, now))
                raise self._mismatch(name, next(shown), next(shown), array)

    def _mismatch(self, what: str, before: object, now: object, array: sw.Array) -> Exception:
        return sw.MismatchError(
            f"it has {what} {before} in step {self.step} but {now} in step {array.step}"
        )

    def widen(self, array: sw.Array, changes: Mapping[str, Any]) -> None:
        """Take in the next step's type, and note the attributes in which it differs."""
        self._check(array, changes)
        if array.type != self.type:
            if (common := common_dtype(self.stored_dtype, array.dtype)) is None:
                raise self._mismatch("type", self.type, array.type, array)
            self.stored_dtype = common
        for name, value in changes.items():
            if name not in self.changing and not is_same(value, self.attrs.get(name)):
                self.changing.add(name)

    def amend(self, last: sw.Array, newest: Mapping[str, Any]) -> None:
        """Take in the changes that were made to the attributes after the `last` step.

        The stored numbers mean what their steps said, so no such change may replace that.
        """
        stored = last.attrs
        for name in (stored.keys() | newest.keys()) - self.changing:
            if is_same(stored.get(name), newest.get(name)):
                continue
            if name in stored and decodes(name, stored[name]):
                continue
            if name in newest:
                self.attrs[name] = newest[name]
            else:
                del self.attrs[name]
        self.dims = dims_of(last, self.attrs)

    def constant_attrs(self) -> dict[str, Any]:
        return {n: value for n, value in self.attrs.items() if n != DIMS and n not in self.changing}


def decodes(name: str, value: object) -> bool:
    """Tell whether xarray turns the stored numbers into others by this attribute."""
    return " since " in str(value) if name == "units" else name in MEANING and name != DIMS


def form_of(series: sw.Series, steps: Steps) -> Form:
    form = Form(series.at(steps[0]))
    # A lone step may be a dropped one, which `_changes` cannot open.
    for array, changes in series._changes(steps) if len(steps) > 1 else ():
        form.widen(array, changes)
    if steps[-1] == series.steps[-1]:
        form.amend(series.at(steps[-1]), series.attrs)
    return form


def block_chunks(array: sw.Array) -> list[tuple[int, ...]]:
    """On each axis, the lengths between the edges of blocks that cut through no other block."""
    spans: list[set[tuple[int, int]]] = [set() for _ in array.shape]
    for block in array.blocks:
        if all(block.shape):
            for axis, start, count in zip(spans, block.start, block.shape, strict=True):
                axis.add((start, start + count))
    chunks = []
    for axis, length in zip(spans, array.shape, strict=True):
        edges, reach = {0, length}, 0
        for start, end in sorted(axis):
            if start >= reach:
                edges.add(start)
            reach = max(reach, end)
        chunks.append(tuple(np.diff(sorted(edges)).tolist()) or (0,))
    return chunks


class Column(BackendArray):
    """It pickles as a path and a description, so a Dask worker opens the dataset for itself."""

    def __init__(
        self, files: CachingFileManager[Any], ds: sw.Dataset, series: sw.Series, steps: Steps
    ) -> None:
        self.files, self.name, self.steps = files, series.name, steps
        self.form = form_of(series, steps)
        self.shape, self.dtype = (len(steps), *self.form.shape), self.form.dtype
        self.pin = ds._pin(max(int(steps[-1]), ds.first_step) + 1)

    def __getitem__(self, key: indexing.ExplicitIndexer) -> Any:
        # A list of steps reads just those; on other axes, xarray asks for the span of a list.
        if isinstance(key, indexing.OuterIndexer) and isinstance(key.tuple[0], np.ndarray):
            others = [type(key)((int(position), *key.tuple[1:])) for position in key.tuple[0]]
            if others:
                return np.stack([self[other] for other in others])
        # Older xarrays cannot take the span of no points.
        if isinstance(key, indexing.VectorizedIndexer):
            lists = [item for item in key.tuple if isinstance(item, np.ndarray)]
            if len(lists) == len(self.shape) and any(item.size == 0 for item in lists):
                return np.empty(np.broadcast_shapes(*(item.shape for item in lists)), self.dtype)
        return indexing.explicit_indexing_adapter(
            key, self.shape, indexing.IndexingSupport.BASIC, self.read
        )

    def read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        picks = [range(length)[item] for item, length in zip(key, self.shape, strict=True)]
        positions = picks[0] if isinstance(picks[0], range) else range(picks[0], picks[0] + 1)
        shape = [len(pick) for pick in picks[1:] if isinstance(pick, range)]
        values = np.empty((len(positions), *shape), self.dtype)
        with self.files.acquire_context() as ds:
            ds._check_pin(self.pin)
            try:
                for row, position in enumerate(positions):
                    step = self.steps[position]
                    is_dropped = len(self.steps) == 1 and step < ds.first_step
                    array = ds[self.name].at(step) if is_dropped else ds._array(self.name, step)
                    self._read_step(array, key[1:], values[row, ...])
            except sw.TypeMismatchError as error:
                raise sw.MismatchError(
                    f"dataset {quote(ds.path)}, variable {quote(self.name)}: {error}; open a part "
                    "of the run with steps="
                ) from None
        return values if isinstance(picks[0], range) else values[0, ...]

    def _read_step(self, array: sw.Array, key: tuple[Any, ...], out: NDArray[Any]) -> None:
        if array.dtype == self.dtype:
            array.read(key, out=out)
            return
        try:
            out[...] = cast(np.asarray(array[key]), self.dtype, True)
        except sw.TypeMismatchError:
            raise sw.TypeMismatchError(
                f"{self.dtype} cannot hold its values of type {array.type} in step {array.step}"
            ) from None
