"""What goes in comes back: types, memory layouts, strings, names, and casts that lose nothing."""

import tracemalloc

import numpy as np
import pytest
from support import NUMERIC_TYPES, assert_same, refused

import stepwell as sw

CUBE = np.arange(120.0).reshape(4, 5, 6)


def test_every_numeric_type_round_trips_as_scalar_array_and_empty(store):
    values = {}
    for code in NUMERIC_TYPES:
        values[f"array {code}"] = CUBE.astype(code)
        values[f"scalar {code}"] = np.dtype(code).type(1)
        values[f"empty {code}"] = np.zeros((3, 0), code)
    with store(values) as ds:
        for name, value in values.items():
            assert_same(ds.read(name), value)


def test_any_memory_layout_gives_the_same_values(store):
    values = {
        "transposed": CUBE.T,
        "sliced": CUBE[1:, ::2, 2:5],
        "reversed": CUBE[::-1, :, ::-2],
        "broadcast": np.broadcast_to(CUBE[0, 0], (3, 6)),
        "windows": np.lib.stride_tricks.sliding_window_view(CUBE[0, 0], 3),
        "read-only": np.frombuffer(CUBE.tobytes()),
        "unaligned": np.frombuffer(b"x" + CUBE.tobytes(), offset=1),
        "big-endian": CUBE.astype(">f8")[::-1],
        "field": np.array([(1, 2), (3, 4)], "u1,i4")["f1"],
        "imaginary": (CUBE * 1j).imag,
        "long long": np.arange(3, dtype=np.longlong),
        "32 dimensions": np.arange(2).reshape((1,) * 31 + (2,)),
    }
    with store(values) as ds:
        for name, value in values.items():
            assert_same(ds.read(name), value.astype(value.dtype.newbyteorder("=")))


def test_strided_puts_and_reads_into_out_make_no_copy(path):
    value = np.arange(2.0**20).reshape(1024, 1024)[::-1, ::2].T
    value.flags.writeable = False
    target = np.empty(value.shape)
    tracemalloc.start()
    try:
        with sw.open(path, "w") as out, out.step():
            out.write("v", value)
        with sw.open(path) as ds:
            ds.read("v", out=target)
        assert tracemalloc.get_traced_memory()[1] < value.nbytes / 8
    finally:
        tracemalloc.stop()
    assert np.array_equal(target, value)


def test_python_values_get_numpys_types(store):
    values = {"b": True, "i": -3, "u": 2**64 - 1, "f": 0.25, "c": 1j, "l": [[1, 2], [3, 4]]}
    with store(values) as ds:
        for name, value in values.items():
            assert_same(ds.read(name), np.asarray(value)[()])


def test_a_name_may_change_type_from_step_to_step(store):
    with store({"x": 0}, {"x": 0.5}) as ds:
        assert_same(ds.read("x", step=0), np.int64(0))
        assert_same(ds.read("x", step=1), np.float64(0.5))


def test_strings_of_any_length_and_content_round_trip(store):
    texts = ["", "a", "x" * 100_000, "Ωμέγα 漢字", "nul\0inside\0"]
    blobs = [b"", b"\xff\x00", b"y" * 100_000]
    values = {"texts": texts, "blobs": blobs, "U": np.array([["a", "bc"], ["", "d"]]).T}
    values |= {"S": np.array([b"a", b"bc"]), "text": texts[-1], "blob": blobs[1]}
    with store(values) as ds:
        for name, value in values.items():
            assert_same(ds.read(name), np.array(value, object)[()])
        assert [ds.steps[0][name].type for name in ("texts", "blobs")] == ["string", "bytes"]
        assert ds.steps[0]["texts"][3] == texts[3]


def test_the_dtype_of_a_read_defines_the_same_type(store, tmp_path):
    with store({"s": ["a"], "b": [b"a"]}) as ds, sw.open(tmp_path / "copy", "w") as out:
        for name, array in ds.steps[0].items():
            assert out.define(name, array.dtype).type == array.type
            assert out.define(name, array[:0].dtype).type == array.type
            assert out.define(name, array.type).type == array.type


def test_names_are_text_and_never_paths(store, tmp_path):
    names = ["Ωμέγα", "漢字", "a b", "a/b", "a", "../up", "/", ".", "tab\t\n\x1b[0m", "n" * 4096]
    with store({name: i for i, name in enumerate(names)}) as ds:
        assert list(ds.names()) == list(ds.steps[0]) == sorted(names, key=str.encode)
        assert [ds.read(name) for name in names] == list(range(len(names)))
    assert not (tmp_path / "up").exists()


def test_special_values_keep_their_bits_and_have_exact_ranges(store):
    values = {
        "leading": np.array([np.nan, 2.0, -1.0]),
        "only": np.full(3, np.nan, "f4"),
        "infinite": np.array([np.inf, -0.0, -np.inf]),
        "large": np.array([2**53 + 1, 2**64 - 1], "u8"),
        "complex": np.array([1j]),
    }
    with store(values) as ds:
        for name, value in values.items():
            assert_same(ds.read(name), value)
        ranges = [ds.steps[0][name].range for name in values]
    assert ranges == [(-1, 2), None, (-np.inf, np.inf), (2**53 + 1, 2**64 - 1), None]


@pytest.mark.parametrize("codec", ["zlib", "zstd", "lz4"])
def test_a_few_random_integers_survive_each_codec_without_growing(path, codec):
    values = [np.random.default_rng(n).integers(2**63, size=n) for n in range(1, 17)]
    with sw.open(path, "w", compression=codec) as out:
        for value in values:
            with out.step():
                out.write("v", value)
    with sw.open(path) as ds:
        for step, value in zip(ds.steps, values, strict=True):
            assert_same(step["v"][:], value)
            assert step["v"].blocks[0].stored_bytes <= value.nbytes


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("f8", np.array([0.1], "f4")),
        ("f8", np.array([2**53, -(2**63)])),
        ("f4", [0.5, float("nan"), float("inf")]),
        ("u1", [0, 255]),
        ("u1", np.array([255], ">i8")),
        ("i4", [3.0]),
        ("i8", np.array([2**63 - 1], "u8")),
        ("?", [0, 1]),
        ("c8", [1, 2]),
        ("f4", [1 + 0j]),
        ("i2", []),
    ],
)
def test_put_casts_where_no_value_changes(path, dtype, value):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.put(out.define("v", dtype, len(value)), value)
    with sw.open(path) as ds:
        assert ds.read("v").dtype == dtype
        np.testing.assert_equal(ds.read("v").tolist(), np.asarray(value).tolist())


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("i4", [0.5]),
        ("i4", [float("nan")]),
        ("i8", [2.0**63]),
        ("f4", [0.1]),
        ("f4", np.zeros(1)),
        ("f2", [70000]),
        ("f2", [-(2**63)]),
        ("f8", np.array([2**53 + 1])),
        ("f8", np.array([2**63 - 1])),
        ("f8", [2**53 + 1, 0.5]),
        ("c16", np.array([2**64 - 1], "u8")),
        ("u8", [-1]),
        ("i8", np.array([2**63], "u8")),
        ("u1", [256]),
        ("?", [2]),
        ("f8", [1j]),
        ("f8", ["1"]),
        (str, [1]),
        (str, [b"a"]),
        (bytes, ["a"]),
    ],
)
def test_put_refuses_a_cast_that_can_change_a_value(path, dtype, value):
    with sw.open(path, "w", engine="null") as out, out.step():
        variable = out.define("v", dtype, len(value))
        with refused(TypeError, '"v"', "step 0"):
            out.put(variable, value)
        with refused(TypeError):
            out.write("v", value)


@pytest.mark.parametrize(
    "value",
    [
        None,
        {1},
        2**64,
        [2**63 + 1, -1],
        ["a", 1],
        [1, "a"],
        ["a", b"a"],
        [[1], [1, 2]],
        "\udc80",
        [np.datetime64("3000"), np.datetime64(1, "ns")],
        np.zeros(1, "i4,O"),
        np.ma.array([1, 2], mask=[0, 1]),
        [np.ones(2), np.ma.array([1, 2], mask=[0, 1])],
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_write_refuses_what_it_cannot_store_exactly(path, value):
    with sw.open(path, "w", engine="null") as out, out.step(), refused(ValueError, '"v"'):
        out.write("v", value)


@pytest.mark.slow
def test_a_block_beyond_two_gibibytes_comes_back(path):
    value = np.zeros(2**31 + 4096, "u1")
    value[2**31 - 100 : 2**31 + 100] = np.arange(1, 201)
    value[-1] = 7
    with sw.open(path, "w") as out, out.step():
        out.write("v", value)
    with sw.open(path) as ds:
        back = ds.read("v")
    for start in range(0, value.size, 2**26):
        assert np.array_equal(back[start : start + 2**26], value[start : start + 2**26])
