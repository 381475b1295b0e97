"""How packed images lie in a dataset. Each patch has a step of its own."""

from __future__ import annotations

import os
import re
import zlib

# Of a patch: its top, left, height and width in its image.
BOX = "box"
# Of a patch: its index among the patches of its file, and their number.
PART = "part"
# Of a file's first patch: the file's size, CRC-32 and time of modification in nanoseconds.
SOURCE = "source"
# Of a patch: the checksum of its name, and then its file's SOURCE.
ORIGIN = "stepwell.origin"
# Of a patch, where its file gives them.
MICRONS = "microns_per_pixel"
ORIENTATION = "orientation"
PALETTE = "palette"
PHOTOMETRIC = "photometric"

ATTRIBUTES = (BOX, PART, SOURCE, ORIGIN, MICRONS, ORIENTATION, PALETTE, PHOTOMETRIC)

_PATCH_NAME = re.compile(r"(.+?)(/page[0-9]+)?/[0-9]+_[0-9]+", re.DOTALL)


def image_name(file: str, page: int = 0) -> str:
    """Escape the bytes of a file name that are not UTF-8, so that different names stay so."""
    name = os.fsencode(file).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")
    return f"{name}/page{page + 1}" if page else name


def patch_name(image: str, top: int = 0, left: int = 0) -> str:
    return f"{image}/{top}_{left}"


def file_of(name: str) -> str | None:
    """Return the image name of the file that would have a patch of this name."""
    match = _PATCH_NAME.fullmatch(name)
    return match[1] if match else None


def is_patch_of(name: str, image: str) -> bool:
    return name.rpartition("/")[0] == image and file_of(name) is not None


def checksum(name: str) -> int:
    return zlib.crc32(name.encode())
