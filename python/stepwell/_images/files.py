"""Opens a file with the reader for its format, and tells whether it has changed."""

from __future__ import annotations

import zlib
from pathlib import Path
from typing import NamedTuple, cast

from stepwell._commands import needing
from stepwell._images.listing import OPENSLIDE_SUFFIXES
from stepwell._images.photos import open_photo
from stepwell._images.planes import Source
from stepwell._images.rgb import InRGB
from stepwell._images.tiff_pages import open_tiff
from stepwell._images.tiff_planes import TiffPlane


class Stamp(NamedTuple):
    """Tells whether a file is still the one that was stored."""

    size: int
    crc: int
    modified: int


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
    return status.st_mtime_ns % 2**63 == stored.modified or stamp_of(path).crc == stored.crc


def is_tiff(path: Path) -> bool:
    with require_regular(path).open("rb") as stream:
        return stream.read(2) in (b"II", b"MM")


def open_source(path: Path, level: int, rgb: bool, is_old: bool = False) -> Source:
    """Read the headers. The decoders raise many kinds of exception for a damaged file.

    Release 1.0 took the upper 8 bits of any colour, so a dataset that `is_old` goes on with those.
    """
    if not require_regular(path).name.lower().endswith(OPENSLIDE_SUFFIXES):
        if not is_tiff(path):
            return open_photo(path, level, rgb)
        if source := open_tiff(path, level, reads_depth=not is_old):
            planes = cast("list[TiffPlane]", source.planes)
            return source._replace(planes=list(map(InRGB, planes))) if rgb else source
    with needing("this format", "openslide-python", "openslide-bin"):
        from stepwell._images.vendors import open_slide
    return open_slide(path, level)
