"""The rows of a joined variable, numbered across steps."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import BoundsError, IndexingError, MismatchError, quote

if TYPE_CHECKING:
    from stepwell._array import Array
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

    def __repr__(self) -> str:
        return f"<stepwell.Rows {quote(self._series.name)}: {self.first} to {self._end}>"

    def __len__(self) -> int:
        return self._end

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        """Read one row, or a slice of rows as an array. A slice starts at `first` by default."""
        found = self._numbers(index)
        if isinstance(found, int):
            array, start = self._locate(found)
            return array[start]
        if found.step < 0:
            return self._read(found[::-1])[::-1]
        return self._read(found)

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
        found = self._numbers(row)
        if not isinstance(found, int):
            raise IndexingError(f"a row goes by an integer, not by {quote(row)}")
        return self._locate(found)[0].step

    def _numbers(self, index: SupportsIndex | slice) -> int | range:
        try:
            found = range(self._end)[index]
        except IndexError:
            raise BoundsError(f"there are {self._end} rows, so none at index {index}") from None
        except (TypeError, ValueError):
            raise IndexingError(f"rows go by an integer or a slice, not {quote(index)}") from None
        if isinstance(index, slice) and isinstance(found, range):
            if found.step > 0 and index.start is None:
                return range(self.first, found.stop, found.step)
            if found.step < 0 and index.stop is None:
                return range(found.start, self.first - 1, found.step)
        return found

    def _locate(self, row: int) -> tuple[Array, int]:
        array = self._series._array_with_row(row)
        return array, row - (array.first_row or 0)

    def _read(self, wanted: range) -> NDArray[Any]:
        leader = self._locate(wanted[0])[0] if wanted else self._series.at(self._series.steps[-1])
        result = np.empty((len(wanted), *_row_shape(leader)), leader.dtype)
        done = 0
        while done < len(wanted):
            array, start = self._locate(wanted[done])
            if (array.type, _row_shape(array)) != (leader.type, _row_shape(leader)):
                raise MismatchError(
                    f"the rows of {quote(array.name)} are {leader.type} {_row_shape(leader)} in "
                    f"step {leader.step} but {array.type} {_row_shape(array)} in step "
                    f"{array.step}; read those steps separately"
                )
            here = range(start, len(array), wanted.step)[: len(wanted) - done]
            array.read(slice(here.start, here.stop, here.step), out=result[done : done + len(here)])
            done += len(here)
        return result


def _row_shape(array: Array) -> tuple[int, ...]:
    return (array.shape or ())[1:]
