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
from stepwell._meshes.grids import XYZ, Coordinate, GridPlan, Member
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


def find_positions(find: Callable[[str], Source | None]) -> list[Source]:
    """Return one source of rows with two or three numbers, or x, y and perhaps z, or nothing."""
    with contextlib.suppress(UnfitError):
        for source in filter(None, map(find, POSITIONS)):
            if source.sample.ndim == 2 and Table(source.sample).width in (2, 3):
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
            coordinate.source.name
            for plan in grids
            for coordinate in plan.coordinates.values()
            if any(source.name != coordinate.source.name for source in plan.sources())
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
        is_square = any(shape.count(x.size) > 1 and x.size > 1 for shape in shapes)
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
        table, rows = Table(source.sample), Table(points[0].near(source.sample.step)).rows
        if table.rows != rows or table.width > MOST_COMPONENTS:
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

    def has_components(self, source: Source, dims: tuple[str, ...] | None) -> bool:
        """Tell whether the last axis counts the parts of one value, such as a vector."""
        array = source.sample
        *others, last = array.shape
        if not others or len(others) >= 3:
            return bool(others)
        if dims:
            placed = [dim in XYZ or bool(self.coordinate_of(source, dim)) for dim in dims]
            if dims[-1] in COMPONENT_AXES or (all(placed[:-1]) and last <= MOST_COMPONENTS):
                return dims[-1] in COMPONENT_AXES or not placed[-1]
        given = (self.placement(source, array.step, key) or () for key in ("origin", "spacing"))
        if (count := max(map(len, given))) > 1 and len(others) == 2:
            return count == 2 and last <= MOST_COMPONENTS
        if dims or len(others) == 1:
            return False
        is_picture = array.dtype == np.uint8 and last in (3, 4)
        siblings = self.shapes(group_of(source.series.name)) if last <= 3 else ()
        return is_picture or tuple(others) in siblings

    def add_array(self, source: Source, whole: sw.Array) -> None:
        """`whole` is the variable itself, of whose records `source` may be a field."""
        array = source.sample
        if array.local:
            raise UnfitError("it is local, and has no positions")
        if is_scalar(array):
            self.scalars.append(source)
            return
        dims = dims_of(whole) or dims_of(whole, source.series.attrs)
        count = whole.ndim if source.field else array.ndim - self.has_components(source, dims)
        if not 1 <= count <= 3:
            raise UnfitError(f"it has {array.ndim} axes")
        directions = tuple(reversed(range(count)))
        names = dims[:count] if dims else tuple(XYZ[at] for at in directions)
        if set(names) <= set(XYZ):
            directions = tuple(map(XYZ.index, names))
        coordinates = {}
        for at, name, length in zip(directions, names, array.shape, strict=False):
            found = self.coordinate_of(source, name)
            if found and (dims or found.near(array.step).shape == (length,)):
                if found.name not in self.coordinates:
                    self.coordinates[found.name] = Coordinate(found)
                coordinates[at] = self.coordinates[found.name]
        plan, member = GridPlan(self.placement, coordinates), Member(source, directions)
        used = frozenset((at, coordinate.source.name) for at, coordinate in coordinates.items())
        self.join((plan.axes(member, array, array.step), used), plan, member)
