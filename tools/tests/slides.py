"""Builds images from scikit-image's stained tissue, and compares packed datasets with them."""

import functools
import io
import itertools
import re
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from PIL import Image
from skimage import data

import stepwell as sw
from harness import run_here

MPIRUN = [str(Path(__file__).resolve().parents[2] / "scripts" / "mpirun"), "--timeout", "100", "-n"]
stained = functools.cache(data.immunohistochemistry)


def tissue(height, width, channels=3, dtype="u1"):
    """No two channels are alike, and wider types use their low bytes too."""
    pixels = np.pad(
        stained(), [(0, max(0, height - 512)), (0, max(0, width - 512)), (0, 0)], "wrap"
    )
    planes = [np.roll(pixels[..., c % 3], c // 3 * 7, 1) for c in range(channels)]
    pixels = np.dstack(planes)[:height, :width]
    if (kind := np.dtype(dtype).kind) == "b":
        pixels = pixels > 128
    elif kind in "fc":
        pixels = pixels / 255 - 0.5
    elif np.dtype(dtype).itemsize > 1 or kind == "i":
        pixels = pixels.astype("i8") * 251 + np.arange(width)[:, None] - 30_000 * (kind == "i")
    return np.ascontiguousarray(pixels if channels > 1 else pixels[..., 0], dtype)


def slide(name):
    path = Path("slides", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def pack(*options, out="out.sw"):
    return run_here("pack", "slides", out, *options)


def write_shared_tables(tiff, pixels, tile, colours="rgb", **options):
    """As scanners write JPEG: the tables are in a tag, and nothing in a tile names its colours."""
    # Beyond the edge is whatever the scanner saw there.
    padded = np.pad(pixels, [(0, tile), (0, tile), (0, 0)], constant_values=200)
    tiles = []
    for top, left in itertools.product(*(range(0, n, tile) for n in pixels.shape[:2])):
        file = io.BytesIO()
        part = padded[top : top + tile, left : left + tile]
        # Pillow stores these as they are, in components with the usual numbers 1 to 3.
        image = Image.frombytes(
            "YCbCr" if colours == "rgb" else "RGB", (tile, tile), part.tobytes()
        )
        how = {"quality": 80, "subsampling": 0 if colours == "rgb" else 2}
        image.save(file, "JPEG", streamtype=2, **how)
        tiles.append(
            re.sub(rb"\xff\xe0\x00\x10JFIF.{10}", b"", file.getvalue(), count=1, flags=re.S)
        )
    image.save(tables := io.BytesIO(), "JPEG", streamtype=1, **how)
    tiff.write(
        iter(tiles),
        shape=pixels.shape,
        dtype="u1",
        tile=(tile, tile),
        compression="jpeg",
        compressionargs={"outcolorspace": colours},
        subsampling=(1, 1) if colours == "rgb" else (2, 2),
        photometric=colours,
        jpegtables=tables.getvalue(),
        metadata=None,
        **options,
    )


def write_svs(path, pixels, tile=48):
    """With a thumbnail, a second level, a label and a macro picture, as Aperio orders them."""
    head = "Aperio Image Library v12.0.15\r\n"
    text = f"{head}JPEG/RGB Q=80|AppMag = 20|MPP = 0.499|Filename = Jane Doe"
    plain = {"metadata": None, "photometric": "rgb"}
    with tifffile.TiffWriter(path) as tiff:
        write_shared_tables(tiff, pixels, tile, description=text)
        tiff.write(pixels[::2, ::2], description=text, **plain)
        write_shared_tables(tiff, pixels[::4, ::4], tile, description=head)
        tiff.write(pixels[:20, :20], description=f"{head}label 20x20", subfiletype=1, **plain)
        tiff.write(pixels[:9, :30], description=f"{head}macro 30x9", subfiletype=9, **plain)


def write_ndpi(path, pixels):
    """One JPEG with restart markers, whose places a tag lists, and a macro picture."""
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", subsampling=0, restart_marker_blocks=4)
    jpeg = file.getvalue()
    starts = [
        jpeg.index(b"\xff\xda") + 14,
        *(m.end() for m in re.finditer(b"\xff[\xd0-\xd7]", jpeg)),
    ]
    with tifffile.TiffWriter(path) as tiff:
        for content, shape, lens, more in (
            (jpeg, pixels.shape, 20, [(65426, "I", len(starts), starts)]),
            (imagecodecs.jpeg8_encode(pixels[::2, ::2].copy()), pixels[::2, ::2].shape, -1, []),
        ):
            tiff.write(
                iter([content]),
                shape=shape,
                dtype="u1",
                compression="jpeg",
                subsampling=(1, 1),
                rowsperstrip=shape[0],
                resolution=(20_000, 20_000),
                resolutionunit="centimeter",
                metadata=None,
                extratags=[
                    (271, "s", 0, "Hamamatsu"),
                    (65420, "I", 1, 1),
                    (65421, "f", 1, lens),
                    *more,
                ],
            )


def patches_of(images, size, stride=None):
    """Yield each name with its pixels, padded with zeros."""
    for name, pixels in images.items():
        padded = np.pad(pixels, [(0, size), (0, size), (0, 0)][: pixels.ndim])
        for top, left in itertools.product(*(starts(n, size, stride) for n in pixels.shape[:2])):
            yield f"{name}/{top}_{left}", padded[top : top + size, left : left + size]


def starts(length, size, stride):
    for start in range(0, length, stride or size):
        yield start
        if start + size >= length:
            return


def assert_patches(expected, path="out.sw"):
    """Every patch is there once, in order, with its type, and nothing else is."""
    expected = dict(expected)
    with sw.open(path) as ds:
        assert [name for step in ds.steps for name in step] == list(expected)
        for step, (name, pixels) in zip(ds.steps, expected.items(), strict=True):
            np.testing.assert_array_equal(step[name][...], pixels, name, strict=True)


def assert_images(images, size, stride=None, path="out.sw"):
    assert_patches(patches_of(dict(sorted(images.items())), size, stride), path)


def attribute(name, key):
    with sw.open("out.sw") as ds:
        return np.asarray(ds[name].attrs.get(key)).tolist()


def stored_as_jpeg(path="out.sw"):
    with sw.open(path) as ds:
        return {name for step in ds.steps for name in step if step[name].jpeg}


def stored_bytes(path):
    return b"".join(file.read_bytes() for file in Path(path).rglob("*") if file.is_file())
