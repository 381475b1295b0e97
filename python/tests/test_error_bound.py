"""The error bound, checked in wider arithmetic than any stored type's."""

from fractions import Fraction

import h5py
import numpy as np
import pytest
from support import assert_same

import stepwell as sw

FLOATS = ["f2", "f4", "f8", "c8", "c16"]


@pytest.fixture(params=["flush", "hdf5"])
def engine(request):
    return request.param


def parts(array):
    array = np.ascontiguousarray(array)
    return array.view(array.real.dtype)


def assert_within(got, put, bound):
    assert (got.shape, got.dtype) == (put.shape, put.dtype)
    special = ~np.isfinite(parts(put))
    assert parts(got)[special].tobytes() == parts(put)[special].tobytes()
    moved = parts(got)[~special].astype(np.longdouble) - parts(put)[~special]
    assert np.all(np.abs(moved) <= bound)
    whole = np.isfinite(put)
    assert np.all(np.abs(got[whole].astype(np.clongdouble) - put[whole]) <= bound)


def random_values(rng, dtype, shape):
    """Smooth or not, at any scale of the type, and with what has no level strewn in."""
    real = np.zeros(0, dtype).real.dtype
    info = np.finfo(real)
    shape = (*shape, np.dtype(dtype).itemsize // real.itemsize)
    scale = 2.0 ** rng.choice([0, 0, rng.integers(info.minexp - info.nmant, info.maxexp - 1)])
    kind = rng.choice(["smooth", "smooth", "offset", "constant", "bits", "ties"])
    if kind == "bits":
        values = (
            np.frombuffer(rng.bytes(np.prod(shape) * real.itemsize), real).reshape(shape).copy()
        )
    else:
        values = np.sin(np.indices(shape).sum(0) / 9 + rng.normal(size=shape) / 50)
        values = {"offset": 1 + values / 1000, "constant": values * 0 + 0.3}.get(kind, values)
        values = np.round(values * 64) / 64 if kind == "ties" else values
        values = (values * scale).astype(real)
    if rng.random() < 0.5:
        odd = [np.nan, np.inf, -np.inf, info.max, -info.max, info.smallest_subnormal, -0.0]
        strewn = rng.random(shape) < rng.choice([0.01, 0.6])
        values[strewn] = rng.choice(rng.choice(odd, 2), strewn.sum())
    return values.view(dtype)[..., 0], scale


def finite_spread(array):
    finite = parts(array)[np.isfinite(parts(array))]
    return Fraction(float(finite.max())) - Fraction(float(finite.min())) if finite.size else 0


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("dtype", FLOATS)
@np.errstate(invalid="ignore")  # signalling NaNs
def test_every_element_is_within_the_bound(dtype, seed, create, path):
    rng = np.random.default_rng([seed, FLOATS.index(dtype)])
    cases = {}
    with create() as out, out.step():
        for name in map(str, range(25)):
            ndim = int(rng.integers(1, 4))
            shape = rng.integers(1, rng.choice([4, [3000, 70, 20][ndim - 1]]), ndim)
            around, scale = random_values(rng, dtype, shape * 2 + 2)
            array = around[(rng.choice([slice(1, -1), slice(None, None, -2)]),) * ndim]
            array = array.copy() if rng.random() < 0.5 else array
            share = float(rng.choice([2.0 ** -rng.integers(1, 9), 10 ** -rng.uniform(0.1, 17)]))
            key = rng.choice(["error", "relative_error"])
            asked = max(share * scale, 5e-324) if key == "error" else share
            codec = {"codec": rng.choice(["zstd", "lz4", "zlib"]), "chunk_size": "4K"}
            out.write(name, array, compression=codec | {str(key): asked})
            cases[name] = array, Fraction(asked) * (1 if key == "error" else finite_spread(array))
    with sw.open(path) as ds:
        for name, (array, bound) in cases.items():
            found = ds.steps[0][name]
            got = found[...]
            assert found.error <= bound * (1 + Fraction(1, 2**50)) + Fraction(1e-322)
            assert_within(got, array, found.error)
            if dtype[0] == "f" and not np.isnan(got).all():
                known = got[~np.isnan(got)]
                assert found.range == found.blocks[0].range == (known.min(), known.max())


def field(dtype="f8"):
    y, x = np.indices((200, 300))
    return (np.sin(x / 23) * np.cos(y / 31)).astype(dtype)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c16"])
def test_a_bound_saves_space_and_is_shown(dtype, store):
    exact = store({"T": field(dtype)}, compression="zstd").steps[0]["T"].blocks[0].stored_bytes
    ds = store({"T": field(dtype)}, compression={"codec": "zstd", "error": 1e-3})
    array = ds.steps[0]["T"]
    assert array.blocks[0].stored_bytes < exact / 2
    assert array.error == array.blocks[0].error == ds["T"].error == 1e-3
    assert "error at most 0.001" in repr(array) and "error at most 0.001" in repr(ds)
    assert ds.info.params["compression"]["error"] == 1e-3
    assert 1e-4 < np.abs(array[...] - field(dtype)).max() <= 1e-3


def test_scalars_integers_attributes_and_the_fill_value_stay_exact(create, path):
    masked = np.where(field() > 0.5, -999.123, field())
    exact = {"time": np.float64(0.123456), "count": np.arange(1000) * 3, "flag": field() > 0}
    with create(compression={"codec": "zstd", "relative_error": 0.01}) as out, out.step():
        for name, value in exact.items():
            out.write(name, value, attrs={"weights": field()[3]})
        out.write("masked", masked, fill=-999.123)
    step = sw.open(path).steps[0]
    for name, value in exact.items():
        assert_same(step[name][()], value)
        assert_same(step[name].attrs["weights"], field()[3])
        assert step[name].error == 0
    assert np.array_equal(step["masked"][...] == -999.123, field() > 0.5)
    assert step["masked"].error == pytest.approx(0.015, rel=0.01)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("mark", [0.0, -1000.0, -999.9, 1e20])
@pytest.mark.parametrize("way", ["fill", "_FillValue", "missing_value"])
def test_just_the_missing_values_read_as_missing(dtype, mark, way, create, path):
    values = np.linspace(-5, 5, 4096) + (mark if mark < 1e20 else 280)
    values[::7] = mark
    values = values.astype(dtype)
    marked = {"fill": values[0]} if way == "fill" else {"attrs": {way: mark}}
    with create(compression={"codec": "zstd", "relative_error": 0.01}) as out, out.step():
        out.write("once", values, **marked)
        out.put(out.define("defined", dtype, values.shape, **marked), values)
    for array in sw.open(path).steps[0].values():
        assert array.error == pytest.approx(0.1, rel=0.01)
        assert_within(array[...], values, array.error)
        assert np.array_equal(array[...] == values[0], values == values[0])


def test_a_key_in_the_wrong_place_is_told_where_it_belongs(path):
    with pytest.raises(sw.ParameterError, match=r'"error" belongs in .* "compression"'):
        sw.open(path, "w", compression="zstd", error=1e-3)
    with pytest.raises(sw.ParameterError, match=r'"rtol"; expected .*"relative_error"'):
        sw.open(path, "w", compression={"codec": "zstd", "rtol": 1e-3})


def test_a_relative_bound_takes_the_parts_of_complex_numbers_apart(create, path):
    wave = 1000 + 1e-3 * np.exp(1j * np.arange(4096))
    with create(compression={"codec": "zstd", "relative_error": 0.01}) as out, out.step():
        out.write("constant", np.full(4096, 1000.123 + 0.7j))
        out.write("wave", wave)
    step = sw.open(path).steps[0]
    assert np.all(step["constant"][...] == 1000.123 + 0.7j)
    assert step["wave"].error == pytest.approx(2e-5, rel=0.01)
    assert_within(step["wave"][...], wave, step["wave"].error)


def test_blocks_have_their_own_bounds_and_the_stricter_of_two_holds(create, path):
    compression = {"codec": "zstd", "error": 0.5, "relative_error": 0.01}
    with create(compression=compression) as out, out.step():
        for row, scale in enumerate([1, 1000, 0]):
            out.write("T", np.linspace(0, scale, 999)[None], shape=(3, 999), start=(row, 0))
    array = sw.open(path).steps[0]["T"]
    assert array.error == 0.5
    assert np.abs(array[0] - np.linspace(0, 1, 999)).max() <= 0.01
    if sw.open(path).info.engine == "flush":
        assert [block.error for block in array.blocks] == [0.01, 0.5, 0]


def test_find_goes_by_the_values_as_read(store):
    values = np.linspace(0, 0.9, 5000)
    array = store({"T": values}, compression={"codec": "zstd", "error": 0.25}).steps[0]["T"]
    assert array.range == (0, 1)
    assert [block.index for block in array.find(low=0.95)] == [0]


def test_plain_h5py_reads_the_rounded_values(tmp_path):
    path = tmp_path / "run.h5"
    with sw.open(path, "w", compression={"codec": "zstd", "error": 1e-3}) as out, out.step():
        out.write("T", field()[::-1])
    with h5py.File(path) as file, sw.open(path) as ds:
        assert file["Step0/T"].compression == "gzip"
        assert_within(file["Step0/T"][...], field()[::-1], 1e-3)
        assert_same(file["Step0/T"][...], ds.read("T"))
