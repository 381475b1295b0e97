"""Variables as viewers want them: numbers of VTK's types, with the components in a last axis."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell._pieces import Box, boxes, lengths, piece_shape
from stepwell._types import DType, is_number

MOST_COMPONENTS = 9  # that an axis is taken for without being told

# Is told the name of a variable that is left out, and why.
Omit: TypeAlias = Callable[[str, object], None]


class UnfitError(Exception):
    """Says why a variable cannot be shown."""


class Source:
    """A variable, or one field of its records, with the step by which it is judged."""

    def __init__(self, series: sw.Series, step: int, field: str | None = None) -> None:
        self.series, self.field = series, field
        self.name = series.name if field is None else f"{series.name}.{field}"
        self.once = len(series) == 1
        self.sample = self.at(step)
        self.transposed = False  # Its rows lie along its second axis, as in Fortran's pos(n, 3).

    def at(self, step: int) -> sw.Array:
        array = self.series.at(step)
        try:
            return array if self.field is None else array.field(self.field)
        except (sw.TypeMismatchError, sw.ArgumentError, KeyError):
            raise UnfitError(f"it has no field {quote(self.field)} in step {step}") from None

    def latest(self, step: int) -> sw.Array | None:
        """Geometry holds until it is written again."""
        position = self.series.position(step + 1)
        return self.at(self.series.steps[position - 1]) if position else None

    def near(self, step: int) -> sw.Array:
        """Return the latest, or else the first: a program may write its coordinates last."""
        array = self.latest(step)
        return self.at(self.series.steps[0]) if array is None else array

    def current(self, step: int) -> sw.Array | None:
        """Values belong to their own step, unless they were written only once."""
        array = self.latest(step)
        return array if array is not None and (self.once or array.step == step) else None

    def split(self) -> list[Source]:
        """Return a source for each field of records, or else this one."""
        prefix = "" if self.field is None else f"{self.field}."
        names = self.sample.dtype.names or ()
        parts = (Source(self.series, self.sample.step, prefix + name) for name in names)
        return [leaf for part in parts for leaf in part.split()] or [self]


@dataclass(frozen=True)
class Field:
    """Values in one step. `read` gives those of a box, with one more axis for the components."""

    name: str
    shape: tuple[int, ...]  # z, y and x on a grid, and otherwise the number of rows
    components: int
    dtype: DType
    version: object  # Steps in which this is equal have the same values.
    read: Callable[[Box], NDArray[Any]]
    on_cells: bool = False
    stored_order: tuple[int, ...] = (0,)  # of the axes of `shape`, from the slowest

    @property
    def sides(self) -> tuple[int, ...]:
        """The shape of the pieces, each of which is contiguous where it is stored."""
        stored = [self.shape[axis] for axis in self.stored_order]
        sides = piece_shape(stored, self.components * self.dtype.itemsize)
        return tuple(sides[self.stored_order.index(axis)] for axis in range(len(sides)))

    def pieces(self) -> Iterator[tuple[Box, NDArray[Any]]]:
        return ((box, self.read(box)) for box in boxes(self.shape, self.sides))

    def part(self, box: Box) -> Field:
        def read(inner: Box) -> NDArray[Any]:
            pairs = zip(box, inner, strict=True)
            return self.read(tuple(slice(a.start + b.start, a.start + b.stop) for a, b in pairs))

        return replace(self, shape=lengths(box), version=(self.version, box), read=read)


def shown_type(array: sw.Array) -> tuple[DType, int]:
    """Return the type that a viewer gets, and how many numbers of it make one element."""
    dtype = array.dtype
    if not is_number(dtype) or dtype.char in "gG":
        raise UnfitError(f"viewers have no type {quote(array.type)}")
    if dtype.kind == "c":
        return np.dtype(f"f{dtype.itemsize // 2}"), 2
    if dtype.kind in "biu":
        return np.dtype("u1" if dtype.kind == "b" else dtype.str), 1
    return np.dtype(f"f{max(4, dtype.itemsize)}"), 1


def as_shown(values: NDArray[Any], shape: tuple[int, ...], dtype: DType) -> NDArray[Any]:
    values = np.ascontiguousarray(values).reshape(*shape, -1)
    return values.view(dtype) if values.dtype.kind == "c" else values.astype(dtype, copy=False)


def check_whole(array: sw.Array) -> None:
    if not array.local and array.fill is None and not array.covered:
        raise UnfitError(f"it has gaps in step {array.step}, and no fill value")


def is_scalar(array: sw.Array) -> bool:
    return not array.local and not array.joined and array.shape in ((), (1,))


def scalar_field(name: str, array: sw.Array) -> Field:
    if not is_scalar(array):
        raise UnfitError(f"it is no longer a scalar in step {array.step}")
    check_whole(array)
    dtype, parts = shown_type(array)
    return Field(name, (1,), parts, dtype, array.step, lambda _: as_shown(array[...], (1,), dtype))


class Table:
    """An array as rows. The blocks of a local one lie end to end."""

    def __init__(self, array: sw.Array, transposed: bool = False) -> None:
        if array.ndim == 0 or (transposed and array.ndim != 2):
            raise UnfitError(f"it has no rows in step {array.step}")
        self.array, self.transposed = array, transposed
        shapes = [block.shape for block in array.blocks] if array.local else [array.shape]
        shapes = [shape[::-1] for shape in shapes] if transposed else shapes
        self.starts = [0, *itertools.accumulate(shape[0] for shape in shapes)]
        self.rows: int = self.starts[-1]
        widths = {math.prod(shape[1:]) for shape in shapes if shape[0]}
        if len(widths) > 1 or 0 in widths:
            raise UnfitError(f"its rows are empty or of different lengths in step {array.step}")
        self.width: int = widths.pop() if widths else 1

    def parts(self, span: slice) -> Iterator[tuple[int, NDArray[Any]]]:
        """Yield the rows in `span` a block at a time, with the block's index."""
        index = bisect.bisect_right(self.starts, span.start) - 1
        while self.starts[index] < span.stop:
            first, end = self.starts[index : index + 2]
            if first < end:
                block = self.array.blocks[index] if self.array.local else self.array
                rows = slice(max(span.start - first, 0), min(span.stop, end) - first)
                yield index, block[:, rows].T if self.transposed else block[rows]
            index += 1

    def field(self, name: str) -> Field:
        check_whole(self.array)
        dtype, parts = shown_type(self.array)

        def read(box: Box) -> NDArray[Any]:
            blocks = [rows.reshape(len(rows), -1) for _, rows in self.parts(box[0])]
            values = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
            return as_shown(values, lengths(box), dtype)

        return Field(name, (self.rows,), self.width * parts, dtype, self.array.step, read)
