"""Reads a region of a TIFF page. tifffile decodes each tile or strip that the region touches.

One strip may be the whole image, so strips that are raw or deflated are read some rows at a time.
"""

from __future__ import annotations

import threading
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, PREDICTOR, TiffFrame, TiffPage

from stepwell._images import layout
from stepwell._images.jpeg import bare_jpeg
from stepwell._images.planes import Outline, Pixels, Plane, Tile

PIECE = 4 << 20  # bytes of a long strip that are read at once
DEFLATE = (COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE)
# tifffile turns their YCbCr into RGB.
JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY, COMPRESSION.ALT_JPEG)
PLAIN = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE)


def read_exactly(stream: BinaryIO, offset: int, size: int) -> bytes:
    stream.seek(offset)
    if len(data := stream.read(size)) < size:
        raise ValueError("it is cut short")
    return data


class Inflater:
    """Reads the pieces of one deflated strip in any order, from its state at some recent ones."""

    def __init__(self, offset: int, count: int, piece: int, total: int) -> None:
        self._start, self._end, self._piece, self._total = offset, offset + count, piece, total
        self._states: dict[int, tuple[Any, int]] = {}
        self._lock = threading.Lock()

    def read(self, stream: BinaryIO, position: int) -> bytes:
        with self._lock:
            at = max((known for known in self._states if known <= position), default=0)
            state, offset = self._states[at] if at else (zlib.decompressobj(), self._start)
            while True:
                state, data = state.copy(), bytearray()
                size = min(self._piece, self._total - at)
                # The last piece asks for a byte more, which makes zlib test its checksum.
                wanted = size + (at + size == self._total)
                while len(data) < wanted and not state.eof:
                    given = read_exactly(stream, offset, min(1 << 16, self._end - offset))
                    more = state.decompress(given, wanted - len(data))
                    if not given and not more:
                        break
                    data += more
                    offset += len(given) - len(state.unconsumed_tail)
                if len(data) < size:
                    raise ValueError("a strip is cut short")
                self._states[at + size] = state, offset
                if len(self._states) > 128:
                    del self._states[next(iter(self._states))]
                if at == position:
                    return bytes(data[:size])
                at += size


def is_read_by_rows(page: TiffPage) -> bool:
    if page.is_tiled or page.is_subsampled or page.fillorder != 1 or page.dtype is None:
        return False
    if page.bitspersample != (1 if page.dtype == bool else 8 * page.dtype.itemsize):
        return False
    if page.sampleformat > 3 or page.predictor not in (PREDICTOR.NONE, PREDICTOR.HORIZONTAL):
        return False
    if page.predictor != PREDICTOR.NONE and page.dtype.kind not in "iu":
        return False
    strip = page.rowsperstrip * page.imagewidth * page.shaped[4] * page.dtype.itemsize
    return page.compression == COMPRESSION.NONE or (page.compression in DEFLATE and strip > PIECE)


def is_colour(page: TiffPage) -> bool:
    is_converted = page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG
    return page.samplesperpixel >= 3 and (
        page.photometric == PHOTOMETRIC.RGB
        or (is_converted and page.planarconfig == 1 and not page.extrasamples)
    )


def attributes_of(page: TiffPage) -> dict[str, Any]:
    attrs: dict[str, Any] = {}
    if (orientation := page.tags.valueof("Orientation")) in range(2, 9):
        attrs[layout.ORIENTATION] = int(orientation)
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        attrs[layout.PALETTE] = np.ascontiguousarray(page.colormap.T)
    if "PhotometricInterpretation" in page.tags and not (
        page.photometric in PLAIN or is_colour(page)
    ):
        attrs[layout.PHOTOMETRIC] = PHOTOMETRIC(page.photometric).name.lower()
    return attrs


class TiffPlane(Plane):
    """Slice `depth` of a page, whose data lies `shift` bytes after that which the page names."""

    def __init__(self, path: Path, frame: TiffPage | TiffFrame, depth: int, shift: int) -> None:
        page = frame.keyframe
        assert page is not None
        if page.dtype is None or 0 in page.shaped:
            raise ValueError("a page is empty, or has samples of an unknown type")
        self.page, self._path, self._depth = page, path, depth
        self._decode = page.decode  # It reads the file once, which is still open now.
        self._tables = frame.jpegtables
        self._offsets = np.array(frame.dataoffsets, "i8") + shift
        self._counts = np.array(frame.databytecounts, "i8") * (self._offsets > 0)
        separate, depths, height, width, together = page.shaped
        self._segment = (
            (page.tiledepth, page.tilelength, page.tilewidth)
            if page.is_tiled
            else (1, page.rowsperstrip, width)
        )
        counts = (-(-a // b) for a, b in zip((depths, height, width), self._segment, strict=True))
        self._grid = (separate, *counts)
        if min(len(self._offsets), len(self._counts)) < np.prod(self._grid):
            raise ValueError("a page lacks some of its tiles or strips")
        if (self._offsets + self._counts).max() > page.parent.filehandle.size:
            raise ValueError("it is cut short")
        self._by_rows = is_read_by_rows(page)
        self._inflaters: dict[int, Inflater] = {}
        channels, colour = separate * together, is_colour(page)
        # Aperio's tiles are RGB without saying so.
        self._is_rgb = page.photometric == PHOTOMETRIC.RGB and not page.is_jfif
        self.outline = Outline(
            (height, width, channels) if channels > 1 else (height, width),
            page.dtype,
            (1, width) if self._by_rows else self._segment[1:],
            attributes_of(page),
            colour,
            is_jpeg=page.compression == COMPRESSION.JPEG
            and (page.bitspersample, separate, depths, page.jpegheader) == (8, 1, 1, None)
            and page.dtype == np.uint8
            and channels == (3 if colour else 1),
        )

    def set_depth(self, significant: int) -> None:
        """Note how many bits its colours use, if the description or a tag says."""
        page = self.page
        if self.outline.is_colour and self.outline.dtype.kind == "u":
            whole = 8 * self.outline.dtype.itemsize
            stored = page.bitspersample if isinstance(page.bitspersample, int) else whole
            most = int(np.max(page.tags.valueof("MaxSampleValue", 0))).bit_length()
            bits = min([stored, *(max(n, 8) for n in (significant, most) if n > 0)])
            self.outline = self.outline._replace(
                bits=bits if bits < whole else 0, is_depth_assumed=bits == whole > 8
            )

    def _index(self, sample: int, top: int, left: int) -> int:
        index = sample
        for count, at, step in zip(
            self._grid[1:], (self._depth, top, left), self._segment, strict=True
        ):
            index = index * count + at // step
        return index

    def _bytes(self, stream: BinaryIO, index: int) -> bytes:
        return read_exactly(stream, int(self._offsets[index]), int(self._counts[index]))

    def _rows(
        self, stream: BinaryIO, index: int, top: int, rows: range
    ) -> Iterator[tuple[int, Pixels]]:
        """Yield the pieces of a strip that hold `rows`, each after the number of its first row."""
        page, dtype = self.page, self.outline.dtype
        *_, height, width, together = page.shaped
        row_bytes = -(-width * together * page.bitspersample // 8)
        step, end = max(1, PIECE // (width * together * dtype.itemsize)), top + self._segment[1]
        end, first = min(end, height), max(top, rows.start)
        offset, count = int(self._offsets[index]), int(self._counts[index])
        inflater = None
        if page.compression in DEFLATE:
            new = Inflater(offset, count, step * row_bytes, (end - top) * row_bytes)
            inflater = self._inflaters.setdefault(index, new)
            for old in list(self._inflaters)[: -4 * self._grid[0]]:
                self._inflaters.pop(old, None)
            first -= (first - top) % step
        elif count < (end - top) * row_bytes:
            raise ValueError("a strip is cut short")
        for row in range(first, min(end, rows.stop), step):
            position = (row - top) * row_bytes
            if inflater:
                data = inflater.read(stream, position)
            else:
                size = min(step, end - row, rows.stop - row) * row_bytes
                data = read_exactly(stream, offset + position, size)
            values: Pixels = np.frombuffer(data, "u1").reshape(-1, row_bytes)
            if dtype == np.bool_:
                values = np.unpackbits(values, axis=1, count=width * together)
            else:
                values = values.view(dtype.newbyteorder(page.parent.byteorder))
            values = values.reshape(-1, width, together)
            yield row, values if page.predictor == PREDICTOR.NONE else values.cumsum(1, dtype)

    def _pieces(
        self, stream: BinaryIO, index: int, top: int, rows: range
    ) -> Iterator[tuple[int, Pixels]]:
        if not self._counts[index]:
            shape = (*self._segment[1:], self.page.shaped[4])
            yield top, np.broadcast_to(np.array(self.page.nodata, self.outline.dtype), shape)
        elif self._by_rows:
            yield from self._rows(stream, index, top, rows)
        else:
            data, header = self._bytes(stream, index), self.page.jpegheader
            values, *_ = self._decode(data, index, jpegtables=self._tables, jpegheader=header)
            assert values is not None
            yield top, values[self._depth % self._segment[0]]

    def read(self, rows: range, columns: range) -> Pixels:
        separate, *_, together = self.page.shaped
        _, height, width = self._segment
        region = np.empty((len(rows), len(columns), separate, together), self.outline.dtype)
        with self._path.open("rb") as stream:
            for sample in range(separate):
                for top in range(rows.start - rows.start % height, rows.stop, height):
                    for left in range(columns.start - columns.start % width, columns.stop, width):
                        x, x_end = max(left, columns.start), min(left + width, columns.stop)
                        target = region[:, x - columns.start : x_end - columns.start, sample]
                        index = self._index(sample, top, left)
                        for row, piece in self._pieces(stream, index, top, rows):
                            y, y_end = max(row, rows.start), min(row + len(piece), rows.stop)
                            piece = piece[y - row : y_end - row, x - left : x_end - left]
                            target[y - rows.start : y_end - rows.start] = piece
        return region.reshape(len(rows), len(columns), *self.outline.shape[2:])

    def tile(self, top: int, left: int) -> Tile | None:
        with self._path.open("rb") as stream:
            data = self._bytes(stream, self._index(0, top, left))
        jpeg = bare_jpeg(data, self._tables, self._is_rgb)
        shape, (height, width) = self.outline.shape, self.outline.unit
        clipped = (min(height, shape[0] - top), min(width, shape[1] - left))
        if not jpeg or jpeg.shape not in ((height, width, *shape[2:]), (*clipped, *shape[2:])):
            return None
        # The tables weigh on a tile of bare glass, whose pixels may well take less room.
        if len(jpeg.data) > 1.1 * len(data):
            pixels = self.read(range(top, top + clipped[0]), range(left, left + clipped[1]))
            if len(imagecodecs.zstd_encode(pixels.tobytes(), level=1)) < len(jpeg.data):
                return None
        return Tile(jpeg)
