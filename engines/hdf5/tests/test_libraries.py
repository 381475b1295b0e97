"""Files that other libraries write in their ordinary ways read as those libraries read them."""

import anndata
import h5netcdf
import hdf5plugin
import netCDF4
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import tables
from compare_values import assert_copies_lose_nothing, assert_reads_as_h5py, plain, plain_items
from helpers import FILE

import stepwell as sw


class Particle(tables.IsDescription):
    name = tables.StringCol(8)
    alive = tables.BoolCol()
    position = tables.Float32Col(shape=(2, 3))
    wave = tables.ComplexCol(16)
    seen = tables.Time64Col()
    born = tables.Time32Col()
    colour = tables.EnumCol(["red", "blue"], "red", base="uint8")

    class Inner(tables.IsDescription):
        count = tables.UInt16Col()


def write_pytables(file):
    group = file.create_group("/", "run", "A run")
    table = file.create_table(group, "particles", Particle, "All", tables.Filters(5))
    for number in range(50):
        row = table.row
        row["name"], row["alive"], row["position"] = f"p{number}", number % 2, number / 3
        row["wave"], row["seen"], row["born"] = number * 1j, 1.7e9 + number / 8, number
        row["colour"], row["Inner/count"] = number % 2, number
        row.append()
    table.flush()
    table.attrs.gain, table.attrs.note, group._v_attrs.bins = 2.5, "θ", np.arange(3)
    file.create_array(group, "flags", np.array([True, False]))
    file.create_array(group, "words", np.array([b"a", b"bcd"]))
    file.create_carray(group, "blosc", obj=np.arange(9000), filters=tables.Filters(5, "blosc"))
    file.create_earray(group, "grown", tables.Float64Atom(), (0, 2)).append(np.ones((3, 2)))
    ragged = file.create_vlarray(group, "ragged", tables.Int32Atom())
    for size in range(4):
        ragged.append(np.arange(size))


def test_pytables(monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", hdf5plugin.PLUGIN_PATH)
    with tables.open_file(FILE, "w", title="Test") as file:
        write_pytables(file)
    with tables.open_file(FILE) as file, sw.open(FILE) as dataset:
        leaves = {leaf._v_pathname[1:]: leaf for leaf in file.walk_nodes("/", "Leaf")}
        step = dataset.steps[0]
        assert list(step) == sorted(leaves)
        for name, leaf in leaves.items():
            values = leaf.read()
            expected = list(map(plain, values)) if isinstance(values, list) else plain(values)
            assert plain(step[name][...]) == expected, name
            for key in [*leaf.attrs._v_attrnamesuser, "TITLE", "CLASS"]:
                assert plain(step[name].attrs[key]) == plain(leaf.attrs[key]), (name, key)
        assert (dataset.attrs["TITLE"], dataset.attrs["run/TITLE"]) == ("Test", "A run")
        assert dataset.attrs["run/bins"].tolist() == [0, 1, 2]
    assert_copies_lose_nothing()


def test_anndata():
    generator = np.random.default_rng(0)
    cells = pd.DataFrame(
        {"kind": pd.Categorical(list("abab")), "good": [True, False] * 2, "size": np.arange(4.0)},
        index=[f"cell{number}" for number in range(4)],
    )
    data = anndata.AnnData(scipy.sparse.csr_matrix(generator.poisson(0.5, (4, 6))), obs=cells)
    data.obsm["pca"], data.layers["dense"] = generator.random((4, 2)), generator.random((4, 6))
    ranks = np.rec.fromarrays([["g1", "g2"], [0.5, 0.25]], names="gene,score")
    data.uns.update(ranks=ranks, settings={"method": "t-test", "k": 3})
    data.write_h5ad(FILE, compression="gzip")
    assert_reads_as_h5py()
    expected = anndata.read_h5ad(FILE)
    with sw.open(FILE) as dataset:
        parts = tuple(dataset.read(f"X/{name}") for name in ("data", "indices", "indptr"))
        matrix = scipy.sparse.csr_matrix(parts, tuple(dataset.attrs["X/shape"]))
        assert np.array_equal(matrix.toarray(), expected.X.toarray())
        assert dataset.read("obs/_index").tolist() == expected.obs_names.tolist()
        assert plain(dataset.read("uns/ranks")) == plain(expected.uns["ranks"])
    assert_copies_lose_nothing()


def netcdf_groups(group, prefix=""):
    yield prefix, group
    for name, inner in group.groups.items():
        yield from netcdf_groups(inner, f"{prefix}{name}/")


def assert_reads_as_netcdf4():
    with netCDF4.Dataset(FILE) as file, sw.open(FILE) as dataset:
        file.set_auto_maskandscale(False)
        file.set_auto_chartostring(False)
        step, variables, attributes = dataset.steps[0], {}, {}
        for prefix, group in netcdf_groups(file):
            variables |= {prefix + name: it for name, it in group.variables.items()}
            attributes |= {prefix + name: it for name, it in vars(group).items()}
        assert list(step) == sorted(variables)
        assert plain_items(dataset.attrs) == plain_items(attributes)
        for name, variable in variables.items():
            found = dict(step[name].attrs)
            assert tuple(found.pop("stepwell.dims", ())) == variable.dimensions, name
            assert plain_items(found) == plain_items(vars(variable)), name
            assert plain(step[name][...]) == plain(variable[...]), name
    assert_copies_lose_nothing()


def write_classic(file):
    """`bare` has no variable, `y` is not the coordinate of y, and some variables end early."""
    for name, length in {"time": None, "x": 3, "y": 2, "bare": 4}.items():
        file.createDimension(name, length)
    file.title, file.version, file.levels, file.empty = "θ", 2.5, np.arange(3, dtype="i4"), ""
    file.createVariable("time", "f8", ("time",))[:2] = [0, 1]
    file.createVariable("x", "f4", ("x",))[:] = [1, 2, 3]
    file.createVariable("y", "i2", ("x",))[:] = [4, 5, 6]
    field = file.createVariable("T", "f4", ("time", "y", "x"), zlib=True, fill_value=-9)
    field[:5], field.units, field.scale_factor = np.arange(30).reshape(5, 2, 3), "K", 0.5
    file.createVariable("short", "i4", ("time", "bare"))[:1] = [[1, 2, 3, 4]]
    file.createVariable("never", "f8", ("time",))
    file.createVariable("unwritten", "i2", ("x",))
    file.createVariable("scalar", "f8")[...] = 7
    file.createVariable("letters", "S1", ("y", "x"))[:] = np.array([list("ab "), list("cde")], "S1")


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF4_CLASSIC"])
def test_netcdf4(kind):
    with netCDF4.Dataset(FILE, "w", format=kind) as file:
        write_classic(file)
    assert_reads_as_netcdf4()


def test_netcdf4_with_groups_and_types_of_its_own():
    pair = np.dtype([("count", "i2"), ("speed", "f8", (2,))], align=True)
    with netCDF4.Dataset(FILE, "w") as file:
        write_classic(file)
        file.setncattr_string("names", ["a", "bcd"])
        group = file.createGroup("model/run")
        group.note = "inner"
        group.createDimension("station", 2)
        group.createDimension("sample", None)
        group.createVariable("station", "i4", ("station", "x"))[:] = np.ones((2, 3))
        group.createVariable("name", str, ("station",))[:] = np.array(["θ", ""], object)
        group.createVariable("log", str, ("time",))[0] = "first"
        group.createVariable("both", "u8", ("time", "sample"))[:5, :3] = np.ones((5, 3))
        group.createVariable("unfilled", "u1", ("sample",), fill_value=False)[:3] = [1, 2, 3]
        wind = file.createCompoundType(pair, "wind_t")
        group.createVariable("wind", wind, ("station",))[:] = np.ones(2, pair)
        group.createVariable("gusts", wind, ("time",))[:2] = np.ones(2, pair)
        cloud = file.createEnumType("u1", "cloud_t", {"clear": 0, "missing": 255})
        group.createVariable("cloud", cloud, ("time",), fill_value=255)[0] = 0
        ragged = group.createVariable("ragged", file.createVLType("i4", "list_t"), ("time",))
        ragged[1] = np.arange(3, dtype="i4")
    assert_reads_as_netcdf4()


def test_h5netcdf():
    with h5netcdf.File(FILE, "w") as file:
        file.dimensions = {"time": None, "x": 3, "y": 2}
        file.attrs["title"] = "θ"
        file.resize_dimension("time", 2)
        file.create_variable("x", ("x",), data=[1.0, 2, 3]).attrs["units"] = "m"
        file.create_variable("y", ("x",), data=[4, 5, 6])
        field = file.create_variable("g/T", ("time", "y"), "f4", fillvalue=-1, compression="gzip")
        field[0], field.attrs["range"] = [1, 2], [0.0, 9.0]
        file.create_variable("scalar", (), data=3)
    with h5netcdf.File(FILE) as file, sw.open(FILE) as dataset:
        for name, array in dataset.steps[0].items():
            assert plain(array[...]) == plain(file[name][...])
            assert tuple(array.attrs.get("stepwell.dims", ())) == file[name].dimensions
    assert_reads_as_netcdf4()
