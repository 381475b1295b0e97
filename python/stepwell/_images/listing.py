"""The images in and below a folder, sorted on disk so that any number of them takes no memory."""

from __future__ import annotations

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path

from stepwell._errors import quote

SUFFIXES = (b".png", b".jpg", b".jpeg", b".tif", b".tiff")


@contextlib.contextmanager
def as_os_error() -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise OSError(f"cannot keep the list of files in TMPDIR: {error}") from None


class Listing:
    """Relative paths in byte order, without hidden files and folders, and without linked folders.

    `skip` is told of each subfolder that cannot be listed. A folder without images is an OSError.
    """

    def __init__(self, folder: Path, skip: Callable[[str], object]) -> None:
        self._root = os.fsencode(folder)
        self._count = 0
        self._scratch = sqlite3.connect("")  # a nameless file, behind a cache of 2 MB
        try:
            with as_os_error():
                self._fill(skip)
            if not self._count:
                raise OSError(f"no PNG, JPEG or TIFF file is in {quote(str(folder))}")
        except BaseException:
            self.close()
            raise

    def _fill(self, skip: Callable[[str], object]) -> None:
        execute = self._scratch.execute
        execute("PRAGMA journal_mode = OFF")
        execute("CREATE TABLE files (path BLOB PRIMARY KEY) WITHOUT ROWID")
        execute("CREATE TABLE folders (path BLOB)")
        execute("INSERT INTO folders VALUES (?)", [b""])
        done = 0
        while row := execute("SELECT path FROM folders WHERE rowid = ?", [done + 1]).fetchone():
            done += 1
            try:
                self._scan(row[0])
            except OSError as error:
                if not row[0]:
                    where = quote(os.fsdecode(self._root))
                    raise OSError(f"cannot list {where}: {error.strerror}") from None
                skip(f"skipped the folder {quote(os.fsdecode(row[0]))}: {error.strerror}")

    def _scan(self, folder: bytes) -> None:
        execute = self._scratch.execute
        with os.scandir(os.path.join(self._root, folder)) as entries:
            for entry in entries:
                if entry.name.startswith(b"."):
                    continue
                path = os.path.join(folder, entry.name)
                if entry.is_dir(follow_symlinks=False):
                    execute("INSERT INTO folders VALUES (?)", [path])
                elif entry.name.lower().endswith(SUFFIXES):
                    # A folder that changes meanwhile may give a name twice.
                    added = execute("INSERT OR IGNORE INTO files VALUES (?)", [path])
                    self._count += added.rowcount

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        with as_os_error():
            for (path,) in self._scratch.execute("SELECT path FROM files ORDER BY path"):
                yield os.fsdecode(path)

    def close(self) -> None:
        self._scratch.close()
