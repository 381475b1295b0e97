"""What there is to draw, in values and plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

MOST_POINTS = 1024  # along one axis of a picture
LARGEST_VALUE = 1e300  # Matplotlib's margins and ticks overflow near the largest float.


class Axis(NamedTuple):
    label: str
    places: Sequence[int]  # the index or the step of each row, column or point


class Labels(NamedTuple):
    title: str
    quantity: str
    note: str = ""


class Line(NamedTuple):
    """Where a point stands for many, `low` and `high` are the least and the greatest of them."""

    labels: Labels
    along: Axis
    low: NDArray[Any]
    high: NDArray[Any]


class Grid(NamedTuple):
    """Rows x columns of a field, or rows x columns x channels of an image."""

    labels: Labels
    rows: Axis
    columns: Axis
    values: NDArray[Any]
    square: bool = True  # whether rows and columns measure the same thing


def stride_for(length: int) -> int:
    return -(-length // MOST_POINTS)


def thinning_note(*strides: int) -> str:
    kept = [
        f"1 in {stride} {noun}"
        for stride, noun in zip(strides, ("rows", "columns"), strict=True)
        if stride > 1
    ]
    return f"showing {' and '.join(kept)}" if kept else ""
