"""Finds PNG, JPEG and TIFF files, and decodes each into arrays of rows x columns x 3."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageSequence

Pixels = NDArray[Any]

FORMATS = ("PNG", "JPEG", "TIFF")
SUFFIXES = {".png", ".jpg", ".jpeg", ".tif", ".tiff"}

# Scans exceed Pillow's default limit. It warns above this many pixels, and refuses twice as many.
Image.MAX_IMAGE_PIXELS = 2**29


class UnreadableError(Exception):
    """The message names the file and the cause."""


def report(message: str) -> None:
    """On a line of its own: another rank may be in the middle of a progress bar."""
    sys.stderr.write(f"\n{message}\n")


def find_images(folder: Path) -> list[str]:
    """Return the images in and below a folder, as sorted relative paths, without hidden ones."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, files in os.walk(folder, onerror=fail):
        folders[:] = [name for name in folders if not name.startswith(".")]
        for name in files:
            if not name.startswith(".") and Path(name).suffix.lower() in SUFFIXES:
                found.append(str(Path(parent, name).relative_to(folder)))
    return sorted(found)


def as_text(file: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, so that different names stay so."""
    return os.fsencode(file).replace(b"\\", b"\\\\").decode("utf-8", "backslashreplace")


def open_image(path: Path) -> Image.Image:
    if not path.is_file():  # Opening a pipe would wait forever.
        raise OSError("not a regular file")
    return Image.open(path, formats=FORMATS)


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


def decode(folder: Path, file: str) -> dict[str, Pixels]:
    """Return a file's pages by name: "a.tif", then "a.tif/page2" and so on."""
    pages = {}
    try:
        with open_image(folder / file) as image:
            for number, page in enumerate(ImageSequence.Iterator(image), 1):
                name = as_text(file) + (f"/page{number}" if number > 1 else "")
                if not is_deep_grey(page) and ";16" in str(getattr(page, "tile", "")):
                    report(f"{name!r}: Pillow keeps 8 of each channel's 16 bits")
                pages[name] = three_channels(page)
    except Exception as error:  # Pillow's decoders raise many kinds for a damaged file.
        raise UnreadableError(f"{file!r}: {str(error) or type(error).__name__}") from error
    return pages
