"""ADIOS2's operators. The library translates them into its own compression."""

from __future__ import annotations

from stepwell import _adios2
from stepwell.adios2._terms import Absent, Handle


class Operator(Handle):
    """From `ADIOS.DefineOperator`."""

    def __init__(self, handle: _adios2.Operator, name: str | None = None) -> None:
        self._handle = handle
        self._name = self.Type() if name is None else name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def Type(self) -> str:
        """Return the kind, such as "blosc"."""
        return self._handle.describe()[0]

    def Parameters(self) -> dict[str, str]:
        """Return a copy of the parameters."""
        return self._handle.describe()[1]

    def SetParameter(self, key: str, value: str) -> None:
        """Set a parameter, for variables that get the operation from now on."""
        self._handle.set_parameter(key, value)

    get_parameters = Parameters
    set_parameter = SetParameter


class AbsentOperator(Absent, Operator):
    pass
