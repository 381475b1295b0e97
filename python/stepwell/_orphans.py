"""Orphans are definitions whose `Variable` was dropped before any put. `Writer.write` uses them.

Nothing tells when an orphan has had its last use, so each lasts as long as its writer. To keep
memory flat, only a bounded number stay defined. The others are spilled to a table that can go to
disk, and are defined again when their name is written.
"""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from stepwell._table import IN_MEMORY, Table

if TYPE_CHECKING:
    from stepwell._writer import Variable, Writer


class Orphans:
    """Its methods take the writer, since a reference to it would keep it from being closed."""

    def __init__(self, names: dict[str, None], due: set[str]) -> None:
        self.lock = threading.RLock()  # from restoring a definition until it has been used
        self._names, self._due = names, due  # The writer's own, which it adds to.
        self._spilled: Table[dict[str, Any]] = Table()

    def _spill(self, writer: Writer, name: str) -> None:
        self._spilled.set(name, writer._arguments_of(name))
        writer._undefine_name(name)

    def _make_room(self, writer: Writer) -> None:
        while len(self._names) >= IN_MEMORY:
            self._spill(writer, writer._oldest_orphan())

    def define(self, writer: Writer, name: str, arguments: dict[str, Any]) -> Variable:
        """Define a name. An orphan of that name is replaced, unless the definition is refused."""
        with self.lock:
            self._make_room(writer)
            if name in self._names:
                self._spill(writer, name)
            variable = writer._define(name, **arguments)
            self._spilled.remove(name)
            return variable

    def restore(self, writer: Writer, name: str) -> None:
        """Define the name again for a write, if it was spilled. The caller has `lock`."""
        if name not in self._names:
            if (arguments := self._spilled.get(name)) is None:
                return
            self._make_room(writer)
            writer._define(name, **arguments)  # Dropping the result enters it in `_names`.
            self._spilled.remove(name)
        self._due.discard(name)

    def type_of(self, name: str) -> str | None:
        """Return the type of a definition that was spilled."""
        with self.lock:
            arguments = self._spilled.get(name)
        return None if arguments is None else str(arguments["dtype"])

    def spill_due(self, writer: Writer) -> None:
        with self.lock:
            for name in sorted(self._due):
                self._spill(writer, name)
