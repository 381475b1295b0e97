"""Makes VTK's data objects from the descriptions of meshes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import create_vtk_array, get_vtk_array_type, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_ID_TYPE, vtkPoints
from vtkmodules.vtkCommonDataModel import (
    vtkCellArray,
    vtkImageData,
    vtkRectilinearGrid,
    vtkStructuredGrid,
    vtkUnstructuredGrid,
)

from stepwell._meshes.fields import Field
from stepwell._meshes.grids import Grid, GridPlan
from stepwell._meshes.scene import Plan
from stepwell._meshes.unstructured import Unstructured, offsets


def new_object(plan: Plan) -> Any:
    if isinstance(plan, GridPlan) and plan.curved:
        return vtkStructuredGrid()
    if isinstance(plan, GridPlan):
        return vtkImageData() if plan.is_even else vtkRectilinearGrid()
    return vtkUnstructuredGrid()


def as_vtk(field: Field, *, indices: bool = False) -> Any:
    """VTK owns the memory, since its filters share that in ways that Python cannot follow."""
    array = create_vtk_array(VTK_ID_TYPE if indices else get_vtk_array_type(field.dtype))
    array.SetName(field.name)
    array.SetNumberOfComponents(1 if indices else field.components)
    size = math.prod(field.shape) * field.components
    if not array.SetNumberOfValues(size):
        raise MemoryError(f"no memory for {size} values of type {np.dtype(field.dtype)}")
    if size:
        values = vtk_to_numpy(array).reshape(*field.shape, field.components)
        for box, piece in field.pieces():
            values[box] = piece
    return array


def as_points(field: Field) -> Any:
    points = vtkPoints()
    points.SetData(as_vtk(field))
    return points


def add_field(output: Any, field: Field) -> None:
    data = output.GetCellData() if field.on_cells else output.GetPointData()
    data.AddArray(as_vtk(field))
    if field.components == 1 and data.GetScalars() is None and not field.name.startswith("vtk"):
        data.SetActiveScalars(field.name)
    if field.components == 3 and data.GetVectors() is None:
        data.SetActiveVectors(field.name)


def fill_grid(output: Any, grid: Grid, extent: Sequence[int]) -> None:
    """Read only the points in `extent`, and the cells between them."""
    spans = [slice(extent[2 * at], extent[2 * at + 1] + 1) for at in range(3)]
    if any(span.start >= span.stop for span in spans):
        return
    output.SetExtent(*extent)
    if grid.points:
        output.SetPoints(as_points(grid.points.part(tuple(spans[::-1]))))
    elif output.IsA("vtkImageData"):
        output.SetOrigin(*(axis.origin for axis in grid.axes))
        output.SetSpacing(*(axis.spacing for axis in grid.axes))
    else:
        setters = (output.SetXCoordinates, output.SetYCoordinates, output.SetZCoordinates)
        for setter, axis, span in zip(setters, grid.axes, spans, strict=True):
            setter(as_vtk(axis.positions().part((span,))))
    for field in grid.fields:
        box = spans[::-1]
        if field.on_cells:  # A plane of points has one layer of cells.
            starts = [min(span.start, n - 1) for span, n in zip(box, field.shape, strict=True)]
            box = [slice(at, max(at + 1, s.stop - 1)) for at, s in zip(starts, box, strict=True)]
        add_field(output, field.part(tuple(box)))


def fill_unstructured(output: Any, mesh: Unstructured) -> None:
    cells = vtkCellArray()
    cells.SetData(as_vtk(offsets(mesh.cells), indices=True), as_vtk(mesh.cells, indices=True))
    output.SetPoints(as_points(mesh.points))
    output.SetCells(mesh.cell_type, cells)
    for field in mesh.fields:
        add_field(output, field)
