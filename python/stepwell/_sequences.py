"""Sequences that fetch an item only when it is asked for, and so take no memory."""

from __future__ import annotations

import copy
import operator
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, SupportsIndex, TypeVar, overload

from stepwell._errors import (
    ArgumentError,
    BoundsError,
    Error,
    IndexingError,
    NoStepError,
    quote,
)

if TYPE_CHECKING:
    from typing_extensions import Self

    from stepwell._array import Array, Block
    from stepwell._dataset import Dataset, Step
    from stepwell._series import Series

_Item = TypeVar("_Item")


class _Lazy(Sequence[_Item]):
    """The items at a range of positions. A slice is lazy too."""

    _noun: ClassVar[str]
    _out_of_range: ClassVar[type[Error]]
    _positions: range

    @abstractmethod
    def _fetch(self, position: int) -> _Item: ...

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, index: SupportsIndex) -> _Item: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> _Item | Self:
        try:
            found = self._positions[index]
        except IndexError:
            message = f"there are {len(self)} {self._noun}, so none at index {index}"
            raise self._out_of_range(message) from None
        except (TypeError, ValueError):
            message = f"{self._noun} go by an integer or a slice, not by {quote(index)}"
            raise IndexingError(message) from None
        if isinstance(found, int):
            return self._fetch(found)
        part = copy.copy(self)
        part._positions = found
        return part

    def __iter__(self) -> Iterator[_Item]:
        return map(self._fetch, self._positions)

    def __repr__(self) -> str:
        return f"<{len(self)} {self._noun}>"


class Steps(_Lazy["Step"]):
    """The steps of a dataset."""

    _noun = "steps"
    _out_of_range = NoStepError

    def __init__(self, dataset: Dataset, count: int) -> None:
        self._dataset = dataset
        self._positions = self._all = range(count)

    def _fetch(self, position: int) -> Step:
        return self._dataset._step(position)

    def _kept(self) -> range:
        """A slice asks for its steps by number, so a dropped one is an error there."""
        whole = self._positions is self._all
        return self._all[self._dataset.first_step :] if whole else self._positions

    def __iter__(self) -> Iterator[Step]:
        return map(self._fetch, self._kept())

    def __reversed__(self) -> Iterator[Step]:
        return map(self._fetch, reversed(self._kept()))


class StepNumbers(_Lazy[int]):
    """The numbers of the steps that hold a variable. It equals any sequence of the same numbers."""

    _noun = "steps"
    _out_of_range = NoStepError

    def __init__(self, series: Series, positions: range) -> None:
        self._series = series
        self._positions = positions

    def _fetch(self, position: int) -> int:
        return self._series._step(position)

    def _position(self, step: object) -> int:
        """Return a step's position in the whole series, or -1."""
        if not isinstance(step, SupportsIndex) or not 0 <= operator.index(step) < 2**63:
            return -1
        position = self._series.position(step)
        found = position < len(self._series) and self._fetch(position) == operator.index(step)
        return position if found else -1

    def __contains__(self, step: object) -> bool:
        return self._position(step) in self._positions

    def index(self, value: object, start: int = 0, stop: int | None = None) -> int:
        """Return the position of a step, without a scan."""
        position = self._position(value)
        if position not in self._positions[start:stop]:
            raise ArgumentError(f"step {quote(value)} does not hold {quote(self._series.name)}")
        return self._positions.index(position)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        shown = list(self) if len(self) <= 8 else [*self[:4], "...", self[-1]]
        return f"<{len(self)} steps: {', '.join(map(str, shown))}>"


class Blocks(_Lazy["Block"]):
    """The blocks of an array."""

    _noun = "blocks"
    _out_of_range = BoundsError

    def __init__(self, array: Array, count: int) -> None:
        self._array = array
        self._positions = self._all = range(count)

    def _fetch(self, position: int) -> Block:
        return self._array._block(position)

    def __iter__(self) -> Iterator[Block]:
        return self._array._iterate_blocks() if self._positions == self._all else super().__iter__()
