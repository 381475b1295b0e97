"""Rows as values on points, and on the cells that join them."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._errors import quote
from stepwell._meshes.fields import Field, Omit, Source, Table, UnfitError, check_whole
from stepwell._pieces import Box, lengths

VERTEX = 1
# VTK's types of cell, with their points. Any number will do for those of ANY_SIZE.
CELL_POINTS = {1: 1, 3: 2, 5: 3, 8: 4, 9: 4, 10: 4, 11: 8, 12: 8, 13: 6, 14: 5}
CELL_POINTS |= {21: 3, 22: 6, 23: 8, 24: 10, 25: 20, 26: 15, 27: 13, 28: 9, 29: 27, 32: 18}
ANY_SIZE = {2, 4, 6, 7, *range(68, 82)}
INDEX = np.dtype(np.int64)


class Unstructured(NamedTuple):
    points: Field  # with three components
    cells: Field  # with the indices of a cell's points as its components
    cell_type: int
    fields: list[Field]


def positions(tables: list[Table]) -> Field:
    """Join the columns of x, y and perhaps z."""
    parts = [table.field("points") for table in tables]
    rows = tables[0].rows
    width = sum(part.components for part in parts)
    if any(t.rows != rows or t.array.dtype.kind == "c" for t in tables) or (rows and width > 3):
        step = tables[0].array.step
        raise UnfitError(f"its positions in step {step} are not rows of up to three numbers")
    dtype = np.dtype("f4" if all(part.dtype == np.float32 for part in parts) else "f8")

    def read(box: Box) -> NDArray[Any]:
        values = np.zeros((*lengths(box), 3), dtype)
        values[:, :width] = np.hstack([part.read(box) for part in parts])
        return values

    return Field("points", (rows,), 3, dtype, [part.version for part in parts], read)


def vertices(count: int) -> Field:
    def read(box: Box) -> NDArray[Any]:
        return np.arange(box[0].start, box[0].stop, dtype=INDEX)[:, None]

    return Field("cells", (count,), 1, INDEX, count, read)


def offsets(cells: Field) -> Field:
    """Where each cell starts in the list of all cells' points, and where the last one ends."""
    steps = vertices(cells.shape[0] + 1)
    return replace(steps, read=lambda box: steps.read(box) * cells.components)


def connectivity(cells: Table, points: Table) -> Field:
    """Each row has its number of points, and then their indices. Those count within a block."""
    array, size = cells.array, max(1, cells.width - 1)
    if array.ndim != 2 or array.dtype.kind not in "iu" or (cells.rows and cells.width < 2):
        raise UnfitError(f"{quote(array.name)} does not have a row of integers for each cell")
    check_whole(array)
    starts = points.starts if array.local else [0, points.rows]
    if len(starts) != len(cells.starts):
        raise UnfitError(f"{quote(array.name)} and the points differ in their number of blocks")

    def renumbered(block: int, rows: NDArray[Any]) -> NDArray[Any]:
        indices, count = rows[:, 1:], starts[block + 1] - starts[block]
        if (rows[:, 0] != size).any() or indices.min() < 0 or indices.max() >= count:
            raise sw.MismatchError(  # A viewer would crash on it.
                f"variable {quote(array.name)}, step {array.step}, block {block}: each row must "
                f"be {size}, and then that many indices from 0 to {count - 1}"
            )
        return np.asarray(indices.astype(INDEX) + starts[block])

    def read(box: Box) -> NDArray[Any]:
        return np.concatenate([renumbered(*part) for part in cells.parts(box[0])])

    return Field("cells", (cells.rows,), size, INDEX, (array.step, starts), read)


def cell_type(array: sw.Array, cells: Field) -> int:
    span = array.range if array.dtype.kind in "iu" else None
    if span is None or span.min != span.max:
        raise UnfitError(f"{quote(array.name)} does not give one type for all cells")
    kind = int(span.min)
    if kind not in ANY_SIZE and CELL_POINTS.get(kind) != cells.components:
        raise UnfitError(f"VTK has no cells of type {kind} with {cells.components} points")
    return kind


class UnstructuredPlan:
    """Without `cells`, which are the connectivity and the types, each point is a cell."""

    def __init__(self, name: str, points: list[Source], cells: list[Source]) -> None:
        self.name, self.points, self.cells = name, points, cells
        self.members: list[tuple[Source, bool]] = []  # with whether it lies on the cells

    def sources(self) -> list[Source]:
        return [*self.points, *self.cells, *(source for source, _ in self.members)]

    def geometry(self, step: int) -> Unstructured | None:
        latest = (source.latest(step) for source in (*self.points, *self.cells))
        arrays = [array for array in latest if array is not None]
        if len(arrays) < len(self.points) + len(self.cells):
            return None
        tables = [
            Table(a, source.transposed) for a, source in zip(arrays, self.points, strict=False)
        ]
        points = positions(tables)
        if not self.cells:
            return Unstructured(points, vertices(points.shape[0]), VERTEX, [])
        cells = connectivity(Table(arrays[-2]), tables[0])
        kind = cell_type(arrays[-1], cells) if cells.shape[0] else VERTEX
        return Unstructured(points, cells, kind, [])

    def at(self, step: int, omit: Omit) -> Unstructured | None:
        try:
            mesh = self.geometry(step)
            is_current = self.points[0].current(step) is not None
        except UnfitError as reason:
            omit(self.name, reason)
            return None
        for source, on_cells in self.members:
            try:
                array = source.current(step)
                if array is None or (mesh is None and source.once):
                    continue
                if mesh is None:
                    raise UnfitError(f"it has no positions yet in step {step}")
                table = Table(array, source.transposed)
                rows = (mesh.cells if on_cells else mesh.points).shape[0]
                if table.rows != rows:
                    raise UnfitError(f"it has {table.rows} rows in step {step}, and not {rows}")
                # An empty array says nothing of the type and the width of its rows.
                values = (table if rows else Table(source.sample, source.transposed)).field(
                    source.name
                )
                values = replace(values, shape=(rows,), version=array.step, on_cells=on_cells)
                mesh.fields.append(values)
            except UnfitError as reason:
                omit(source.name, reason)
        return mesh if mesh is not None and (is_current or mesh.fields) else None
