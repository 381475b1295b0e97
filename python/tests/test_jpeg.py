"""JPEG as a codec and as a stored file, with Pillow as the other coder."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data
from support import assert_same, refused, run

import stepwell as sw

TISSUE = data.immunohistochemistry()


def jpeg_of(pixels, mode=None, **options):
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, "JPEG", **options)
    return file.getvalue()


def pixels_of(file):
    return np.asarray(Image.open(io.BytesIO(file)))


@pytest.mark.parametrize(
    "image",
    [TISSUE, TISSUE[:301, 7:330], TISSUE[..., 1], TISSUE[..., :1], TISSUE.reshape(4, 128, 512, 3)],
    ids=lambda image: str(image.shape),
)
def test_each_chunk_is_a_jpeg_that_pillow_reads_alike(image, path):
    with sw.open(path, "w", compression={"codec": "jpeg", "quality": 90}) as out, out.step():
        out.write("i", image)
    array = sw.open(path).steps[0]["i"]
    got, block = array[...], array.blocks[0]
    assert array.jpeg and block.jpeg and array.error == 0 and "JPEG" in repr(array)
    assert np.abs(got.astype(int) - image).mean() < 3
    assert block.stored_bytes < image.nbytes / 3
    assert array.range == (got.min(), got.max())
    across = -(-np.array(image.shape) // block.chunk)
    for number, place in enumerate(np.ndindex(*across)):
        box = tuple(slice(i * n, (i + 1) * n) for i, n in zip(place, block.chunk, strict=True))
        assert pixels_of(block.read_jpeg(number)).tobytes() == got[box].tobytes()
        assert_same(array[box], got[box])
    with refused(sw.BoundsError, "no chunk"):
        block.read_jpeg(across.prod())
    assert pickle.loads(pickle.dumps(block)).chunk == block.chunk


def test_what_is_no_image_stays_exact(store):
    others = {
        "time": np.float64(0.5),
        "labels": np.arange(100, dtype="u1"),
        "deep": TISSUE.astype("u2"),
        "alpha": np.dstack([TISSUE, TISSUE[..., 0]]),
        "table": TISSUE[0],
        "channels": TISSUE[..., [0, 1, 2] * 4],
        "digits": TISSUE[:28, :28],
        "empty": TISSUE[:0],
        "text": np.array(["a"] * 100, object),
    }
    step = store(others, compression="jpeg:10").steps[0]
    for name, value in others.items():
        assert_same(step[name][()], value)
        assert not step[name].jpeg
    assert step["deep"].blocks[0].stored_bytes < TISSUE.nbytes
    with refused(TypeError, "not stored as JPEG"):
        step["deep"].blocks[0].read_jpeg()


def test_noise_that_outgrows_the_buffer_of_hold_is_refused(path):
    noise = np.random.default_rng(0).integers(256, size=(1000, 32, 32), dtype="u1")
    params = {"engine": "hold", "buffer_size": "1MiB", "compression": "jpeg:100"}
    with sw.open(path, "w", **params) as out, out.step():
        out.write("before", np.arange(9))
        with refused(sw.FullError, "as JPEG"):
            out.write("noise", noise)
        out.write("after", TISSUE[:100, :, 0].astype("u2"))
    step = sw.open(path).steps[0]
    assert list(step) == ["after", "before"]
    assert np.array_equal(step["after"], TISSUE[:100, :, 0])
    assert np.array_equal(step["before"], np.arange(9))


def test_joined_rows_of_bytes_are_not_one_image(path):
    with sw.open(path, "w", compression="jpeg") as out, out.step():
        out.write("rows", TISSUE[..., 0], join=True)
    assert_same(sw.open(path).read("rows"), TISSUE[..., 0])


FILES = {
    "baseline": jpeg_of(TISSUE[:100, :75]),
    "grey": jpeg_of(TISSUE[:99], "L"),
    "progressive": jpeg_of(TISSUE, progressive=True),
    "4:4:4": jpeg_of(TISSUE[:64], subsampling=0, quality=100),
    "4:2:2": jpeg_of(TISSUE[:63], subsampling=1, optimize=True, restart_marker_rows=1),
    "RGB": jpeg_of(TISSUE[:64], keep_rgb=True),
    "one pixel": jpeg_of(TISSUE[:1, :1], comment="larger than its pixels"),
    "trailing bytes": jpeg_of(TISSUE[:32]) + bytes(100),
    "from a camera": (Path(data.__file__).parent / "rocket.jpg").read_bytes(),
}


@pytest.mark.parametrize("file", FILES.values(), ids=FILES)
def test_a_file_reads_back_as_its_pixels_on_every_engine(file, engine, store):
    array = store({"i": sw.JPEG(file)}, compression="zlib").steps[0]["i"]
    pixels = pixels_of(file)
    assert_same(array[...], pixels)
    assert_same(array[-1:, ::3], pixels[-1:, ::3])
    assert array.range == (pixels.min(), pixels.max())
    if engine != "hdf5":
        assert array.blocks[0].read_jpeg() == file
        assert array.blocks[0].stored_bytes == len(file)


@pytest.mark.parametrize("params", [{}, {"async_": True, "buffer_size": "4K"}])
def test_files_are_tiles_of_a_slide_or_rows(params, path):
    files = [jpeg_of(TISSUE[row : row + 128]) for row in range(0, 512, 128)]
    with sw.open(path, "w", **params) as out, out.step():
        stack = out.define("stack", "u1", (4, 128, 512, 3))
        for i, file in enumerate(map(sw.JPEG, files)):
            out.write("slide", file, shape=TISSUE.shape, start=(128 * i, 0, 0))
            out.write("rows", file, join=True)
            out.put(stack, file, start=(i, 0, 0, 0))
    pixels = np.stack(list(map(pixels_of, files)))
    with sw.open(path) as ds:
        assert_same(ds.read("slide"), pixels.reshape(TISSUE.shape))
        assert_same(ds["rows"].rows[:], pixels)
        assert_same(ds.read("stack"), pixels)


def test_a_bad_file_is_refused_with_the_cause_and_the_step_goes_on(path):
    good = FILES["baseline"]
    at = good.index(b"\xff\xc0") + 5
    for file, cause in [
        (b"", "empty"),
        (b"\x89PNG\r\n\x1a\n", "Not a JPEG"),
        (jpeg_of(TISSUE, "CMYK"), "CMYK"),
        (good[:at] + b"\xf0\x00\xf0\x00" + good[at + 4 :], "1 GiB"),
    ]:
        with refused(ValueError, cause):
            sw.JPEG(file)
    with refused(TypeError, "bytes"):
        sw.JPEG("a.jpg")
    with sw.open(path, "w") as out, out.step():
        with refused(ValueError, '"i"', "Premature end"):
            out.write("i", sw.JPEG(good[:-200]))
        with refused(TypeError, "uint8"):
            out.put(out.define("f", "f4", (100, 75, 3)), sw.JPEG(good))
        with refused(TypeError):
            out.attrs["thumbnail"] = sw.JPEG(good)
        out.write("i", sw.JPEG(bytearray(good)))
    assert list(sw.open(path).steps[0]) == ["i"]


def test_libjpeg_is_loaded_only_when_it_is_needed(path):
    run(
        """
        def loaded():
            return "turbojpeg" in open("/proc/self/maps").read()
        with sw.open(path, "w") as out, out.step():
            out.write("exact", np.eye(99, dtype="u1"), compression="zstd")
            assert not loaded()
            out.write("image", np.eye(99, dtype="u1"), compression="jpeg")
            assert loaded()
        """,
        path,
    )


def test_a_part_that_cannot_be_loaded_fails_only_what_needs_it(path, tmp_path):
    with sw.open(path, "w", compression="jpeg") as out, out.step():
        out.write("image", TISSUE)
        out.write("label", 3)
    shutil.copy(__file__, tmp_path / "jpeg.codec.so")
    code = """
        with sw.open(path) as ds:
            print(ds.read("label"), ds.steps[0]["image"].shape)
            ds.read("image")
        """
    done = run(code, path, check=False, env={"STEPWELL_ENGINE_PATH": str(tmp_path)})
    assert done.stdout == "3 (512, 512, 3)\n"
    assert "UnsupportedError" in done.stderr and "jpeg.codec" in done.stderr
