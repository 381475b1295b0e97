"""The rows of a joined variable, numbered across steps."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stepwell import _gather
from stepwell._errors import (
    ArgumentError,
    BoundsError,
    DroppedError,
    IndexingError,
    MismatchError,
    quote,
)
from stepwell._picks import Picks, leading_index, range_of
from stepwell._selection import check_result, is_advanced, new_result

if TYPE_CHECKING:
    from stepwell._array import Array, _Key
    from stepwell._series import Series

_ELEMENTS_AT_ONCE = 1 << 12


class Rows:
    """The rows of a joined variable in all steps, from `Series.rows`.

    `rows[k]` reads row k, and `len(rows)` counts the rows ever written. Like steps, rows keep their
    numbers when old ones are dropped; reading a dropped one raises DroppedError.
    """

    __slots__ = ("_end", "_first", "_series")

    def __init__(self, series: Series, first: int, end: int) -> None:
        self._series, self._first, self._end = series, first, end

    @property
    def first(self) -> int:
        """The number of the oldest row that is kept."""
        return self._first

    @property
    def shape(self) -> tuple[int, ...]:
        """The length, and then the shape of a row in the newest step."""
        return (self._end, *self._leader(-1).shape[1:])

    @property
    def ndim(self) -> int:
        """The length of `shape`."""
        return self._leader(-1).ndim

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the rows in the newest step."""
        return self._leader(-1).dtype

    def _all(self) -> Any:
        # Without the first rows, the places in a mask would not be the rows' numbers.
        if self._first:
            raise DroppedError(
                f"{quote(self._series.name)} has no rows before {self._first}; compare a slice"
            )
        return self.read()

    def __eq__(self, other: object) -> Any:
        return self._all() == other

    def __ne__(self, other: object) -> Any:
        return self._all() != other

    def __lt__(self, other: Any) -> Any:
        return self._all() < other

    def __le__(self, other: Any) -> Any:
        return self._all() <= other

    def __gt__(self, other: Any) -> Any:
        return self._all() > other

    def __ge__(self, other: Any) -> Any:
        return self._all() >= other

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ArgumentError("stored data cannot be had without a copy")
        return np.asarray(self.read(), dtype)

    def __repr__(self) -> str:
        return f"<stepwell.Rows {quote(self._series.name)}: {self.first} to {self._end}>"

    def __len__(self) -> int:
        return self._end

    def __getitem__(self, key: _Key) -> Any:
        return self.read(key)

    def read(self, key: _Key = (), *, out: NDArray[Any] | None = None) -> Any:
        """Read as from one array of all rows, with `out` as in `Array.read`.

        A slice of rows starts at `first` by default.
        """
        index, *rest = (key or (slice(None),)) if isinstance(key, tuple) else (key,)
        if is_advanced(key) or not isinstance(index, SupportsIndex | slice):
            return self._read_picked(key, out)
        if isinstance(index, slice):
            return self._read_range(range_of(index, self._end, self._first), rest, out)
        array, start = self._locate(self._number(index))
        return array.read((start, *rest), out=out)

    def __iter__(self) -> Iterator[Any]:
        for step in self._series.steps:
            array = self._series.at(step)
            if not array.joined:
                raise MismatchError(f"{quote(array.name)} is not joined in step {step}")
            batch = max(_ELEMENTS_AT_ONCE * len(array) // (array.size or 1), 1)
            for start in range(0, len(array), batch):
                yield from array[start : start + batch]

    def step_of(self, row: SupportsIndex) -> int:
        """Return the number of the step that holds a row. Raises BoundsError or DroppedError."""
        return self._locate(self._number(row))[0].step

    def _number(self, index: SupportsIndex) -> int:
        try:
            return range(self._end)[operator.index(index)]
        except IndexError:
            raise BoundsError(f"there are {self._end} rows, so none at index {index}") from None
        except TypeError:
            raise IndexingError(f"a row goes by an integer, not by {quote(index)}") from None

    def _locate(self, row: int) -> tuple[Array, int]:
        array = self._series._array_with_row(row)
        return array, row - (array.first_row or 0)

    def _leader(self, row: int) -> Array:
        """The array that tells the type and shape of rows: that of a row, or else the newest."""
        return self._locate(row)[0] if row >= 0 else self._series.at(self._series.steps[-1])

    def _read_range(self, wanted: range, rest: list[Any], out: Any) -> NDArray[Any]:
        leader = self._leader(wanted[0] if wanted else -1)
        shape = (len(wanted), *leader[(slice(0), *rest)].shape[1:])
        whole = (
            new_result(leader.type, shape) if out is None else check_result(out, leader.type, shape)
        )
        wanted, result = (wanted, whole) if wanted.step > 0 else (wanted[::-1], whole[::-1])
        done = 0
        while done < len(wanted):
            array, start = self._locate(wanted[done])
            _check_alike(leader, array)
            here = range(start, len(array), wanted.step)[: len(wanted) - done]
            key = (slice(here.start, here.stop, here.step), *rest)
            array.read(key, out=result[done : done + len(here)])
            done += len(here)
        return whole

    def _read_picked(self, key: _Key, out: Any) -> Any:
        leader = self._leader(leading_index(key, self._end, self._first, -1))

        def locate(row: int) -> tuple[Array, range]:
            array, start = self._locate(row)
            _check_alike(leader, array)
            return array, range(row - start, row - start + len(array))

        picks = Picks(key, (self._end, *leader.shape[1:]), self._first)
        return _gather.from_arrays(picks, leader, locate, None, out)


def _check_alike(leader: Array, array: Array) -> None:
    if (array.type, array.shape[1:]) != (leader.type, leader.shape[1:]):
        raise MismatchError(
            f"the rows of {quote(array.name)} are {leader.type} {leader.shape[1:]} in step "
            f"{leader.step} but {array.type} {array.shape[1:]} in step {array.step}; read those "
            "steps separately"
        )
