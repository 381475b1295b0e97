"""What a dataset should hold, in NumPy alone."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from values import TEXTS, dtype_of

Attributes = dict[str, Any]
REMOVED = None  # in place of a value, among changes to attributes


def changed(attrs: Attributes, changes: Attributes) -> Attributes:
    return {key: value for key, value in (attrs | changes).items() if value is not REMOVED}


def real_numbers(values: np.ndarray) -> np.ndarray:
    """Those that a range counts."""
    if values.dtype.name == "bfloat16":
        values = values.astype("f4")
    if values.dtype.kind not in "biufMm":
        return np.empty(0)
    return values[values == values]


class Form(NamedTuple):
    """What all ranks must agree on, for a name in a step."""

    type: str
    layout: str  # "global", "local" or "joined"
    shape: tuple[int, ...]  # If it is joined, its first number is unused; if local, all are.
    fill: Any = None


class Block(NamedTuple):
    rank: int
    start: tuple[int, ...] | None
    values: np.ndarray

    @property
    def box(self) -> tuple[Any, ...]:
        return (
            *(slice(at, at + n) for at, n in zip(self.start, self.values.shape, strict=True)),
            ...,
        )


@dataclass(frozen=True)
class Array:
    form: Form
    blocks: list[Block]  # by rank, and then in the order put
    attrs: Attributes
    first_row: int | None = None

    @cached_property
    def owners(self) -> np.ndarray:
        """For each element, the index of the block that it comes from, or -1 in a gap."""
        owners = np.full(self.form.shape, -1)
        for index, block in enumerate(self.blocks):
            owners[block.box] = index
        return owners

    def read(self, fill: Any = None) -> np.ndarray:
        values = np.zeros(self.form.shape, dtype_of(self.form.type))
        fill = self.form.fill if fill is None else fill
        if fill is not None:
            values[...] = np.asarray(fill, object if self.form.type in TEXTS else None)
        for block in self.blocks:
            values[block.box] = block.values
        return values

    @cached_property
    def numbers(self) -> np.ndarray:
        """All real numbers that reads return."""
        if self.form.layout == "local":
            return real_numbers(np.concatenate([block.values.ravel() for block in self.blocks]))
        return real_numbers(self.read()[(self.owners >= 0) | (self.form.fill is not None)])


class Step(NamedTuple):
    attrs: Attributes
    arrays: dict[str, Array]
    late: dict[str, Attributes]  # as in Contents, when this step was the last


@dataclass
class Contents:
    steps: list[Step] = field(default_factory=list)
    attrs: Attributes = field(default_factory=dict)
    # For each name, the changes to its attributes since the last step that held it.
    late: dict[str, Attributes] = field(default_factory=dict)
    droppable: int = 0  # The steps before this one may have been dropped.
    is_copy: bool = False  # Then global blocks may be cut and merged, and ranks are not kept.
    used_rows: dict[str, int] = field(default_factory=dict)  # the row ends of a copy's input

    def row_ends(self) -> dict[str, int]:
        """For each name that was ever joined, the number of its next row."""
        ends = {
            name: array.first_row + array.form.shape[0]
            for step in self.steps
            for name, array in step.arrays.items()
            if array.first_row is not None
        }
        return {name: max(end, ends.get(name, 0)) for name, end in (ends | self.used_rows).items()}
