"""The object with which an ADIOS2 script starts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import stepwell as sw
from stepwell import _adios2
from stepwell._errors import quote
from stepwell.adios2._io import IO, Declared
from stepwell.adios2._operator import AbsentOperator, Operator
from stepwell.adios2._terms import Handle

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

    from stepwell._open import Path


class ADIOS(Handle):
    """Takes a run-time file, an mpi4py communicator, both in that order, or neither."""

    def __init__(
        self, configFile: Any = None, comm: Comm | bool | None = None, debugMode: bool = True
    ) -> None:
        # Early scripts end these arguments with DebugON, which has no effect.
        self._comm = None if isinstance(comm, bool) else comm
        config: Path | None = None
        if isinstance(configFile, (str, bytes, os.PathLike)):
            config = configFile
        elif self._comm is None and not isinstance(configFile, bool):
            self._comm = configFile
        self._handle = _adios2.Adios(config)
        self._ios: dict[str, Declared] = {}

    def DeclareIO(self, name: str) -> IO:
        """Return a new IO. Raises ArgumentError if the name is taken."""
        self._ios[name] = self._handle.declare_io(name), set()
        return self.AtIO(name)

    def AtIO(self, name: str) -> IO:
        """Return the IO of this name. Raises ArgumentError if there is none."""
        if name not in self._ios:
            raise sw.ArgumentError(f"the IO {quote(name)} was not declared")
        return IO(self, name, self._ios[name])

    def RemoveIO(self, name: str) -> bool:
        """Forget an IO, and return whether it was there. Its engines stay open."""
        self._ios.pop(name, None)
        return self._handle.remove_io(name)

    def RemoveAllIOs(self) -> None:
        """Forget every IO. Their engines stay open."""
        for name in list(self._ios):
            self.RemoveIO(name)

    def FlushAll(self) -> None:
        """Flush the open writers of every IO."""
        for name in list(self._ios):
            self.AtIO(name).FlushAll()

    def DefineOperator(self, name: str, kind: str, parameters: Mapping[str, str] = {}) -> Operator:
        """Return a new operator. Raises UnsupportedError for an unknown `kind`."""
        return Operator(self._handle.define_operator(name, kind, parameters), name)

    def inquire_operator(self, name: str) -> Operator | None:
        """Return the operator of this name, or None."""
        handle = self._handle.inquire_operator(name)
        return None if handle is None else Operator(handle, name)

    def InquireOperator(self, name: str) -> Operator:
        """The result is false if there is no such operator."""
        return self.inquire_operator(name) or AbsentOperator("operator", name)

    declare_io = DeclareIO
    at_io = AtIO
    remove_io = RemoveIO
    remove_all_ios = RemoveAllIOs
    flush_all = FlushAll
    define_operator = DefineOperator


class Adios(ADIOS):
    """The same, under its present name and keywords."""

    def __init__(self, config_file: Path | Comm | None = None, comm: Comm | None = None) -> None:
        super().__init__(config_file, comm)
