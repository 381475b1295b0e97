"""Tables on disk, for what grows with the number of files or patches."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator
from typing import Any


class Scratch:
    """A nameless SQLite file behind a cache of 2 MB. Its failures are OSErrors."""

    def __init__(self, *schema: str) -> None:
        self._database = sqlite3.connect("")
        for statement in ("PRAGMA journal_mode = OFF", *schema):
            self.run(statement)

    def each(self, statement: str, *values: object) -> Iterator[Any]:
        try:
            # `yield from` would close the cursor, perhaps after its database.
            for row in self._database.execute(statement, values):  # noqa: UP028
                yield row
        except sqlite3.Error as error:
            raise OSError(f"cannot keep the list of files in TMPDIR: {error}") from None

    def run(self, statement: str, *values: object) -> list[Any]:
        return list(self.each(statement, *values))

    def close(self) -> None:
        self._database.close()
