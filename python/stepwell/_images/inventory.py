"""Which patches a dataset holds, and which of them pack wrote. The list is kept on disk.

Other writers may append anything, also patches with attributes copied from pack's. But pack never
writes a name that the dataset has, so only the oldest step with a name can be pack's. And it gives
each patch a checksum of its name, which is wrong on a copy under another name.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import stepwell as sw
from stepwell._images import layout
from stepwell._images.files import Stamp
from stepwell._images.scratch import Scratch


class Packed(NamedTuple):
    """What the dataset holds of one file."""

    names: int = 0  # that its patches could have, whoever wrote them
    stamp: Stamp | None = None  # of the file from which pack cut patches, if it cut any
    is_finished: bool = False
    is_proven: bool = True  # False if release 1.0 cut them
    labels: dict[str, Any] | None = None  # that pack gave them


class Tail(NamedTuple):
    """The last steps, from `first_step` on, are all the patches that pack wrote of `file`."""

    file: str
    first_step: int
    end: int
    stamp: Stamp


def integers(attrs: Mapping[str, Any], name: str, count: int) -> tuple[int, ...] | None:
    value = attrs.get(name)
    if isinstance(value, np.ndarray) and value.dtype == np.int64 and value.shape == (count,):
        return tuple(value.tolist())
    return None


class Inventory:
    """Files go by their `layout.image_name`."""

    def __init__(self) -> None:
        self._scratch = Scratch(
            "CREATE TABLE patches (file, name, step, proven, part, parts, size, crc, modified, "
            "PRIMARY KEY (file, name)) WITHOUT ROWID",
            "CREATE TABLE labels (file PRIMARY KEY, labels) WITHOUT ROWID",
            "CREATE TABLE listed (file PRIMARY KEY) WITHOUT ROWID",
            "CREATE TABLE forms (file, form, down, across, UNIQUE (file, form, down, across))",
        )
        self._run = self._scratch.run
        self._end = 0
        self._has_origins = False

    def scan(self, ds: sw.Dataset, columns: Collection[str]) -> None:
        self._end, labelled, image = len(ds.steps), None, None
        for step in ds.steps:
            for name in step:
                if file := layout.file_of(name):
                    own = self._recognise(step[name]) if len(step) == 1 else None
                    row = (file, name, step.index, *(own or [None] * 6))
                    self._run("INSERT OR IGNORE INTO patches VALUES (?,?,?,?,?,?,?,?,?)", *row)
                    if own and name.rpartition("/")[0] != image:
                        patch, image = step[name], name.rpartition("/")[0]
                        self.add_form(file, patch.dtype, patch.shape[2:], patch.attrs)
                    if own and columns and file != labelled:
                        attrs, labelled = step[name].attrs, file
                        labels = {k: np.asarray(attrs[k]).tolist() for k in columns if k in attrs}
                        text = json.dumps(labels, default=str)
                        self._run("INSERT OR IGNORE INTO labels VALUES (?,?)", file, text)

    def _recognise(self, patch: sw.Array) -> tuple[int | None, ...] | None:
        """If pack wrote it, return whether that is proven, its part, and its file's stamp."""
        attrs = patch.attrs
        part, box = integers(attrs, layout.PART, 2), integers(attrs, layout.BOX, 4)
        if not part or not box or not patch.name.endswith(layout.patch_name("", *box[:2])):
            return None
        if origin := integers(attrs, layout.ORIGIN, 4):
            self._has_origins = True
            return (True, *part, *origin[1:]) if origin[0] == layout.checksum(patch.name) else None
        if self._has_origins:
            return None
        # Release 1.0 stored no origin. Its patches are continued, but never taken back.
        return (False, *part, *(integers(attrs, layout.SOURCE, 3) or [None] * 3))

    def find(self, file: str) -> Packed:
        ((names, own, fewest, most, proven),) = self._run(
            "SELECT count(*), count(DISTINCT part), min(parts), max(parts), min(proven) "
            "FROM patches WHERE file = ?",
            file,
        )
        if not names:
            return Packed()
        stamps = self._run(
            "SELECT size, crc, modified FROM patches WHERE file = ? AND size IS NOT NULL "
            "ORDER BY step LIMIT 1",
            file,
        )
        if not stamps:
            return Packed(names)
        rows = self._run("SELECT labels FROM labels WHERE file = ?", file)
        labels = json.loads(rows[0][0]) if rows else None
        return Packed(names, Stamp(*stamps[0]), own == fewest == most, bool(proven), labels)

    def parts(self, file: str, names: Iterable[str]) -> dict[str, int | None]:
        """Return those of the names that are taken, with their index in the file if by pack."""
        query = "SELECT name, part FROM patches WHERE file = ? AND name = ?"
        return dict(row for name in names for row in self._run(query, file, name))

    def add_form(
        self, file: str, dtype: np.dtype[Any], channels: tuple[int, ...], attrs: Mapping[str, Any]
    ) -> None:
        """Note the type, channels and resolution of one of a file's images."""
        form = f"{channels[0]} channels of {dtype.name}" if channels else dtype.name
        down, across = map(float, attrs.get(layout.MICRONS, (0, 0)))
        self._run("INSERT OR IGNORE INTO forms VALUES (?,?,?,?)", file, form, down, across)

    def forms(self) -> list[tuple[str, str]]:
        """Return each combination of type and channels, with the first file that has it."""
        return self._run("SELECT form, min(file) FROM forms GROUP BY form ORDER BY 2, 1")

    def microns(self) -> tuple[float, float]:
        """Return the least and greatest known size of a pixel, along the axis that varies more."""
        query = "SELECT min({0}), max({0}) FROM forms WHERE {0} > 0"
        rows = (self._run(query.format(axis))[0] for axis in ("down", "across"))
        ranges: list[tuple[float, float]] = [row for row in rows if row[0]]
        return max(ranges, key=lambda ends: ends[1] / ends[0], default=(0.0, 0.0))

    def mark_listed(self, file: str) -> None:
        self._run("INSERT OR IGNORE INTO listed VALUES (?)", file)

    def forget(self, file: str) -> None:
        self._run("DELETE FROM patches WHERE file = ?", file)
        self._run("DELETE FROM forms WHERE file = ?", file)

    def unfinished_tail(self) -> Tail | None:
        """Return the file that pack was interrupted in, unless anything was appended since."""
        last = self._run("SELECT file FROM patches WHERE step = ? AND proven", self._end - 1)
        if not last:
            return None
        ((file,),) = last
        query = "SELECT min(step), count(*), sum(proven) FROM patches WHERE file = ?"
        ((first, count, proven),) = self._run(query, file)
        packed = self.find(file)
        if packed.stamp and not packed.is_finished and count == proven == self._end - first:
            return Tail(file, first, self._end, packed.stamp)
        return None

    def foreign_steps(self, end: int) -> range:
        """Return other writers' steps between pack's last one before `end`, and `end`."""
        query = "SELECT max(step) + 1 FROM patches WHERE step < ? AND part IS NOT NULL"
        ((after_own,),) = self._run(query, end)
        return range(after_own or 0, end)

    def unfinished_files(self) -> Iterator[str]:
        """Yield those that were not marked as listed."""
        for (file,) in self._scratch.each(
            "SELECT file FROM patches WHERE part IS NOT NULL AND file NOT IN listed "
            "GROUP BY file HAVING count(*) < max(parts)"
        ):
            yield file

    def close(self) -> None:
        self._scratch.close()
