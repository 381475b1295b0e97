"""Cuts arrays into pieces that are small enough to hold in memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

PIECE_BYTES = 8 << 20

Box: TypeAlias = tuple[slice, ...]


def piece_shape(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """Return the shape of pieces of at most PIECE_BYTES, each contiguous within the array."""
    sides: list[int] = []
    room = PIECE_BYTES // itemsize
    for length in (max(1, length) for length in reversed(shape)):
        # Even sides, because a format that stores the pieces as chunks pads the last one.
        count = -(-length // max(1, room))
        sides.insert(0, -(-length // count))
        room //= length
    return tuple(sides)


def boxes(shape: Sequence[int], sides: Sequence[int]) -> Iterator[Box]:
    """Cover an array with boxes of these sides, or less at its edges."""
    starts = (range(0, length, side) for length, side in zip(shape, sides, strict=True))
    for corner in itertools.product(*starts):
        yield tuple(
            slice(at, min(at + side, length))
            for at, side, length in zip(corner, sides, shape, strict=True)
        )


def lengths(box: Box) -> tuple[int, ...]:
    return tuple(span.stop - span.start for span in box)


def cut(
    start: Sequence[int], count: Sequence[int], itemsize: int
) -> Iterator[tuple[list[int], list[int]]]:
    """Cut a box into pieces, and yield the start and count of each. An empty box is one piece."""
    if 0 in count:
        yield list(start), list(count)
    for box in boxes(count, piece_shape(count, itemsize)):
        yield [at + span.start for at, span in zip(start, box, strict=True)], list(lengths(box))
