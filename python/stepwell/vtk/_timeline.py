"""What the reader knows of a dataset before it reads any step."""

from __future__ import annotations

import warnings

import numpy as np

import stepwell as sw
from stepwell._convert import glob_matches
from stepwell._errors import quote
from stepwell._meshes.grids import Grid, GridPlan
from stepwell._meshes.scene import Scene


class Timeline:
    def __init__(self, path: str, patterns: list[str]) -> None:
        ds = sw.open(path)
        if ds.info.sequential:
            ds.close()
            raise sw.UnsupportedError(f"dataset {quote(path)}: a stream can only be followed")
        unmatched = set(patterns)

        def picks(name: str) -> bool:
            found = [p for p in patterns if p == name or glob_matches(p.encode(), name.encode())]
            unmatched.difference_update(found)
            return bool(found) or not patterns

        def warn(text: str) -> None:
            warnings.warn(f"dataset {quote(path)}: {text}", RuntimeWarning, stacklevel=2)

        kept = range(ds.first_step, len(ds.steps))
        self.scene = Scene(
            ds, picks, kept.__contains__, lambda what, why: warn(f"left out {what}: {why}"), warn
        )
        if unmatched:
            missing = quote(min(unmatched))
            raise sw.NoVariableError(f"dataset {quote(path)}: no variable matches {missing}")
        self.steps = np.fromiter(self.scene.steps(), np.int64)
        if len(self.steps) == 0:
            raise sw.NoVariableError(f"dataset {quote(path)}: no variable can be shown as a mesh")
        self.times = np.fromiter(map(self.scene.time, map(int, self.steps)), np.float64)
        self.times.flags.writeable = False

        # A pipeline is told one extent for all times, so a grid that changes size must be a block.
        first, *others = self.scene.plans
        self.grid: Grid | None = None
        if isinstance(first, GridPlan) and not others and first.keeps_size():
            grids = (first.at(int(step), self.scene.omit) for step in self.steps)
            self.grid = next(filter(None, grids), None)
        self.has_blocks = bool(others) or (isinstance(first, GridPlan) and self.grid is None)

    def position(self, time: float) -> int:
        """Find the last time that is not later, or is so only by rounding."""
        nearly = self.times[1:] - 1e-3 * np.diff(self.times)
        return int(np.searchsorted(nearly, time, side="right"))
