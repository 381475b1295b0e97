"""From a dataset to XDMF 2: an XML file that describes each frame, and an HDF5 file of values."""

from __future__ import annotations

import os
import re
import uuid
from collections import Counter
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import h5py
import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._export.frames import Frame, Frames, new_hdf5
from stepwell._export.job import Job
from stepwell._meshes.fields import Field
from stepwell._meshes.grids import Grid, GridPlan, curved_points
from stepwell._meshes.scene import Mesh, Plan
from stepwell._meshes.unstructured import Unstructured
from stepwell._pieces import Box, lengths

COMPANION = ".h5"  # as in tools/python/export.c
NOT_IN_XML = re.compile("[\0-\x1f\ud800-\udfff\ufffe\uffff]")
KINDS = {1: "Scalar", 3: "Vector", 9: "Tensor"}
# By VTK's type of cell and its points. Those from 68 on are Lagrange cells, as DOLFINx writes them.
TOPOLOGIES = {
    "Polyvertex": [(1, 1)],
    "Polyline": [(3, 2), (68, 2)],
    "Triangle": [(5, 3), (69, 3)],
    "Quadrilateral": [(9, 4), (70, 4)],
    "Tetrahedron": [(10, 4), (71, 4)],
    "Hexahedron": [(12, 8), (72, 8)],
    "Wedge": [(13, 6)],
    "Pyramid": [(14, 5)],
    "Edge_3": [(21, 3), (68, 3)],
    "Triangle_6": [(22, 6), (69, 6)],
    "Quadrilateral_8": [(23, 8)],
    "Quadrilateral_9": [(28, 9), (70, 9)],
    "Tetrahedron_10": [(24, 10), (71, 10)],
    "Hexahedron_20": [(25, 20)],
}
TOPOLOGY_OF = {cell: name for name, cells in TOPOLOGIES.items() for cell in cells}


def words(numbers: Any) -> str:
    return " ".join(map(repr, numbers))


def components_of(field: Field) -> list[Field]:
    """XDMF's readers know scalars, vectors and tensors. Any other array becomes several scalars."""
    if field.components in KINDS:
        return [field]

    def component(index: int) -> Field:
        def read(box: Box) -> NDArray[Any]:
            return field.read(box)[..., index : index + 1]

        return replace(field, name=f"{field.name}_{index}", components=1, read=read)

    return list(map(component, range(field.components)))


def long_axes(mesh: Grid) -> list[int]:
    """Of z, y and x, those with more than one point."""
    return [at for at, axis in enumerate(reversed(mesh.axes)) if axis.points > 1]


def on_surface(field: Field, axes: list[int]) -> Field:
    """Leave out the axis along which a grid is flat."""

    def read(box: Box) -> NDArray[Any]:
        whole = tuple(box[axes.index(at)] if at in axes else slice(0, 1) for at in range(3))
        return field.read(whole).reshape(*lengths(box), -1)

    order = tuple(axes.index(at) for at in field.stored_order if at in axes)
    return replace(
        field, shape=tuple(field.shape[at] for at in axes), read=read, stored_order=order
    )


class Writer:
    def __init__(self, frames: Frames, file: h5py.File) -> None:
        self.frames, self.file = frames, file
        # An XML file that outlives its companion must fail, and not show another run's values.
        self.root = f"/{uuid.uuid4().hex[:8]}"
        self.count = 0
        self.written: dict[object, tuple[object, str]] = {}  # the last version, and its path

    def store(self, key: object, field: Field, shape: tuple[int, ...], dtype: Any) -> str:
        """Write a field unless it is the last one of this key again, and return its path."""
        if key not in self.written or self.written[key][0] != field.version:
            # HDF5 holds all the names of a group in memory, so they are spread over many.
            path = f"{self.root}/{self.count >> 20}/{self.count >> 10 & 1023}/{self.count & 1023}"
            self.count += 1
            is_cut = field.sides != field.shape and 0 not in shape
            chunks = (*field.sides, *shape[len(field.shape) :]) if is_cut else None
            dataset = self.file.create_dataset(path, shape, dtype, chunks=chunks)
            for box, values in self.frames.pieces(field):
                dataset[box] = values if len(shape) == values.ndim else values[..., 0]
            self.written[key] = field.version, path
        return self.written[key][1]

    def add_data(self, parent: Element, key: object, field: Field) -> None:
        shape = field.shape if field.components == 1 else (*field.shape, field.components)
        dtype = np.dtype("i8") if field.dtype == np.uint64 else field.dtype
        kind = {"f": "Float", "i": "Int", "u": "UInt"}[dtype.kind]
        if dtype.itemsize == 1:
            kind = "Char" if dtype.kind == "i" else "UChar"
        item = SubElement(parent, "DataItem", Format="HDF", Dimensions=words(shape))
        item.attrib.update(NumberType=kind, Precision=str(dtype.itemsize))
        item.text = f"{os.path.basename(self.file.filename)}:{self.store(key, field, shape, dtype)}"

    def add_grid(self, grid: Element, plan: GridPlan, mesh: Grid) -> None:
        axes, points = long_axes(mesh), mesh.points
        if len(axes) == 2 and any(member.on_cells for member in plan.members):
            # ParaView finds no cells in a flat 3-D grid, and misplaces a rectilinear 2-D one.
            points = on_surface(points or curved_points([], mesh.axes, 0), axes)
            mesh.fields[:] = [on_surface(field, axes) for field in mesh.fields]
        if points:
            kind = f"{len(points.shape)}DSMesh"
            SubElement(grid, "Topology", TopologyType=kind, Dimensions=words(points.shape))
            self.add_data(SubElement(grid, "Geometry", GeometryType="XYZ"), (plan, 0), points)
            return
        z_first = mesh.axes[::-1]
        kind = "3DCoRectMesh" if plan.is_even else "3DRectMesh"
        SubElement(grid, "Topology", TopologyType=kind, Dimensions=words(a.points for a in z_first))
        geometry = SubElement(grid, "Geometry")
        geometry.set("GeometryType", "ORIGIN_DXDYDZ" if plan.is_even else "VXVYVZ")
        if plan.is_even:
            for numbers in ([a.origin for a in z_first], [a.spacing for a in z_first]):
                item = SubElement(geometry, "DataItem", Format="XML", Dimensions="3", Precision="8")
                item.text = words(numbers)
        else:
            for direction, axis in enumerate(mesh.axes):
                self.add_data(geometry, (plan, direction), axis.positions())

    def add_unstructured(self, grid: Element, plan: Plan, mesh: Unstructured) -> None:
        cells = mesh.cells
        topology = SubElement(grid, "Topology", NumberOfElements=str(cells.shape[0]))
        topology.set("TopologyType", TOPOLOGY_OF[mesh.cell_type, cells.components])
        topology.set("NodesPerElement", str(cells.components))
        self.add_data(topology, (plan, 0), cells)
        self.add_data(SubElement(grid, "Geometry", GeometryType="XYZ"), (plan, 1), mesh.points)

    def add_mesh(self, parent: Element, plan: Plan, mesh: Mesh, scalars: list[Field]) -> Element:
        name = NOT_IN_XML.sub("_", plan.name)
        grid = SubElement(parent, "Grid", Name=name, GridType="Uniform")
        if isinstance(mesh, Unstructured):
            self.add_unstructured(grid, plan, mesh)
        elif isinstance(plan, GridPlan):
            self.add_grid(grid, plan, mesh)
        placed = [(field, "Cell" if field.on_cells else "Node") for field in mesh.fields]
        for whole, center in (*placed, *((field, "Grid") for field in scalars)):
            for field in components_of(whole):
                attribute = SubElement(grid, "Attribute", Name=field.name, Center=center)
                attribute.set("AttributeType", KINDS[field.components])
                self.add_data(attribute, (center == "Grid" or plan, field.name), field)
        return grid

    def describe(self, frame: Frame, plans: list[Plan], *, has_blocks: bool) -> str:
        top = Element("Grid", Name="meshes", GridType="Collection", CollectionType="Spatial")
        for plan, mesh in zip(self.frames.scene.plans, frame.meshes, strict=True):
            if plan in plans and mesh is not None and not is_empty(mesh):
                self.add_mesh(top, plan, mesh, frame.scalars)
        top = top if has_blocks else top[0]
        top.insert(0, Element("Time", Value=repr(frame.time)))
        indent(top)
        return tostring(top, encoding="unicode") + "\n"


def is_empty(mesh: Mesh) -> bool:
    return not mesh.fields if isinstance(mesh, Grid) else mesh.points.shape[0] == 0


def check_fields(frames: Frames, fields: list[Field]) -> None:
    names = {field.name for field in fields}
    for field in fields:
        parts = [part.name for part in components_of(field) if part is not field]
        if NOT_IN_XML.search(field.name):
            frames.refuse(field.name, "XML cannot hold its name")
        elif names.intersection(parts):
            frames.refuse(
                field.name, f"the name of a component, such as {quote(parts[0])}, is taken"
            )
        elif field.dtype == np.uint64 and any(v.max() >> 63 for _, v in field.pieces()):
            frames.refuse(field.name, "XDMF has no integers from 2**63 on")
        elif parts:
            frames.job.tell(
                f"the components of {quote(field.name)} are {quote(parts[0])} and so on"
            )


def survey(frames: Frames) -> tuple[list[Plan], bool]:
    """Refuse what XDMF cannot hold before any work, and return the plans that are left.

    Also tell whether each frame must be a collection. Readers expect a lone mesh in every frame,
    and a lone grid to keep its size.
    """
    shown: Counter[Plan] = Counter()
    extents: dict[Plan, list[int]] = {}
    refused, changes_size = set(), False
    for frame in frames:
        check_fields(frames, frame.scalars)
        for plan, mesh in zip(frames.scene.plans, frame.meshes, strict=True):
            check_fields(frames, mesh.fields if mesh else [])
            if isinstance(mesh, Unstructured):
                kind, size = mesh.cell_type, mesh.cells.components
                if (kind, size) not in TOPOLOGY_OF:
                    reason = (
                        f"XDMF has no cells of VTK's type {kind} with {size} points; VTKHDF has"
                    )
                    frames.refuse(plan.name, reason)
                    refused.add(plan)
            if isinstance(mesh, Grid) and len(long_axes(mesh)) < 2:
                for field in filter(lambda field: field.on_cells, mesh.fields):
                    frames.refuse(field.name, "XDMF has no cells on a 1-D grid; VTKHDF has")
                mesh.fields[:] = [field for field in mesh.fields if not field.on_cells]
            if mesh is not None and not is_empty(mesh):
                shown[plan] += 1
            if isinstance(mesh, Grid) and mesh.fields:
                changes_size |= extents.setdefault(plan, mesh.extent) != mesh.extent
    plans = [plan for plan in frames.scene.plans if shown[plan] and plan not in refused]
    return plans, changes_size or [shown[plan] for plan in plans] != [frames.length]


def export(job: Job, dataset: sw.Dataset, length: int) -> None:
    name = os.path.basename(job.target)
    if ":" in name or name != name.lstrip() or NOT_IN_XML.search(name):
        raise CommandError(f"XDMF cannot refer to a file called {quote(name + COMPANION)}")
    frames = Frames(job, dataset, length)
    plans, has_blocks = survey(frames)
    if not plans:
        raise frames.nothing_to_show()
    with new_hdf5(job.target + COMPANION) as file, open(job.target, "w", encoding="utf-8") as text:
        writer = Writer(frames, file)
        text.write('<?xml version="1.0" encoding="UTF-8"?>\n<Xdmf Version="2.0">\n<Domain>\n')
        text.write('<Grid Name="run" GridType="Collection" CollectionType="Temporal">\n')
        for frame in frames:
            text.write(writer.describe(frame, plans, has_blocks=has_blocks))
            job.advance(steps=1)
        text.write("</Grid>\n</Domain>\n</Xdmf>\n")
