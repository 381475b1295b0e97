"""What the reader of each file format gives: planes of pixels, read a region at a time."""

from __future__ import annotations

import abc
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw

Pixels = NDArray[Any]

# Programs write 72 to 600 dots per inch into any image. Only a finer resolution was measured.
COARSEST_MICRONS = 40


class Outline(NamedTuple):
    """What a file's header says of a plane."""

    shape: tuple[int, ...]  # rows x columns, and then x channels if there are several
    dtype: np.dtype[Any]
    unit: tuple[int, int]  # the rows and columns that can only be decoded together
    attrs: dict[str, Any]
    is_colour: bool  # whether the first three channels are red, green and blue
    is_jpeg: bool = False  # whether each unit is a JPEG file
    bits: int = 0  # that its colours use, if the file says that they are fewer than the type's
    is_depth_assumed: bool = False  # The file's colours have over 8 bits, and may not use them all.

    @property
    def white(self) -> int:
        return (1 << (self.bits or 8 * self.dtype.itemsize)) - 1

    @property
    def pixel_bytes(self) -> int:
        return self.dtype.itemsize * (self.shape[2] if len(self.shape) > 2 else 1)


class Tile(NamedTuple):
    """A unit's JPEG file. A fault that libjpeg finds in it is damage, unless there is a `spare`."""

    jpeg: sw.JPEG
    spare: Pixels | None = None


class Plane(abc.ABC):
    """One image of a file. Threads share it, and it keeps no file open of its own."""

    outline: Outline

    @abc.abstractmethod
    def read(self, rows: range, columns: range) -> Pixels:
        """Decode a region that lies within the plane."""

    def tile(self, top: int, left: int) -> Tile | None:
        """Return the unit that starts there, if it is best kept as a JPEG file of its pixels."""
        return None


class Source(NamedTuple):
    """An opened file."""

    planes: Sequence[Plane]
    passed_over: int = 0  # its other levels, thumbnails and labels
    remark: str = ""
    unmarked: int = 0  # its further pages that were passed over, though nothing marks them as such


def require_within(pixels: Pixels, bits: int) -> None:
    if int(pixels.max()) >> bits:
        raise ValueError(f"it says that its values have {bits} bits, but some have more")


def require_level(level: int, levels: int) -> None:
    if level >= levels:
        have = "only level 0" if levels == 1 else f"levels 0 to {levels - 1}"
        raise ValueError(f"it has {have}, and no level {level}")


def microns_from_resolution(down: float, across: float, unit: float) -> tuple[float, float] | None:
    """From the pixels in a length of `unit` microns."""
    if min(down, across) * COARSEST_MICRONS > unit > 0:
        return unit / down, unit / across
    return None
