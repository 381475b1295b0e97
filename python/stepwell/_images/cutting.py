"""The work that is done on threads: examining a file, finding its tissue, and decoding patches."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._images import grid, layout
from stepwell._images.files import Stamp, is_tiff, open_source, stamp_of
from stepwell._images.inventory import Packed
from stepwell._images.planes import Outline, Pixels, Plane, Source, require_within
from stepwell._images.resume import CHANGED
from stepwell._images.settings import Settings

LONGEST_NAME = 4000  # bytes, which leaves room for a page and a place in a variable's name
GLASS = 220 / 255  # A pixel that is at least this bright in every colour shows no tissue,
UNSCANNED = 2  # and neither does one that has no value above this.
LEAST_ROWS = 64  # in a rank's share of a patch; fewer would compress badly


class File(NamedTuple):
    """One that has patches to add."""

    path: str  # within the folder
    size: int
    packed: Packed
    labels: dict[str, Any]


class Plan(NamedTuple):
    """What a file holds. An unreadable one has no planes, and an error."""

    file: File
    stamp: Stamp = Stamp(0, 0, 0)
    outlines: tuple[Outline, ...] = ()
    passed_over: int = 0
    remark: str = ""
    error: str = ""
    has_tissue: NDArray[np.bool_] | None = None  # for each patch of each plane, if that counts
    unmarked: int = 0
    is_dim: bool = False  # See `Cutter._is_dim`.


class Patch(NamedTuple):
    top: int
    left: int
    part: int


class Task(NamedTuple):
    """Patches of one plane, which are decoded together. A file has at least one task."""

    plan: Plan
    plane: int
    patches: list[Patch]
    is_last: bool

    @property
    def outline(self) -> Outline:
        return self.plan.outlines[self.plane]

    def name(self, patch: Patch) -> str:
        image = layout.image_name(self.plan.file.path, self.plane)
        return layout.patch_name(image, patch.top, patch.left)


class Block(NamedTuple):
    """A part of a patch. See `Tile` for `spare`."""

    top: int
    left: int
    value: Pixels | sw.JPEG
    spare: Pixels | None = None
    is_exact: bool = False  # Beside JPEG tiles, pixels get zstd whatever the compression.


# The blocks that one rank writes, in order.
Share = list[Block]


def tissue_share(pixels: Pixels, outline: Outline) -> float:
    if outline.bits:
        require_within(pixels[..., :3], outline.bits)
    red, green, blue = (pixels[..., channel] for channel in range(3))
    is_dark = np.minimum(np.minimum(red, green), blue) < round(GLASS * outline.white)
    is_scanned = np.maximum(np.maximum(red, green), blue) > UNSCANNED
    return int(np.count_nonzero(is_dark & is_scanned)) / int(red.size)


class Cutter:
    def __init__(self, folder: Path, settings: Settings, keeps_jpeg: bool) -> None:
        self.folder, self.settings, self.keeps_jpeg = folder, settings, keeps_jpeg
        self._source = functools.lru_cache(maxsize=4)(self._open)

    def _open(self, file: str, stamp: Stamp) -> Source:
        settings = self.settings
        return open_source(self.folder / file, settings.level, settings.rgb, settings.is_old)

    def _is_dim(self, plane: Plane) -> bool:
        """Tell whether white matters, and the colours seem to have fewer bits than is assumed."""
        outline, settings = plane.outline, self.settings
        if not (outline.is_depth_assumed and (settings.rgb or settings.min_tissue)):
            return False
        height, width, _ = outline.shape
        for tops, lefts in grid.regions(outline, settings):
            rows = grid.span(tops[0], tops[-1], settings.size, height)
            columns = grid.span(lefts[0], lefts[-1], settings.size, width)
            if plane.read(rows, columns)[..., :3].max() > outline.white // 2:
                return False
        return True

    def keeps_tiles(self, outline: Outline) -> bool:
        return self.keeps_jpeg and grid.has_whole_tiles(outline, self.settings)

    def examine(self, file: File) -> Plan:
        if len(layout.image_name(file.path).encode()) > LONGEST_NAME:
            raise OSError(f"its name is longer than {LONGEST_NAME} bytes")
        stamp = stamp_of(self.folder / file.path)
        if file.packed.stamp and file.packed.stamp[:2] != stamp[:2]:
            raise OSError(CHANGED)
        source = self._source(file.path, stamp)
        outlines = tuple(plane.outline for plane in source.planes)
        is_turned = any(layout.ORIENTATION in outline.attrs for outline in outlines)
        if is_turned and not file.packed.is_proven and is_tiff(self.folder / file.path):
            raise OSError("release 1.0 began it, turned by its orientation; --force starts afresh")
        remark = source.remark
        for outline in outlines:
            if self.keeps_jpeg and grid.is_jpeg_tiled(outline) and not self.keeps_tiles(outline):
                tiles = " x ".join(map(str, outline.unit))
                remark = f"its JPEG tiles of {tiles} do not fit the patches, which take more room"
        plan = Plan(file, stamp, outlines, source.passed_over, remark, unmarked=source.unmarked)
        return plan._replace(is_dim=any(map(self._is_dim, source.planes)))

    def _spans(self, task: Task) -> tuple[range, range]:
        tops, lefts, _ = zip(*task.patches, strict=True)
        height, width, *_ = task.outline.shape
        size = self.settings.size
        rows = grid.span(tops[0], tops[-1], size, height)
        return rows, grid.span(min(lefts), max(lefts), size, width)

    def cost(self, task: Task) -> int:
        if not task.patches:
            return 0
        rows, columns = self._spans(task)
        return max(len(rows), task.outline.unit[0]) * len(columns) * task.outline.pixel_bytes

    def _plane(self, task: Task) -> Plane:
        return self._source(task.plan.file.path, task.plan.stamp).planes[task.plane]

    def _require_unchanged(self, plan: Plan) -> None:
        status = (self.folder / plan.file.path).stat()
        if (status.st_size, status.st_mtime_ns % 2**63) != (plan.stamp.size, plan.stamp.modified):
            raise OSError("it changed while it was being packed")

    def _pixels(self, task: Task) -> Iterator[Pixels]:
        rows, columns = self._spans(task)
        region, size = self._plane(task).read(rows, columns), self.settings.size
        for top, left, _ in task.patches:
            yield region[top - rows.start :, left - columns.start :][:size, :size]

    def find_tissue(self, task: Task) -> list[bool]:
        """Only colour is judged: in a mask or a measurement, any value may count."""
        if not task.patches or not task.outline.is_colour or task.outline.dtype.kind != "u":
            return [True] * len(task.patches)
        least = self.settings.min_tissue
        return [tissue_share(patch, task.outline) >= least for patch in self._pixels(task)]

    def _tiles(self, plane: Plane, patch: Patch) -> Iterator[Share]:
        (height, width), shape, size = plane.outline.unit, plane.outline.shape, self.settings.size
        for top in grid.span(patch.top, patch.top, size, shape[0])[::height]:
            for left in grid.span(patch.left, patch.left, size, shape[1])[::width]:
                rows = grid.span(top, top, height, shape[0])
                columns = grid.span(left, left, width, shape[1])
                y, x = top - patch.top, left - patch.left
                if not (tile := plane.tile(top, left)):
                    yield [Block(y, x, plane.read(rows, columns), is_exact=True)]
                    continue
                # A tile cannot be cropped without loss, so zeros cover what is beyond the edge.
                down, across, *channels = tile.jpeg.shape
                share = [Block(y, x, *tile)]
                if down > len(rows):
                    below = np.zeros((down - len(rows), across, *channels), "u1")
                    share.append(Block(y + len(rows), x, below, is_exact=True))
                if across > len(columns):
                    beside = np.zeros((len(rows), across - len(columns), *channels), "u1")
                    share.append(Block(y, x + len(columns), beside, is_exact=True))
                yield share

    def cut(self, task: Task, ranks: int) -> list[list[Share]]:
        """Return each patch in shares, so that several ranks can compress and write it."""
        if not task.patches:
            return []
        if self.keeps_tiles(task.outline):
            patches = [list(self._tiles(self._plane(task), patch)) for patch in task.patches]
        else:
            patches = []
            for pixels in self._pixels(task):
                count = min(ranks, max(1, len(pixels) // LEAST_ROWS))
                splits = (sw.split(len(pixels), count, index) for index in range(count))
                patches.append([[Block(top, 0, pixels[top : top + n])] for top, n in splits])
        self._require_unchanged(task.plan)
        return patches
