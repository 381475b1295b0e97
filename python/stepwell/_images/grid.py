"""Where a plane's patches lie, and which of them are read together."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from stepwell._images.planes import Outline
from stepwell._images.settings import DEFAULT_SIZE, LARGEST_SIZE, Settings

REGION_BYTES = 4 << 20
# Each region of a row decodes the same strips again, so these are larger.
STRIPED_REGION_BYTES = 28 << 20
REGION_PATCHES = 1024


class Region(NamedTuple):
    """Patches that follow each other in row-major order."""

    tops: range
    lefts: range

    def places(self) -> Iterator[tuple[int, int]]:
        return itertools.product(self.tops, self.lefts)


def starts(length: int, settings: Settings) -> range:
    """The last patch is the first that reaches the edge."""
    end = max(length - settings.size, 0) + settings.stride
    return range(0, min(end, length), settings.stride)


def count_patches(outline: Outline, settings: Settings) -> int:
    return math.prod(len(starts(length, settings)) for length in outline.shape[:2])


def span(first: int, last: int, size: int, length: int) -> range:
    """Return the rows or columns from the patch at `first` through the one at `last`."""
    return range(first, min(last + size, length))


def regions(outline: Outline, settings: Settings) -> Iterator[Region]:
    tops, lefts = (starts(length, settings) for length in outline.shape[:2])
    (height, width), size, stride = outline.unit, settings.size, settings.stride
    is_striped = width >= outline.shape[1]
    if is_striped and height > size:  # A tall strip, or the whole plane, is decoded only once.
        down, across = -(-height // stride), len(lefts)
    else:
        most = STRIPED_REGION_BYTES if is_striped else REGION_BYTES
        across = most // (min(size, outline.shape[0]) * stride * outline.pixel_bytes)
        down, across = 1, min(max(across, 1), REGION_PATCHES)
    for row in range(0, len(tops), down):
        for column in range(0, len(lefts), across):
            yield Region(tops[row : row + down], lefts[column : column + across])


def has_whole_tiles(outline: Outline, settings: Settings) -> bool:
    """Tell whether each patch consists of whole JPEG tiles."""
    return outline.is_jpeg and all(
        settings.size % tile == settings.stride % tile == 0 or length <= tile <= settings.size
        for tile, length in zip(outline.unit, outline.shape, strict=False)
    )


def is_jpeg_tiled(outline: Outline) -> bool:
    return outline.is_jpeg and outline.unit[1] < outline.shape[1]


def size_for_tiles(outline: Outline, stride: int | None) -> int:
    """Return the patch size nearest to the default that consists of whole tiles."""
    side = math.lcm(*outline.unit)
    if side > LARGEST_SIZE // 4 or (stride or side) % side:
        return DEFAULT_SIZE
    return side * max(1, round(DEFAULT_SIZE / side))
