"""Reads slides through OpenSlide, for the formats in which tiles must be pieced together."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from stepwell._images import layout
from stepwell._images.planes import Outline, Pixels, Plane, Source, require_level


class Level(Plane):
    """The scanned part of a level, in RGB. Where nothing was scanned it has the glass's colour."""

    def __init__(self, slide: openslide.OpenSlide, level: int) -> None:
        self._slide, self._level = slide, level
        self._scale = slide.level_downsamples[level]
        known = slide.properties
        self._glass = "#" + known.get("openslide.background-color", "ffffff")
        self._left, self._top = (int(known.get(f"openslide.bounds-{axis}", 0)) for axis in "xy")
        width, height = slide.level_dimensions[level]
        if "openslide.bounds-width" in known:
            width = max(1, int(int(known["openslide.bounds-width"]) / self._scale))
            height = max(1, int(int(known["openslide.bounds-height"]) / self._scale))
        microns = tuple(float(known.get(f"openslide.mpp-{axis}", 0)) * self._scale for axis in "yx")
        attrs = {layout.MICRONS: microns} if all(microns) else {}
        self.outline = Outline((height, width, 3), np.dtype("u1"), (1, 1), attrs, is_colour=True)

    def read(self, rows: range, columns: range) -> Pixels:
        corner = (
            self._left + round(columns.start * self._scale),
            self._top + round(rows.start * self._scale),
        )
        region = self._slide.read_region(corner, self._level, (len(columns), len(rows)))
        pixels = Image.new("RGB", region.size, self._glass)
        pixels.paste(region, mask=region)
        return np.asarray(pixels)


def open_slide(path: Path, level: int) -> Source:
    slide = openslide.OpenSlide(path)  # It closes with its last reference.
    require_level(level, slide.level_count)
    slide.set_cache(openslide.OpenSlideCache(8 << 20))
    return Source([Level(slide, level)], slide.level_count - 1 + len(slide.associated_images))
