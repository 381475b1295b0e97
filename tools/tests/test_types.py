"""The command on records, times, wide and narrow floats, enums and sequences."""

import csv
import io
from pathlib import Path

import h5py
import ml_dtypes
import numpy as np
import pytest

import stepwell as sw
from harness import (
    AWKWARD_TEXT,
    complaint,
    json_of,
    npy_of,
    random_bits,
    run,
    save,
    text_of,
)

INNER = np.dtype([("flag", "?"), ("z", "c8")], align=True)
ATOM = np.dtype(
    [("id", "i2"), ("pos", "f8", (2,)), ("tag", "S3"), ("in", INNER), ("t", "M8[s]")], align=True
)
ATOMS = np.zeros(2, ATOM)
ATOMS[0] = (1, (0.5, -2), b"a,b", (True, 1 + 2j), "2024-02-29T01:02:03")
ATOMS[1] = (-7, (np.nan, 3), b"\xff", (False, -1j), "NaT")
NOTES = np.array([(1, 'say "hi"'), (2, "")], [("n", "u1"), ("text", "O")])
STATE = h5py.enum_dtype({"off": 0, "on": 5}, "i2")
UNITS = ["Y", "M", "W", "D", "h", "m", "s", "ms", "us", "ns", "ps", "fs", "as", "10ms", "3M", "7h"]


def ragged(*rows, dtype="f4"):
    result = np.empty(len(rows), h5py.vlen_dtype(np.dtype(dtype)))
    for index, row in enumerate(rows):
        result[index] = np.array(row, dtype)
    return result


def samples():
    third = np.longdouble(1) / 3
    return {
        "atoms": ATOMS,
        "notes": NOTES,
        "fixed": np.array([("温度😀", b"\0\1")], [("u", "U4"), ("v", "V2")]),
        "when": np.array(["2020-01-01", "NaT", "1969-12-31T23:59:59.5"], "M8[ms]"),
        "span": np.array([5, -1, "NaT"], "m8[10ms]"),
        "brain": np.array([0.1, -3e38, np.inf], ml_dtypes.bfloat16),
        "long": np.array([third, 2]),
        "wave": np.array([third - 2j], np.clongdouble),
        "state": np.array([5, 0, -1], STATE),
        "ragged": ragged([1.5, 2], []),
    }


@pytest.fixture
def typed():
    with sw.open("run.sw", "w") as out:
        for step in range(2):
            with out.step():
                for name, values in samples().items():
                    out.write(name, values, attrs={"sample": values[step:]})
                out.write("rows", ATOMS, join=True)
                out.write("gaps", ATOMS, shape=(4,), start=(1,), fill=ATOMS[0])


def lines_of(*arguments):
    return text_of("dump", "run.sw", *arguments).splitlines()


def table_of(*arguments):
    return list(csv.reader(io.StringIO(text_of("dump", "run.sw", *arguments, "--format=csv"))))


def plain(values):
    """Equal for the same types and values, whatever the padding holds."""
    values = np.asarray(values)
    if values.dtype.names:
        return values.dtype, [plain(values[name]) for name in values.dtype.names]
    if values.dtype == object:
        return [plain(item) for item in values.flat]
    content = list(map(repr, values.flat)) if values.dtype.char in "gG" else values.tobytes()
    return values.dtype, values.dtype.metadata, values.shape, content


def everything_in(path):
    with sw.open(path) as ds:
        return [
            {
                name: (plain(a[...]), a.first_row, {k: plain(v) for k, v in a.attrs.items()})
                for name, a in step.items()
            }
            for step in ds.steps
        ]


def test_ls_keeps_its_columns_and_spells_long_types_out(typed):
    header, row, spelt = text_of("ls", "run.sw", "when").splitlines()
    assert row.startswith("datetime   (3,)") and header.index("SHAPE") == row.index("(3,)")
    assert row.endswith("1969-12-31T23:59:59.500 2020-01-01T00:00:00.000  when")
    assert spelt == "    type: datetime64[ms]"
    assert "\n    type: enum<int16>{off: 0, on: 5}\n" in text_of("ls", "run.sw", "state")
    assert "type:" not in text_of("ls", "run.sw", "brain", "long")
    assert "@sample: sequence<float32> = [[]]\n" in text_of("ls", "run.sw", "ragged", "-a")


def test_json_has_every_type(typed):
    rows = {row["name"]: row for row in json_of("ls", "run.sw", "-s", "0", "--blocks")["variables"]}
    shown = {name: row["attributes"].get("sample") for name, row in rows.items()}
    first = {"id": 1, "pos": [0.5, -2], "tag": "a,b", "in": {"flag": True, "z": [1, 2]}}
    assert shown["atoms"][0] == rows["gaps"]["fill"] == {**first, "t": "2024-02-29T01:02:03"}
    assert shown["notes"] == [{"n": 1, "text": 'say "hi"'}, {"n": 2, "text": ""}]
    assert shown["fixed"] == [{"u": "温度😀", "v": "0x0001"}]
    assert shown["span"] == ["50ms", "-10ms", "NaT"]
    assert shown["brain"] == [0.1, -3e38, "Infinity"]
    assert (shown["state"], shown["ragged"]) == ([5, 0, -1], [[1.5, 2], []])
    ranges = [(rows[name]["min"], rows[name]["max"]) for name in ("span", "state", "atoms")]
    assert ranges == [("-10ms", "50ms"), (-1, 5), (None, None)]


@pytest.mark.parametrize("later", [np.datetime64(5, "D"), np.timedelta64(5, "s"), 5.0])
def test_times_of_different_kinds_have_no_common_range(later):
    with sw.open("run.sw", "w") as out:
        for value in (np.datetime64(7, "s"), later, np.datetime64(9, "s")):
            with out.step():
                out.write("t", value)
    (row,) = json_of("ls", "run.sw")["variables"]
    assert (row["type_varies"], row["min"], row["max"]) == (True, None, None)


@pytest.mark.parametrize("types", ["gd", "dg", "dgd", "ig"])
def test_long_doubles_among_other_numbers_have_no_range(types):
    with sw.open("run.sw", "w") as out:
        for code in types:
            with out.step():
                out.write("x", np.array([-9, 9] if code == "g" else [1, 2], code))
    (row,) = json_of("ls", "run.sw")["variables"]
    assert row["min"] is None and row["max"] is None


def test_text_and_csv_of_records(typed):
    assert lines_of("atoms", "::-1") == [
        "(-7, [nan, 3.0], 0xff0000, (false, -0.0-1.0j), NaT)",
        '(1, [0.5, -2.0], "a,b", (true, 1.0+2.0j), 2024-02-29T01:02:03)',
    ]
    titles = ["id", "pos[0]", "pos[1]", "tag", "in.flag", "in.z.real", "in.z.imag", "t"]
    assert table_of("atoms", ":1") == [
        ["i0", *(f"atoms.{title}" for title in titles)],
        ["0", "1", "0.5", "-2.0", "a,b", "true", "1.0", "2.0", "2024-02-29T01:02:03"],
    ]
    assert table_of("notes")[1:] == [["0", "1", 'say "hi"'], ["1", "2", ""]]
    assert table_of("ragged")[1:] == [["0", "[1.5, 2.0]"], ["1", "[]"]]


def test_csv_refuses_what_has_no_columns():
    with sw.open("run.sw", "w") as out:
        for values in (ATOMS, NOTES):
            with out.step():
                out.write("x", values)
                out.write("words", ragged([(b'"',)], dtype=[("w", "S2")]))
    assert "different columns" in complaint("dump", "run.sw", "x", "-s:", "--format=csv")
    assert "use text" in complaint("dump", "run.sw", "words", "--format=csv")
    assert lines_of("words") == ['[("\\"")]']


def test_one_field(typed):
    assert plain(npy_of("run.sw", "atoms", "--field=pos", "-s", ":")) == plain([ATOMS["pos"]] * 2)
    assert lines_of("atoms", ":,1", "--field=pos") == ["-2.0", "3.0"]
    assert table_of("atoms", "--field=in.flag")[:2] == [["i0", "atoms.in.flag"], ["0", "true"]]
    assert npy_of("run.sw", "notes", "--field=text").tolist() == NOTES["text"].tolist()
    for name in ("atoms", "when"):
        assert "mass" in complaint("dump", "run.sw", name, "--field=mass")


def test_npy_is_equal_or_refused(typed):
    for name, values in samples().items():
        if name in ("notes", "brain", "ragged"):
            assert "cannot hold" in complaint("dump", "run.sw", name, "-o", "out.npy")
        else:
            expected = values.view("i2") if name == "state" else values
            assert plain(npy_of("run.sw", name)) == plain(expected)
    assert not Path("out.npy").exists()


@pytest.mark.parametrize("output", ["out.sw", "out.h5"])
def test_padding_is_dumped_as_zeros(output):
    dtype = np.dtype(
        {"names": ["b", "a"], "formats": ["u2", "u1"], "offsets": [4, 1], "itemsize": 8}
    )
    save(x=np.frombuffer(b"\7" * 8000, dtype))
    run("convert", "run.sw", output)
    run("dump", output, "x", "-o", "x.npy")
    assert Path("x.npy").read_bytes().endswith(b"\n" + b"\0\7\0\0\7\7\0\0" * 1000)
    assert dict(np.load("x.npy").dtype.fields) == dict(dtype.fields)


def test_the_names_of_fields_stay_text():
    names = [*AWKWARD_TEXT, *(letter * 1500 for letter in "αβγδεζ")]
    values = np.ones(1, [(name, "u1") for name in names])
    with sw.open("run.sw", "w") as out, out.step():
        out.write("x", values, attrs={"a": values[0]})
    listing = text_of("ls", "run.sw", "-a")
    assert listing.count("\n") == 4 and listing.replace("\n", "").isprintable()
    assert list(json_of("ls", "run.sw")["variables"][0]["attributes"]["a"]) == names
    assert table_of("x")[0][1:] == [f"x.{name}" for name in names]
    run("dump", "run.sw", "x", "-o", "x.npy")
    assert Path("x.npy").read_bytes()[6] == 2
    assert plain(np.load("x.npy", max_header_size=10**6)) == plain(values)


@pytest.mark.parametrize("unit", UNITS)
def test_dates_are_printed_as_by_numpy(unit):
    generator = np.random.default_rng(UNITS.index(unit))
    counts = generator.integers(-(2**58), 2**58, 2000) >> generator.integers(59, size=2000)
    dates = np.append(counts, np.arange(-800, 800)).astype(f"M8[{unit}]")
    save(x=dates)
    assert lines_of("x") == np.datetime_as_string(dates).tolist()


def test_a_span_beyond_64_bits_is_exact():
    save(x=np.array([2**63 - 1, 1 - 2**63], "m8[1000000007s]"))
    assert lines_of("x") == [f"{sign * (2**63 - 1) * 1000000007}s" for sign in (1, -1)]


def test_every_bfloat16_reads_back():
    values = np.arange(2**16, dtype="u2").view(ml_dtypes.bfloat16)
    values = values[~np.isnan(values.astype("f4"))]
    save(x=values)
    lines = lines_of("x")
    assert np.array(lines, "f8").astype(ml_dtypes.bfloat16).tobytes() == values.tobytes()
    assert max(len(line.split("e")[0].replace(".", "").strip("-0")) for line in lines) == 4


def test_long_doubles_have_numpys_digits():
    generator = np.random.default_rng(3)
    values = (random_bits(generator, "u8", 300) >> 1).astype("g")
    values = np.ldexp(values, generator.integers(-16000, 16000, 300, "i4"))
    values = np.append(values, [np.longdouble("0.1"), np.finfo("g").max, 1024])
    save(x=values)
    assert lines_of("x") == [str(value) for value in values]


@pytest.mark.skipif(np.finfo("g").nmant != 63, reason="long double is not x86's")
def test_quads_are_printed_exactly():
    kind = h5py.h5t.IEEE_F64LE.copy()
    kind.set_size(16)
    kind.set_precision(128)
    kind.set_fields(127, 112, 15, 0, 112)
    kind.set_ebias(16383)
    bits = [0x3FFF << 112 | 1, 0xC0008 << 108, 1, 1 << 127, 0x7FFF << 112]
    with h5py.File("in.h5", "w") as file:
        data = h5py.h5d.create(file.id, b"x", kind, h5py.h5s.create_simple((5,)))
        raw = np.frombuffer(b"".join(one.to_bytes(16, "little") for one in bits), "V16")
        data.write(h5py.h5s.ALL, h5py.h5s.ALL, raw, kind)
    run("convert", "in.h5", "run.sw")
    last = "0" * 27 + "1"
    assert lines_of("x") == [f"0x1.{last}p+0", "-0x1.8p+1", f"0x0.{last}p-16382", "-0.0", "inf"]
    assert "long double" in complaint("dump", "run.sw", "x", "--format=npy")


def test_fill_takes_what_has_a_text_form():
    with sw.open("run.sw", "w") as out, out.step():
        for name, values in samples().items():
            out.write(name, values, shape=(9,), start=(1,))
    texts = {"when": "NaT", "brain": "0.3", "long": "1e+400", "wave": "0.1-0.2j", "state": "-3"}
    for name, text in texts.items():
        assert lines_of(name, "0", f"--fill={text}") == [text]
    assert lines_of("atoms", ":2", "--field=id", "--fill=9") == ["9", "1"]
    for name, said in {"atoms": "--field", "ragged": "sequence", "when": "NaT"}.items():
        assert said in complaint("dump", "run.sw", name, "--fill=1", status=2)


def test_copies_lose_nothing(typed):
    expected = everything_in("run.sw")
    assert all(expected[0][name][0] == plain(values) for name, values in samples().items())
    for line in (
        "convert run.sw a.h5 -z zlib",
        "convert a.h5 b.sw --shards 2 --error 0.5",
        "repair b.sw c.sw",
        "repair a.h5 d.h5",
    ):
        assert not run(*line.split()).stderr
        output = line.split()[2]
        run("verify", output)
        assert everything_in(output) == expected


def test_repair_leaves_out_only_the_damaged_records():
    values = np.zeros(100, [("a", "u8"), ("b", "u8")])
    values["b"] = np.random.default_rng(0).integers(2**62, size=100)
    save(x=values, y=NOTES)
    shard = Path("run.sw/shard.0")
    shard.write_bytes(shard.read_bytes().replace(values["b"].tobytes(), bytes(800)))
    assert 'variable "x"' in text_of("verify", "run.sw", status=1)
    run("repair", "run.sw", "out.sw", status=1)
    assert everything_in("out.sw") == [{"y": (plain(NOTES), None, {})}]


def test_records_with_long_strings_move_in_pieces():
    values = np.array([(c, i, c * 3_000_000) for i, c in enumerate("abcdefg")], "O,i4,O")
    save(x=values)
    run("convert", "run.sw", "out.sw", "-z", "none")
    with sw.open("out.sw") as ds:
        assert len(ds.steps[0]["x"].blocks) == 4
        assert ds.steps[0]["x"][...].tolist() == values.tolist()


def test_an_attribute_changes_in_any_field():
    notes = [np.array([pair], NOTES.dtype) for pair in [(1, "a"), (1, "b"), (2, "b"), (2, "b")]]
    with sw.open("run.sw", "w") as out:
        for note in notes:
            with out.step():
                out.write("x", 0, attrs={"note": note})
    run("convert", "run.sw", "out.sw")
    assert [step["x"][2]["note"] for step in everything_in("out.sw")] == list(map(plain, notes))
