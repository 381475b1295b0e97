"""The object with which an ADIOS2 script starts."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import stepwell as sw
from stepwell._errors import quote
from stepwell.adios2._io import IO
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
        self._config: Path | None = None
        if isinstance(configFile, (str, bytes, os.PathLike)):
            self._config = configFile or None
        elif self._comm is None and not isinstance(configFile, bool):
            self._comm = configFile
        if self._config is not None and not os.path.exists(os.path.expanduser(self._config)):
            raise sw.ParameterError(f"there is no run-time file {quote(os.fsdecode(self._config))}")
        self._ios: dict[str, IO] = {}
        self._operators: dict[str, Operator] = {}

    def DeclareIO(self, name: str) -> IO:
        """Return a new IO. Raises ArgumentError if the name is taken."""
        if name in self._ios:
            raise sw.ArgumentError(f"the IO {quote(name)} is declared already; AtIO returns it")
        self._ios[name] = IO(self, name)
        return self._ios[name]

    def AtIO(self, name: str) -> IO:
        """Return the IO of this name. Raises ArgumentError if there is none."""
        if name not in self._ios:
            raise sw.ArgumentError(f"the IO {quote(name)} was not declared")
        return self._ios[name]

    def RemoveIO(self, name: str) -> bool:
        """Forget an IO, and return whether it was there. Its engines stay open."""
        return self._ios.pop(name, None) is not None

    def RemoveAllIOs(self) -> None:
        """Forget every IO. Their engines stay open."""
        self._ios.clear()

    def FlushAll(self) -> None:
        """Flush the open writers of every IO."""
        for io in self._ios.values():
            io.FlushAll()

    def DefineOperator(self, name: str, kind: str, parameters: Mapping[str, str] = {}) -> Operator:
        """Return a new operator. Raises UnsupportedError for an unknown `kind`."""
        if name in self._operators:
            raise sw.ArgumentError(f"the operator {quote(name)} is defined already")
        self._operators[name] = Operator(name, kind, parameters)
        return self._operators[name]

    def inquire_operator(self, name: str) -> Operator | None:
        """Return the operator of this name, or None."""
        return self._operators.get(name)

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
