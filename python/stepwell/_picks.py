"""A key with index arrays or masks, taken apart by NumPy's rules.

It comes to a list of points on some axes, and a range on each of the others. The values are read
point by point, and then shown in the order of NumPy's result.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import ArgumentError, BoundsError, Error, IndexingError, quote

Indices = NDArray[np.intp]

_MOST_AXES = 32  # NumPy broadcasts no more, and an array has at most twice as many


class Picks:
    """With `first`, the first axis runs across arrays, so a slice of it also becomes points.

    Such a slice starts at `first` by default.
    """

    def __init__(self, key: Any, shape: tuple[int, ...], first: int | None = None) -> None:
        self.ranges: dict[int, range] = {}
        self._indices: dict[int, Indices] = {}
        self._lengths: list[int] = []  # of the result's axes that no index array gives
        self._directions: list[int] = []
        self._shape, self._first = shape, first
        self._across: tuple[int, range] | None = None  # that slice, and its place in _lengths

        items = _items_of(key)
        unnamed = len(shape) - sum(map(_axes_taken, items))
        if unnamed < 0:
            raise IndexingError(f"too many indices: {len(shape) - unnamed} for the shape {shape}")
        shapes, positions, place = [], [], 0
        for position, item in enumerate(items):
            if item is None:
                self._add_length(1, 1)
            elif item is Ellipsis:
                for _ in range(unnamed):
                    self._add_slice(slice(None))
            elif isinstance(item, slice):
                self._add_slice(item)
            else:
                shapes.append(self._add_array(item))
                positions.append(position)
                place = len(self._lengths)
        # Index arrays that stand apart give the result's first axes.
        together = positions and positions[-1] - positions[0] < len(positions)
        self._broadcast(shapes, place if together else 0)

    def can_fill(self, out: object) -> bool:
        """Whether the values may go into `out` just as they are read."""
        return (
            type(out) is np.ndarray
            and out.flags.carray
            and out.dtype.isnative
            and out.dtype.names is None  # Its padding may be other fields.
            and self._order == sorted(self._order)
            and -1 not in self._directions
            and not any(np.may_share_memory(out, indices) for indices in self._indices.values())
        )

    def lowest(self, axis: int) -> int:
        return int(self._from_origin(axis, self._indices[axis]).min())

    def points(self, start: int, stop: int) -> dict[int, Indices]:
        """Return the indices of some of the `count` points, by axis."""
        return {
            axis: self._from_origin(axis, np.broadcast_to(indices, self._grid).flat[start:stop])
            for axis, indices in sorted(self._indices.items())
        }

    def arrange(self, values: NDArray[Any]) -> Any:
        """Return the result, as a view of values that have an axis of points before the ranges."""
        as_read = values.reshape([self.shape[axis] for axis in self._order])
        turns: Any = (*(slice(None, None, direction) for direction in self._directions), ...)
        return as_read.transpose([self._order.index(axis) for axis in range(as_read.ndim)])[turns]

    @property
    def _axis(self) -> int:
        return len(self.ranges) + len(self._indices) + (self._across is not None)

    def _add_length(self, length: int, direction: int) -> None:
        self._lengths.append(length)
        self._directions.append(direction)

    def _add_slice(self, item: slice) -> None:
        axis = self._axis
        if axis == 0 and self._first is not None:
            numbers = range_of(item, self._shape[0], self._first)
            self._across = len(self._lengths), numbers
            self._add_length(len(numbers), 1)
            return
        numbers = range_of(item, self._shape[axis])
        self._add_length(len(numbers), -1 if numbers.step < 0 else 1)
        self.ranges[axis] = numbers[:: self._directions[-1]]

    def _add_array(self, item: NDArray[Any]) -> tuple[int, ...]:
        """Return the shape that it takes part in broadcasting with."""
        axis = self._axis
        if item.dtype != bool:
            self._indices[axis] = item
            return item.shape
        if item.ndim == 0:
            return (int(item),)
        lengths = self._shape[axis : axis + item.ndim]
        # NumPy lets an empty axis of a mask stand for any length.
        if any(own not in (0, length) for own, length in zip(item.shape, lengths, strict=True)):
            raise IndexingError(f"a mask has shape {item.shape}, but its axes have {lengths}")
        self._indices.update(enumerate(item.nonzero(), axis))
        return self._indices[axis].shape

    def _broadcast(self, shapes: list[tuple[int, ...]], place: int) -> None:
        if max(map(len, shapes), default=0) >= _MOST_AXES or len(self._lengths) > _MOST_AXES:
            raise IndexingError("the key adds too many dimensions")
        try:
            grid = np.broadcast_shapes(*shapes)
        except ValueError:
            raise IndexingError(f"index arrays of shapes {shapes} do not broadcast") from None
        for axis, indices in self._indices.items():
            if indices.ndim == 0 or math.prod(grid) > 0:
                _check_bounds(indices, axis, self._shape[axis])
        self.shape = (*self._lengths[:place], *grid, *self._lengths[place:])
        self._directions[place:place] = [1] * len(grid)

        # The result's axes in the order of reading: the slice across arrays, points, ranges.
        of_points = [*range(place, place + len(grid))]
        others = [axis for axis in range(len(self.shape)) if axis not in of_points]
        if self._across is not None:
            position, numbers = self._across
            of_points.insert(0, others.pop(position))
            across = np.arange(numbers.start, numbers.stop, numbers.step)
            self._indices[0] = across.reshape(len(numbers), *[1] * len(grid))
            grid = (len(numbers), *grid)
        self._order, self._grid, self.count = of_points + others, grid, math.prod(grid)

    def _from_origin(self, axis: int, given: NDArray[Any]) -> Indices:
        indices = given.astype(np.intp, copy=False)
        return np.where(indices < 0, indices + self._shape[axis], indices)


def range_of(item: slice, length: int, first: int = 0) -> range:
    """Return the numbers that a slice selects. An end that is left out stands for `first`."""
    try:
        numbers = range(length)[item]
    except TypeError:
        raise IndexingError(f"a slice takes integers or None, not {quote(item)}") from None
    except ValueError:
        raise ArgumentError("a slice's step cannot be zero") from None
    if numbers.step > 0 and item.start is None:
        numbers = range(first, numbers.stop, numbers.step)
    if numbers.step < 0 and item.stop is None:
        numbers = range(numbers.start, first - 1, numbers.step)
    start = numbers.start if numbers else 0
    return numbers if len(numbers) > 1 else range(start, start + len(numbers))


def leading_index(key: Any, length: int, first: int, default: int) -> int:
    """Return an index that the key selects on the first axis, as far as its length can tell."""
    item = next(item for item in _items_of(key) if item is Ellipsis or _axes_taken(item))
    if item is Ellipsis:
        return default
    if isinstance(item, slice):
        return next(iter(range_of(item, length, first)), default)
    if item.dtype == bool and len(item) != length:
        return default
    found = (item.nonzero()[0] if item.dtype == bool else item).flat[:1].tolist()
    return int(found[0]) % length if found and -length <= found[0] < length else default


def not_an_index(item: object) -> IndexingError:
    return IndexingError(
        "a key takes integers, slices, ..., None, and arrays of integers or booleans, not "
        + quote(item)
        + "; field() gives a field of records" * isinstance(item, str)
    )


def _items_of(key: Any) -> list[Any]:
    """The key with one ellipsis, and with arrays for all but that, slices and None."""
    items = [_as_item(item) for item in (key if isinstance(key, tuple) else (key,))]
    ellipses = sum(item is Ellipsis for item in items)
    if ellipses > 1:
        raise IndexingError("a key can have only one ellipsis (...)")
    return items if ellipses else [*items, ...]


def _as_item(item: Any) -> Any:
    if item is None or item is Ellipsis or isinstance(item, slice):
        return item
    try:
        array = np.asarray(item)
        if array.size == 0 and not isinstance(item, np.ndarray):
            array = array.astype(np.intp)
        if array.dtype.kind in "biu":
            return array
        # An integer of more than 64 bits is merely out of bounds.
        return np.array(operator.index(item), object)
    except Error:
        raise  # from reading a stored array of indices
    except (TypeError, ValueError):
        raise not_an_index(item) from None


def _axes_taken(item: Any) -> int:
    if isinstance(item, np.ndarray) and item.dtype == bool:
        return item.ndim
    return item is not None and item is not Ellipsis


def _check_bounds(indices: NDArray[Any], axis: int, length: int) -> None:
    for index in int(indices.min()), int(indices.max()):
        if not -length <= index < length:
            raise BoundsError(f"index {index} is out of bounds for axis {axis} with size {length}")
