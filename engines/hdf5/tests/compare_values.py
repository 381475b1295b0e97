"""Comparing what Stepwell reads with what another library does, and with its own copies."""

import h5py
import numpy as np
from helpers import BUILD, FILE, run

import stepwell as sw


def plain(value):
    """Values, shape and type in a form that == compares exactly. All text becomes bytes, since the
    libraries differ in which they decode; byte order and padding do not count."""
    if isinstance(value, str):
        return value.encode("utf-8", "surrogateescape")
    if isinstance(value, bytes):
        return bytes(value)
    array = np.asarray(value)
    if array.dtype.names:
        return [(name, plain(array[name])) for name in array.dtype.names]
    if array.dtype.kind in "OSUT":
        return [plain(item) for item in array] if array.ndim else plain(array.item())
    if array.dtype.char in "gG":
        return array.dtype.name, array.shape, [repr(item) for item in array.flat]
    native = array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))
    return native.dtype.name, array.shape, native.tobytes()


def plain_items(mapping):
    return {name: plain(value) for name, value in mapping.items()}


def contents(path):
    """Each step's attributes, and its variables with their types, values and attributes."""

    def describe(array):
        fill = None if array.fill is None else plain(array.fill)
        return array.type, plain(array[...]), plain_items(array.attrs), fill

    with sw.open(path) as dataset:
        return [
            (plain_items(step.attrs), {name: describe(array) for name, array in step.items()})
            for step in dataset.steps
        ]


def convert(*arguments):
    run(BUILD / "tools" / "stepwell", "convert", *arguments)


def assert_copies_lose_nothing(path=FILE):
    expected = contents(path)
    convert(path, "copy.sw")
    assert contents("copy.sw") == expected
    convert("copy.sw", "back.h5")
    assert contents("back.h5") == expected
    run(BUILD / "tools" / "stepwell", "verify", "back.h5")


def h5py_objects(group, prefix=""):
    """By every path, where h5py's own visit takes each object once."""
    for name, item in group.items():
        yield prefix + name, item
        if isinstance(item, h5py.Group):
            yield from h5py_objects(item, f"{prefix}{name}/")


def assert_reads_as_h5py(path=FILE):
    with h5py.File(path) as file, sw.open(path) as dataset:
        (step,) = dataset.steps
        objects = dict(h5py_objects(file))
        arrays = {name: it for name, it in objects.items() if isinstance(it, h5py.Dataset)}
        attributes = dict(file.attrs)
        for name in objects.keys() - arrays.keys():
            attributes |= {f"{name}/{key}": value for key, value in objects[name].attrs.items()}
        assert list(step) == sorted(arrays)
        assert plain_items(dataset.attrs) == plain_items(attributes)
        for name, expected in arrays.items():
            assert plain(step[name][...]) == plain(expected[...]), name
            assert plain_items(step[name].attrs) == plain_items(expected.attrs), name
            if expected.ndim and len(expected) > 1:
                assert plain(step[name][1::2]) == plain(expected[1::2]), name
