"""Chooses the pages of a TIFF file that are packed, and finds their scale.

In a stack every page is an image. A slide also holds smaller levels, and pictures of the glass and
its label, which can name the patient. Few writers mark those reliably. So once anything shows a
file to be a slide, its images are only its largest pages, and further scenes that it declares.
"""

from __future__ import annotations

import contextlib
import logging
import math
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile, TiffFrame, TiffPage

from stepwell._images import layout
from stepwell._images.planes import Source, microns_from_resolution, require_level
from stepwell._images.tiff_planes import TiffPlane

Page = TiffPage | TiffFrame
Size = tuple[int, int]

# At the start of a name or of a description's line, or as a value in JSON or XML.
ASIDE = re.compile(r'(^|[">])\s*(label|macro|thumbnail|overview)\b(?!"\s*:|=)', re.I | re.M)
MICRONS_IN = {"nm": 1e-3, "µm": 1, "μm": 1, "um": 1, "micron": 1, "\\u00B5m": 1, "mm": 1e3}
MICRONS_IN_TIFF_UNIT = {2: 25400, 3: 1e4, 4: 1e3, 5: 1}


class Complaints(logging.Handler):
    """tifffile logs damage and reads on. This collects what it says on one thread."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self._local = threading.local()

    def start(self) -> list[str]:
        messages: list[str] = []
        self._local.messages = messages
        return messages

    def emit(self, record: logging.LogRecord) -> None:
        getattr(self._local, "messages", []).append(record.getMessage())


_complaints = Complaints()
logging.getLogger("tifffile").addHandler(_complaints)


def tags_of(page: Page) -> TiffPage:
    assert page.keyframe is not None
    return page.keyframe


def size_of(page: Page) -> Size:
    return tags_of(page).imagelength, tags_of(page).imagewidth


def by_size(pages: list[Page]) -> list[list[Page]]:
    """Group them, largest first."""
    groups = defaultdict(list)
    for page in pages:
        groups[size_of(page)].append(page)
    return [groups[size] for size in sorted(groups, key=math.prod, reverse=True)]


class Contents:
    """The pages of a file, as images that each have a list of levels."""

    def __init__(self, tiff: TiffFile) -> None:
        self.tiff = tiff
        self.pages: list[Page] = list(tiff.pages)
        if not self.pages:
            raise ValueError("it has no page")
        self.children: dict[int, list[Page]] = {
            page.offset: list(page.pages or ())
            for page in self.pages
            if isinstance(page, TiffPage) and page.subifds
        }
        self.count = len(self.pages) + sum(map(len, self.children.values()))
        self.scenes: dict[int, ElementTree.Element] = {}  # OME's Image, by its pages' offsets
        self.repeats: dict[int, int] = {}

    def read_descriptions(self) -> None:
        tiff = self.tiff
        if tiff.is_ome:
            with contextlib.suppress(Exception):  # The pixels can do without a sound description.
                scenes = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
                for scene, series in zip(scenes, tiff.series, strict=False):
                    if series.kind == "ome" and len(scenes) == len(tiff.series):
                        self.scenes |= {page.offset: scene for page in series if page is not None}
        elif tiff.is_imagej or tiff.is_shaped or tiff.is_stk:
            # A long stack may have one page, which the data of the others follows.
            for series in tiff.series:
                if series.is_truncated:
                    self.repeats[series.keyframe.offset] = series.size // series.keyframe.size
            declared = (tiff.imagej_metadata or {}).get("images", 1)
            if (
                len(self.pages) == 1
                and not self.repeats
                and declared > tags_of(self.pages[0]).samplesperpixel
            ):
                raise ValueError(f"it is cut short: its description has {declared} images")

    def is_aside(self, page: Page) -> bool:
        tags, scene = tags_of(page), self.scenes.get(page.offset)
        names = [str(tags.tags.valueof("PageName", ""))]
        names.append(tags.description if scene is None else scene.get("Name", ""))
        is_ndpi_map = tags.is_ndpi and tags.tags.valueof(65421, 0) < 0
        return tags.is_mask or is_ndpi_map or any(map(ASIDE.search, names))

    def levels_among(self, pages: list[Page], base: Page) -> list[list[Page]]:
        """Group those that show all of `base` at a smaller scale."""
        whole, (height, width) = tags_of(base), size_of(base)
        pages = [
            page
            for page in pages
            if (tags_of(page).dtype, page.shaped[0] * page.shaped[4])
            == (whole.dtype, base.shaped[0] * base.shaped[4])
            and math.prod(size_of(page)) < height * width
            and not self.is_aside(page)
        ]
        tiled, striped = [], []
        for page in pages:
            tags, (rows, columns) = tags_of(page), size_of(page)
            factor = round(width / max(columns, 1))
            if tags.is_tiled or tags.is_ndpi:
                is_alike = abs(rows * width - columns * height) <= 2 * max(height, width)
                if is_alike or self.tiff.is_philips:  # Philips pads each level to whole tiles.
                    tiled.append(page)
            elif (tags.is_reduced or not whole.is_tiled) and factor > 1:
                is_alike = max(abs(height / factor - rows), abs(width / factor - columns)) < 1
                striped += [page] if is_alike else []
        # Among tiled levels, a page in strips is a thumbnail.
        least = min((math.prod(size_of(page)) for page in tiled), default=math.inf)
        return by_size(tiled + [page for page in striped if math.prod(size_of(page)) < least])

    def images(self) -> Iterator[list[Page]]:
        pages = [page for page in self.pages if not tags_of(page).is_mask] or self.pages
        # Beside tiles, a picture in strips is not the slide, even if it is the larger.
        has_tiles = any(tags_of(page).is_tiled for page in pages)
        largest = next(
            group
            for group in by_size(pages)
            if not has_tiles
            or any(tags_of(page).is_tiled for page in group)
            or not (self.tiff.is_svs or tags_of(group[0]).is_reduced or self.is_aside(group[0]))
        )
        others = [page for page in pages if size_of(page) != size_of(largest[0])]
        levels = self.levels_among(others, largest[0])
        is_slide = (
            any(self.children.values())
            or self.tiff.is_svs
            or self.tiff.is_ndpi
            or any(tags_of(level[0]).is_tiled for level in levels)
            or any(tags_of(page).is_reduced or self.is_aside(page) for page in others)
            or (tags_of(largest[0]).is_tiled and not all(tags_of(p).is_tiled for p in others))
        )
        number = 0
        for page in pages:
            children = self.children.get(page.offset, [])
            own = [level[0] for level in by_size([c for c in children if not self.is_aside(c)])]
            if not is_slide:
                yield [page]
            elif size_of(page) == size_of(largest[0]):
                shared = [level[number] for level in levels if len(level) == len(largest)]
                yield [page, *(own or shared)]
                number += 1
            elif not self.is_aside(page) and (
                own or (page.offset in self.scenes and tags_of(page).is_tiled)
            ):
                yield [page, *own]

    def count_unmarked(self, used: set[int]) -> int:
        """Count the pages, other than those at these offsets, that may be images of their own."""
        if self.tiff.is_svs or self.tiff.is_ndpi or self.tiff.is_philips:
            return 0
        return sum(
            not (page.offset in used or tags_of(page).is_reduced or self.is_aside(page))
            for page in self.pages
        )

    def significant_bits(self, page: Page) -> int:
        """Return 0 unless OME's description gives them."""
        scene = self.scenes.get(page.offset)
        pixels = None if scene is None else scene.find("{*}Pixels")
        text = "" if pixels is None else pixels.get("SignificantBits", "")
        return int(text) if text.isdecimal() else 0

    def microns(self, page: Page) -> tuple[float, float] | None:
        """Return the height and width of a pixel of level 0."""
        tags, tiff = tags_of(page), self.tiff
        with contextlib.suppress(KeyError, ValueError):
            if tiff.is_svs and (
                found := re.search(r"\|\s*MPP = ([\d.]+)\s*(\||$)", tags.description)
            ):
                return float(found[1]), float(found[1])
            pixels = self.scenes[page.offset].find("{*}Pixels")
            known = {} if pixels is None else pixels.attrib
            down, across = (
                float(known[f"PhysicalSize{axis}"])
                * MICRONS_IN[known.get(f"PhysicalSize{axis}Unit", "µm")]
                for axis in "YX"
            )
            return down, across
        if tiff.is_philips:  # Its resolution tags are not those of the scan.
            return None
        described: Any = (tiff.imagej_metadata or {}).get("unit")
        unit = MICRONS_IN.get(described) or MICRONS_IN_TIFF_UNIT.get(tags.resolutionunit, 0)
        across, down = tags.resolution
        return microns_from_resolution(down, across, unit)


def scaled(microns: tuple[float, float], base: Page, page: Page) -> tuple[float, float]:
    (height, width), (rows, columns) = size_of(base), size_of(page)
    return microns[0] * (height / rows), microns[1] * (width / columns)


def open_tiff(path: Path, level: int, reads_depth: bool) -> Source | None:
    """Return None for a vendor's slide whose tiles are not simply a grid."""
    complaints = _complaints.start()
    # By its extension, tifffile would take an .ndpi to have the long offsets of one over 4 GiB.
    name = path.name
    if path.suffix.lower() == ".ndpi" and path.stat().st_size < 2**32:
        name += ".tif"
    with path.open("rb") as stream, TiffFile(stream, name=name, _multifile=False) as tiff:
        if tiff.pages and (tiff.is_bif or tiff.is_scn):
            return None
        contents = Contents(tiff)
        # A bad tag is only left out, whereas after other damage pages or tiles are missing.
        if damage := [text for text in complaints if "TiffTag" not in text]:
            raise ValueError(f"it is damaged: {re.sub(r'^<.*?> ', '', damage[0])}")
        remark = "one of its tags is damaged" if complaints else ""
        contents.read_descriptions()
        planes: list[TiffPlane] = []
        images = list(contents.images())
        for levels in images:
            require_level(level, len(levels))
            base, page = levels[0], levels[level]
            microns = contents.microns(base)
            for repeat in range(contents.repeats.get(page.offset, 1)):
                for depth in range(page.shaped[1]):
                    planes.append(TiffPlane(path, page, depth, repeat * sum(page.databytecounts)))
                    if reads_depth:
                        planes[-1].set_depth(contents.significant_bits(base))
                    if microns:
                        planes[-1].outline.attrs[layout.MICRONS] = scaled(microns, base, page)
        used = {levels[number].offset for levels in images for number in (0, level)}
        unmarked = contents.count_unmarked(used)
        return Source(planes, contents.count - len(images) - unmarked, remark, unmarked)
