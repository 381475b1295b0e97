"""A mapping by name in bounded memory, for programs that never remove what they define."""

from __future__ import annotations

import itertools
import os
import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, TypeVar

from stepwell._errors import OrderError, StorageError

IN_MEMORY = 1000  # entries
_BATCH = 100  # spilled at once; more would stall a step
_CACHE_KIB = 256

_Value = TypeVar("_Value")


def _key(name: str) -> bytes:
    return name.encode(errors="surrogatepass")


class Table(Generic[_Value]):
    """Holds the entries in use, and spills the rest to a nameless SQLite file.

    A value that is changed in place must be set again.
    """

    def __init__(self) -> None:
        self._recent: dict[str, _Value] = {}
        self._scratch: sqlite3.Connection | None = None
        self._process = 0
        self._failure = ""
        self._last_miss: str | None = None  # A definition follows an inquiry for the same name.

    def get(self, name: str) -> _Value | None:
        value = self._recent.get(name)
        if value is not None or self._scratch is None or name == self._last_miss:
            return value
        with self._spilled() as scratch:
            row = scratch.execute("SELECT value FROM t WHERE name = ?", [_key(name)]).fetchone()
        if row is None:
            self._last_miss = name
            return None
        found: _Value = pickle.loads(row[0])
        self.set(name, found)
        return found

    def set(self, name: str, value: _Value) -> None:
        if len(self._recent) >= IN_MEMORY and name not in self._recent:
            self._spill()
        self._recent[name] = value
        self._last_miss = None

    def remove(self, name: str) -> bool:
        """Return whether it was there."""
        found = self._recent.pop(name, None) is not None
        if self._scratch is not None:
            with self._spilled() as scratch:
                found |= scratch.execute("DELETE FROM t WHERE name = ?", [_key(name)]).rowcount > 0
        return found

    def _spill(self) -> None:
        oldest = list(itertools.islice(self._recent, _BATCH))
        rows = [(_key(name), pickle.dumps(self._recent[name])) for name in oldest]
        with self._spilled() as scratch:
            scratch.executemany("INSERT OR REPLACE INTO t VALUES (?, ?)", rows)
        for name in oldest:
            del self._recent[name]

    @contextmanager
    def _spilled(self) -> Iterator[sqlite3.Connection]:
        """One transaction on the scratch file, which is made on first use."""
        if self._failure:
            raise StorageError(self._failure)
        try:
            if self._scratch is None:
                scratch = sqlite3.connect("", check_same_thread=False)
                weakref.finalize(self, scratch.close).atexit = False
                scratch.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
                scratch.execute("CREATE TABLE t (name BLOB PRIMARY KEY, value BLOB) WITHOUT ROWID")
                self._scratch, self._process = scratch, os.getpid()
            if self._process != os.getpid():
                raise OrderError(
                    f"a table of over {IN_MEMORY} definitions cannot be used after a fork"
                )
            with self._scratch:
                yield self._scratch
        except sqlite3.Error as error:
            # SQLite cannot always roll a temporary file back, so it may now lack entries.
            self._failure = f"the scratch table of definitions in TMPDIR failed: {error}"
            raise StorageError(self._failure) from None
