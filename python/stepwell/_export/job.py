"""What all conversions share: the picks, the notices and the progress."""

from __future__ import annotations

import math
import os
import pickle
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._commands import CommandError, complain
from stepwell._convert import glob_matches
from stepwell._errors import quote

MOST_IN_MEMORY = 32 << 20
# As in tools/read/dataset.c.
LARGE_OUTPUT = 1 << 34
MOST_FILL_PER_BYTE = 1000


class Notes:
    """A mapping on disk, since there may be a name for every step. Keys are tuples of text."""

    def __init__(self) -> None:
        self._table = sqlite3.connect("")  # A temporary file, behind a cache of 2 MiB.
        self._table.execute("CREATE TABLE notes (key TEXT PRIMARY KEY, value BLOB)")

    def get(self, *key: str) -> Any:
        row = self._run("SELECT value FROM notes WHERE key = ?", ascii(key)).fetchone()
        return None if row is None else pickle.loads(row[0])

    def __setitem__(self, key: tuple[str, ...], value: object) -> None:
        self._run("REPLACE INTO notes VALUES (?, ?)", ascii(key), pickle.dumps(value))

    def _run(self, statement: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._table.execute(statement, values)
        except sqlite3.Error as error:
            raise CommandError(f"cannot keep a scratch file in TMPDIR: {error}") from None


class Job:
    def __init__(
        self,
        source: str,
        target: str,
        patterns: list[str],
        steps: Sequence[int | slice] | None,
        *,
        allow_loss: bool,
    ) -> None:
        self.allow_loss = allow_loss
        self.source, self.target = source, target
        self.patterns = patterns
        self.notes = Notes()
        self._steps = steps or [slice(None)]
        self._done = self._total = self._bytes = 0
        self._reported = -math.inf

    # ---- Picks -----------------------------------------------------------------------------------

    def matching(self, name: str) -> list[str]:
        text = name.encode(errors="surrogateescape")
        return [p for p in self.patterns if p == name or glob_matches(os.fsencode(p), text)]

    def picks(self, name: str) -> bool:
        return not self.patterns or bool(self.matching(name))

    def step_picker(self, length: int, first: int = 0) -> Callable[[int], bool]:
        """Return a test for the steps that --step picks, from `first` on."""
        spans = [_span(item, length) for item in self._steps]
        return lambda step: step >= first and any(step in span for span in spans)

    def picked_steps(self, length: int, first: int = 0) -> Iterator[int]:
        picks = self.step_picker(length, first)
        self.expect(sum(map(picks, range(first, length))))
        if length and not self._total:
            raise CommandError(f"--step picks none of the {length} steps")
        return filter(picks, range(first, length))

    # ---- Telling the user ------------------------------------------------------------------------

    def tell(self, notice: str) -> None:
        """Say it once, in however many steps it holds."""
        if not self.notes.get("said", notice):
            self.notes["said", notice] = True
            complain(notice)

    def leave_out(self, what: str, reason: str) -> None:
        if not self.allow_loss:
            raise CommandError(f"cannot carry {what}: {reason}; --allow-loss leaves it out")
        self.tell(f"left out {what}: {reason}")

    def expect(self, steps: int) -> None:
        self._total = steps

    def advance(self, *, steps: int = 0, size: int = 0) -> None:
        """The C command draws the progress; tools/python/handover.h has the form of the line."""
        self._done += steps
        self._bytes += size
        if time.monotonic() - self._reported >= 0.05:
            print("\1", self._done, self._total, self._bytes, file=sys.stderr, flush=True)
            self._bytes, self._reported = 0, time.monotonic()

    def buffer(self, shape: Sequence[int], dtype: np.dtype[Any]) -> NDArray[Any]:
        """Return room for a block that cannot be cut: in a nameless file, if it is large."""
        size = math.prod(shape) * dtype.itemsize
        if size <= MOST_IN_MEMORY:
            return np.zeros(shape, dtype)
        with tempfile.TemporaryFile(dir=os.path.dirname(self.target)) as file:
            os.posix_fallocate(file.fileno(), 0, size)  # Or a full disk would be a SIGBUS.
            return np.memmap(file, dtype, "r+", shape=tuple(shape))


def _span(item: int | slice, length: int) -> range:
    if isinstance(item, slice):
        return range(length)[item]
    if not -length <= item < length:
        raise CommandError(f"there is no step {item}; there are {length}")
    return range(item % length, item % length + 1)


def is_mostly_fill(array: sw.Array) -> bool:
    """Tell whether writing the fill value into its gaps would make a vast output of little data."""
    if array.local or array.size * array.dtype.itemsize <= LARGE_OUTPUT:
        return False
    written = sum(math.prod(block.shape) for block in array.blocks)
    return bool(array.size > MOST_FILL_PER_BYTE * written)


def variable_called(name: str) -> str:
    return f"variable {quote(name)}"
