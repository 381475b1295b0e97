"""Walks through the steps of BP data, around the ways in which ADIOS2 hangs or stops short."""

from __future__ import annotations

import codecs
import contextlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from adios2 import bindings

from stepwell._commands import CommandError
from stepwell._errors import quote

INDEX_HEADER = 64  # in md.idx; BP4 then has a record of that size for each step
VERSION_AT = 37
ACTIVE_AT = {4: 38, 5: 39}
BP3_FOOTER = 56


def leniently(call: Callable[..., Any], *arguments: object) -> Any:
    """Call ADIOS2 so that bytes that are not UTF-8 come back as surrogates.

    It decodes strictly, and even spells the range of an 8-bit block as two raw bytes.
    """
    codecs.register_error("strict", codecs.lookup_error("surrogateescape"))
    try:
        return call(*arguments)
    finally:
        codecs.register_error("strict", codecs.strict_errors)


class Source:
    def __init__(self, path: str) -> None:
        self.path = path
        self.version, self.closed = 3, True
        if os.path.isdir(path):
            self._read_index()
        else:
            self._check_subfiles()
        self._adios = bindings.ADIOS()
        self.io = self._adios.DeclareIO("source")
        self.io.SetEngine(f"BP{self.version}")
        # Without StreamReader, BP4 holds all metadata and visits every name in every step.
        self.io.SetParameters({"StreamReader": "on", "OpenTimeoutSecs": "0", "Threads": "1"})
        # The default library waits for ever at the end of a file that was cut short.
        self.io.AddTransport("File", {"Library": "stdio"})
        self.engine = self.io.Open(os.path.realpath(path), bindings.Mode.Read)
        if self.version != 4:
            self.length: int = self.engine.Steps()

    def _damaged(self, cause: str) -> CommandError:
        return CommandError(f"cannot convert {quote(self.path)}: {cause}")

    def _read_index(self) -> None:
        index = Path(self.path, "md.idx")
        with index.open("rb") as file:
            header = file.read(INDEX_HEADER)
        if len(header) < INDEX_HEADER or header[VERSION_AT] not in ACTIVE_AT:
            raise self._damaged("md.idx has no header of BP4 or BP5")
        self.version = header[VERSION_AT]
        self.closed = not header[ACTIVE_AT[self.version]]
        self.length = index.stat().st_size // INDEX_HEADER - 1

    def _check_subfiles(self) -> None:
        """BP3 reads these with the default library regardless."""
        path = Path(os.path.realpath(self.path))
        folder = path.with_name(f"{path.name}.dir")
        for subfile in folder.iterdir() if folder.is_dir() else ():
            if subfile.suffix[1:].isdigit():
                with subfile.open("rb") as file:
                    file.seek(max(0, subfile.stat().st_size - BP3_FOOTER))
                    if not file.read().startswith(b"ADIOS-BP"):
                        raise self._damaged(
                            f"{quote(subfile.name)} is cut short or was never closed"
                        )

    def steps(self) -> Iterator[tuple[int, list[str]]]:
        """Enter each step, and give its number and its variables. The IO has its new attributes."""
        for step in range(self.length):
            if self.engine.BeginStep(bindings.StepMode.Read, 0.0) != bindings.StepStatus.OK:
                raise self._damaged(f"adios2 finds only {step} of its {self.length} steps")
            names = list(leniently(self.io.AvailableVariables))
            if self.version == 3 and not names and self.length > 1:
                raise self._damaged(f"step {step} is empty, so adios2 would miss later ones of BP3")
            yield step, names
            self.engine.EndStep()
            self.io.RemoveAllAttributes()


@contextlib.contextmanager
def opened(path: str) -> Iterator[Source]:
    source = Source(path)
    yield source
    source.engine.Close()
