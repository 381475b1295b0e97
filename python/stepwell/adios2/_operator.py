"""ADIOS2's operators. The library translates them into its own compression."""

from __future__ import annotations

from collections.abc import Mapping

import stepwell as sw
from stepwell._errors import quote
from stepwell.adios2._terms import Absent, Handle

_KINDS = ("blosc", "blosc2", "bzip2", "png", "zfp", "sz", "sz3", "mgard", "null", "none")


class Operator(Handle):
    """From `ADIOS.DefineOperator`."""

    def __init__(self, name: str, kind: str, parameters: Mapping[str, str]) -> None:
        if kind.lower() not in _KINDS:
            raise sw.UnsupportedError(
                f"stepwell.adios2 does not support the operator {quote(kind)}, only "
                f"{', '.join(_KINDS)}"
            )
        self._name, self._kind = name, kind.lower()
        self._parameters = {key: str(value) for key, value in parameters.items()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Operator) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def Type(self) -> str:
        """Return the kind, such as "blosc"."""
        return self._kind

    def Parameters(self) -> dict[str, str]:
        """Return a copy of the parameters."""
        return dict(self._parameters)

    def SetParameter(self, key: str, value: str) -> None:
        """Set a parameter, for variables that get the operation from now on."""
        self._parameters[key] = str(value)

    get_parameters = Parameters
    set_parameter = SetParameter


class AbsentOperator(Absent, Operator):
    pass
