"""Gives a TIFF's planes the form of --rgb: three channels of 8 bits, or of deep grey's own type."""

from __future__ import annotations

import numpy as np
from PIL import Image

from stepwell._images import layout
from stepwell._images.planes import Pixels, Plane, Tile, require_within
from stepwell._images.tiff_planes import TiffPlane

PILLOW_MODES = {("separated", 4): "CMYK", ("ycbcr", 3): "YCbCr"}


class InRGB(Plane):
    def __init__(self, plane: TiffPlane) -> None:
        self._plane, source = plane, plane.outline
        attrs = dict(source.attrs)
        self._palette = attrs.pop(layout.PALETTE, None)
        self._kind = attrs.pop(layout.PHOTOMETRIC, None)
        self._bits = source.bits or plane.page.bitspersample
        self._is_premultiplied = plane.page.extrasamples[:1] == (1,)
        channels = plane.page.samplesperpixel
        self._mode = PILLOW_MODES.get((self._kind, channels))
        self._is_grey = not source.is_colour and self._kind in (None, "miniswhite")
        is_whole = source.dtype.kind in "bu" and isinstance(self._bits, int)
        if not (channels <= 2 if self._is_grey else is_whole and (source.is_colour or self._mode)):
            what = f"{channels} channels of {self._kind or source.dtype}"
            raise ValueError(f"its {what} have no form in RGB; pack it without --rgb")
        self._is_deep = self._is_grey and self._palette is None
        self._is_deep &= not is_whole or self._bits > 8
        self.outline = source._replace(
            shape=(*source.shape[:2], 3),
            dtype=source.dtype if self._is_deep else np.dtype("u1"),
            attrs=attrs,
            is_jpeg=source.is_jpeg and source.is_colour,
            bits=0,
        )

    def read(self, rows: range, columns: range) -> Pixels:
        pixels = np.atleast_3d(self._plane.read(rows, columns))
        if self._palette is not None:
            return np.asarray((self._palette >> 8).astype("u1").take(pixels[..., 0], axis=0))
        if not self._is_deep:
            if self._bits > 8:
                require_within(pixels[..., :3], self._bits)
                pixels = (pixels >> (self._bits - 8)).astype("u1")
            elif self._bits < 8:
                pixels = (pixels.astype("u2") * 255 // (2**self._bits - 1)).astype("u1")
            if self._kind == "miniswhite":
                pixels = 255 - pixels
        if self._is_grey:
            return np.broadcast_to(pixels[..., :1], (*pixels.shape[:2], 3))
        if mode := "RGBa" if self._is_premultiplied and not self._mode else self._mode:
            image = Image.frombytes(mode, (len(columns), len(rows)), pixels[..., :4].tobytes())
            pixels = np.asarray(image.convert("RGBA" if mode == "RGBa" else "RGB"))
        return pixels[..., :3]

    def tile(self, top: int, left: int) -> Tile | None:
        return self._plane.tile(top, left)
