"""Compares every patch with its source, which tifffile or Pillow decodes whole, on one process.

It shares none of the code with which `stepwell pack` reads and cuts.
"""

import contextlib
import itertools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image, ImageSequence
from tqdm import tqdm

import stepwell as sw

PATCH = re.compile(r"(?P<image>(?P<file>.+?)(/page[0-9]+)?)/[0-9]+_[0-9]+", re.DOTALL)

Image.MAX_IMAGE_PIXELS = None


class WrongError(Exception):
    """What was read is not what should have been written."""


class Tally(NamedTuple):
    patches: int
    unchecked: int  # of images that only `stepwell pack` finds, such as through OpenSlide
    size: int  # in bytes, as read
    seconds: float  # spent in reading alone


def pages_of(path: Path, scratch: Path) -> Iterator[NDArray[Any]]:
    """A TIFF's pages are decoded into a file, since a slide may be larger than memory."""
    with contextlib.suppress(tifffile.TiffFileError), tifffile.TiffFile(path) as tiff:
        for page in () if tiff.is_scn or tiff.is_bif else tiff.pages:
            pixels = page.asarray(out=f"memmap:{scratch}")
            yield np.moveaxis(pixels, 0, -1) if page.axes[0] == "S" else pixels
        return
    with contextlib.suppress(OSError), Image.open(path) as image:
        if image.format == "PNG" and path.read_bytes()[24] == 16:  # Pillow would keep 8 bits.
            yield imagecodecs.png_decode(path.read_bytes())
        else:
            yield from map(np.asarray, ImageSequence.Iterator(image))


def parse(name: str) -> re.Match[str]:
    if not (found := PATCH.fullmatch(name)):
        raise WrongError(f"{name!r} is not the name of a patch")
    return found


def path_of(name: str) -> str:
    """Undo the escapes of bytes that are not UTF-8."""
    return os.fsdecode(parse(name)["file"].encode().decode("unicode_escape").encode("latin-1"))


def compare(patches: list[sw.Array], pixels: NDArray[Any], size: int) -> Iterator[float]:
    """Yield the time that each patch takes to read."""
    places = itertools.product(*(range(0, length, size) for length in pixels.shape[:2]))
    for patch, place in itertools.zip_longest(patches, places):
        if not patch or not place or not patch.name.endswith("/{}_{}".format(*place)):
            raise WrongError(f"{parse(patches[0].name)['image']!r} lacks its patch at {place}")
        answer = np.zeros((size, size, *pixels.shape[2:]), pixels.dtype.newbyteorder("="))
        part = pixels[place[0] :, place[1] :][:size, :size]
        answer[: len(part), : part.shape[1]] = part
        start = time.perf_counter()
        got = patch[...]
        yield time.perf_counter() - start
        if got.dtype != answer.dtype or not np.array_equal(got, answer, equal_nan=True):
            raise WrongError(f"step {patch.step}, {patch.name!r}, differs from its source")


def check(folder: Path, dataset: Path, scratch: Path) -> Tally:
    checked = size = 0
    seconds = 0.0
    with (
        sw.open(dataset) as ds,
        tqdm(ds.steps, desc="check", unit=" patches", disable=None, leave=False) as steps,
    ):
        side = int(ds.attrs["stepwell.patch_size"])
        everything = (patch for step in steps for patch in step.values())
        for file, of_file in itertools.groupby(everything, lambda it: path_of(it.name)):
            pages = pages_of(folder / file, scratch)
            for _, of_image in itertools.groupby(of_file, lambda it: parse(it.name)["image"]):
                patches = list(of_image)
                top, left, height, width = patches[-1].attrs["box"]
                # Levels and previews have other sizes.
                fitting = (page for page in pages if page.shape[:2] == (top + height, left + width))
                if (pixels := next(fitting, None)) is not None:
                    seconds += sum(compare(patches, pixels, side))
                    checked += len(patches)
                    size += len(patches) * patches[0].size * patches[0].dtype.itemsize
        return Tally(checked, len(ds.steps) - checked, size, seconds)
