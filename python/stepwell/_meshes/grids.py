"""Global arrays as values on a regular or a rectilinear grid."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell._meshes.fields import (
    Field,
    Omit,
    Source,
    Table,
    UnfitError,
    as_shown,
    check_whole,
    shown_type,
)
from stepwell._pieces import Box, lengths

XYZ = ("x", "y", "z")
LONGEST_AXIS = 2**31 - 2  # VTK's extents are of type int.


@dataclass(frozen=True)
class Axis:
    """Positions always rise along an axis. Where the stored ones fall, it is `flipped`."""

    points: int = 1
    origin: float = 0.0
    spacing: float = 1.0
    flipped: bool = False
    uneven: Field | None = field(default=None, compare=False)  # the stored positions

    def positions(self) -> Field:
        def read(box: Box) -> NDArray[Any]:
            if self.uneven is None:
                return self.origin + self.spacing * np.arange(box[0].start, box[0].stop)[:, None]
            stored = self.uneven.read((self.stored(box[0], self.points),))
            return np.array(stored[:: -1 if self.flipped else 1], np.float64)

        version = (self, self.uneven and self.uneven.version)
        return Field("positions", (self.points,), 1, np.dtype(np.float64), version, read)

    def stored(self, span: slice, length: int) -> slice:
        return slice(length - span.stop, length - span.start) if self.flipped else span


def even_axis(points: int, origin: float, spacing: float) -> Axis:
    if spacing < 0:
        return Axis(points, origin + spacing * (points - 1), -spacing, flipped=True)
    return Axis(points, origin, spacing)


def measured_axis(name: str, array: sw.Array) -> Axis:
    """Return the axis that a coordinate describes."""
    if array.local or array.ndim != 1 or array.size == 0 or array.dtype.kind not in "iuf":
        raise UnfitError(f"its coordinate {quote(name)} is no row of numbers in step {array.step}")
    stored, points = Table(array).field(name), array.size
    first, last = float(array[0]), float(array[-1])
    spacing = (last - first) / (points - 1) if points > 1 else 1.0
    rounding = float(np.finfo(array.dtype).eps) if array.dtype.kind == "f" else 0.0
    # Rounding may have moved the positions, but never by a share of a cell that one could see.
    slack = max(2 * rounding * max(abs(first), abs(last)), 1e-6 * abs(spacing))
    slack = min(slack, 1e-2 * abs(spacing))
    is_even, before = True, -math.inf
    for (span,), piece in stored.pieces():
        values = piece[:, 0].astype(np.float64)
        rising = values if spacing > 0 else -values
        if not (np.isfinite(values).all() and (np.diff(rising, prepend=before) > 0).all()):
            raise UnfitError(f"its coordinate {quote(name)} neither rises nor falls throughout")
        even = first + spacing * np.arange(span.start, span.stop)
        is_even, before = is_even and bool((abs(values - even) <= slack).all()), rising[-1]
    return replace(even_axis(points, first, spacing), uneven=None if is_even else stored)


class Coordinate:
    """The positions along an axis, which hold until they are written again."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._measured: tuple[int, Axis] | None = None
        self.is_even = all(self.axis(step).uneven is None for step in source.series.steps)

    def axis(self, step: int) -> Axis:
        array = self.source.near(step)
        if self._measured is None or self._measured[0] != array.step:
            self._measured = array.step, measured_axis(self.source.name, array)
        return self._measured[1]


class Grid(NamedTuple):
    axes: tuple[Axis, ...]  # x, y and z
    fields: list[Field]

    @property
    def extent(self) -> list[int]:
        return [end for axis in self.axes for end in (0, axis.points - 1)]


class Member(NamedTuple):
    source: Source
    directions: tuple[int, ...]  # for each leading axis of the array, 0 for x to 2 for z
    on_cells: bool = False


# Gives the numbers of "origin" or "spacing" for a variable in a step, if there are any.
Placement = Callable[[Source, int, str], "Sequence[float] | None"]


def by_direction(
    key: str, given: Sequence[float] | None, directions: Sequence[int], default: float
) -> list[float]:
    """Spread `origin` or `spacing` over x, y and z, which is also the order of their numbers."""
    values = [default] * 3
    if given is None:
        return values
    if len(given) in (1, len(directions)):
        for index, direction in enumerate(sorted(directions)):
            values[direction] = given[index % len(given)]
    elif max(directions) < len(given) <= 3:
        values[: len(given)] = given
    else:
        raise UnfitError(f"its {key} has {len(given)} numbers, for {len(directions)} axes")
    if not all(map(math.isfinite, values)) or (key == "spacing" and 0 in values):
        raise UnfitError(f"its {key} is {quote(list(given))}")
    return values


def grid_field(member: Member, array: sw.Array, axes: Sequence[Axis]) -> Field:
    directions, count = member.directions, len(member.directions)
    dtype, parts = shown_type(array)
    sizes = dict(zip(directions, array.shape, strict=False))
    flipped = tuple(index for index, at in enumerate(directions) if axes[at].flipped)
    z_first = sorted(range(count), key=lambda index: -directions[index])

    def read(box: Box) -> NDArray[Any]:
        values = array[tuple(axes[at].stored(box[2 - at], sizes[at]) for at in directions)]
        values = np.flip(values, flipped).transpose(*z_first, *range(count, array.ndim))
        return as_shown(values, lengths(box), dtype)

    stored = [2 - at for at in directions]
    return Field(
        member.source.name,
        tuple(sizes.get(at, 1) for at in (2, 1, 0)),
        math.prod(array.shape[count:]) * parts,
        dtype,
        (array.step, flipped),
        read,
        member.on_cells,
        (*(axis for axis in range(3) if axis not in stored), *stored),
    )


class GridPlan:
    def __init__(self, placement: Placement, coordinates: dict[int, Coordinate]) -> None:
        self.placement, self.coordinates = placement, coordinates
        self.is_even = all(coordinate.is_even for coordinate in coordinates.values())
        self.members: list[Member] = []

    @property
    def name(self) -> str:
        return self.members[0].source.name

    def sources(self) -> list[Source]:
        return [member.source for member in self.members]

    def keeps_size(self) -> bool:
        try:
            return all(source.series.shape for source in self.sources())
        except sw.MismatchError:
            return False

    def axes(self, member: Member, array: sw.Array, step: int) -> tuple[Axis, ...]:
        source, directions = member.source, member.directions
        if array.local or array.ndim != source.sample.ndim:
            raise UnfitError(f"it has other axes in step {step} than before")
        origin, spacing = (
            by_direction(key, self.placement(source, step, key), directions, default)
            for key, default in (("origin", 0.0), ("spacing", 1.0))
        )
        points = {at: n + member.on_cells for at, n in zip(directions, array.shape, strict=False)}
        if max(points.values()) > LONGEST_AXIS:
            raise UnfitError("it has an axis that is too long for viewers")
        axes = [even_axis(points.get(at, 1), origin[at], spacing[at]) for at in range(3)]
        for at, coordinate in self.coordinates.items():
            axes[at] = coordinate.axis(step)
            if axes[at].points != points[at]:
                raise UnfitError(
                    f"it has {points[at]} values along {quote(coordinate.source.name)} in step "
                    f"{step}, but that has {axes[at].points}"
                )
        return tuple(axes)

    def at(self, step: int, omit: Omit) -> Grid | None:
        grid = None
        for member in self.members:
            try:
                array = member.source.current(step)
                if array is None or array.size == 0:
                    continue
                axes = self.axes(member, array, step)
                if grid is not None and axes != grid.axes:
                    other = quote(grid.fields[0].name)
                    raise UnfitError(f"it leaves the grid of {other} in step {step}")
                check_whole(array)
                values = grid_field(member, array, axes)
            except UnfitError as reason:
                omit(member.source.name, reason)
            else:
                grid = grid or Grid(axes, [])
                grid.fields.append(values)
        return grid
