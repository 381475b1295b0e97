"""Reads PNG and JPEG files, which can only be decoded whole."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
from PIL import ExifTags, Image, ImageMode

from stepwell._images import layout
from stepwell._images.jpeg import bare_jpeg
from stepwell._images.planes import (
    Outline,
    Pixels,
    Plane,
    Source,
    Tile,
    microns_from_resolution,
    require_level,
)

MOST_PIXELS = 2**30
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # by the header's colour type

Image.MAX_IMAGE_PIXELS = None  # Scans exceed Pillow's limit, so MOST_PIXELS takes its place.


def open_image(path: Path) -> Image.Image:
    return Image.open(path, formats=("PNG", "JPEG"))


def palette_of(image: Image.Image) -> Pixels:
    if image.palette is None:
        raise ValueError("its palette is missing")
    colours = np.frombuffer(bytes(image.palette.palette), "u1").reshape(-1, 3)
    clear = image.info.get("transparency")
    if clear is None:
        return colours
    alphas = b"\xff" * clear + b"\0" if isinstance(clear, int) else clear
    alpha = np.frombuffer(alphas.ljust(len(colours), b"\xff"), "u1", len(colours))
    return np.column_stack([colours, alpha])


def attributes_of(image: Image.Image, rgb: bool) -> dict[str, Any]:
    attrs: dict[str, Any] = {}
    across, down = image.info.get("dpi", (0, 0))
    if microns := microns_from_resolution(float(down), float(across), 25400):
        attrs[layout.MICRONS] = microns
    exif = Image.Exif()
    try:
        exif.load(image.info.get("exif", b""))
        if (orientation := exif.get(ExifTags.Base.Orientation)) in range(2, 9):
            attrs[layout.ORIENTATION] = orientation
    except Exception:  # Damaged Exif data does not touch the pixels.
        pass
    if image.mode == "P" and not rgb:
        attrs[layout.PALETTE] = palette_of(image)
    if image.mode == "CMYK" and not rgb:
        attrs[layout.PHOTOMETRIC] = "separated"
    return attrs


class Photo(Plane):
    """With `rgb`, it has three channels of 8 bits, but deep grey keeps its type."""

    def __init__(self, path: Path, image: Image.Image, frame: int, rgb: bool) -> None:
        self._path, self._frame, self._rgb = path, frame, rgb
        self._bits, channels = 8, len(image.getbands())
        if image.format == "PNG":
            with path.open("rb") as stream:
                self._bits, colour_type = stream.read(26)[24:]
            channels = PNG_CHANNELS[colour_type]
        # Pillow would keep the upper 8 bits of colour.
        self._is_deep = self._bits == 16 and (channels == 1 or not rgb)
        if self._is_deep and frame:
            raise ValueError("it is an animation of 16 bits")
        mode = "I;16" if self._is_deep else "RGB" if rgb else image.mode
        is_colour = channels >= 3 and image.mode != "CMYK"
        self._channels, size = channels, (image.height, image.width)
        self.outline = Outline(
            (*size, 3) if rgb else (*size, channels) if channels > 1 else size,
            np.dtype(ImageMode.getmode(mode).typestr).newbyteorder("="),
            size,
            attributes_of(image, rgb),
            is_colour,
            is_jpeg=image.format != "PNG" and not frame and (is_colour or mode == "L"),
            is_depth_assumed=is_colour and self._bits > 8,
        )

    def _decode(self) -> Pixels:
        if self._is_deep:
            # A transparent colour would come as one more channel.
            deep = np.atleast_3d(imagecodecs.png_decode(self._path.read_bytes()))
            deep = deep[..., : self._channels]
            return np.repeat(deep, 3, 2) if self._rgb else deep.reshape(self.outline.shape)
        with open_image(self._path) as image:
            image.seek(self._frame)
            if self._rgb:
                return np.asarray(image if image.mode == "RGB" else image.convert("RGBA"))[..., :3]
            pixels: Pixels = np.asarray(image)
            if image.mode == "1":  # Pillow's true is the byte 255.
                return np.asarray(pixels.view("u1") != 0)
            if image.mode == "L" and self._bits < 8:  # Pillow stretches the values.
                return pixels // np.uint8(255 // (2**self._bits - 1))
            return pixels

    def read(self, rows: range, columns: range) -> Pixels:
        return self._decode()[rows.start : rows.stop, columns.start : columns.stop]

    def tile(self, top: int, left: int) -> Tile | None:
        # Many photographs have stray bytes that libjpeg warns of, and that every viewer ignores.
        jpeg = bare_jpeg(self._path.read_bytes())
        return Tile(jpeg, self._decode()) if jpeg else None


def open_photo(path: Path, level: int, rgb: bool) -> Source:
    with open_image(path) as image:
        require_level(level, 1)
        if image.width * image.height > MOST_PIXELS:
            raise ValueError("it has over 2^30 pixels, and is decoded whole; save it as a TIFF")
        frames = getattr(image, "n_frames", 1)
        kept = frames if image.format == "PNG" else 1  # A JPEG's further images are previews.
        return Source([Photo(path, image, frame, rgb) for frame in range(kept)], frames - kept)
