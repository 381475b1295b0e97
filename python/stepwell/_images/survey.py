"""Rank 0's account of the job: which files are left, and what became of the others."""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from stepwell._commands import complain
from stepwell._errors import quote
from stepwell._images import grid, layout
from stepwell._images.cutting import File, Patch, Plan, Task
from stepwell._images.files import is_unchanged, open_source
from stepwell._images.inventory import Inventory, Packed
from stepwell._images.labels import Labels
from stepwell._images.listing import TIFF_SUFFIXES, Listing
from stepwell._images.resume import CHANGED
from stepwell._images.settings import DEFAULT_SIZE

MOST_TOLD = 10  # of each kind of remark; the summary counts them all
MOST_FORMS = 4  # types and shapes that the summary names
ALIKE = 1.1  # Resolutions within this ratio count as the same.
MOST_TRIED = 64  # TIFF files in which JPEG tiles are looked for

# What the summary counts, in its order: the text for one, and for several.
EARLIER = ("{} packed earlier",) * 2
SKIPPED = ("{} skipped",) * 2
BACKGROUND = ("{} patch of background left out", "{} patches of background left out")
PAGES = ("{} other level or preview passed over", "{} other levels and previews passed over")
OTHERS = ("{} other file passed over", "{} other files passed over")
UNLABELLED = ("{} file without a row of labels", "{} files without a row of labels")
STRAYS = ("{} row of labels without a file", "{} rows of labels without a file")
RELABELLED = ("{} file keeps its earlier labels", "{} files keep their earlier labels")
SEVERAL = ("{} file with several images", "{} files with several images")
UNMARKED = ("{} file with unmarked pages passed over", "{} files with unmarked pages passed over")
DIM = ("{} file may have fewer bits than it says", "{} files may have fewer bits than they say")
OF_IMAGES = (EARLIER, SKIPPED, BACKGROUND, PAGES, UNMARKED, SEVERAL, DIM, OTHERS)
COUNTED = (*OF_IMAGES, UNLABELLED, STRAYS, RELABELLED)


def terminal_width() -> int:
    with contextlib.suppress(OSError):
        return os.get_terminal_size(2).columns or 80
    return 80


class Survey:
    def __init__(self, folder: Path, resources: contextlib.ExitStack) -> None:
        self.folder, self._resources = folder, resources
        self._files = self._patches = 0
        self._counts: collections.Counter[tuple[str, ...]] = collections.Counter()
        self._labels: Labels | None = None
        self._blocked: dict[str, tuple[str, int]] = {}  # a file's first such patch, and how many

    def list_folder(self, own: list[str], show_progress: bool) -> None:
        listing = Listing(self.folder, self._skip, own)
        self.listing = self._resources.enter_context(contextlib.closing(listing))
        self._counts[OTHERS] = listing.others
        self.inventory = self._resources.enter_context(contextlib.closing(Inventory()))
        self._bar = self._resources.enter_context(
            tqdm(
                desc="packing",
                total=len(listing),
                unit=" files",
                leave=False,
                miniters=0,
                smoothing=0,
                ncols=terminal_width() - 1,
                nrows=24,  # tqdm draws nothing on a terminal that reports no size.
                disable=not show_progress,
            )
        )

    def read_labels(self, path: str, earlier: Mapping[str, str] | None) -> dict[str, str]:
        labels = Labels(path, self.listing, earlier)
        self._labels = self._resources.enter_context(contextlib.closing(labels))
        for line, name in labels.strays():
            self._note(STRAYS, f"{quote(path)}, line {line}: no image is named {quote(name)}")
        return labels.columns

    def choose_size(self, level: int, stride: int | None) -> int:
        """Fit the patches to the first slide with JPEG tiles, so that those can be kept."""
        tiffs = (file for file in self.listing if file.lower().endswith(TIFF_SUFFIXES))
        for file in itertools.islice(tiffs, MOST_TRIED):
            with contextlib.suppress(Exception):  # It is named when its turn comes.
                outline = open_source(self.folder / file, level, rgb=False).planes[0].outline
                if grid.is_jpeg_tiled(outline):
                    return grid.size_for_tiles(outline, stride)
        return DEFAULT_SIZE

    def _tell(self, message: str) -> None:
        with tqdm.external_write_mode(sys.stderr):
            complain(message)

    def _note(self, kind: tuple[str, ...], message: str) -> None:
        self._counts[kind] += 1
        if self._counts[kind] <= MOST_TOLD:
            self._tell(message)

    def _skip(self, message: str) -> None:
        self._counts[SKIPPED] += 1
        self._tell(message)

    def skip_file(self, message: str) -> None:
        self._skip(message)
        self._bar.update()

    def _labels_of(self, file: str, packed: Packed) -> dict[str, Any]:
        """All of a file's patches have the same labels, so those of the first ones hold."""
        if self._labels is None:
            return {}
        if (labels := self._labels.of(file)) is None:
            self._note(UNLABELLED, f"{quote(file)} has no row of labels")
        if packed.labels is None:
            return labels or {}
        if labels is not None and labels != packed.labels:
            self._note(
                RELABELLED, f"{quote(file)} keeps its earlier labels; set_attrs changes them"
            )
        return packed.labels

    def files_left(self) -> Iterator[File]:
        for file in self.listing:
            packed = self.inventory.find(layout.image_name(file))
            if packed.names:
                self.inventory.mark_listed(layout.image_name(file))
            labels = self._labels_of(file, packed)
            try:
                if packed.stamp and not is_unchanged(self.folder / file, packed.stamp):
                    raise OSError(CHANGED)
                size = (self.folder / file).stat().st_size
            except OSError as error:
                self.skip_file(f"skipped {quote(file)}: {error.strerror or error}")
                continue
            if packed.is_finished:
                self._counts[EARLIER] += 1
                self._bar.update()
            else:
                yield File(file, size, packed, labels)
        for file in self.inventory.unfinished_files():
            self._skip(f"{quote(file)} stays unfinished: it is not in {quote(str(self.folder))}")

    def lacking(self, task: Task) -> list[Patch]:
        """Return the task's patches whose names are free, and note those that others took."""
        file = task.plan.file
        patches = {task.name(patch): patch for patch in task.patches}
        taken = self.inventory.parts(layout.image_name(file.path), patches)
        for name, part in taken.items():
            if not file.packed.stamp or part != patches[name].part:
                first, count = self._blocked.get(file.path, (name, 0))
                self._blocked[file.path] = first, count + 1
        return [patch for name, patch in patches.items() if name not in taken]

    def show(self, steps: int) -> None:
        self._bar.set_postfix_str(f"{steps:,} patches", refresh=False)
        self._bar.update(0)

    def _remark_on(self, plan: Plan) -> None:
        name = quote(plan.file.path)
        if plan.remark:
            self._tell(f"{name}: {plan.remark}")
        if (images := len(plan.outlines)) > 1:
            self._note(SEVERAL, f"{name}: {images} images are packed; see that none is a label")
        if plan.unmarked:
            pages = "1 unmarked page" if plan.unmarked == 1 else f"{plan.unmarked} unmarked pages"
            self._note(UNMARKED, f"{name}: passed over {pages}, taken for a level or a preview")
        if plan.is_dim:
            self._note(
                DIM,
                f"{name}: no colour reaches half of its type's range, so --min-tissue finds no "
                "glass and --rgb is dark; if it has fewer bits, state them in a TIFF's "
                "MaxSampleValue",
            )

    def count(self, plan: Plan, patches: int, background: int) -> None:
        file = plan.file
        self._patches += patches
        self._files += patches > 0
        self._counts.update({BACKGROUND: background, PAGES: plan.passed_over})
        self._remark_on(plan)
        for outline in plan.outlines if patches else ():
            form = (outline.dtype, outline.shape[2:], outline.attrs)
            self.inventory.add_form(layout.image_name(file.path), *form)
        if file.path in self._blocked:
            name, count = self._blocked.pop(file.path)
            more = f" and {count - 1} more" if count > 1 else ""
            self._skip(f"left out {quote(name)}{more}: another writer's data has that name")
        elif not patches and file.packed.names:
            self._counts[EARLIER] += 1
        elif not patches:
            self._tell(f"{quote(file.path)}: no patch has enough tissue")
        self._bar.update()

    @property
    def has_skipped(self) -> bool:
        return self._counts[SKIPPED] > 0

    def _differences(self) -> Iterator[str]:
        """Yield what a trainer must know of all patches, those of earlier runs included."""
        if len(forms := self.inventory.forms()) > 1:
            named = [f"{form} in {quote(file)}" for form, file in forms[:MOST_FORMS]]
            more = f" and {len(forms) - MOST_FORMS} more" if len(forms) > MOST_FORMS else ""
            yield f"patches differ in type or shape: {', '.join(named)}{more}"
        least, most = self.inventory.microns()
        if most > ALIKE * least:
            yield f"resolutions differ, from {least:.3g} to {most:.3g} microns per pixel"

    def summary(self, loss: str) -> str:
        patches = f"{self._patches} patch{'' if self._patches == 1 else 'es'}"
        parts = [f"{patches} from {self._files} file{'' if self._files == 1 else 's'}"]
        counts = ((kind, self._counts[kind]) for kind in COUNTED)
        parts += [loss] if loss and self._patches else []
        parts += [kind[n > 1].format(n) for kind, n in counts if n]
        return "; ".join([*parts, *self._differences()])
