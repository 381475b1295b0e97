"""Definitions whose `Variable` was dropped before any put. They go on serving `Writer.write`.

Nothing tells when such a definition has had its last use, so each lasts as long as its writer. To
keep memory flat, only so many stay defined; the others are parked in a table, which spills to disk,
and are defined again when their name is written.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from stepwell._table import IN_MEMORY, Table

if TYPE_CHECKING:
    from stepwell._writer import Variable, Writer


class Unheld:
    """Its methods take the writer, since a reference to it would keep it from being closed."""

    def __init__(self, names: dict[str, None], due: set[str]) -> None:
        self.lock = threading.RLock()  # from reviving a definition until it has been used
        self._names, self._due = names, due  # The writer's own, which it adds to.
        self._parked: Table[dict[str, Any]] = Table()

    def _park(self, writer: Writer, name: str) -> None:
        self._parked.set(name, writer._arguments_of(name))
        writer._undefine_name(name)

    def _make_room(self, writer: Writer) -> None:
        while len(self._names) >= IN_MEMORY:
            self._park(writer, writer._oldest_unheld())

    def define(self, writer: Writer, name: str, arguments: dict[str, Any]) -> Variable:
        """A new definition takes the place of one that nobody holds, unless it is refused."""
        with self.lock:
            self._make_room(writer)
            if name in self._names:
                self._park(writer, name)
            variable = writer._define(name, **arguments)
            self._parked.remove(name)
            return variable

    def revive(self, writer: Writer, name: str) -> None:
        """Have the name defined for a write, if it has a definition here. Hold `lock`."""
        if name not in self._names:
            if (arguments := self._parked.get(name)) is None:
                return
            self._make_room(writer)
            writer._define(name, **arguments)  # Dropping the result enters it in `_names`.
            self._parked.remove(name)
        self._due.discard(name)

    def park_due(self, writer: Writer) -> None:
        with self.lock:
            for name in sorted(self._due):
                self._park(writer, name)
