"""The VTK reader, VTKHDF and XDMF, as VTK sees them.

Values are functions of place and time, and are checked at the places that VTK reports.
"""

import gc
import itertools
import json
import os
import resource
import shutil
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
from viewing import COMMAND, TIMEOUT, convert, export, peak_mib, write

import stepwell as sw
from stepwell import _pieces
from stepwell._commands import CommandError

pytest.importorskip("vtkmodules")
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkCommonCore import vtkOutputWindow, vtkStringOutputWindow
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline as Pipeline
from vtkmodules.vtkFiltersCore import vtkContourFilter
from vtkmodules.vtkIOHDF import vtkHDFReader
from vtkmodules.vtkIOXdmf2 import vtkXdmfReader

from stepwell.vtk import Reader

FORMATS = ["vtkhdf", "xdmf"]


@pytest.fixture(autouse=True)
def vtk_says_nothing():
    window = vtkStringOutputWindow()
    vtkOutputWindow.SetInstance(window)
    yield
    assert window.GetOutput() == ""


@pytest.fixture(params=["reader", *FORMATS])
def route(request):
    return request.param


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(_pieces, "PIECE_BYTES", 200)


def open_file(target):
    source = vtkHDFReader() if target.suffix == ".vtkhdf" else vtkXdmfReader()
    source.SetFileName(str(target))
    return source


def leaves(data):
    if data is None or not data.IsA("vtkCompositeDataSet"):
        return [data] if data is not None and data.GetNumberOfPoints() else []
    count, get = (
        (data.GetNumberOfBlocks, data.GetBlock)
        if data.IsA("vtkMultiBlockDataSet")
        else (data.GetNumberOfPartitions, data.GetPartition)
    )
    return [leaf for index in range(count()) for leaf in leaves(get(index))]


def play(source):
    """Returns each time, with a copy of the meshes that have points then."""
    source.UpdateInformation()
    frames = {}
    for time in source.GetOutputInformation(0).Get(Pipeline.TIME_STEPS()) or [0]:
        source.UpdateTimeStep(time)
        copy = source.GetOutputDataObject(0).NewInstance()
        copy.DeepCopy(source.GetOutputDataObject(0))
        frames[time] = leaves(copy)
    return frames


def view(path, route, *names):
    return play(
        Reader(path, names) if route == "reader" else open_file(export(path, route, *names))
    )


def arrays(data):
    found = (data.GetAbstractArray(index) for index in range(data.GetNumberOfArrays()))
    return {array.GetName(): vtk_to_numpy(array) for array in found}


def on_points(mesh):
    return arrays(mesh.GetPointData())


def places(mesh):
    return np.array([mesh.GetPoint(index) for index in range(mesh.GetNumberOfPoints())])


def corners(mesh):
    """The places of each cell's points."""
    cells = (mesh.GetCell(index).GetPoints() for index in range(mesh.GetNumberOfCells()))
    return np.array([vtk_to_numpy(points.GetData()).copy() for points in cells])


def heat(x=0, y=0, z=0, time=0):
    return x + 100 * y + 10_000 * z + 0.125 * time


def sampled(time=0, **axes):
    """`heat` on a grid, with the array's axes in the order given."""
    return heat(
        **dict(zip(axes, np.meshgrid(*axes.values(), indexing="ij"), strict=True)), time=time
    )


def assert_heat(mesh, time=0, name="T"):
    np.testing.assert_allclose(on_points(mesh)[name], heat(*places(mesh).T, time), rtol=1e-12)


# ---- Grids ---------------------------------------------------------------------------------------


def test_every_engine_gives_image_data_with_times(create, path):
    with create() as out:
        out.attrs.update(origin=[1, 2, 3], spacing=[0.5, 0.25, 2])
        for time in (0.5, 1.5, 4.0):
            field = sampled(
                time, z=3 + 2 * np.arange(2), y=2 + np.arange(3) / 4, x=1 + np.arange(4) / 2
            )
            with out.step():
                out.write("time", time)
                for z in range(2):
                    out.write("T", field[z : z + 1], shape=field.shape, start=(z, 0, 0))
    frames = view(path, "reader")
    assert list(frames) == [0.5, 1.5, 4.0]
    for time, (mesh,) in frames.items():
        assert mesh.IsA("vtkImageData") and mesh.GetDimensions() == (4, 3, 2)
        assert mesh.GetOrigin() == (1, 2, 3) and mesh.GetSpacing() == (0.5, 0.25, 2)
        assert_heat(mesh, time)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("placed_by", ["attributes", "even", "uneven"])
def test_axes_in_any_order_and_direction_keep_their_places(path, route, placed_by):
    random = np.random.default_rng(7)
    for dims in (p for count in (1, 2, 3) for p in itertools.permutations("xyz", count)):
        origin, spacing = random.integers(-8, 8, 3) / 4, random.choice([-2, -0.5, 0.25, 3], 3)
        axes, step = {}, {}
        for dim in dims:
            at, indices = "xyz".index(dim), np.arange(random.integers(3, 7))
            axes[dim] = origin[at] + spacing[at] * indices ** (1 + (placed_by == "uneven"))
            if placed_by != "attributes":
                step[dim] = {"value": axes[dim], "dims": dim}
        used = sorted(map("xyz".index, dims))
        attrs = {"origin": origin[used], "spacing": spacing[used]} if not step else {}
        fields = ({"value": sampled(time, **axes), "dims": dims, "attrs": attrs} for time in (0, 1))
        write(path, step | {"T": next(fields)}, {"T": next(fields)})
        frames = view(path, route)
        assert list(frames) == [0, 1]
        for time, (mesh,) in frames.items():
            assert mesh.IsA("vtkRectilinearGrid" if placed_by == "uneven" else "vtkImageData"), dims
            assert mesh.GetDimensions() == tuple(len(axes.get(dim, "1")) for dim in "xyz")
            assert list(on_points(mesh)) == ["T"]
            assert_heat(mesh, time)


def test_without_names_the_last_axis_is_x_and_coordinates_are_found(path, route):
    x, y = np.linspace(0, 1, 5, dtype="f4"), np.array([0, 1, 3, 7, 8.0])
    write(path, {"x": x, "y": y}, {"T": sampled(y=y, x=x)})
    ((mesh,),) = view(path, route, "T").values()
    assert mesh.GetDimensions() == (5, 5, 1)
    assert_heat(mesh)


def test_coordinates_of_other_names_are_looked_for_in_the_enclosing_groups(path, route):
    lat, lon = np.linspace(90, -90, 5), np.arange(6) * 60.0
    field = {"value": sampled(y=lat, x=lon), "dims": ("lat", "lon")}
    write(path, {"lat": {"value": lat, "dims": "lat"}, "sea/lon": lon, "sea/T": field})
    ((mesh,),) = view(path, route).values()
    assert mesh.IsA("vtkImageData")
    assert_heat(mesh, name="sea_T" if route == "vtkhdf" else "sea/T")


def test_a_coordinate_is_no_field_whatever_the_order_of_the_names(path, route):
    depth = np.array([1.0, 2, 4])
    write(path, {"depth": depth, "warmth": {"value": heat(depth), "dims": "depth"}})
    ((mesh,),) = view(path, route).values()
    assert_heat(mesh, name="warmth")


def test_a_grid_may_move_or_stretch(path, route):
    xs = [np.arange(4.0), np.arange(4.0) + 5, np.arange(4.0) ** 2]
    for count in (2, 3):
        write(path, *({"x": x, "T": sampled(y=np.arange(2), x=x)} for x in xs[:count]))
        for x, (mesh,) in zip(xs[:count], view(path, route).values(), strict=True):
            assert places(mesh)[:4, 0].tolist() == x.tolist()
            assert_heat(mesh)


@pytest.mark.parametrize(
    ("shape", "given", "dimensions"),
    [
        ((2, 4, 5, 3), {}, (5, 4, 2)),
        ((2, 4, 5, 9), {}, (5, 4, 2)),
        ((4, 5, 3), {"dims": ("y", "x", "direction")}, (5, 4, 1)),
        ((4, 5, 3), {"dims": ("row", "column", "component")}, (5, 4, 1)),
        ((4, 5, 3), {"attrs": {"spacing": [1, 1]}}, (5, 4, 1)),
        ((4, 5, 3), {"dims": ("z", "y", "x")}, (3, 5, 4)),
        ((4, 5, 3), {}, (3, 5, 4)),
    ],
)
def test_a_last_axis_holds_components_only_if_something_says_so(
    path, route, shape, given, dimensions
):
    values = np.random.default_rng(1).normal(size=shape)
    write(path, {"v": {"value": values, **given}})
    ((mesh,),) = view(path, route).values()
    assert mesh.GetDimensions() == dimensions
    assert on_points(mesh)["v"].ravel().tolist() == values.ravel().tolist()


def test_a_vector_beside_a_scalar_field_is_one_even_if_picked_alone(path, route):
    velocity = np.arange(40.0).reshape(4, 5, 2)
    write(path, {"T": np.ones((4, 5)), "v": velocity})
    ((mesh,),) = view(path, route, "v").values()
    found = on_points(mesh)
    vectors = np.stack([found["v_0"], found["v_1"]], 1) if route == "xdmf" else found["v"]
    assert vectors.tolist() == velocity.reshape(20, 2).tolist()


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("shape", "beside", "given"),
    [
        ((6, 10, 14), True, {}),
        ((4, 5, 6), True, {}),
        ((10, 14), True, {}),
        ((10, 14), True, {"dims": ("direction", "y", "x")}),
        ((10, 14), False, {"attrs": {"spacing": [1, 1]}}),
        ((4, 5), False, {"dims": ("component", "j", "i")}),
        ((4, 5, 6), False, {"dims": ("direction", "z", "y", "x")}),
    ],
)
def test_components_may_come_first_as_from_fortran(path, route, shape, beside, given):
    field = sampled(**dict(zip("zyx"[-len(shape) :], map(range, shape), strict=True)))
    vectors = {"value": np.stack([field, -field, 2 * field]), **given}
    write(path, {"v": vectors} | ({"T": field} if beside else {}))
    ((mesh,),) = view(path, route).values()
    assert on_points(mesh)["v"].tolist() == np.outer(heat(*places(mesh).T), [1, -1, 2]).tolist()


@pytest.mark.parametrize(
    ("others", "shape", "dims", "cause"),
    [
        ({}, (3, 6, 10, 14), None, 'name that one "component"'),
        ({}, (3, 8, 8, 8), None, 'name that one "component"'),
        ({"T": np.ones((6, 10, 14))}, (3, 6, 10, 14), [*"xyz", "component"], "may be reversed"),
        ({"x": np.arange(5), "y": np.arange(3)}, (3, 5), ["x", "y"], "may be reversed"),
        ({"x": np.arange(5), "y": np.arange(3)}, (3, 4), ["y", "x"], '4 values along "x"'),
        (
            {name: {"value": np.eye(3), "dims": ("j", "i")} for name in "xy"},
            (3, 3),
            ["i", "j"],
            'not in the order of "x"',
        ),
    ],
)
def test_an_unclear_layout_is_not_guessed(path, others, shape, dims, cause):
    write(path, others | {"v": {"value": np.ones(shape), "dims": dims}})
    with pytest.raises(CommandError, match=f'variable "v".*{cause}'):
        export(path, "xdmf")


@pytest.mark.parametrize("named", [False, True])
@pytest.mark.parametrize(
    "edges",
    [
        {"y": [0, 1, 2], "x": [0, 2, 4, 6]},
        {"y": [5, 4, 2, 1], "x": [0, 1, 3, 7]},
        {"z": [0, 1, 3], "y": [0, 1, 2, 3], "x": [4, 3, 2, 1, 0]},
    ],
)
def test_values_between_the_positions_are_on_the_cells(path, route, edges, named):
    def along(dims, value):
        return {"value": np.array(value), "dims": list(dims) if named else None}

    centres = {dim: np.convolve(at, [0.5, 0.5], "valid") for dim, at in edges.items()}
    steps = ({"U": along(edges, sampled(time, **centres))} for time in (1, 2))
    write(path, {dim: along(dim, at) for dim, at in edges.items()}, *steps)
    frames = view(path, route)
    assert list(frames) == [1, 2]
    for time, (mesh,) in frames.items():
        assert_heat_in_cells(mesh, time)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("layout", ["plane", "surface", "layers", "solid"])
def test_positions_for_each_point_make_a_curvilinear_grid(path, route, layout):
    steps = []
    for time in range(2):
        z, r, angle = np.meshgrid([0, 1, 3.0], np.arange(4) + 1 + time, np.arange(5), indexing="ij")
        x, y = r * np.cos(angle), r * np.sin(angle)
        if layout in ("plane", "surface"):
            x, y, z = x[0], y[0], r[0] * (layout == "surface")
        step = {"x": x, "y": y} | ({} if layout == "plane" else {"z": z})
        if layout == "layers":
            step = {"x": x[0], "y": y[0], "z": z[:, 0, 0]}
        centres = field = heat(x, y, z, time)
        for axis in range(field.ndim):
            centres = (np.delete(centres, 0, axis) + np.delete(centres, -1, axis)) / 2
        steps.append(step | {"T": field, "U": centres})
    write(path, *steps)
    if route == "vtkhdf":
        with pytest.raises(CommandError, match=r'variable "T".*curvilinear, which XDMF allows'):
            export(path, route)
        return
    frames = view(path, route)
    assert list(frames) == [0, 1]
    for time, (mesh,) in frames.items():
        assert mesh.IsA("vtkStructuredGrid") and list(on_points(mesh)) == ["T"]
        assert_heat(mesh, time)
        assert_heat_in_cells(mesh, time)


def test_cells_along_a_line_are_shown_or_refused(path, route):
    write(path, {"x": np.array([0, 1, 3.0]), "U": heat(np.array([0.5, 2]))})
    if route == "xdmf":
        with pytest.raises(CommandError, match=r'variable "U".*1-D grid'):
            export(path, route)
    else:
        assert_heat_in_cells(view(path, route)[0][0], 0)


def test_scalars_may_come_more_or_less_often_than_the_fields(path, route):
    steps = [{"time": step / 2, "energy": 2.0 * step} for step in range(8)]
    for step in range(0, 8, 2):
        steps[step] |= {"T": np.ones((2, 3))} | ({"count": step} if step % 4 else {})
    write(path, *steps)
    frames = view(path, route)
    assert list(frames) == [0, 1, 2, 3]
    found = [arrays(mesh.GetFieldData()) for (mesh,) in frames.values()]
    assert [scalars["energy"].item() for scalars in found] == [0, 4, 8, 12]
    counts = [scalars.get("count", [np.nan])[0] for scalars in found]
    np.testing.assert_array_equal(counts, [np.nan, 2, np.nan, 6])


def test_all_kinds_of_number_keep_their_values(path, route):
    values = {"bool": np.array([[True, False, True]] * 2)}
    for code in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"):
        limits = np.finfo(code) if code[0] == "f" else np.iinfo(code)
        most = 2**63 - 1 if code == "u8" else limits.max
        values[code] = np.array([[limits.min, 1, most]] * 2, code)
    write(path, values | {"wave": np.full((2, 3), 1 - 2j)})
    ((mesh,),) = view(path, route).values()
    found = on_points(mesh)
    for name, value in values.items():
        assert found[name].tolist() == value.ravel().tolist(), name
    assert (found["wave_1"] if route == "xdmf" else found["wave"][:, 1]).tolist() == [-2] * 6


def test_grids_of_different_shapes_are_blocks_and_what_is_written_once_stays(path, route):
    fine, coarse = {"y": np.arange(4), "x": np.arange(6)}, {"y": [0, 2], "x": [0, 2, 4]}
    steps = [
        {
            "T": sampled(time, **fine),
            "U": {"value": sampled(time, **coarse), "attrs": {"spacing": 2}},
            "energy": 2.0 * time,
            "time": float(time),
        }
        for time in (10, 20)
    ]
    write(path, {"mask": np.eye(4, 6, dtype="u1")}, *steps)
    frames = view(path, route)
    assert list(frames) == [10, 20]
    for time, (first, second) in frames.items():
        assert_heat(first, time)
        assert_heat(second, time, "U")
        assert on_points(first)["mask"].tolist() == np.eye(4, 6).ravel().tolist()
        assert arrays(first.GetFieldData())["energy"].tolist() == [2 * time]


@pytest.mark.parametrize("route", ["reader", "xdmf"])
def test_shapes_may_change_and_no_value_is_shown_at_another_time(path, route):
    fields = [sampled(time, y=np.arange(2 + time), x=np.arange(3)) for time in range(3)]
    write(
        path, {"T": fields[0], "p": fields[0]}, {"T": fields[1]}, {"T": fields[2], "p": fields[2]}
    )
    for time, (mesh,) in view(path, route).items():
        assert mesh.GetDimensions() == (3, 2 + time, 1)
        assert ("p" in on_points(mesh)) == (time != 1)
        assert_heat(mesh, time)


def test_times_that_do_not_rise_give_way_to_step_numbers(path):
    write(path, *({"T": np.ones(3), "time": time} for time in (0.5, 1.5, 1.5)))
    with pytest.warns(RuntimeWarning, match="times are step numbers"):
        reader = Reader(path)
    assert reader.times.tolist() == [0, 1, 2]
    assert arrays(reader.read(2).GetFieldData())["time"].tolist() == [1.5]


def test_dropped_steps_are_not_shown(path, route):
    steps = ({"T": sampled(time, x=np.arange(3))} for time in range(6))
    write(path, *steps, retain_steps=2, max_shard_size="1MiB")
    with sw.open(path) as ds:
        kept = list(range(ds.first_step, 6))
    frames = view(path, route)
    assert list(frames) == kept
    assert_heat(frames[5][0], 5)


def test_positions_and_fields_that_outlived_their_step_are_shown(path, route):
    x, keep = np.array([0, 1, 3.0]), {"attrs": {"stepwell.keep": True}}
    once = {"x": {"value": x, **keep}, "U": {"value": heat(x), **keep}}
    write(path, once, *({"T": heat(x, time=time)} for time in range(1, 6)), retain_steps=2)
    frames = view(path, route)
    assert list(frames) == [4, 5]
    assert_heat(frames[5][0], 5)
    assert_heat(frames[5][0], 0, "U")


# ---- Points --------------------------------------------------------------------------------------


def particles(layout, where, time):
    values = heat(*where.T, time=time)
    if layout == "records":
        records = np.zeros(len(where), [("pos", "f8", 3), ("T", "f8")])
        records["pos"], records["T"] = where, values
        return {"particles": {"value": records, "join": True}}
    if layout == "columns":
        return {"x": where[:, 0], "y": where[:, 1], "z": where[:, 2], "T": values}
    if layout == "fortran":
        return {"pos": where.T, "T": values}
    if layout == "plane":
        return {"position": where[:, :2], "T": heat(*where.T[:2], time=time)}
    return {
        name: [{"value": part, "local": True} for part in np.split(rows, [2, 2])]
        for name, rows in (("position", where), ("T", values))
    }


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize("layout", ["records", "columns", "plane", "local", "fortran"])
def test_rows_with_positions_are_points_whose_number_may_change(path, route, layout):
    clouds = [np.random.default_rng(count).normal(size=(count, 3)) for count in (0, 30, 0, 1, 7)]
    write(path, *(particles(layout, where, time) for time, where in enumerate(clouds)))
    frames = view(path, route)
    assert list(frames) == [0, 1, 2, 3, 4]
    for (time, meshes), where in zip(frames.items(), clouds, strict=True):
        assert len(meshes) == (len(where) > 0)
        for mesh in meshes:
            assert corners(mesh)[:, 0, :2].tolist() == where[:, :2].tolist()
            assert list(on_points(mesh)) == ["T"]
            assert_heat(mesh, time)


@pytest.mark.parametrize(("count", "dims"), [(20, None), (3, ("component", "n"))])
def test_the_vectors_of_points_may_come_first_too(path, route, count, dims):
    where = np.random.default_rng(2).normal(size=(3, count))
    write(path, {"pos": {"value": where, "dims": dims}, "v": 2 * where})
    ((mesh,),) = view(path, route).values()
    assert places(mesh).tolist() == where.T.tolist() == (on_points(mesh)["v"] / 2).tolist()


def test_x_and_y_with_dimensions_of_their_own_are_no_points(path):
    step = {dim: {"value": np.arange(3.0), "dims": dim} for dim in "xy"}
    write(path, step | {"T": {"value": heat(np.arange(3.0)), "dims": "x"}})
    mesh = Reader(path, "T").read()
    assert mesh.IsA("vtkImageData")
    assert_heat(mesh)


def test_fixed_sensors_and_a_field_share_a_dataset(path, route):
    where = np.random.default_rng(3).normal(size=(5, 3))
    steps = (
        {"T": sampled(time, y=range(2), x=range(3)), "probes/T": heat(*where.T, time)}
        for time in (1, 2)
    )
    write(path, {"probes/pos": where}, *steps)
    for time, (grid, points) in view(path, route, "T", "probes/T").items():
        assert_heat(grid, time)
        assert_heat(points, time, "probes_T" if route == "vtkhdf" else "probes/T")


# ---- vtk.xml -------------------------------------------------------------------------------------

IMAGE_SCHEMA = """
    <?xml version="1.0"?>
    <VTKFile type="ImageData" version="0.1">
      <ImageData WholeExtent="0 2 0 3 0 4" Origin="1 2 3" Spacing="0.5 1 2">
        <Piece Extent="0 2 0 3 0 4">
          <CellData Scalars="U">
            <DataArray Name="U"/> <DataArray Name="TIME">
              step
            </DataArray>
          </CellData>
          <PointData><DataArray Name="T"/></PointData>
        </Piece>
      </ImageData>
    </VTKFile>"""
MESH_SCHEMA = """<VTKFile type="UnstructuredGrid"><UnstructuredGrid>
    <Piece NumberOfPoints="NumberOfNodes" NumberOfCells="NumberOfCells">
      <Points><DataArray Name="geometry"/></Points>
      <Cells><DataArray Name="connectivity"/><DataArray Name="types"/></Cells>
      <PointData><DataArray Name="TIME">step</DataArray><DataArray Name="T"/></PointData>
      <CellData><DataArray Name="U"/></CellData>
    </Piece></UnstructuredGrid></VTKFile>"""


def image_steps():
    edges = {"z": 3 + 2 * np.arange(3), "y": 2 + np.arange(4), "x": 1 + np.arange(5) / 2}
    centres = {dim: (at[1:] + at[:-1]) / 2 for dim, at in edges.items()}
    return [
        {"step": np.int32(time), "T": sampled(time, **edges), "U": sampled(time, **centres)}
        for time in (10, 20)
    ]


def assert_heat_in_cells(mesh, time):
    expected = heat(*corners(mesh).mean(axis=1).T, time)
    np.testing.assert_allclose(arrays(mesh.GetCellData())["U"], expected, rtol=1e-12)


def test_image_data_that_adios2_wrote_follows_its_schema(path, route):
    adios2 = pytest.importorskip("adios2")
    with adios2.Stream(str(path.with_suffix(".bp")), "w") as out:
        out.write_attribute("vtk.xml", IMAGE_SCHEMA)
        for values in image_steps():
            out.begin_step()
            out.write("step", np.array(values.pop("step")))
            for name, value in values.items():
                out.write(name, value, value.shape, [0] * 3, value.shape)
            out.end_step()
    frames = view(path.with_suffix(".bp"), route)
    assert list(frames) == [10, 20]
    for time, (mesh,) in frames.items():
        assert mesh.IsA("vtkImageData") and mesh.GetDimensions() == (5, 4, 3)
        assert_heat(mesh, time)
        assert_heat_in_cells(mesh, time)


def mesh_steps(kind, size, *, every_step=False):
    """As DOLFINx writes a mesh on three ranks, one of which has nothing. Also gives the cells."""
    random = np.random.default_rng(size)
    points = [random.normal(size=(count, 3)) for count in (30, 0, 40)]
    cells = [
        np.array([random.permutation(len(at))[:size] for _ in range(len(at) // 5)], int)
        for at in points
    ]
    cells[1] = cells[1].reshape(0, size)
    shapes = [at[indices] for at, indices in zip(points, cells, strict=True)]

    def local(blocks):
        return [{"value": block, "local": True} for block in blocks]

    mesh = {
        "geometry": local(points),
        "connectivity": local(np.insert(indices, 0, size, axis=1) for indices in cells),
        "types": np.uint32(kind),
        "NumberOfNodes": local(np.uint32(len(at)) for at in points),
    }
    steps = [
        {
            "step": time,
            "T": local(heat(*at.T, time)[:, None] for at in points),
            "U": local(heat(*shape.mean(axis=1).T, time)[:, None] for shape in shapes),
            **(mesh if every_step or time == 0.25 else {}),
        }
        for time in (0.25, 0.5, 1.0)
    ]
    return steps, np.concatenate(shapes)


@pytest.mark.usefixtures("small_pieces")
@pytest.mark.parametrize(
    ("kind", "size", "in_xdmf"),
    [(5, 3, 5), (68, 2, 4), (68, 3, 21), (69, 6, 22), (70, 9, 28), (71, 10, 24), (72, 8, 12)],
)
def test_the_blocks_of_an_unstructured_grid_are_joined(path, route, kind, size, in_xdmf):
    steps, shapes = mesh_steps(kind, size, every_step=kind == 5)
    write(path, *steps, attrs={"vtk.xml": MESH_SCHEMA})
    frames = view(path, route)
    assert list(frames) == [0.25, 0.5, 1.0]
    for time, (mesh,) in frames.items():
        assert mesh.GetCellType(0) == (in_xdmf if route == "xdmf" else kind)
        assert corners(mesh).tolist() == shapes.tolist()
        assert_heat(mesh, time)
        assert_heat_in_cells(mesh, time)


def test_an_index_outside_its_block_is_an_error_and_no_crash(path, route):
    steps, _ = mesh_steps(5, 3)
    steps[0]["connectivity"][0]["value"][1, 2] = 30
    write(path, *steps, attrs={"vtk.xml": MESH_SCHEMA})
    with pytest.raises(sw.MismatchError, match=r"connectivity.*block 0.*from 0 to 29"):
        Reader(path).read() if route == "reader" else export(path, route)


# ---- The reader ----------------------------------------------------------------------------------


def test_a_sub_extent_and_unselected_arrays_are_not_read(path):
    """The second half of T and all of p are damaged."""
    field = sampled(z=range(4), y=range(100), x=range(100))
    halves = [{"value": field[z : z + 2], "shape": field.shape, "start": (z, 0, 0)} for z in (0, 2)]
    write(path, {"T": halves, "p": field + 0.5})
    data = (path / "shard.0").read_bytes()
    for value in (field[3, 50, 50], field[0, 2, 3] + 0.5):
        data = data.replace(value.tobytes(), bytes(8))
    (path / "shard.0").write_bytes(data)
    reader = Reader(path)
    with pytest.raises(sw.CorruptError):
        reader.read()
    reader.GetArraySelection().DisableArray("p")
    reader.UpdateExtent((3, 6, 2, 4, 0, 1))
    assert reader.GetOutput().GetExtent() == (3, 6, 2, 4, 0, 1)
    assert list(on_points(reader.GetOutput())) == ["T"]
    assert_heat(reader.GetOutput())


def test_the_pieces_of_a_parallel_viewer_cover_each_cell_once(path):
    for steps, schema in ((image_steps(), IMAGE_SCHEMA), (mesh_steps(5, 3)[0], MESH_SCHEMA)):
        write(path, *steps, attrs={"vtk.xml": schema})
        seen = []
        for piece in range(3):
            reader = Reader(path)
            reader.UpdateTimeStep(reader.times[1], piece, 3)
            for mesh in leaves(reader.GetOutput()):
                assert_heat_in_cells(mesh, reader.times[1])
                seen += arrays(mesh.GetCellData())["U"].tolist()
        assert sorted(seen) == sorted(arrays(reader.read(reader.times[1]).GetCellData())["U"])


def test_a_filter_follows_the_time_the_selection_and_new_steps(path):
    write(path, *({"T": np.tile(np.arange(9.0) - step, (2, 1))} for step in range(2)))
    reader, contour = Reader(path), vtkContourFilter()
    contour.SetInputConnection(reader.GetOutputPort())
    contour.SetValue(0, 2.5)
    with sw.open(path, "a") as out, out.step():
        out.write("T", np.tile(np.arange(9.0) - 2, (2, 1)))
    reader.SetFileName(path)
    for time, x in ((-3, 2.5), (1 - 1e-9, 3.5), (1.9, 3.5), (7, 4.5)):
        contour.UpdateTimeStep(time)
        assert set(places(contour.GetOutput())[:, 0]) == {x}
    reader.GetArraySelection().DisableAllArrays()
    reader.Update()
    assert on_points(reader.GetOutput()) == {}


def test_pyvista_wraps_an_output_that_outlives_the_reader(path):
    pv = pytest.importorskip("pyvista")
    write(path, *image_steps(), attrs={"vtk.xml": IMAGE_SCHEMA})
    reader = Reader(path)
    first, last, gone = pv.wrap(reader.read()), pv.wrap(reader.read(20)), weakref.ref(reader)
    del reader
    gc.collect()
    assert gone() is None
    assert isinstance(last, pv.ImageData)
    np.testing.assert_allclose(first["T"], heat(*first.points.T, 10))
    np.testing.assert_allclose(last["U"], heat(*last.cell_centers().points.T, 20))


def test_the_reader_says_what_is_wrong_with_its_arguments(path):
    with pytest.raises(sw.NoDatasetError):
        Reader(path)
    write(path, {"title": 3} | {f"n{number}": np.ones(2) for number in range(1001)})
    with pytest.raises(sw.ArgumentError, match="over 1000 variables"):
        Reader(path)
    with pytest.raises(sw.NoVariableError, match='matches "m\\*"'):
        Reader(path, ["n1", "m*"])
    with pytest.raises(sw.NoVariableError, match="as a mesh"):
        Reader(path, "title")


# ---- What cannot be shown ------------------------------------------------------------------------


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("text", 'no type "string"'),
        (np.ones((2,) * 5), "5 axes"),
        ({"value": np.ones(3), "attrs": {"stepwell.dims": 7}}, "a different name for each"),
        ({"value": np.ones(2), "local": True}, "no positions"),
        ({"value": np.ones(2), "shape": (5,), "start": (0,)}, "gaps"),
        ({"value": np.ones((2, 3)), "attrs": {"spacing": [1, 0]}}, "spacing is"),
        ({"value": np.ones((2, 3)), "attrs": {"origin": [1, 2, 3, 4]}}, "4 numbers"),
        ({"value": np.ones(3), "dims": "bad"}, "neither rises nor falls"),
    ],
)
def test_what_no_viewer_can_show_is_named(path, route, bad, cause):
    write(path, {"T": sampled(y=range(2), x=range(3)), "bad": bad})
    if route == "reader":
        with pytest.warns(RuntimeWarning, match=f'variable "bad".*{cause}'):
            frames = view(path, route)
    else:
        with pytest.raises(CommandError, match=f'variable "bad".*{cause}'):
            export(path, route)
        frames = play(open_file(export(path, route, allow_loss=True)))
    assert [list(on_points(mesh)) for mesh in frames[0]] == [["T"]]


@pytest.mark.parametrize(
    ("kind", "name", "values", "cause"),
    [
        ("vtkhdf", "p", [np.ones(3), None, np.ones(3)], "step 1 lacks it"),
        ("vtkhdf", "p", [np.ones(4), np.ones(5), np.ones(4)], "shape changes in step 1"),
        ("vtkhdf", "p", [np.ones(3), np.ones(3), np.ones(3, "i4")], "type changes in step 2"),
        ("vtkhdf", "p", [2**53 + 1, None, 1], "step 1 lacks it"),
        ("vtkhdf", "a_b", [np.ones(3)] * 3, 'also that of "a/b"'),
        ("xdmf", "p", [np.full(3, 2**63, "u8")] * 3, r"2\*\*63"),
        ("xdmf", "p\nq", [np.ones(3)] * 3, "XML cannot hold"),
        (
            "xdmf",
            "p",
            [{"value": np.ones((1, 1)), "shape": (10**6,) * 2, "fill": 0.0}] * 3,
            "sparse",
        ),
    ],
)
def test_what_one_format_cannot_hold_is_named(path, capsys, kind, name, values, cause):
    steps = ({"a/b": np.arange(3.0)} | ({} if v is None else {name: v}) for v in values)
    write(path, *steps)
    with pytest.raises(CommandError, match=cause):
        export(path, kind)
    frames = play(open_file(export(path, kind, allow_loss=True)))
    assert "left out variable" in capsys.readouterr().err
    assert [[v.tolist() for v in on_points(m).values()] for (m,) in frames.values()] == [
        [[0, 1, 2]]
    ] * 3


@pytest.mark.parametrize(
    "schema", ["<VTKFile", "<VTKFile/>", IMAGE_SCHEMA.replace("1 2 3", "1"), 5]
)
def test_a_broken_schema_is_named(path, schema):
    write(path, {"T": np.ones(3)}, attrs={"vtk.xml": schema})
    with pytest.raises(CommandError, match=r'attribute "vtk\.xml"'):
        export(path, "vtkhdf")


# ---- The command ---------------------------------------------------------------------------------


@pytest.mark.parametrize("kind", FORMATS)
def test_the_command_picks_steps_and_replaces_only_by_force(path, kind):
    name, target = '<θ & "T">', path.with_name(f"a & b.{kind}")
    write(
        path, *({name: sampled(t, x=range(3)), "time": t, "note": "text"} for t in range(0, 50, 10))
    )
    assert 'variable "note"' in convert(path, target, status=1)
    assert os.listdir(path.parent) == ["run.sw"]
    convert(path, target, "--allow-loss")
    assert "--force" in convert(path, target, name, status=1)
    convert(path, target, name, "--step", "1,3:", "--force")
    made = [target.name, *[f"{target.name}.h5"] * (kind == "xdmf"), "run.sw"]
    assert sorted(os.listdir(path.parent)) == made
    frames = play(open_file(target))
    assert list(frames) == [10, 30, 40]
    assert_heat(frames[30][0], 30, name)


@pytest.mark.parametrize(
    ("kind", "limit"), [("nc", 1024), ("nc", 200_000), ("vtkhdf", 1024), ("xdmf", 200_000)]
)
def test_a_failed_write_is_one_line_and_leaves_nothing(path, kind, limit):
    write(path, *({"T": np.ones((100, 100)), "time": time} for time in range(5)))
    done = subprocess.run(
        [COMMAND, "convert", path, path.with_suffix(f".{kind}")],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1 and line.endswith(": File too large")
    assert os.listdir(path.parent) == ["run.sw"]


def test_the_companion_of_xdmf_is_not_replaced_unasked(path):
    write(path, {"T": np.ones(3)})
    path.with_name("out.xdmf.h5").write_text("mine")
    assert "out.xdmf.h5" in convert(path, path.with_name("out.xdmf"), status=1)
    assert sorted(os.listdir(path.parent)) == ["out.xdmf.h5", "run.sw"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*FORMATS, "nc", "zarr"])
def test_memory_grows_neither_with_the_array_nor_with_the_steps(path, kind):
    def peak(steps, planes, side):
        plane = np.random.default_rng(0).normal(size=(1, side, side))
        with sw.open(path, "w", sync="none") as out:
            for step in range(steps):
                with out.step():
                    out.write("time", step / 2)
                    for z in range(planes):
                        out.write("T", plane, shape=(planes, side, side), start=(z, 0, 0))
        return peak_mib(path, path.with_suffix(f".{kind}"), "--force")

    peaks = [peak(1, 64, 512), peak(1, 512, 512), peak(10_000, 2, 16), peak(50_000, 2, 16)]
    print(kind, "peak MiB for 128 MiB, 1 GiB, 10,000 and 50,000 steps:", *map(round, peaks))
    shutil.rmtree(path.parent)
    assert peaks[1] < peaks[0] + 20 and peaks[3] < peaks[2] + 10


IN_PARAVIEW = """
import inspect, json, sys
from paraview import servermanager, simple
inspect.getargspec = inspect.getfullargspec  # ParaView 5.11.0 loads no Python plug-in without it.
plugin, dataset, xdmf = sys.argv[1:]
simple.LoadPlugin(plugin, ns=vars(simple))
def look(source):
    source.UpdatePipeline(20)
    data = servermanager.Fetch(source)
    values = data.GetPointData().GetArray("T")
    rows = [[*data.GetPoint(i), values.GetValue(i)] for i in range(data.GetNumberOfPoints())]
    return list(source.TimestepValues), list(source.CellData.keys()), rows
ours = simple.OpenDataFile(dataset)
seen = [look(ours), look(simple.XDMFReader(FileNames=[xdmf]))]
ours.Arrays = ["T"]
print(json.dumps([ours.GetXMLName(), *seen, look(ours)]))
"""


@pytest.mark.slow
@pytest.mark.skipif(
    not shutil.which("pvpython"), reason="needs pvpython: apt install paraview python3-paraview"
)
def test_paraview_loads_the_plug_in_and_reads_xdmf(path):
    write(path, *image_steps(), attrs={"vtk.xml": IMAGE_SCHEMA})
    plugin = subprocess.check_output([sys.executable, "-m", "stepwell.vtk"], timeout=TIMEOUT)
    script = path.with_name("look.py")
    script.write_text(IN_PARAVIEW)
    line = ["pvpython", script, Path(plugin.decode().strip()), path, export(path, "xdmf")]
    # With this environment's Python first on the path, ParaView would take it for its own.
    line[0], environment = shutil.which("pvpython"), os.environ | {"PATH": os.defpath}
    printed = subprocess.check_output(line, timeout=TIMEOUT, env=environment)
    reader, *seen = json.loads(printed.splitlines()[-1])
    assert reader == "StepwellReader"
    assert [(times, cells) for times, cells, _ in seen] == [
        ([10, 20], c) for c in (["U"], ["U"], [])
    ]
    for _, _, rows in seen:
        *where, values = np.array(rows).T
        assert len(values) == 60
        np.testing.assert_allclose(values, heat(*where, 20))
