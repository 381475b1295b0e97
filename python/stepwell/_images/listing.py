"""The images in and below a folder, sorted on disk so that any number of them takes no memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from stepwell._errors import quote
from stepwell._images.scratch import Scratch

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8", ".svs", ".ndpi", ".qptiff")
OPENSLIDE_SUFFIXES = (".bif", ".czi", ".mrxs", ".scn", ".svslide")
SUFFIXES = (".png", ".jpg", ".jpeg", *TIFF_SUFFIXES, *OPENSLIDE_SUFFIXES)


class Listing:
    """Relative paths in byte order, without hidden files and folders, and without linked folders.

    `skip` is told of each subfolder that cannot be listed. `others` counts the entries that are
    left out, except for the job's `own` paths. A folder without images is an OSError.
    """

    def __init__(
        self, folder: Path, skip: Callable[[str], object], own: Iterable[str] = ()
    ) -> None:
        self._root = os.fsencode(folder)
        real = os.path.realpath
        self._own = {os.fsencode(os.path.relpath(real(path), real(folder))) for path in own}
        self._count = self.others = 0
        self._scratch = Scratch(
            "CREATE TABLE files (path BLOB PRIMARY KEY) WITHOUT ROWID",
            "CREATE TABLE folders (path BLOB)",
        )
        try:
            self._fill(skip)
            if not self._count:
                raise OSError(f"no PNG, JPEG or TIFF file, or slide, is in {quote(str(folder))}")
        except BaseException:
            self.close()
            raise

    def _fill(self, skip: Callable[[str], object]) -> None:
        run = self._scratch.run
        run("INSERT INTO folders VALUES (?)", b"")
        done = 0
        while rows := run("SELECT path FROM folders WHERE rowid = ?", done + 1):
            done += 1
            ((folder,),) = rows
            try:
                self._scan(folder)
            except OSError as error:
                if error.errno is None:  # The scratch file failed, and not the folder.
                    raise
                if not folder:
                    where = quote(os.fsdecode(self._root))
                    raise OSError(f"cannot list {where}: {error.strerror}") from None
                skip(f"skipped the folder {quote(os.fsdecode(folder))}: {error.strerror}")
        ((self._count,),) = run("SELECT count(*) FROM files")

    def _scan(self, folder: bytes) -> None:
        with os.scandir(os.path.join(self._root, folder)) as entries:
            for entry in entries:
                path = os.path.join(folder, entry.name)
                if path in self._own:
                    continue
                if entry.name.startswith(b"."):
                    self.others += 1
                elif entry.is_dir(follow_symlinks=False):
                    self._scratch.run("INSERT INTO folders VALUES (?)", path)
                elif os.fsdecode(entry.name).lower().endswith(SUFFIXES):
                    # A folder that changes meanwhile may give a name twice.
                    self._scratch.run("INSERT OR IGNORE INTO files VALUES (?)", path)
                else:
                    self.others += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[str]:
        for (path,) in self._scratch.each("SELECT path FROM files ORDER BY path"):
            yield os.fsdecode(path)

    def close(self) -> None:
        self._scratch.close()
