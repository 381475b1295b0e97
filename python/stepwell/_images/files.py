"""Decodes a PNG, JPEG or TIFF file into arrays of rows x columns x 3."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

from stepwell._errors import quote
from stepwell._images.layout import image_name

Pixels = NDArray[Any]
Part = tuple[int, int]  # a patch's index among those of its file, and their number

FORMATS = ("PNG", "JPEG", "TIFF")
LONGEST_NAME = 4000  # bytes, which leaves room for a page and a place in a variable's name

# Scans exceed Pillow's default limit. It warns above this many pixels, and refuses twice as many.
Image.MAX_IMAGE_PIXELS = 2**29


class Stamp(NamedTuple):
    """Tells whether a file is still the one that was stored."""

    size: int
    crc: int
    modified: int


class Decoded(NamedTuple):
    """A file's pages by name. An unreadable one has none, and a remark that says why."""

    pages: dict[str, Pixels]
    stamp: Stamp | None = None
    remark: str = ""
    # The names of its patches that the dataset has already, with their parts if pack wrote them.
    taken: Mapping[str, Part | None] = MappingProxyType({})


def require_regular(path: Path) -> Path:
    if not path.is_file():  # Opening a pipe would wait forever.
        raise OSError("not a regular file")
    return path


def stamp_of(path: Path) -> Stamp:
    status, crc = require_regular(path).stat(), 0
    with path.open("rb") as stream:
        while piece := stream.read(1 << 20):
            crc = zlib.crc32(piece, crc)
    return Stamp(status.st_size, crc, status.st_mtime_ns % 2**63)


def is_unchanged(path: Path, stored: Stamp) -> bool:
    """The content is read only if the time differs, as it does in a copy of the folder."""
    status = path.stat()
    if status.st_size != stored.size:
        return False
    return status.st_mtime_ns == stored.modified or stamp_of(path).crc == stored.crc


def open_image(path: Path) -> Image.Image:
    return Image.open(require_regular(path), formats=FORMATS)


def is_deep_grey(page: Image.Image) -> bool:
    return page.mode[0] in "IF"


def three_channels(page: Image.Image) -> Pixels:
    """Repeat grey, look up a palette, and drop alpha. Grey of 16 or 32 bits keeps its type."""
    if is_deep_grey(page):
        grey = np.asarray(page)
        return np.broadcast_to(grey[..., None], (*grey.shape, 3))
    if page.mode in ("RGB", "RGBA"):
        return np.asarray(page)[..., :3]
    return np.asarray(page.convert("RGBA"))[..., :3]


def decode(folder: Path, file: str) -> Decoded:
    """Return all of a file, or nothing of it."""
    pages, remark = {}, ""
    try:
        if len(image_name(file).encode()) > LONGEST_NAME:
            raise OSError(f"its name is longer than {LONGEST_NAME} bytes")
        stamp = stamp_of(folder / file)
        with warnings.catch_warnings(record=True) as caught, open_image(folder / file) as image:
            for number, page in enumerate(ImageSequence.Iterator(image)):
                if not is_deep_grey(page) and ";16" in str(getattr(page, "tile", "")):
                    remark = "Pillow keeps 8 of each channel's 16 bits"
                pages[image_name(file, number)] = three_channels(page)
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        return Decoded({}, remark=f"skipped {quote(file)}: {str(error) or type(error).__name__}")
    for warning in caught:
        if warning.category is not Image.DecompressionBombWarning:
            remark = remark or str(warning.message)
    return Decoded(pages, stamp, remark and f"{quote(file)}: {remark}")
