"""How packed images lie in a dataset. The patches of one file fill consecutive steps."""

from __future__ import annotations

import os

# Of the dataset: a patch's side. It also marks the dataset as one that pack may continue.
PATCH_SIZE = "stepwell.patch_size"
# Of a patch: its top, left, height and width in its image.
BOX = "box"
# Of a patch: its index among the patches of its file, and their number.
PART = "part"
# Of a file's first patch: the file's size, CRC-32 and time of modification in nanoseconds.
SOURCE = "source"


def image_name(file: str, page: int = 0) -> str:
    """Escape the bytes of a file name that are not UTF-8, so that different names stay so."""
    name = os.fsencode(file).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")
    return f"{name}/page{page + 1}" if page else name


def patch_name(image: str, top: int = 0, left: int = 0) -> str:
    return f"{image}/{top}_{left}"
