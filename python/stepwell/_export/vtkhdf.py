"""From a dataset to VTKHDF, in which each array holds the values of all times end to end."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, TypeAlias

import h5py
import numpy as np

import stepwell as sw
from stepwell._errors import quote
from stepwell._export.frames import Frame, Frames, new_hdf5
from stepwell._export.job import Job, variable_called
from stepwell._meshes.fields import Field
from stepwell._meshes.grids import Grid, GridPlan
from stepwell._meshes.scene import Mesh, Plan
from stepwell._meshes.unstructured import VERTEX, Unstructured, offsets, vertices
from stepwell._pieces import lengths
from stepwell._types import DType

Shape: TypeAlias = tuple[int, ...]

ROWS_IN_CHUNK = 4096
TRY_XDMF = ", which XDMF allows and VTKHDF does not"


def stored_name(name: str) -> str:
    return re.sub(r"[/.]", "_", name)


def describe(group: h5py.Group, kind: str) -> None:
    group.attrs["Version"] = [2, 7 if kind == "RectilinearGrid" else 2]
    group.attrs["Type"] = np.bytes_(kind)


def repeated(value: int, count: int, dtype: str, version: object) -> Field:
    return Field(
        "", (count,), 1, np.dtype(dtype), version, lambda box: np.full(lengths(box), value, dtype)
    )


def with_gaps(field: Field, *, is_absent: bool) -> Field:
    """Return a scalar as a float, which is NaN in a frame that lacks it."""
    if is_absent:
        nan = np.full((1, field.components), np.nan)
        field = replace(field, version=None, read=lambda _: nan)
    return field if field.dtype.kind == "f" else replace(field, dtype=np.dtype("f8"))


class Survey:
    """Finds the arrays that all frames have alike, since the format knows no absence or change."""

    def __init__(self, frames: Frames, names: list[str], plan: Plan | None = None) -> None:
        self.frames, self.names, self.is_grid = frames, set(names), isinstance(plan, GridPlan)
        self.of_scalars = plan is None
        self.is_image = isinstance(plan, GridPlan) and plan.is_even
        self.first: Mesh | None = None
        self.fields: dict[str, Field] = {}
        self.lacking: dict[str, int] = {}  # the first step without each name
        self.inexact: set[str] = set()  # scalars with an integer that a float would change

    def look(self, step: int, fields: list[Field]) -> None:
        for field in fields:
            first = self.fields.setdefault(field.name, field)
            if (field.dtype, field.components) != (first.dtype, first.components):
                self.frames.refuse(field.name, f"its type changes in step {step}{TRY_XDMF}")
            if self.of_scalars and field.dtype.kind != "f":
                value = field.read((slice(0, 1),)).item()
                self.inexact.update([field.name] if float(value) != value else [])
        for name in self.names.difference(field.name for field in fields):
            self.lacking.setdefault(name, step)

    def look_at_mesh(self, step: int, mesh: Mesh | None) -> None:
        self.first = self.first or mesh
        for field in mesh.fields if isinstance(mesh, Grid) and mesh.points else ():
            self.frames.refuse(field.name, f"its grid is curvilinear{TRY_XDMF}")
        if isinstance(mesh, Grid) and isinstance(self.first, Grid):
            self.is_image &= mesh.axes == self.first.axes
            for field in mesh.fields if mesh.extent != self.first.extent else ():
                self.frames.refuse(field.name, f"its shape changes in step {step}{TRY_XDMF}")
        # Where there are no points, nothing is missing.
        if self.is_grid or (isinstance(mesh, Unstructured) and mesh.points.shape[0]):
            self.look(step, mesh.fields if mesh else [])

    def has_content(self) -> bool:
        return bool(self.fields) if self.is_grid else self.first is not None

    def finish(self) -> None:
        taken: dict[str, str] = {}
        for name in self.fields:
            other = taken.setdefault(stored_name(name), name)
            if name in self.lacking and not (self.of_scalars and name not in self.inexact):
                step = self.lacking[name]
                self.frames.refuse(name, f"step {step} lacks it{TRY_XDMF}")
            elif other != name:
                self.frames.refuse(name, f"its name in VTKHDF is also that of {quote(other)}")
            elif stored_name(name) != name:
                self.frames.job.tell(f"{variable_called(name)} is {quote(stored_name(name))} here")
        self.fields = {n: f for n, f in self.fields.items() if n not in self.frames.refused}
        for name in filter(self.lacking.__contains__, self.fields):
            self.frames.job.tell(f"{variable_called(name)} is NaN in the steps that lack it")

    def filled(self, present: list[Field]) -> list[Field]:
        """Return all the scalars, given those that a frame has."""
        fields = {field.name: field for field in present}
        return [
            with_gaps(fields.get(name, first), is_absent=name not in fields)
            if name in self.lacking
            else fields[name]
            for name, first in self.fields.items()
        ]


class Block:
    """Writes one mesh. The tables in Steps say where each frame's part of an array starts."""

    def __init__(self, group: h5py.Group, survey: Survey, frames: Frames) -> None:
        self.group, self.survey, self.frames = group, survey, frames
        self.datasets: dict[str, h5py.Dataset] = {}
        self.written: dict[str, tuple[object, int]] = {}  # the last version, and where it starts
        self.position = 0
        group.create_group("Steps").attrs["NSteps"] = frames.length
        mesh = survey.first
        if not isinstance(mesh, Grid):
            describe(group, "UnstructuredGrid")
        elif survey.is_image:
            describe(group, "ImageData")
            group.attrs["WholeExtent"] = mesh.extent
            group.attrs["Origin"] = [axis.origin for axis in mesh.axes]
            group.attrs["Spacing"] = [axis.spacing for axis in mesh.axes]
            group.attrs["Direction"] = np.eye(3).ravel()
        else:
            describe(group, "RectilinearGrid")
            group.attrs["Dimensions"] = [axis.points for axis in mesh.axes]

    def note(self, path: str, value: Any) -> None:
        """Set this frame's entry in a table."""
        entry = np.asarray(value)
        if path not in self.datasets:
            shape = (self.frames.length, *entry.shape)
            self.datasets[path] = self.group.create_dataset(path, shape, entry.dtype)
        self.datasets[path][self.position] = entry

    def extend(self, path: str, dtype: DType, count: int, item: Shape, chunks: Shape) -> int:
        """Make room for `count` more items in a dataset, and return where that starts."""
        if path not in self.datasets:
            self.datasets[path] = self.group.create_dataset(
                path, (0, *item), dtype, maxshape=(None, *item), chunks=chunks
            )
        start = len(self.datasets[path])
        self.datasets[path].resize(start + count, axis=0)
        return start

    def append_rows(self, path: str, field: Field, *, flat: bool) -> int:
        width = field.components if flat else 1
        last = () if flat or field.components == 1 else (field.components,)
        rows = max(field.sides[0] // 8, ROWS_IN_CHUNK // field.components, 1)
        start = self.extend(path, field.dtype, field.shape[0] * width, last, (rows, *last))
        for (span,), values in self.frames.pieces(field):
            place = slice(start + span.start * width, start + span.stop * width)
            self.datasets[path][place] = values.reshape(-1, *last)
        return start

    def append_grid(self, path: str, field: Field) -> int:
        """VTK wants no axis along which the grid is one point, nor one for a single time."""
        assert isinstance(self.survey.first, Grid)
        axes = [at for at, a in enumerate(reversed(self.survey.first.axes)) if a.points > 1] or [2]
        last = () if field.components == 1 else (field.components,)
        item, sides = ((*(along[at] for at in axes), *last) for along in (field.shape, field.sides))
        if self.frames.length > 1:
            when = [self.extend(path, field.dtype, 1, item, (1, *sides))]
        else:
            when = []
            self.datasets[path] = self.group.create_dataset(path, item, field.dtype, chunks=sides)
        for box, values in self.frames.pieces(field):
            spans = tuple(box[at] for at in axes)
            self.datasets[path][(*when, *spans)] = values.reshape(*lengths(spans), *last)
        return when[0] if when else 0

    def append(self, path: str, field: Field, *, flat: bool = False) -> int:
        """Add a field's values unless they are the last ones again, and return where they start."""
        if path not in self.written or self.written[path][0] != field.version:
            if len(field.shape) == 3:
                self.written[path] = field.version, self.append_grid(path, field)
            else:
                self.written[path] = field.version, self.append_rows(path, field, flat=flat)
        return self.written[path][1]

    def write_unstructured(self, mesh: Unstructured) -> None:
        """Frames with the same cells share a part, and so the arrays that describe those."""
        cells, count = mesh.cells, mesh.cells.shape[0]
        version = cells.version, mesh.cell_type
        counts = {"Points": mesh.points.shape[0], "Cells": count}
        for name, number in {**counts, "ConnectivityIds": count * cells.components}.items():
            part = self.append(f"NumberOf{name}", repeated(number, 1, "i8", version))
        self.note("Steps/NumberOfParts", 1)
        self.note("Steps/PartOffsets", part)
        points = replace(mesh.points, dtype=np.dtype("f8"))
        self.note("Steps/PointOffsets", self.append("Points", points))
        first_index = self.append("Connectivity", replace(cells, version=version), flat=True)
        self.note("Steps/ConnectivityIdOffsets", [first_index])
        first_cell = self.append("Types", repeated(mesh.cell_type, count, "u1", version))
        self.note("Steps/CellOffsets", [first_cell])
        self.append("Offsets", replace(offsets(cells), version=version))

    def write(self, frame: Frame, mesh: Mesh | None) -> None:
        self.note("Steps/Values", frame.time)
        if isinstance(mesh, Grid) and not self.survey.is_image:
            for letter, axis in zip("XYZ", mesh.axes, strict=True):
                start = self.append(f"{letter}Coordinates", axis.positions())
                self.note(f"Steps/{letter}CoordinatesOffsets", start)
        elif isinstance(mesh, Unstructured):
            self.write_unstructured(mesh)
        elif mesh is None:
            nothing = replace(vertices(0), components=3)
            self.write_unstructured(Unstructured(nothing, vertices(0), VERTEX, []))
        present = {field.name: field for field in mesh.fields} if mesh else {}
        for name, first in self.survey.fields.items():
            field = present.get(name) or replace(first, shape=(0,), version=None)
            self.write_array("CellData" if field.on_cells else "PointData", field)
        for field in frame.scalars:
            self.write_array("FieldData", field)
            self.note(f"Steps/FieldDataSizes/{stored_name(field.name)}", [field.components, 1])
        self.position += 1

    def write_array(self, kind: str, field: Field) -> None:
        name = stored_name(field.name)
        self.note(f"Steps/{kind}Offsets/{name}", self.append(f"{kind}/{name}", field))


def export(job: Job, dataset: sw.Dataset, length: int) -> None:
    frames = Frames(job, dataset, length)
    scene = frames.scene
    surveys = [Survey(frames, [s.name for s in plan.sources()], plan) for plan in scene.plans]
    scalars = Survey(frames, [source.name for source in scene.scalar_sources])
    for frame in frames:
        for survey, mesh in zip(surveys, frame.meshes, strict=True):
            survey.look_at_mesh(frame.step, mesh)
        scalars.look(frame.step, frame.scalars)
    for survey in (*surveys, scalars):
        survey.finish()
    kept = [index for index, survey in enumerate(surveys) if survey.has_content()]
    if not kept:
        raise frames.nothing_to_show()
    with new_hdf5(job.target) as file:
        root = file.create_group("VTKHDF", track_order=True)
        groups = [root]
        if len(kept) > 1:
            describe(root, "MultiBlockDataSet")
            groups = [root.create_group(f"Block{index}") for index in kept]
            assembly = root.create_group("Assembly", track_order=True)
            for index, group in zip(kept, groups, strict=True):
                name = stored_name(scene.plans[index].name)
                while name in assembly:
                    name += "_"
                assembly[name] = h5py.SoftLink(group.name)
        blocks = {i: Block(g, surveys[i], frames) for i, g in zip(kept, groups, strict=True)}
        for frame in frames:
            frame.scalars[:] = scalars.filled(frame.scalars)
            for index, block in blocks.items():
                block.write(frame, frame.meshes[index])
            job.advance(steps=1)
        if root not in groups and "FieldData" in groups[0]:
            for name in ("FieldData", "Steps"):  # VTK reads only the scalars that it finds here.
                root[name] = groups[0][name]
