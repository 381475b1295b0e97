"""Global arrays as values on a regular, a rectilinear or a curvilinear grid."""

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
ORDER_OF_NAMES = " (stepwell.dims may be reversed: give it in the writer's order of axes)"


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
    points: Field | None = None  # the position of each, if the grid is curvilinear

    @property
    def extent(self) -> list[int]:
        return [end for axis in self.axes for end in (0, axis.points - 1)]


class Member(NamedTuple):
    source: Source
    directions: tuple[int, ...]  # for each of the array's axes in space, 0 for x to 2 for z
    on_cells: bool = False
    first_axis: int = 0  # of those; 1 if the components come before them

    def sizes(self, array: sw.Array) -> dict[int, int]:
        """Return the array's length in each direction."""
        return dict(zip(self.directions, array.shape[self.first_axis :], strict=False))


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
    sizes, first = member.sizes(array), member.first_axis
    flipped = tuple(index for index, at in enumerate(directions) if axes[at].flipped)
    z_first = sorted(range(count), key=lambda index: -directions[index])

    def read(box: Box) -> NDArray[Any]:
        spans = (axes[at].stored(box[2 - at], sizes[at]) for at in directions)
        values = np.moveaxis(array[(slice(None), *spans)], 0, -1) if first else array[tuple(spans)]
        values = np.flip(values, flipped).transpose(*z_first, *range(count, array.ndim))
        return as_shown(values, lengths(box), dtype)

    stored = [2 - at for at in directions]
    return Field(
        member.source.name,
        tuple(sizes.get(at, 1) for at in (2, 1, 0)),
        math.prod((*array.shape[:first], *array.shape[first + count :])) * parts,
        dtype,
        (array.step, flipped),
        read,
        member.on_cells,
        (*(axis for axis in range(3) if axis not in stored), *stored),
    )


def curved_points(curved: Sequence[Source], axes: Sequence[Axis], step: int) -> Field:
    """Join x, y and z, taking from the axes what is missing. An x or y in 2-D serves all layers."""
    shape = tuple(axis.points for axis in reversed(axes))
    parts = []
    for source in curved:
        array = source.near(step)
        if array.local or array.dtype.kind not in "iuf" or array.shape != shape[-array.ndim :]:
            raise UnfitError(f"its coordinate {quote(source.name)} does not fit it in step {step}")
        check_whole(array)
        parts.append(grid_field(Member(source, (2, 1, 0)[-array.ndim :]), array, axes))
    rows = [axis.positions() for axis in axes]

    def read(box: Box) -> NDArray[Any]:
        values = np.empty((*lengths(box), 3))
        for at in range(len(parts), 3):
            values[..., at] = rows[at].read((box[2 - at],)).reshape(-1, *[1] * at)
        for at, part in enumerate(parts):
            layers = box[0] if part.shape == shape else slice(0, 1)
            values[..., at] = part.read((layers, *box[1:]))[..., 0]
        return values

    version = [field.version for field in (*rows, *parts)]
    return Field("points", shape, 3, np.dtype("f8"), version, read, stored_order=(0, 1, 2))


class GridPlan:
    """`curved` has x, y and perhaps z for each point of a curvilinear grid."""

    def __init__(
        self,
        placement: Placement,
        coordinates: dict[int, Coordinate],
        curved: Sequence[Source] = (),
    ) -> None:
        self.placement, self.coordinates, self.curved = placement, coordinates, curved
        self.placed_by = {s.name for s in (*curved, *(c.source for c in coordinates.values()))}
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
        points = {at: n + member.on_cells for at, n in member.sizes(array).items()}
        if max(points.values()) > LONGEST_AXIS:
            raise UnfitError("it has an axis that is too long for viewers")
        axes = [even_axis(points.get(at, 1), origin[at], spacing[at]) for at in range(3)]
        for at, coordinate in self.coordinates.items():
            axes[at] = coordinate.axis(step)
            if axes[at].points != points[at]:
                opposite = points[directions[::-1][directions.index(at)]]
                is_reversed = len(points) > 1 and axes[at].points - opposite in (0, 1)
                raise UnfitError(
                    f"it has {points[at] - member.on_cells} values along "
                    f"{quote(coordinate.source.name)} in step {step}, but that has "
                    f"{axes[at].points}{ORDER_OF_NAMES if is_reversed else ''}"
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
                if grid is None:
                    points = curved_points(self.curved, axes, step) if self.curved else None
                    grid = Grid(axes, [], points)
            except UnfitError as reason:
                omit(member.source.name, reason)
            else:
                grid.fields.append(values)
        return grid
