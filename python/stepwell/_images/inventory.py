"""Which patches a dataset holds, and which of them pack wrote. The list is kept on disk.

Other writers may append anything, also patches with attributes copied from pack's. But pack never
writes a name that the dataset has, so only the oldest step with a name can be pack's. And it gives
each patch a checksum of its name, which is wrong on a copy under another name.
"""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

import stepwell as sw
from stepwell._images import layout
from stepwell._images.files import Part, Stamp
from stepwell._images.listing import as_os_error


class Packed(NamedTuple):
    """What the dataset holds of one file."""

    # Each name's place in the file, or None if another writer took the name.
    parts: dict[str, Part | None]
    # Of the file from which pack cut them, or None if it cut none.
    stamp: Stamp | None = None

    @property
    def is_finished(self) -> bool:
        own = set(filter(None, self.parts.values()))
        return bool(own) and all(count == len(own) for _, count in own)


class Tail(NamedTuple):
    """The last steps, from `first_step` on, are all the patches that pack wrote of `file`."""

    file: str
    first_step: int
    stamp: Stamp
    foreign_steps: range  # other writers', since pack's last step before these


def integers(attrs: Mapping[str, Any], name: str, count: int) -> tuple[int, ...] | None:
    value = attrs.get(name)
    if isinstance(value, np.ndarray) and value.dtype == np.int64 and value.shape == (count,):
        return tuple(value.tolist())
    return None


class Inventory:
    """Files go by their `layout.image_name`."""

    def __init__(self) -> None:
        self._scratch = sqlite3.connect("")  # a nameless file, behind a cache of 2 MB
        self._end = 0
        self._has_origins = False
        self._run("PRAGMA journal_mode = OFF")
        self._run(
            "CREATE TABLE patches (file, name, step, proven, part, parts, size, crc, modified, "
            "PRIMARY KEY (file, name)) WITHOUT ROWID"
        )

    def _run(self, statement: str, *values: object) -> list[Any]:
        with as_os_error():
            return self._scratch.execute(statement, values).fetchall()

    def scan(self, ds: sw.Dataset) -> None:
        self._end = len(ds.steps)
        for step in ds.steps:
            for name in step:
                if file := layout.file_of(name):
                    own = self._recognise(step[name]) if len(step) == 1 else None
                    row = (file, name, step.index, *(own or [None] * 6))
                    self._run("INSERT OR IGNORE INTO patches VALUES (?,?,?,?,?,?,?,?,?)", *row)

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
        query = "SELECT name, part, parts, size, crc, modified FROM patches WHERE file = ?"
        rows = self._run(f"{query} ORDER BY step", file)
        stamp = next((Stamp(*row[3:]) for row in rows if row[3] is not None), None)
        parts = {row[0]: row[1:3] if stamp and row[1] is not None else None for row in rows}
        return Packed(parts, stamp)

    def forget(self, file: str) -> None:
        self._run("DELETE FROM patches WHERE file = ?", file)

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
            query = "SELECT max(step) + 1 FROM patches WHERE step < ? AND part IS NOT NULL"
            ((after_own,),) = self._run(query, first)
            return Tail(file, first, packed.stamp, range(after_own or 0, first))
        return None

    def unfinished_files(self) -> Iterator[str]:
        query = (
            "SELECT file FROM patches WHERE part IS NOT NULL GROUP BY file "
            "HAVING count(*) < max(parts)"
        )
        with as_os_error():
            for (file,) in self._scratch.execute(query):
                yield file

    def close(self) -> None:
        self._scratch.close()
