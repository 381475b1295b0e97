"""The rules that say which mesh a variable belongs to. docs/viewers.md states them for users."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

import stepwell as sw
from stepwell._casting import is_same
from stepwell._dims import DIMS, dims_of
from stepwell._errors import quote
from stepwell._meshes.fields import (
    MOST_COMPONENTS,
    Source,
    Table,
    UnfitError,
    is_scalar,
    shown_type,
)
from stepwell._meshes.grids import ORDER_OF_NAMES, XYZ, Coordinate, GridPlan, Member
from stepwell._meshes.schema import SCHEMA, Schema
from stepwell._meshes.unstructured import UnstructuredPlan

MOST_NAMES = 1000
POSITIONS = ("position", "positions", "pos", "points", "xyz")
COMPONENT_AXES = ("component", "components", "channel", "channels")


def group_of(name: str) -> str:
    return name[: name.rfind("/") + 1]


def enclosing(group: str) -> Iterator[str]:
    """Yield a group and those around it, as prefixes of names."""
    yield group
    while group:
        group = group_of(group[:-1])
        yield group


def orient(source: Source, fits: Callable[[Table], bool], *, transposed: bool = False) -> bool:
    """Find along which axis its rows fit, trying `transposed` first, unless a name says so."""
    ways = [transposed, not transposed] if source.field is None else [False]
    if source.field is None and (dims := names_of_axes(source, source.sample)):
        ways = [way for way in ways if dims[way - 1] in COMPONENT_AXES] or ways
    for way in ways:
        with contextlib.suppress(UnfitError):
            if fits(Table(source.sample, way)):
                source.transposed = way
                return True
    return False


def names_of_axes(source: Source, whole: sw.Array) -> tuple[str, ...] | None:
    return dims_of(whole) or dims_of(whole, source.series.attrs)


def find_positions(find: Callable[[str], Source | None]) -> list[Source]:
    """Return one source of rows with two or three numbers, or x, y and perhaps z, or nothing."""
    with contextlib.suppress(UnfitError, sw.MismatchError):
        for source in filter(None, map(find, POSITIONS)):
            if source.sample.ndim == 2 and orient(source, lambda table: table.width in (2, 3)):
                return [source]
        columns = itertools.takewhile(lambda s: s and s.sample.ndim == 1, map(find, XYZ))
        found = [source for source in columns if source]
        if len(found) > 1 and len({Table(source.sample).rows for source in found}) == 1:
            return found
    return []


class Sorter:
    """Makes the plans. What a variable means does not depend on which others were picked."""

    def __init__(self, ds: sw.Dataset, schema: Schema, picks_step: Callable[[int], bool]) -> None:
        self.ds, self.schema, self.picks_step = ds, schema, picks_step
        self.plans: dict[object, GridPlan | UnstructuredPlan] = {}
        self.scalars: list[Source] = []
        self.coordinates: dict[str, Coordinate] = {}
        self._shapes: dict[str, set[tuple[int, ...]]] = {}
        self._positions: dict[str, list[Source]] = {}

    def source(self, name: str) -> Source | None:
        """A variable is judged by the first picked step in which it is not empty."""
        if name not in self.ds:
            return None
        series = self.ds[name]
        for step in itertools.chain(filter(self.picks_step, series.steps), series.steps):
            array = series.at(step)
            shapes = (block.shape for block in array.blocks) if array.local else [array.shape]
            if any(map(math.prod, shapes)):
                break
        return Source(series, step)

    def shapes(self, group: str) -> set[tuple[int, ...]]:
        """Return the shapes of the global arrays in and below a group."""
        if group not in self._shapes:
            sources = map(self.source, itertools.islice(self.ds.names(group), MOST_NAMES))
            self._shapes[group] = {s.sample.shape for s in sources if s and not s.sample.local}
        return self._shapes[group]

    def add(self, source: Source, omit: Callable[[str, object], None]) -> None:
        """Put a variable, or each field of its records, in its place."""
        parts = source.split()
        fields = {part.field: part for part in parts}
        own = find_positions(fields.get) if source.sample.ndim == 1 else []
        if own:
            self.plans[source.name] = UnstructuredPlan(source.name, own, [])
        for part in parts:
            try:
                shown_type(part.sample)
                if own:
                    part.name = str(part.field)
                    self.add_rows(source.name, own, part)
                elif source.name in self.schema.arrays or source.name in self.schema.geometry:
                    self.add_described(part)
                elif not self.add_to_points(part):
                    self.add_array(part, source.sample)
            except (UnfitError, sw.MismatchError) as reason:
                omit(part.name, reason)

    def finish(self) -> list[GridPlan | UnstructuredPlan]:
        """Return the plans. A coordinate that places another variable is no field itself."""
        grids = [plan for plan in self.plans.values() if isinstance(plan, GridPlan)]
        placing = {
            name
            for plan in grids
            for name in plan.placed_by
            if any(source.name not in plan.placed_by for source in plan.sources())
        }
        for plan in grids:
            plan.members = [member for member in plan.members if member.source.name not in placing]
        return [plan for plan in self.plans.values() if plan.sources()]

    # ---- Rows ------------------------------------------------------------------------------------

    def add_rows(
        self, name: str, points: list[Source], source: Source, cells: Sequence[Source] = ()
    ) -> None:
        plan = self.plans.setdefault(name, UnstructuredPlan(name, points, list(cells)))
        assert isinstance(plan, UnstructuredPlan)
        if all(source.name != other.name for other in (*points, *cells)):
            plan.members.append((source, self.schema.arrays.get(source.series.name, False)))

    def spans_grid(self, group: str, columns: list[Source]) -> bool:
        """Tell whether x and y of equal length are the coordinates of a grid, and not points."""
        x, y = columns[0].sample, columns[1].sample
        if x.local or x.joined:
            return False
        shapes = self.shapes(group)
        sides = [side for side in (x.size, x.size - 1) if side > 1]  # of points, or of cells
        is_square = any(shape.count(side) > 1 for shape in shapes for side in sides)
        return is_square or not is_same(x.attrs.get(DIMS), y.attrs.get(DIMS))

    def positions(self, group: str) -> list[Source]:
        if group not in self._positions:
            found = find_positions(lambda name: self.source(group + name))
            is_grid = len(found) > 1 and self.spans_grid(group, found)
            self._positions[group] = [] if is_grid else found
        return self._positions[group]

    def add_to_points(self, source: Source) -> bool:
        points = self.positions(group_of(source.series.name))
        if not points or source.sample.ndim == 0:
            return False
        transposed = points[0].transposed
        rows = Table(points[0].near(source.sample.step), transposed).rows

        def fits(table: Table) -> bool:
            return table.rows == rows and table.width <= MOST_COMPONENTS

        if not orient(source, fits, transposed=transposed):
            return False
        self.add_rows(points[0].name, points, source)
        return True

    # ---- What vtk.xml describes ------------------------------------------------------------------

    def add_described(self, source: Source) -> None:
        schema, array = self.schema, source.sample
        if schema.geometry:
            found = [source for source in map(self.source, schema.geometry) if source]
            if len(found) < len(schema.geometry):
                raise UnfitError(f"{SCHEMA} needs all of {quote(schema.geometry)}")
            self.add_rows(found[0].name, found[:1], source, found[1:])
            return
        if array.local or not max(1, schema.long_axes) <= array.ndim <= 4:
            raise UnfitError(f"it is not a global array with the axes that {SCHEMA} states")
        directions = tuple(reversed(range(min(array.ndim, 3))))
        plan = GridPlan(lambda _source, _step, key: schema.placement[key], {})
        self.join((SCHEMA,), plan, Member(source, directions, schema.arrays[source.series.name]))

    # ---- Grids -----------------------------------------------------------------------------------

    def join(self, key: object, plan: GridPlan, member: Member) -> None:
        known = self.plans.setdefault(key, plan)
        assert isinstance(known, GridPlan)
        known.members.append(member)

    def placement(self, source: Source, step: int, key: str) -> list[float] | None:
        """The variable's attribute outranks the dataset's. Either may be set after the step."""

        def owners() -> Iterator[Any]:
            yield source.latest(step)
            yield source.series
            if step >= self.ds.first_step:
                yield self.ds.steps[step]
            yield self.ds

        for owner in owners():
            values = np.asarray(owner.attrs.get(key))
            if values.dtype.kind in "iuf":  # An origin in words means something else.
                return [float(value) for value in values.flat]
        return None

    def coordinate_of(self, source: Source, dim: str) -> Source | None:
        found = (self.source(group + dim) for group in enclosing(group_of(source.series.name)))
        rows = (s for s in found if s and s.sample.ndim == 1 and not s.sample.local)
        return next((row for row in rows if row.sample.dtype.kind in "iuf"), None)

    def curved_coordinates(
        self, source: Source, shape: tuple[int, ...], dims: tuple[str, ...] | None
    ) -> list[Source]:
        """Return x, y and perhaps z with a value for each point, or each corner, of this shape."""
        for group in enclosing(group_of(source.series.name)):
            found = [self.source(group + name) for name in XYZ]
            arrays = [s for s in found if s and not s.sample.local and s.sample.ndim > 1]
            if arrays[:2] != found[:2]:
                continue
            given = arrays[0].sample.shape
            theirs = names_of_axes(arrays[0], arrays[0].sample)
            if dims and theirs and set(theirs) <= set(dims) and theirs != dims[-len(theirs) :]:
                raise UnfitError(f"its axes are not in the order of {quote(arrays[0].name)}")
            if shape[-len(given) :] in (given, tuple(length - 1 for length in given)):
                return arrays[:2] + [z for z in arrays[2:] if z.sample.ndim == len(shape)]
        return []

    def named_component_axis(self, source: Source, dims: tuple[str, ...]) -> int | None:
        shape = source.sample.shape
        placed = [dim in XYZ or bool(self.coordinate_of(source, dim)) for dim in dims]
        if dims[0] in COMPONENT_AXES:
            return 0
        if dims[-1] in COMPONENT_AXES:
            if shape[-1] > MOST_COMPONENTS and self.component_axis_by_shape(source) == 0:
                raise UnfitError(f"its components seem to come first{ORDER_OF_NAMES}")
            return -1
        if all(placed[:-1]) and not placed[-1] and shape[-1] <= MOST_COMPONENTS:
            return -1
        return 0 if len(dims) == 4 and all(placed[1:]) and not placed[0] else None

    def component_axis_by_shape(self, source: Source) -> int | None:
        """Find an axis of components, without which the array has the shape of another."""
        shape, most = source.sample.shape, MOST_COMPONENTS if source.sample.ndim == 4 else 3
        for axis, others in ((-1, shape[:-1]), (0, shape[1:])):
            is_short = len(shape) > 2 and (shape[axis] <= most or (len(shape), axis) == (4, -1))
            if is_short and others in self.shapes(group_of(source.series.name)):
                return axis
        return None

    def component_axis(self, source: Source, dims: tuple[str, ...] | None) -> int | None:
        """Return 0 or -1 if that axis counts the parts of one value, such as a vector."""
        array = source.sample
        first, last = array.shape[0], array.shape[-1]
        if not 2 <= array.ndim <= 4:
            return None
        if dims and (axis := self.named_component_axis(source, dims)) is not None:
            return axis
        if array.ndim == 2:
            return None
        axis = self.component_axis_by_shape(source)
        if array.ndim == 4:
            if axis is None and (first == 3 != last or first <= MOST_COMPONENTS < last):
                raise UnfitError(
                    'its first or its last axis may hold components; name that one "component" '
                    f"in {DIMS}"
                )
            return -1 if axis is None else axis
        if dims:  # An axis with positions is none of components.
            placed = [dim in XYZ or bool(self.coordinate_of(source, dim)) for dim in dims]
            axis = 0 if axis == 0 and not placed[0] and all(placed[1:]) else None
        elif axis == 0 and (z := self.coordinate_of(source, "z")):
            axis = None if z.sample.size - first in (0, 1) else axis
        given = (self.placement(source, array.step, key) or () for key in ("origin", "spacing"))
        if (count := max(map(len, given))) > 2:
            return None
        if axis is not None:
            return axis
        if count == 2 and min(first, last) <= MOST_COMPONENTS:
            return -1 if last <= MOST_COMPONENTS else 0
        return -1 if not dims and array.dtype == np.uint8 and last in (3, 4) else None

    def add_array(self, source: Source, whole: sw.Array) -> None:
        """`whole` is the variable itself, of whose records `source` may be a field."""
        array = source.sample
        if array.local:
            raise UnfitError("it is local, and has no positions")
        if is_scalar(array):
            self.scalars.append(source)
            return
        dims = names_of_axes(source, whole)
        components = None if source.field else self.component_axis(source, dims)
        first, count = int(components == 0), whole.ndim - (components is not None)
        if not 1 <= count <= 3:
            raise UnfitError(f"it has {array.ndim} axes")
        shape, dims = array.shape[first : first + count], dims and dims[first : first + count]
        curved = self.curved_coordinates(source, shape, dims)
        directions = tuple(reversed(range(count)))
        names = dims or tuple(XYZ[at] for at in directions)
        if set(names) <= set(XYZ) and not curved:
            directions = tuple(map(XYZ.index, names))
        # For each axis that has a coordinate: that, and how many more values it has than the array.
        found = {
            at: (row, row.near(array.step).size - length)
            for at, name, length in zip(directions, names, shape, strict=True)
            if (row := self.coordinate_of(source, name))
        }
        on_cells = {more for _, more in found.values()} == {1} and bool(dims or len(found) == count)
        if curved:
            on_cells = curved[0].sample.shape[-1] > shape[-1]
        coordinates = {}
        for at, (row, more) in found.items():
            if dims or more == on_cells:
                if row.name not in self.coordinates:
                    self.coordinates[row.name] = Coordinate(row)
                coordinates[at] = self.coordinates[row.name]
        plan = GridPlan(self.placement, coordinates, curved)
        member = Member(source, directions, on_cells, first)
        used = frozenset((at, coordinate.source.name) for at, coordinate in coordinates.items())
        key = plan.axes(member, array, array.step), used, frozenset(plan.placed_by)
        self.join(key, plan, member)
