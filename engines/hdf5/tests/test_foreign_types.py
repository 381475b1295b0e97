"""Each kind of type, link and storage in another program's file reads as it does in h5py."""

import re
from pathlib import Path

import h5py
import hdf5plugin
import numpy as np
import pytest
from compare_values import (
    assert_copies_lose_nothing,
    assert_reads_as_h5py,
    convert,
    plain,
)
from helpers import BUILD, FILE, run, verify
from samples import COLOUR, TEXT, samples

import stepwell as sw


@pytest.mark.parametrize("options", [{}, {"chunks": (70,), "compression": "gzip"}])
def test_every_kind_of_type(options):
    with h5py.File(FILE, "w") as file:
        for name, array in samples(600).items():
            file.create_dataset(name, data=array, **options)
            file[name].attrs["few"] = file.attrs[name] = array[:3]
    assert_reads_as_h5py()
    assert_copies_lose_nothing()


def test_records_of_the_other_byte_order_and_of_any_shape():
    array = samples(6)["nested"]
    with h5py.File(FILE, "w") as file:
        file["swapped"] = array.astype(array.dtype.newbyteorder(">")).reshape(2, 3)
        file["scalar"], file["empty"], file.attrs["scalar"] = array[1], array[:0], array[2]
        file["colour"] = np.array([2, 5], h5py.enum_dtype({"red": 2, "blue": 5}, basetype=">u4"))
    assert_reads_as_h5py()
    assert_copies_lose_nothing()


def test_a_field_reads_by_itself():
    arrays = samples(300)
    with h5py.File(FILE, "w") as file:
        file.update(arrays)
    with sw.open(FILE) as dataset:
        for name, array in arrays.items():
            for field in array.dtype.names or ():
                found = dataset.steps[0][name].field(field)
                assert plain(found[5::7]) == plain(array[field][5::7]), (name, field)
        expected = arrays["padded"]["x"]
        assert dataset.steps[0]["padded"].field("x").range == (expected.min(), expected.max())


def test_an_array_type_adds_its_axes():
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", (4,), np.dtype("(2,3)i2"))[...] = np.arange(24).reshape(4, 2, 3)
        file.attrs.create("a", np.arange(6).reshape(2, 3), dtype=np.dtype("(3,)f4"))
    assert_reads_as_h5py()
    assert_copies_lose_nothing()


def test_an_enumeration_keeps_its_names_and_values_that_have_none():
    with h5py.File(FILE, "w") as file:
        file["v"] = np.array([2, -1, 77], COLOUR)
    convert(FILE, "copy.sw")
    convert("copy.sw", "back.h5")
    with sw.open(FILE) as dataset, h5py.File("back.h5") as back:
        for array in dataset.steps[0]["v"], back["Step0/v"]:
            assert h5py.check_enum_dtype(array.dtype) == {"red": 2, "green": -1, "blue": 5}
            assert array[:].tolist() == [2, -1, 77]


def test_times_as_h5py_stores_them():
    times = np.array(["2020-02-29T12:00", "NaT"], "M8[ms]")
    with h5py.File(FILE, "w") as file:
        for name, array in {"when": times, "long": times - times[0]}.items():
            file[name] = array.astype(h5py.opaque_dtype(array.dtype))
    assert_reads_as_h5py()
    assert_copies_lose_nothing()


def test_groups_and_named_types_have_attributes_under_every_path():
    with h5py.File(FILE, "w") as file:
        file["a/b/type"] = np.dtype([("x", "i4"), ("y", "f4")])
        file.create_dataset("a/b/v", (3,), file["a/b/type"])
        file["a/b/type"].attrs["meaning"], file["a/b"].attrs["depth"] = "points", 2
        file["hard"], file["soft"] = file["a/b"], h5py.SoftLink("a")
    assert_reads_as_h5py()
    with sw.open(FILE) as dataset:
        assert list(dataset.names()) == ["a/b/v", "hard/v", "soft/b/v"]
    assert_copies_lose_nothing()


def test_text_that_is_not_utf8_is_bytes():
    with h5py.File(FILE, "w") as file:
        file["one"], file["fixed"] = b"\xb5m\xc0\x80", np.array([b"ok", b"\xb5m"])
        file["last"] = np.array([b"ok"] * 999 + [b"\xb5m"], TEXT)
        file["record"] = np.array([(1, b"ok"), (2, b"\xb5m")], [("n", "i4"), ("unit", TEXT)])
    assert_reads_as_h5py()
    with sw.open(FILE) as dataset:
        assert {dataset.steps[0][name].type for name in ("one", "fixed", "last")} == {"bytes"}
    assert_copies_lose_nothing()


def test_a_null_dataspace_is_empty():
    with h5py.File(FILE, "w") as file:
        file["v"] = file.attrs["a"] = h5py.Empty("f4")
    with sw.open(FILE) as dataset:
        assert plain(dataset.read("v")) == plain(dataset.attrs["a"]) == plain(np.zeros(0, "f4"))


def test_dimension_scales_name_the_axes():
    with h5py.File(FILE, "w") as file:
        file["x"], file["v"] = [1.0, 2.0], np.zeros((2, 3))
        file["x"].make_scale()
        file["v"].dims[0].attach_scale(file["x"])
    with sw.open(FILE) as dataset:
        assert list(dataset.steps[0]["v"].attrs["stepwell.dims"]) == ["x", "dim1_3"]
    assert_copies_lose_nothing()


def test_an_object_in_a_newer_format_reads_or_is_named_and_harms_no_other():
    values = np.arange(9000) % 7
    with h5py.File(FILE, "w", libver="latest") as file:
        file["plain"] = values
        file.create_dataset("gzip", data=values, compression="gzip")
        space = h5py.h5s.create_simple((2,))
        h5py.h5d.create(file.id, b"complex", h5py.h5t.COMPLEX_IEEE_F64LE, space)
        file["complex"][:] = [1j, 2]
    with sw.open(FILE) as dataset:
        assert np.array_equal(dataset.read("plain"), values)
        for name, expected in {"gzip": values, "complex": [1j, 2]}.items():
            if name in dataset.steps[0]:
                assert np.array_equal(dataset.read(name), expected)
            else:
                assert re.search(f'"{name}".*too new', str(dataset.attrs["hdf5_unsupported"]))


def write_linked(folder, first, second):
    """A file in the folder with two links and a virtual dataset, into files of those names."""
    for name, values in {first: [1, 2], second: [3, 4]}.items():
        (folder / name).parent.mkdir(exist_ok=True, parents=True)
        with h5py.File(folder / name, "w") as file:
            file["g/v"] = values
            file["g"].attrs["from"] = file["g/v"].attrs["from"] = name
    with h5py.File(folder / FILE, "w") as file:
        file["dataset"] = h5py.ExternalLink(first, "/g/v")
        file["group"] = h5py.ExternalLink(second, "g")
        file["own"] = [5, 6]
        layout = h5py.VirtualLayout((4, 2), "i8")
        for row, source in enumerate([(first, "g/v"), (second, "g/v"), (".", "own")]):
            layout[row] = h5py.VirtualSource(*source, (2,))
        file.create_virtual_dataset("virtual", layout, fillvalue=-1)
    return folder / FILE


def test_links_and_virtual_datasets_are_followed_in_and_below_the_folder(tmp_path):
    path = write_linked(tmp_path / "data", "beside.h5", "below/part.h5")
    assert_reads_as_h5py(path)
    assert sw.open(path).read("virtual").tolist() == [[1, 2], [3, 4], [5, 6], [-1, -1]]
    assert_copies_lose_nothing(path)


@pytest.mark.parametrize("way", ["relative", "absolute", "symbolic", "missing"])
def test_what_is_outside_the_folder_or_missing_is_refused_by_name(way, tmp_path):
    folder, outside = tmp_path / "data", tmp_path / "data2" / "part.h5"
    folder.mkdir()
    name = {"relative": "../data2/part.h5", "absolute": str(outside)}.get(way, "part.h5")
    path = write_linked(folder, name, "beside.h5")
    if way in ("symbolic", "missing"):
        outside.parent.mkdir()
        (folder / name).rename(outside)
    if way == "symbolic":
        (folder / name).symlink_to(outside)
    with sw.open(path) as dataset:
        assert list(dataset.names()) == ["group/v", "own"]
        for refused in "dataset", "virtual":
            reason = "missing" if way == "missing" else "outside"
            with pytest.raises(sw.UnsupportedError, match=f"{refused}.*which is {reason}"):
                dataset.read(refused)


@pytest.mark.parametrize(
    "options",
    [{"compression": "lzf"}, {"scaleoffset": 0}, hdf5plugin.Zstd(), hdf5plugin.Blosc()],
    ids=["lzf", "scaleoffset", "zstd", "blosc"],
)
def test_filters(options):
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", data=np.arange(50_000) // 9, chunks=(9000,), **options)
        assert file["v"].id.get_storage_size() < 200_000
    assert_reads_as_h5py()


def test_the_command_names_a_missing_plug_in_and_takes_one_from_the_path(monkeypatch):
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", data=np.arange(9000), **hdf5plugin.Zstd())
    monkeypatch.delenv("HDF5_PLUGIN_PATH", raising=False)
    status, output = verify()
    assert status == 1
    assert re.search('"v".*filter 32015.*HDF5_PLUGIN_PATH', output)
    command = BUILD / "tools" / "stepwell", "convert", FILE, "copy.sw"
    run(*command, env={"HDF5_PLUGIN_PATH": hdf5plugin.PLUGIN_PATH})
    assert np.array_equal(sw.open("copy.sw").read("v"), np.arange(9000))


def size_of(path):
    return sum(file.stat().st_size for file in [Path(path), *Path(path).rglob("*")])


@pytest.mark.parametrize("shape", [(10_000, 10_000), (1 << 20, 1 << 20)])
def test_a_sparse_array_stays_sparse_with_its_fill_value(shape):
    places = np.s_[:3, :3], np.s_[5000, 4990:5300], np.s_[-2:, -2:]
    with h5py.File(FILE, "w") as file:
        array = file.create_dataset("v", shape, "f8", chunks=(30, 30), fillvalue=-1)
        for number, place in enumerate(places):
            array[place] = number
        file.create_dataset("unwritten", shape, "i2", fillvalue=7)
    convert(FILE, "copy.sw")
    convert("copy.sw", "back.h5")
    with h5py.File(FILE) as file:
        for path in FILE, "copy.sw", "back.h5":
            assert size_of(path) < 4 << 20
            step = sw.open(path).steps[0]
            assert (step["v"].fill, step["v"].range, step["unwritten"][9, 9]) == (-1, (-1, 2), 7)
            for window in np.s_[:99, :99], np.s_[4950:5050, 4900:5400], np.s_[-99:, -99:]:
                assert np.array_equal(step["v"][window], file["v"][window])


@pytest.mark.parametrize("seed", range(12))
def test_random_chunks_of_a_growing_array_are_all_found(seed):
    generator = np.random.default_rng(seed)
    shape = tuple(generator.integers(40, 70, 3))
    most = [(None, *shape[1:]), (shape[0], None, shape[2]), (None,) * 3, shape][seed % 4]
    chunks = tuple(generator.integers(2, 12, 3))
    with h5py.File(FILE, "w", libver=("earliest", "v110") if seed < 4 else ("v110",) * 2) as file:
        array = file.create_dataset("v", shape, "f8", chunks=chunks, maxshape=most, fillvalue=-1)
        for number in range(generator.integers(1, 30)):
            array[tuple(slice(at, at + 5) for at in generator.integers(0, shape))] = number
    assert_reads_as_h5py()
    assert sw.open(FILE).steps[0]["v"].fill == -1


@pytest.mark.parametrize("length", [7, 200_000])
def test_unwritten_chunks_of_strings_read_as_the_fill_value(length):
    """HDF5 itself fails on these, unless it may write to the file."""
    with h5py.File(FILE, "w") as file:
        file.create_dataset("v", (length,), TEXT, chunks=(2,), fillvalue="no")[:5] = "yes"
    assert sw.open(FILE).read("v").tolist() == ["yes"] * 5 + ["no"] * (length - 5)


def test_a_small_block_tells_its_size():
    with h5py.File(FILE, "w") as file:
        file["v"] = np.arange(3)
    assert sw.open(FILE).steps[0]["v"].blocks[0].stored_bytes == 24
