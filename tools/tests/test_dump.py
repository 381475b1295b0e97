import csv
import io
import json
import os
import random
from decimal import Decimal
from pathlib import Path

import h5py
import numpy as np
import pytest

import stepwell as sw
from harness import (
    AWKWARD_TEXT,
    NUMBER_TYPES,
    complaint,
    exact,
    npy_of,
    on_terminal,
    random_bits,
    run,
    save,
    text_of,
)


def csv_of(*arguments):
    text = text_of("dump", *arguments, "--format", "csv")
    return list(csv.reader(io.StringIO(text, newline="")))


def random_index(generator, length):
    """One axis of a slice, as text and as Python's own."""
    if generator.random() < 0.3:
        index = generator.randrange(-length, length)
        return str(index), index
    bounds = [generator.choice([None, generator.randint(-9, 9)]) for _ in range(2)]
    bounds.append(generator.choice([None, 1, 2, 3, -1, -2, -20]))
    return ":".join("" if bound is None else str(bound) for bound in bounds), slice(*bounds)


def test_random_slices_agree_with_numpy():
    values = np.arange(5 * 6 * 7).reshape(5, 6, 7)
    save(x=values)
    generator = random.Random(3)
    for _ in range(200):
        parts = [random_index(generator, length) for length in values.shape]
        first = generator.randint(0, 3)
        if generator.random() < 0.4:
            parts[first : generator.randint(first, 3)] = [("...", ...)]
        else:
            parts = parts[: max(first, 1)]
        text, index = zip(*parts, strict=True)
        assert exact(npy_of("run.sw", "x", ",".join(text))) == exact(values[index]), text


@pytest.mark.parametrize("shape", [(2_500_000,), (3, 1_100_000), (700, 9, 400)])
def test_slices_larger_than_a_piece_keep_their_order(shape):
    values = np.arange(np.prod(shape)).reshape(shape)
    save(x=values)
    assert np.array_equal(npy_of("run.sw", "x"), values)
    assert np.array_equal(npy_of("run.sw", "x", "[::-1]"), values[::-1])
    assert np.array_equal(npy_of("run.sw", "x", "..., -2::-2"), values[..., -2::-2])


@pytest.mark.parametrize("dtype", NUMBER_TYPES)
def test_every_type_comes_back_from_npy_and_text(dtype):
    values = random_bits(np.random.default_rng(4), dtype, (30, 4))
    save(x=values)
    assert exact(npy_of("run.sw", "x")) == exact(values)
    parse = {"b": json.loads, "f": float, "c": complex}.get(values.dtype.kind, int)
    lines = text_of("dump", "run.sw", "x").splitlines()
    printed = np.array([[parse(word) for word in line.split()] for line in lines], dtype)
    assert np.array_equal(printed, values, equal_nan=True)


def test_doubles_print_as_python_prints_them():
    powers = 2.0 ** np.arange(-1074, 1024)
    values = np.concatenate(
        [
            random_bits(np.random.default_rng(5), "f8", (20_000,)),
            powers,
            np.nextafter(powers, 0),
            [float(f"{digits}e{power}") for digits in (1, 125) for power in range(-30, 30)],
            [0.0, -0.0, 0.1 + 0.2, np.finfo("f8").max, np.inf, -np.inf, np.nan],
        ]
    )
    save(x=values)
    assert text_of("dump", "run.sw", "x").split() == [repr(value) for value in values.tolist()]


@pytest.mark.parametrize("dtype", ["f2", "f4"])
def test_narrow_floats_print_with_numpys_shortest_digits(dtype):
    values = np.arange(2**16, dtype="u2").view("f2")
    if dtype == "f4":
        powers = (2.0 ** np.arange(-149, 128)).astype("f4")
        values = np.concatenate([random_bits(np.random.default_rng(6), "f4", (20_000,)), powers])
    values = values[np.isfinite(values)]
    save(x=values)
    printed = [Decimal(word) for word in text_of("dump", "run.sw", "x").split()]
    assert printed == [Decimal(np.format_float_scientific(value)) for value in values]


def test_text_has_rows_and_planes():
    save(x=np.arange(8).reshape(2, 2, 2))
    assert text_of("dump", "run.sw", "x") == "0 1\n2 3\n\n4 5\n6 7\n"
    assert text_of("dump", "run.sw", "x", "-1,:,0") == "4\n6\n"


def test_the_default_step_is_the_newest_that_holds_the_name(heat):
    assert npy_of("run.sw", "mask").tolist() == [0, 1, 2]
    assert np.array_equal(npy_of("run.sw", "T", "--step", "-3"), heat[2])
    assert "mask" in complaint("dump", "run.sw", "mask", "--step", "2")
    assert "none of those steps" in complaint("dump", "run.sw", "mask", "--step", "::2")


def test_a_range_of_steps_is_one_more_axis(heat):
    assert np.array_equal(npy_of("run.sw", "T", "2:4", "--step", "1::2"), heat[1::2, 2:4])
    table = np.loadtxt(io.StringIO(text_of("dump", "run.sw", "T", "5,7", "--step", ":")))
    assert np.array_equal(table, np.column_stack([range(5), heat[:, 5, 7]]))
    assert text_of("dump", "run.sw", "mask", "-s", ":") == "# step 1\n0\n# step 3\n0\n1\n2\n"


def test_refusals_come_before_any_output(heat, everything):
    for arguments, cause in [
        (["run.sw", "mask", "-s", ":", "--format", "npy"], "one type and shape"),
        ([everything, "gap", "-s", ":", "--format", "csv"], "different columns"),
        ([everything, "local", "--format", "npy"], "--block"),
        ([everything, "local", "--block", "3"], "no block 3"),
        ([everything, "bytes", "--format", "npy"], "ends in a NUL"),
        (["run.sw", "T", "0,8"], "index 8 is outside axis 1"),
        (["run.sw", "T", "0,0,0"], "the slice has 3 axes"),
    ]:
        done = run("dump", *arguments, status=1)
        assert cause in done.stderr.decode()
        assert done.stdout == b""
    assert "binary" in on_terminal("dump", "run.sw", "T", "--format", "npy", status=2)


def test_csv_gives_each_element_with_its_place(heat):
    header, *rows = csv_of("run.sw", "T", "4,::-5", "--step", "0,3")
    assert header == ["step", "i0", "i1", "T"]
    assert rows == [[str(s), "4", str(j), str(heat[s, 4, j])] for s in (0, 3) for j in (7, 2)]
    save(z=1.5 - 2j)
    assert csv_of("run.sw", "z") == [["z.real", "z.imag"], ["1.5", "-2.0"]]


def test_csv_never_holds_a_formula_and_loses_no_text():
    texts = [*AWKWARD_TEXT, "+1", "-1", "\t=1", "\r=1", "\uff1d1", ""]
    save(**{"=name": np.array(texts, dtype=object)})
    fields = [row[1] for row in csv_of("run.sw", "=name")]
    assert [field.removeprefix("'") for field in fields] == ["=name", *texts]
    assert not any(field.lstrip(" ").startswith(tuple("=+-@\t\r\uff1d")) for field in fields)
    shown = on_terminal("dump", "run.sw", "=name", "--format", "csv")
    assert shown.replace("\r\n", "").isprintable()


def test_strings_come_back_from_text_and_npy():
    texts = [*AWKWARD_TEXT, "", "a\0b", "\U0001f600"]
    save(text=np.array(texts, dtype=object), raw=np.array([b"\xff\x00a", b""], dtype=object))
    lines = text_of("dump", "run.sw", "text").splitlines()
    assert [json.loads(line) for line in lines] == texts
    assert all(line.isprintable() for line in lines)
    assert npy_of("run.sw", "text", "::-1").tolist() == texts[::-1]
    assert npy_of("run.sw", "raw").tolist() == [b"\xff\x00a", b""]
    assert text_of("dump", "run.sw", "raw") == "0xff0061\n0x\n"


def test_long_strings_are_read_a_few_at_a_time():
    lengths = [[1, 5 << 20, 2], [5 << 20, 9 << 20, 0], [3, 4, 5]]
    texts = np.array([["xyz"[n % 3] * n for n in row] for row in lengths], dtype=object)
    save(text=texts)
    words = text_of("dump", "run.sw", "text", "::-1,::-1").split()
    assert [word[1:-1] for word in words] == texts[::-1, ::-1].ravel().tolist()


def test_local_blocks_are_one_more_axis():
    values = np.arange(12).reshape(2, 3, 2)
    with sw.open("run.sw", "w") as out:
        for blocks in values:
            with out.step():
                for block in blocks:
                    out.write("x", block, local=True)
    assert np.array_equal(npy_of("run.sw", "x", "--step", ":"), values)
    assert np.array_equal(npy_of("run.sw", "x", "--block", "1"), values[1, 1])
    assert text_of("dump", "run.sw", "x", "0") == "0 6\n1 8\n2 10\n"
    assert csv_of("run.sw", "x")[:2] == [["block", "i0", "x"], ["0", "0", "6"]]


@pytest.mark.parametrize(
    ("dtype", "good", "value", "bad"),
    [
        ("i1", "-128", -128, "128"),
        ("u8", str(2**64 - 1), 2**64 - 1, "-1"),
        ("?", "true", True, "2"),
        ("i4", "7", 7, "0.5"),
        ("f2", "0.1", 0.1, "70000"),
        ("f4", "-inf", -np.inf, "1e39"),
        ("c16", "1-2j", 1 - 2j, "1-2"),
    ],
)
def test_a_gap_needs_a_fill_value_of_the_right_type(dtype, good, value, bad):
    with sw.open("run.sw", "w") as out, out.step():
        out.write("x", np.zeros(1, dtype), shape=(2,), start=(0,))
    assert "--fill" in complaint("dump", "run.sw", "x")
    assert exact(npy_of("run.sw", "x", "--fill", good)) == exact(np.array([0, value], dtype))
    assert "is not a value" in complaint("dump", "run.sw", "x", "--fill", bad, status=2)


def test_an_output_file_goes_by_extension_and_is_never_partial(heat, everything):
    run("dump", "run.sw", "T", "-o", "T.npy")
    assert "--force" in complaint("dump", "run.sw", "time", "-o", "T.npy")
    complaint("dump", everything, "gap", "--step", "0", "-o", "T.npy", "--force")
    complaint("dump", "run.sw", "T", "-o", "run.sw", "--force", "--format", "text")
    assert np.array_equal(np.load("T.npy"), heat[-1])
    assert sorted(os.listdir()) == ["T.npy", "run.sw"]
    run("dump", "run.sw", "time", "-o", "new/time.CSV")
    assert Path("new/time.CSV").read_text() == '"time"\n1.0\n'


def test_an_hdf5_array_in_tall_chunks_comes_out_in_order():
    values = np.random.default_rng(5).integers(4, size=(40, 512, 512), dtype="i4")
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("x", data=values, chunks=(40, 64, 64), compression=1)
    assert np.array_equal(npy_of("in.h5", "x", "::-1"), values[::-1])
