"""Lossless compression: what it gains, and what reads of its tiles give and cost."""

import numpy as np
import pytest
import zstandard
from skimage import data
from support import NUMERIC_TYPES, assert_same, refused

import stepwell as sw

CODECS = ["zstd", "zlib", "lz4"]


def stored(path, array, compression, **more):
    with sw.open(path, "w", sync="none") as out, out.step():
        out.write("a", array, compression=compression, **more)
    return sw.open(path).steps[0]["a"]


def stored_bytes(path, array, compression):
    found = stored(path, array, compression)
    assert_same(found[...], array)
    return found.blocks[0].stored_bytes


def walk(rng, *shape):
    return rng.standard_normal(shape).cumsum(-1)


def random_key(rng, shape):
    def part(length):
        if rng.random() < 0.2:
            return int(rng.integers(length))
        start = int(rng.integers(length))
        return slice(start, int(rng.integers(start, length)) + 1, int(rng.choice([1, 1, 2, 7, 40])))

    return tuple(map(part, shape))


@pytest.mark.parametrize("seed", range(60))
def test_any_selection_of_tiles_is_as_in_numpy(seed, path):
    rng = np.random.default_rng(seed)
    ndim = rng.integers(1, 6)
    shape = tuple(map(int, rng.integers(1, [40_000, 300, 50, 18, 10][ndim - 1], ndim)))
    around = (walk(rng, *np.add(shape, 2)) * 3 + 60).astype("i2").astype(rng.choice(NUMERIC_TYPES))
    array = np.flip(around, rng.integers(ndim))[(slice(1, -1),) * ndim]
    array = array.transpose(rng.permutation(ndim)) if seed % 3 == 0 else array
    array = array.copy() if seed % 2 else array
    compression = {"codec": CODECS[seed % 3], "chunk_size": 1024 << seed % 4}
    found = stored(path, array, compression, join=seed % 5 == 0)
    assert_same(found[...], array)
    for _ in range(8):
        key = random_key(rng, array.shape)
        assert_same(found[key], array[key])
    points = tuple(rng.integers(length, size=50) for length in array.shape)
    assert_same(found[points], array[points])
    ghosted = np.zeros(np.add(array.shape, 2), array.dtype)
    found.read(out=ghosted[(slice(1, -1),) * ndim])
    assert_same(ghosted, np.pad(array, 1).astype(array.dtype, order="C"))


def test_a_plan_of_many_tiled_blocks_and_steps(path):
    fields = walk(np.random.default_rng(0), 30, 64, 96)
    with sw.open(path, "w", compression={"codec": "lz4", "chunk_size": "1K"}) as out:
        for field in fields:
            with out.step():
                for row in range(0, 64, 16):
                    out.write("T", field[row : row + 16], shape=field.shape, start=(row, 0))
    for threads in 1, 4:
        with sw.open(path, read_threads=threads) as ds:
            assert_same(ds["T"][:, 3:, 5::2], fields[:, 3:, 5::2])


def test_a_stained_tissue_shrinks_by_more_than_half(path):
    image = data.immunohistochemistry()
    assert stored_bytes(path, image, "zstd") < image.nbytes / 2.2
    assert stored_bytes(path, image, {"codec": "zstd", "predict": False}) > image.nbytes / 1.2
    planes = image.transpose(2, 0, 1)
    assert stored_bytes(path, planes, "zstd") < image.nbytes / 2


def hard_cases():
    rng = np.random.default_rng(0)
    categories = rng.choice(rng.random(50), 50_000)
    return {
        "noise": rng.random(100_000),
        "categories": categories,
        "smooth, then categories": np.r_[walk(rng, 20_000), categories],
        "rounded": np.round(walk(rng, 100_000), 1),
        "a long period": np.tile(walk(rng, 5000), 20),
        "rows from a few": walk(rng, 20, 300)[rng.integers(20, size=400)],
        "sparse": np.where(rng.random((300, 300)) < 0.01, rng.random((300, 300)), 0),
        "mask": rng.random((600, 600)) < 0.1,
        "zeros": np.zeros((300, 300)),
        "a short period": np.tile(np.arange(7, dtype="i4"), 50_000),
        "few greys": data.moon(),
        "small": data.moon()[:30, :30],
        "chessboard": data.checkerboard(),
    }


@pytest.mark.parametrize("codec", CODECS)
def test_prediction_never_costs_more_than_2_percent(codec, path):
    for name, array in hard_cases().items():
        chunks = array.nbytes // 2**18  # Each has a byte for its method.
        plain = stored_bytes(path, array, {"codec": codec, "predict": False})
        assert stored_bytes(path, array, codec) <= 1.02 * plain + chunks, name


def bytes_read(action):
    def so_far():
        with open("/proc/self/io") as counts:
            return int(counts.readline().split()[1])

    before = so_far()
    action()
    return so_far() - before


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_a_plane_through_a_volume_reads_an_eighth(dtype, path):
    volume = np.random.default_rng(0).integers(16, size=(256,) * 3, dtype="u1").astype(dtype)
    array = stored(path, volume, "lz4")
    block = array.blocks[0]
    assert block.chunk == (32, 32, 32)
    for axis in range(3):
        key = (*[slice(None)] * axis, 100)
        assert bytes_read(lambda key=key: array[key]) < block.stored_bytes / 7.8
        assert_same(array[key], volume[key])


@pytest.mark.parametrize(
    ("shape", "dtype", "more", "chunk"),
    [
        ((200, 200), "f4", {}, None),
        ((1_000_000,), "f4", {}, None),
        ((1024, 1024, 3), "u1", {}, (256, 256, 3)),
        ((100_000, 16), "f4", {}, (4000, 16)),
        ((16, 720, 1440), "f4", {}, (2, 180, 180)),
        ((20, 256, 256, 3), "u1", {}, (1, 256, 256, 3)),
        ((1024, 768), "f4", {"join": True}, (8, 768)),
        ((64, 128, 128), "f4", {"join": True}, (1, 128, 128)),
    ],
)
def test_chunks_suit_the_shape_and_the_layout(shape, dtype, more, chunk, path):
    assert stored(path, np.zeros(shape, dtype), "lz4", **more).blocks[0].chunk == chunk


def test_a_row_of_text_reads_little_and_the_text_still_shrinks(path):
    rng = np.random.default_rng(0)
    words = [bytes(rng.integers(97, 123, rng.integers(2, 9), "u1")).decode() for _ in range(3000)]
    rows = [" ".join(words[i % 3000] for i in rng.zipf(1.2, 20)) for _ in range(8000)]
    array = stored(path, rows, "zstd", join=True)
    text = "".join(rows).encode()
    assert array.blocks[0].stored_bytes < len(zstandard.compress(text, 3)) / 0.7
    assert bytes_read(lambda: array[5000]) < 16_000
    assert array[...].tolist() == rows


def test_a_definition_and_a_write_override_the_parameters(create, path):
    zeros = np.zeros(10_000)
    with create(compression="zlib", variables={"raw*": {"compression": None}}) as out:
        packed = out.define("raw by rule", "f8", zeros.shape, compression="zstd:9")
        out.define("dropped", "f8", zeros.shape, compression="none")
        for own in None, "none":
            with out.step():
                out.put(packed, zeros)
                out.write("dropped", zeros)
                out.write("once", zeros, compression=own)
    with sw.open(path) as ds:
        shrunk = [[a.blocks[0].stored_bytes < 9000 for a in step.values()] for step in ds.steps]
    assert shrunk == [[False, True, True], [False, False, True]]


@pytest.mark.parametrize(
    ("compression", "cause"),
    [
        ("zsdt", '"zsdt"'),
        ("zstd:0", "from 1 to 22"),
        ("zstd:", "from 1 to 22"),
        ("zstd\0", "u0000"),
        ({"codec": "zstd:3", "level": 3}, "already"),
        ({"codec": "zstd", "quality": 3}, '"level"'),
        ({"codec": "jpeg", "level": 3}, '"quality"'),
        ({"codec": "jpeg", "quality": 101}, "from 1 to 100"),
        ({"codec": "jpeg", "error": 1}, "no error bound"),
        ({"codec": "zstd", "error": 0}, "above 0"),
        ({"codec": "zstd", "error": "0,1"}, "above 0"),
        ({"codec": "zstd", "error": "inf"}, "above 0"),
        ({"codec": "zstd", "relative_error": 1}, "below 1"),
        ({"codec": "zstd", "eror": 1}, '"error"'),
        ({"codec": "zstd", "chunk_size": "2M"}, "1MiB"),
        ({"error": 1}, '"codec"'),
        ({"codec": "zstd", "error": np.nan}, "cannot be"),
        (True, "ompression"),
    ],
)
def test_a_bad_compression_is_refused_wherever_it_is_given(compression, cause, path):
    with refused(sw.ParameterError, cause):
        sw.open(path, "w", compression=compression)
    with sw.open(path, "w") as out, out.step():
        with refused(sw.ParameterError, '"a"', cause):
            out.define("a", "f8", compression=compression)
        with refused(sw.ParameterError, '"a"', cause):
            out.write("a", 1, compression=compression)
        out.write("a", 2)
    assert sw.open(path).read("a") == 2


@pytest.mark.parametrize("compression", ["zstd", {"codec": "zstd", "error": 0.01}, "jpeg"])
def test_memory_stays_flat_over_steps_and_small_beside_a_block(compression, path):
    field = walk(np.random.default_rng(0), 1500, 1500)
    field = field.astype("u1" if compression == "jpeg" else "f4")
    with sw.open(path, "w", compression=compression, memory_limit="8MiB", sync="none") as out:
        peaks = []
        for _ in range(4):
            with out.step():
                out.write("T", field)
            peaks.append(out.stats().buffers.peak)
    assert peaks[0] == peaks[-1]
    with sw.open(path, memory_limit="8MiB") as ds:
        assert ds["T"][:].shape == (4, *field.shape)
        assert ds.stats().memory.peak < 4 << 20
