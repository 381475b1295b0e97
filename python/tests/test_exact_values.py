"""Objects that NumPy would convert with loss are stored exactly, or refused."""

import collections
import decimal
import fractions

import numpy as np
import pytest
from support import refused

import stepwell as sw
from stepwell import adios2

pd = pytest.importorskip("pandas")
xr = pytest.importorskip("xarray")
da = pytest.importorskip("dask.array")

BIG = 2**53 + 1
MASKED = np.ma.array([1, 2], mask=[0, 1])


class Quantity(np.ndarray):
    """As astropy and unyt have it."""

    unit = "km"


class Wrapper:
    """As pint and netCDF4 have it."""

    def __init__(self, array, **members):
        vars(self).update(members, array=array)

    def __array__(self, dtype=None, copy=None):
        return np.asanyarray(self.array, dtype)


class Items:
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return (BIG, 0.5)[index]


LOSSY = {
    "nullable": pd.Series([BIG, None], dtype="Int64"),
    "nullable array": pd.array([1, None], dtype="Int8"),
    "nullable index": pd.Index([BIG, None], dtype="UInt64"),
    "nullable floats": pd.array([0.5, None], dtype="Float64"),
    "categories": pd.Categorical([BIG, None], categories=[BIG]),
    "sparse": pd.arrays.SparseArray([BIG, np.nan], dtype=pd.SparseDtype("i8", np.nan)),
    "missing text": pd.Series(["a", None]),
    "ids and floats": pd.DataFrame({"id": [BIG], "x": [0.5]}),
    "both signs": pd.DataFrame({"a": np.array([2**63 + 1], "u8"), "b": [-1]}),
    "nullable column": pd.DataFrame({"id": pd.array([1, None])}),
    "text and numbers": pd.DataFrame({"id": [1], "name": ["a"]}),
    "times with a zone": pd.to_datetime(["2020-01-01"], utc=True),
    "columns in a list": [pd.Series([BIG]), pd.Series([0.5])],
    "nullable in a list": [pd.array([1, None])],
    "arrays in a list": [np.array([BIG]), np.array([0.5])],
    "no axes in a list": [np.array(BIG), 0.5],
    "deque": collections.deque([BIG, 0.5]),
    "deque with text": collections.deque([1, "a"]),
    "range": range(2**63 - 1, 2**63 + 2),
    "sequence": Items(),
    "complex": [BIG, 1j],
    "masked item": [1, np.ma.masked],
    "masked row": [[1, 2], MASKED],
    "masked deep down": [[MASKED]],
    "mixed inside": Wrapper([BIG, 0.5]),
    "text inside": Wrapper([1, "a"]),
    "masked inside": Wrapper(MASKED),
    "masked chunks": da.from_array(MASKED, asarray=False),
    "quantity": np.ones(2).view(Quantity),
    "quantities": [np.ones(2).view(Quantity)],
    "wrapped units": Wrapper(np.ones(2), units="km"),
    "floats for integers": Wrapper(np.ones(2), dtype=np.dtype("i8")),
    "decimal": [decimal.Decimal("0.1")],
    "fraction": fractions.Fraction(1, 3),
    "huge": [2**64, 0.5],
}

EXACT = {
    "nullable": (pd.Series([BIG, 1], dtype="Int64"), [BIG, 1]),
    "categories": (pd.Categorical([BIG, 1]), [BIG, 1]),
    "text": (pd.Series(["a", "b"]), ["a", "b"]),
    "ids and floats": (pd.DataFrame({"unit": [2**60], "x": [0.5]}), [[2**60, 0.5]]),
    "two nullable": (pd.DataFrame({"a": [BIG], "b": [1]}, dtype="Int64"), [[BIG, 1]]),
    "two texts": (pd.DataFrame({"a": ["x"], "b": ["y\0"]}), [["x", "y\0"]]),
    "labelled": (xr.DataArray([BIG], attrs={"units": "K"}), [BIG]),
    "columns in a list": ([pd.Series([BIG]), (1,)], [[BIG], [1]]),
    "deque": (collections.deque(["a\0", "b"]), ["a\0", "b"]),
    "range": (range(BIG, BIG + 2), [BIG, BIG + 1]),
    "buffer": (bytearray(b"ab"), [97, 98]),
    "nothing masked": (np.ma.array([1, 2]), [1, 2]),
    "no units": (Wrapper(np.array([BIG]), unit=None), [BIG]),
}


@pytest.mark.parametrize("value", LOSSY.values(), ids=LOSSY)
def test_what_numpy_would_alter_is_refused_everywhere(path, value):
    with sw.open(path, "w", engine="null") as out, out.step():
        variable = out.define("defined", "f8", local=True)
        for store in (
            lambda: out.write("v", value),
            lambda: out.put(variable, value),
            lambda: out.define("v", "f8", 2, fill=value),
            lambda: out.write("v", 1, attrs={"a": value}),
            lambda: out.attrs.update(a=value),
        ):
            with refused(sw.TypeMismatchError):
                store()
    with adios2.Stream(path, "w") as stream:
        for store in (stream.write, stream.write_attribute):
            with refused(sw.TypeMismatchError):
                store("v", value)
                stream.end_step()


def test_the_rest_is_stored_exactly(path):
    with sw.open(path, "w") as out, out.step():
        for name, (value, _) in EXACT.items():
            out.write(name, value, attrs={"copy": value})
        out.write("nan", pd.DataFrame({"x": [np.nan], "y": pd.arrays.SparseArray([np.nan])}))
    with sw.open(path) as ds:
        for name, (_, expected) in EXACT.items():
            assert ds.read(name).tolist() == ds[name].attrs["copy"].tolist() == expected
        assert np.isnan(ds.read("nan")).all()


def test_arrow_columns_with_a_missing_value_or_no_common_type_are_refused(path):
    pa = pytest.importorskip("pyarrow")
    gapped = pa.array([BIG, None])
    with sw.open(path, "w") as out, out.step():
        for value in (
            gapped,
            pa.chunked_array([gapped]),
            pa.DictionaryArray.from_arrays([0, 1], gapped),
            pa.table({"id": [BIG], "x": [0.5]}),
            pd.Series(gapped, dtype="int64[pyarrow]"),
        ):
            with refused(sw.TypeMismatchError):
                out.write("v", value)
        out.write("v", pa.table({"a": [BIG], "b": [1]}))
    with sw.open(path) as ds:
        assert ds.read("v").tolist() == [[BIG, 1]]


def test_adios2_neither_rounds_an_attribute_to_compare_it_nor_a_value_to_read_it(path):
    with sw.open(path, "w") as out:
        for value in (0.5, BIG):
            with out.step():
                out.write("v", value, local=True)
    with adios2.FileReader(path) as source, refused(sw.TypeMismatchError):
        source.read("v", step_selection=[0, 2])
    with adios2.Stream(path, "w") as stream:
        stream.write_attribute("a", float(2**53))
        with refused(sw.ArgumentError, "another value"):
            stream.write_attribute("a", BIG)
