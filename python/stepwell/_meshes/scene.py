"""A dataset as meshes through time."""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

import stepwell as sw
from stepwell._errors import quote
from stepwell._meshes.fields import Field, UnfitError, is_scalar, scalar_field
from stepwell._meshes.grids import Grid, GridPlan
from stepwell._meshes.schema import SCHEMA, Schema, parse_schema
from stepwell._meshes.sorting import MOST_NAMES, Sorter
from stepwell._meshes.unstructured import Unstructured, UnstructuredPlan

Mesh: TypeAlias = Grid | Unstructured
Plan: TypeAlias = GridPlan | UnstructuredPlan


def as_time(array: sw.Array | None) -> float:
    """Return NaN for what is no time. Dates count in seconds since 1970."""
    if array is None or not is_scalar(array) or not array.covered:
        return math.nan
    value = np.asarray(array[...]).flat[0]
    if array.dtype.kind in "mM":
        seconds = value - np.datetime64(0, "s") if array.dtype.kind == "M" else value
        is_fixed = np.datetime_data(seconds.dtype)[0] not in ("Y", "M")
        return float(seconds / np.timedelta64(1, "s")) if is_fixed else math.nan
    return float(value) if array.dtype.kind in "iuf" else math.nan


class Scene:
    """The meshes of the picked variables in the picked steps.

    `leave_out` gets a description of each thing that cannot be shown, once, and the reason. `tell`
    gets remarks. Memory depends on the number of names, which is limited, and not on the steps.
    """

    def __init__(
        self,
        ds: sw.Dataset,
        picks: Callable[[str], bool],
        picks_step: Callable[[int], bool],
        leave_out: Callable[[str, str], None],
        tell: Callable[[str], None],
    ) -> None:
        self.ds, self.picks_step, self._leave_out = ds, picks_step, leave_out
        self._omitted: set[str] = set()
        schema = self._schema(picks)
        time = schema.time or "time"
        sorter = Sorter(ds, schema, picks_step)
        names = (name for name in self._names(picks) if name not in schema.counts)
        for source in filter(None, map(sorter.source, names)):
            if source.once or any(map(picks_step, source.series.steps)):
                sorter.add(source, self.omit)
        self.plans = sorter.finish()
        self._time = sorter.source(time)
        if self._time and not self._time_rises():
            tell(f"times are step numbers, because {quote(time)} is not a rising scalar in each")
            self._time = None
        # The times are shown as such, and need not be shown again.
        self.scalar_sources = [s for s in sorter.scalars if not (self._time and s.name == time)]

    def omit(self, name: str, reason: object) -> None:
        if name not in self._omitted:
            self._omitted.add(name)
            self._leave_out(f"variable {quote(name)}", str(reason))

    def _schema(self, picks: Callable[[str], bool]) -> Schema:
        try:
            schema = parse_schema(self.ds.attrs[SCHEMA]) if SCHEMA in self.ds.attrs else Schema()
        except UnfitError as reason:
            self._leave_out(f"attribute {quote(SCHEMA)}", str(reason))
            return Schema()
        for name in filter(picks, schema.arrays):
            if name not in self.ds:
                self.omit(name, f"{SCHEMA} names it, but no step holds it")
        return schema

    def _names(self, picks: Callable[[str], bool]) -> list[str]:
        names = list(itertools.islice(filter(picks, self.ds.names()), MOST_NAMES + 1))
        if len(names) > MOST_NAMES:
            raise sw.ArgumentError(
                f"dataset {quote(self.ds.path)}: that would be over {MOST_NAMES} variables; pick "
                f"some by name, such as {quote(names[0])}"
            )
        return names

    def _time_rises(self) -> bool:
        times = itertools.chain([-math.inf], map(self.time, self.steps()), [math.inf])
        return all(earlier < later for earlier, later in itertools.pairwise(times))

    def steps(self) -> Iterator[int]:
        """Iterate over the picked steps in which some mesh is new."""
        sources = [source for plan in self.plans for source in plan.sources()]
        changing = {s.series.name: s.series.steps for s in sources if not s.once}
        merged = (step for step, _ in itertools.groupby(heapq.merge(*changing.values())))
        steps = filter(self.picks_step, merged)
        if (first := next(steps, None)) is not None:
            return itertools.chain([first], steps)
        # With nothing that changes, there is one picture: when the last part of it has come.
        kept = range(self.ds.first_step, len(self.ds.steps))
        last = next(filter(self.picks_step, reversed(kept)), -1)
        written = [s.sample.step for s in sources if s.once and s.sample.step <= last]
        return iter([max(written)] if written else [])

    def array_names(self) -> list[str]:
        members = [member[0] for plan in self.plans for member in plan.members]
        return [source.name for source in (*members, *self.scalar_sources)]

    def time(self, step: int) -> float:
        return as_time(self._time.current(step)) if self._time else float(step)

    def meshes(self, step: int) -> list[Mesh | None]:
        """Return the mesh of each plan, or None where the step has none."""
        return [plan.at(step, self.omit) for plan in self.plans]

    def scalars(self, step: int) -> list[Field]:
        fields = []
        for source in self.scalar_sources:
            try:
                if (array := source.current(step)) is not None:
                    fields.append(scalar_field(source.name, array))
            except UnfitError as reason:
                self.omit(source.name, reason)
        return fields
