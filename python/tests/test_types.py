"""Records, times, bfloat16, long doubles, enums and sequences, against the arrays that went in."""

import collections
import datetime
import pickle

import h5py
import ml_dtypes
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import stepwell as sw

PARTICLE = np.dtype([("id", "i4"), ("pos", "f8", 3), ("tag", "S5")], align=True)
LEAVES = [
    *[
        "?",
        "i1",
        "u2",
        ">i4",
        "u8",
        "f2",
        ">f8",
        "c8",
        "g",
        "G",
        "S3",
        "U2",
        "V5",
        "M8[ns]",
        ">M8[D]",
        "m8[10ms]",
    ],
    ml_dtypes.bfloat16,
]


@pytest.fixture(params=["run.sw", "run.h5"])
def path(request, tmp_path):
    return tmp_path / request.param


def store(path, *steps, **params):
    with sw.open(path, "w", **params) as out:
        for step in steps:
            with out.step():
                for name, value in step.items():
                    out.write(name, value)
    return sw.open(path)


def particles(count, first=0):
    values = np.zeros(count, PARTICLE)
    values["id"] = np.arange(first, first + count)
    values["pos"] = values["id"][:, None] + [0.25, 0.5, 0.75]
    values["tag"] = values["id"].astype("S5")
    return values


def random_dtype(rng, depth=0):
    fields = []
    for i in range(rng.integers(1, 5)):
        nests = depth < 2 and rng.random() < 0.25
        item = random_dtype(rng, depth + 1) if nests else LEAVES[rng.integers(len(LEAVES))]
        shape = tuple(rng.integers(1, 4, rng.choice([0, 0, 1, 2])))
        fields.append((f"{i}" + ["", ' "é\\', "\n:{"][rng.integers(3)], item, shape))
    return np.dtype(fields, align=bool(rng.integers(2)))


def leaves(array, path=()):
    if array.dtype.names is None:
        yield path, array
    for name in array.dtype.names or ():
        yield from leaves(array[name], (*path, name))


def random_records(rng, dtype, shape):
    array = np.zeros(shape, dtype)
    for _, leaf in leaves(array):
        numbers = rng.integers(0, 99, leaf.shape)
        leaf[...] = numbers.astype("S5") if leaf.dtype.type is np.void else numbers
    return array


def assert_same(found, expected):
    found, expected = np.asarray(found), np.asarray(expected)
    for (path, got), (wanted_path, wanted) in zip(leaves(found), leaves(expected), strict=True):
        assert (path, got.shape) == (wanted_path, wanted.shape)
        assert got.dtype == wanted.dtype.newbyteorder("=")
        assert got.tolist() == wanted.tolist()


@pytest.mark.parametrize("compression", ["none", "zstd"])
def test_any_record_reads_back_whole_in_part_and_by_field(path, compression):
    rng = np.random.default_rng(16)
    arrays = {f"r{i}": random_records(rng, random_dtype(rng), (6, 10))[:, ::-2] for i in range(25)}
    with store(path, arrays, arrays, compression=compression) as ds:
        for name, expected in arrays.items():
            for key in (), (slice(1, 5, 2), slice(None, None, -1)), ([4, 0, 4], [1, 2, 3]), (2, 3):
                assert_same(ds.read(name, key=key), expected[key])
            assert_same(ds[name][:, 1], np.stack([expected[1]] * 2, dtype=expected.dtype))
            for fields, leaf in leaves(expected):
                assert_same(ds.read(name, fields=".".join(fields)), leaf)
            names = list(expected.dtype.names[::-2])
            assert_same(ds.read(name, key=(..., 2), fields=names), expected[names][..., 2])


def test_a_record_keeps_its_layout(path):
    with store(path, {"p": particles(4)}) as ds:
        assert ds["p"].dtype == PARTICLE
        assert ds.steps[0]["p"].type == "{id: int32, pos: float64[3] @ 8, tag: char(5); 40}"
        ds.read("p").dtype.names = "a", "b", "c"
        assert ds.read("p").dtype == PARTICLE


def test_a_field_has_its_own_range_and_search(path):
    with store(path, {"p": particles(5)}, {"p": particles(5, 100)}) as ds:
        ids = ds["p"].field("id")
        assert (ids.range, ids.at(1).range, ds["p"].range) == ((0, 104), (100, 104), None)
        assert list(ids.find(50, 200)) == [1]
        assert ds["p"].field("pos").shape == (2, 5, 3)
        assert ids[:, 2].tolist() == pickle.loads(pickle.dumps(ids))[:, 2].tolist() == [2, 102]
        assert pickle.loads(pickle.dumps(ids.at(1)))[0] == 100
        with pytest.raises(sw.TypeMismatchError, match='no field "mass"'):
            ds.read("p", fields="mass")
        with pytest.raises(sw.IndexingError):
            ds.read("p", key=(0, 1), fields=["pos"])


def test_records_are_joined_rows_and_come_from_tuples(path):
    with sw.open(path, "w") as out:
        rows = out.define("p", PARTICLE, join=True)
        for value in (
            particles(2),
            [],
            [(2, [2.25, 2.5, 2.75], b"2")],
            particles(1, 3)[["tag", "id", "pos"]],
        ):
            with out.step():
                out.put(rows, value)
    with sw.open(path) as ds:
        assert_same(ds["p"].rows[:], particles(4))
        assert ds["p"].field("id").rows[[3, 0]].tolist() == [3, 0]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ([(0.5, [0, 0, 0], b"")], 'field "id"'),
        ([(1, [0, 0, 0], b"too long")], "cannot hold"),
        ([(1, [0, 0, 0])], "the fields are"),
        ([1], "records or tuples"),
        ([(1, [5.0], b"")], 'field "pos".*shape'),
        ([(1, [0, 0, 0], "He")], "takes bytes"),
        ([collections.namedtuple("P", "tag pos id")(b"", [0, 0, 0], 1)], "in that order"),
        (np.zeros(1, [("id", "i4")]), "the fields are"),
        (np.zeros(1, [("id", "i4"), ("pos", "f8"), ("tag", "S5")]), 'field "pos".*shape'),
        (np.ma.array(particles(1), mask=[(0, (0, 1, 0), 0)]), "mask"),
    ],
)
def test_a_record_that_would_change_is_refused(tmp_path, value, cause):
    with sw.open(tmp_path / "a.sw", "w") as out, out.step():
        variable = out.define("p", PARTICLE, (1,))
        with pytest.raises(sw.TypeMismatchError, match=cause):
            out.put(variable, value)


def test_a_read_leaves_the_other_fields_of_a_view_alone(path):
    whole = particles(6)
    with store(path, {"p": particles(6, 10)[["id", "tag"]]}) as ds:
        for key in (), np.arange(6):
            ds.read("p", key=key, out=whole[["id", "tag"]])
            assert whole["id"][0] == 10
            assert_same(whole["pos"], particles(6)["pos"])


def test_records_that_gain_a_field_are_not_read_as_one(path):
    with store(path, {"p": np.ones(2, "i4,f4")}, {"p": np.ones(2, "i4,f4,i1")}) as ds:
        for key in slice(None), [0, 1]:
            with pytest.raises(sw.TypeMismatchError, match="read those steps separately"):
                ds["p"][key]
        assert ds["p"].field("f1")[:].tolist() == [[1, 1], [1, 1]]


def test_a_record_has_a_fill_value(path):
    with sw.open(path, "w") as out, out.step():
        out.write("p", particles(1), shape=(2,), start=(0,), fill=(-1, [9, 9, 9], b"gap"))
    with sw.open(path) as ds:
        assert ds.read("p")["tag"].tolist() == [b"0", b"gap"]
        assert ds.read("p", fields=["pos", "id"])[1]["id"] == -1
        assert ds.read("p", fields=["pos", "id"], fill=([7, 7, 7], 8))[1]["id"] == 8


def test_records_hold_text_and_sequences(path):
    dtype = [("n", "u1"), ("name", "O"), ("in", [("raw", "O", 2)]), ("hits", h5py.vlen_dtype("f4"))]
    values = np.array(
        [(1, "é", ([b"a", b""],), np.ones(2, "f4")), (2, "", ([b"b", b"c"],), np.ones(0, "f4"))],
        dtype,
    )
    with sw.open(path, "w") as out, out.step():
        out.write("t", values, attrs={"first": values[0]})
        out.put(out.define("s", "sequence<int16>", (3,)), [[1, 2], [], [3]])
    with sw.open(path) as ds:
        found = ds.read("t", key=[1, 0])[::-1]
        assert_same(found[["n", "name", "in"]], values[["n", "name", "in"]])
        assert [hits.tolist() for hits in found["hits"]] == [[1, 1], []]
        assert ds.read("t", fields="name").tolist() == ["é", ""]
        assert ds["t"].attrs["first"]["name"] == "é"
        assert [row.tolist() for row in ds.read("s")] == [[1, 2], [], [3]]
        assert h5py.check_vlen_dtype(ds["s"].dtype) == np.int16


def test_an_enum_keeps_its_labels(path):
    labels = {"off": -1, "half on": 3}
    with store(path, {"e": np.array([3, -1, 5], h5py.enum_dtype(labels, "i2"))}) as ds:
        assert h5py.check_enum_dtype(ds.read("e").dtype) == labels
        assert ds.read("e", key=[2, 0]).tolist() == [5, 3]
        assert ds["e"].range == (-1, 5)


@pytest.mark.parametrize(
    "values",
    [
        np.array(["2024-02-29T12:00:00.000000001", "NaT"], "M8[ns]"),
        np.array([-3, "NaT"], "m8[25h]"),
        np.array([1.0078125, -np.inf, 3e38], ml_dtypes.bfloat16),
        1 + np.array([np.finfo("g").eps, 2], "g"),
        1j + np.array([1j * np.finfo("g").eps, 2], "G"),
    ],
    ids=lambda values: str(values.dtype),
)
def test_other_numbers_are_exact_as_variables_and_attributes(path, values):
    with sw.open(path, "w") as out, out.step():
        out.write("v", values, attrs={"all": values, "one": values[0]})
    with sw.open(path) as ds:
        for found in ds.read("v"), ds["v"].attrs["all"], ds.read_many(["v"])[0]:
            assert_same(found, values)
        assert_same(ds["v"].attrs["one"], values[0])


def test_times_are_searched_in_any_unit(path):
    days = np.array(["2024-01-10", "NaT", "2024-01-20"], "M8[D]")
    with store(path, {"t": days}, {"t": days + 60}) as ds:
        series = ds["t"]
        assert series.range == (days[0], days[2] + 60)
        assert list(series.find(np.datetime64("2024-03"))) == [1]
        assert list(series.find(datetime.datetime(2024, 1, 20, 0, 0, 1))) == [1]
        assert list(series.find(pd.Timestamp("2024-01-20"), datetime.date(2024, 2, 1))) == [0]
        with pytest.raises(sw.TypeMismatchError, match="cannot be compared"):
            series.find(np.timedelta64(1, "D"))
        with pytest.raises(sw.TypeMismatchError, match="must be a time"):
            series.find(high=1.8e9)


def test_a_search_that_cannot_tell_is_refused(path):
    with store(path, {"p": particles(2), "g": np.ones(2, "g")}) as ds:
        for source in ds["p"], ds["g"], ds["p"].at(0), ds["g"].at(0):
            with pytest.raises(sw.TypeMismatchError, match="no range to search by"):
                list(source.find(0, 9))


def test_times_change_their_unit_only_without_loss(tmp_path):
    late = np.datetime64("3000-01-01")
    with sw.open(tmp_path / "a.sw", "w") as out:
        with out.step():
            variable = out.define("t", "M8[ns]")
            for bad in late, 5, np.timedelta64(1, "s"), [late, np.datetime64(1, "ns")]:
                with pytest.raises(sw.TypeMismatchError):
                    out.put(variable, bad)
            for zoned in (
                pd.Timestamp(0, tz="UTC"),
                pd.Series(pd.date_range("2020", periods=2, tz="UTC")),
            ):
                with pytest.raises(sw.TypeMismatchError, match="time zone"):
                    out.write("z", zoned)
            out.put(variable, datetime.date(2024, 1, 1))
            out.undefine(variable)
            out.write("index", pd.date_range("2020", periods=2))
        for value in np.datetime64("2024-01-02"), late:
            with out.step():
                out.write("t", value)
    with sw.open(tmp_path / "a.sw") as ds:
        assert_same(ds["t"][:2], np.array(["2024-01-01", "2024-01-02"], "M8[ns]"))
        assert ds.read("index")[1] == np.datetime64("2020-01-02")
        with pytest.raises(sw.TypeMismatchError, match="cannot hold"):
            ds["t"][:]


def test_bfloat16_takes_only_what_it_holds(tmp_path):
    with sw.open(tmp_path / "a.sw", "w") as out, out.step():
        variable = out.define("w", "bfloat16", (1,))
        for bad in [257], [0.1], np.ones(1, "f4"), np.ones(1, "f2"):
            with pytest.raises(sw.TypeMismatchError):
                out.put(variable, bad)
        out.put(variable, [256])
        for other in ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2, ml_dtypes.int4:
            with pytest.raises(sw.TypeMismatchError):
                out.write("x", np.ones(1, other))
    with sw.open(tmp_path / "a.sw") as ds:
        assert ds["w"].range == (256, 256)


def test_a_nested_dict_is_stored_by_path_or_not_at_all(path):
    with sw.open(path, "w") as out, out.step():
        for bad in {"a": 1, "b": object()}, {"a": 1, 2: 3}, {"a/b": 1, "a": {"b": 2}}:
            with pytest.raises(sw.Error):
                out.write("bad", bad)
        out.write("episode7", {"obs": {"rgb": np.ones((2, 3), "u1")}, "reward": 0.5, "info": {}})
    with sw.open(path) as ds:
        assert list(ds) == ["episode7/obs/rgb", "episode7/reward"]
        assert ds.read("episode7/reward") == 0.5


def test_xarray_has_the_types(path):
    hours = np.array(["2024-01-01T06", "NaT"], "M8[ns]")
    step = {"t": hours, "d": hours.astype("M8[D]"), "p": particles(2), "g": np.ones(2, "g")}
    store(path, step, step).close()
    with xr.open_dataset(path, engine="stepwell") as found:
        for name in "t", "p", "g":
            assert_same(found[name].values[1], step[name])
        assert found["d"].values[1, 0] == np.datetime64("2024-01-01")


def labelled(values, **labels):
    return np.array(values, h5py.enum_dtype(labels, "u1"))


@pytest.mark.parametrize(
    "items",
    [
        [np.array([("9999",)], [("a", "M8[s]")]), np.array([(1,)], [("a", "M8[ns]")])],
        [[np.array((2**63 + 1,), [("a", "u8")])[()]], [np.array((-1,), [("a", "i8")])[()]]],
        [labelled([1], a=1), labelled([1], b=1)],
    ],
)
def test_a_list_of_records_or_enums_has_one_type(tmp_path, items):
    with sw.open(tmp_path / "a.sw", "w") as out, out.step():
        with pytest.raises(sw.TypeMismatchError, match="different types"):
            out.write("v", items)
        out.write("p", (particles(2), particles(2)))
        out.write("e", [labelled([1], a=1)] * 2)
    with sw.open(tmp_path / "a.sw") as ds:
        assert ds["p"].dtype == PARTICLE
        assert ds.steps[0]["e"].type == "enum<uint8>{a: 1}"


def test_what_a_field_is_given_is_checked_as_it_is(tmp_path):
    ours, swapped = labelled([0], a=0, b=1), labelled([0], b=0, a=1)
    cases = [
        ([("t", "f8", 2)], [(np.ma.array([1.0, 2], mask=[0, 1]),)], "mask"),
        ([("t", "i8", 1)], [(np.array(["2020"], "M8[ns]"),)], "cannot be stored"),
        (ours.dtype, swapped, "labels"),
        ([("e", ours.dtype)], swapped.view([("e", swapped.dtype)]), "labels"),
    ]
    with sw.open(tmp_path / "a.sw", "w") as out, out.step():
        for number, (dtype, value, cause) in enumerate(cases):
            with pytest.raises(sw.TypeMismatchError, match=cause):
                out.put(out.define(str(number), dtype, (1,)), value)


def test_a_dropped_definition_keeps_its_types(tmp_path):
    with sw.open(tmp_path / "a.h5", "w") as out:
        out.define("x/b", "i4", (1,), attrs={"e": labelled(1, on=1), "s": "text"})
        with out.step():
            with pytest.raises(sw.TypeMismatchError):
                out.write("x", {"a": 1, "b": [1.5]})
            out.write("x", {"b": [1]})
    with h5py.File(tmp_path / "a.h5") as file:
        assert list(file["Step0/x"]) == ["b"]
        assert h5py.check_enum_dtype(file["Step0/x/b"].attrs.get_id("e").dtype) == {"on": 1}


def test_a_range_leaves_out_no_step(path):
    ds = store(path, {"v": [1.0]}, {"v": np.array([9], "g")})
    with ds, pytest.raises(sw.MismatchError, match="no one range"):
        _ = ds["v"].range


def test_months_are_searched_by_any_time(path):
    with store(path, {"t": np.array(["1970-01"], "M8[M]")}) as ds:
        for count, steps in (0, [0]), (1, []):
            assert list(ds["t"].find(np.datetime64(count, "as"))) == steps


def test_the_adios2_listing_spells_all_types(path):
    from stepwell import adios2

    attrs = {"w": ml_dtypes.bfloat16(1.5), "t": np.datetime64("2024-01-02"), "p": particles(1)}
    with sw.open(path, "w") as out, out.step():
        out.attrs.update(attrs)
        out.write("g", np.ones(2, "g"))
    with adios2.FileReader(str(path)) as file:
        listed = file.available_attributes()
        assert listed["w"]["Value"] == "1.500000e+00" and "p" not in listed
        assert listed["t"] == {"Elements": "1", "Type": "datetime64[D]", "Value": "19724"}
        assert file.available_variables()["g"]["Min"] == "1.000000e+00"
