"""Makes a JPEG file that stands alone and holds only pixels, without decoding it."""

from __future__ import annotations

import re
from collections.abc import Iterator

import stepwell as sw

START, END = b"\xff\xd8", b"\xff\xd9"
JFIF, ADOBE, COMMENT, SCAN = 0xE0, 0xEE, 0xFE, 0xDA
TABLES = (0xC4, 0xDB)
# Baseline, extended and progressive frames, and the restart interval.
CODING = (*TABLES, 0xC0, 0xC1, 0xC2, 0xDD, SCAN)
# Adobe's marker, saying that the components are red, green and blue, and not YCbCr.
UNTRANSFORMED = b"\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"

_MARKER = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")


def segments(data: bytes) -> Iterator[bytes]:
    """Yield what lies between the start and the end marker. A scan includes its coded pixels."""
    found = _MARKER.search(data, len(START))
    while found and found[0] != END:
        start = found.start()
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4], "big")
        found = _MARKER.search(data, end)
        yield data[start : found.start() if found and data[start + 1] == SCAN else end]
    if not found:
        raise ValueError("no end marker")


def bare_jpeg(data: bytes, tables: bytes | None = None, is_rgb: bool = False) -> sw.JPEG | None:
    """Merge in a TIFF's shared `tables`, and drop comments, Exif and thumbnails, which can name a
    patient. Return None for a file that Stepwell cannot keep.
    """
    markers, coding = [UNTRANSFORMED] if is_rgb else [], []
    try:
        if tables:
            coding += [segment for segment in segments(tables) if segment[1] in TABLES]
        for segment in segments(data):
            kind = segment[1]
            if kind in CODING:
                coding.append(segment)
            elif not (JFIF <= kind <= 0xEF or kind == COMMENT):
                return None
            elif is_rgb:
                continue
            elif kind == JFIF and segment[4:9] == b"JFIF\0" and len(segment) >= 18:
                markers.append(b"\xff\xe0\x00\x10" + segment[4:16] + b"\0\0")
            elif kind == ADOBE and segment[4:9] == b"Adobe" and len(segment) >= 16:
                markers.append(b"\xff\xee\x00\x0e" + segment[4:16])
        return sw.JPEG(b"".join([START, *markers, *coding, END]))
    except (ValueError, sw.UnsupportedError):
        return None
