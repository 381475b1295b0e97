"""Arrays of each kind of type, as h5py takes them."""

import h5py
import numpy as np

TEXT = h5py.string_dtype()
COLOUR = h5py.enum_dtype({"red": 2, "green": -1, "blue": 5}, basetype="i2")


def filled(dtype, count, generator):
    array = np.zeros(count, dtype)
    fill(array, generator)
    return array


def fill(array, generator):
    dtype = array.dtype
    numbers = generator.integers(0, 100, array.shape)
    if dtype.names:
        for name in dtype.names:
            fill(array[name], generator)
    elif dtype.kind == "O":
        item = h5py.check_vlen_dtype(dtype)
        for index in np.ndindex(array.shape):
            size = numbers[index] % 4
            array[index] = "θx" * size if item is str else filled(item, size, generator)
    elif dtype.kind == "V":
        array[...] = np.frombuffer(generator.bytes(array.nbytes), dtype).reshape(array.shape)
    elif dtype.kind in "fc":
        array[...] = numbers.astype(dtype) / (7 + 1j if dtype.kind == "c" else 7)
    else:
        array[...] = (numbers % 2 if dtype.kind == "b" else numbers).astype(dtype)


TYPES = {
    "packed": [("id", "i1"), ("x", "f8"), ("on", "?"), ("z", "c8"), ("h", "f2")],
    "padded": np.dtype([("id", "i1"), ("x", "f8"), ("n", "u2")], align=True),
    "unordered": {"names": ["b", "a"], "formats": ["i4", "f8"], "offsets": [12, 0], "itemsize": 24},
    "nested": [("at", [("x", "f4"), ("y", "f4", (2, 3))], (2,)), ("odd name: θ", "S5")],
    "raw": [("bytes", "V3"), ("colour", COLOUR), ("long", "g")],
    "texts": [("n", "i1"), ("name", TEXT), ("x", "f4"), ("more", [("name", TEXT), ("k", "i2")])],
    "text array": [("names", TEXT, (3,)), ("n", "i4")],
    "ragged field": [("n", "i2"), ("hits", h5py.vlen_dtype("f4"))],
    "ragged": h5py.vlen_dtype("i4"),
    "ragged records": h5py.vlen_dtype(np.dtype([("a", "i2"), ("b", "f8")])),
    "colour": COLOUR,
    "long": "g",
    "long complex": "G",
}


def samples(count, seed=0):
    generator = np.random.default_rng(seed)
    return {name: filled(dtype, count, generator) for name, dtype in TYPES.items()}
