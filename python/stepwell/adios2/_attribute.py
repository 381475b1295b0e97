"""Attributes. ADIOS2 has one flat set of them, in which a variable's are named "variable/name"."""

from __future__ import annotations

from typing import Any

from numpy.typing import NDArray

import stepwell as sw
from stepwell._casting import as_array
from stepwell._errors import quote
from stepwell._types import describe
from stepwell.adios2._terms import Absent, Handle, python_type


def full_name(name: str, variable_name: str, separator: str) -> str:
    return f"{variable_name}{separator}{name}" if variable_name else name


def to_value(name: str, content: object) -> NDArray[Any]:
    """Return an array of numbers or strings."""
    value = as_array(content)
    texts = value.dtype.kind in "OU" and all(isinstance(item, str) for item in value.flat)
    if not texts and (value.dtype.kind not in "biufc" or value.dtype.char in "gG"):
        raise sw.TypeMismatchError(f"attribute {quote(name)} cannot hold {describe(value)}")
    if (
        isinstance(content, list)
        and value.dtype.kind == "i"
        and (value.astype("i4") == value).all()
    ):
        value = value.astype("i4")  # as ADIOS2 stores such a list
    return value


class Attribute(Handle):
    """A named value, as it was when it was defined or inquired."""

    def __init__(self, name: str, kind: str, value: NDArray[Any]) -> None:
        self._name, self._kind, self._value = name, kind, value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attribute) and self._name == other._name

    def __hash__(self) -> int:
        return hash(self._name)

    def Name(self) -> str:
        """Return the full name, as in "variable/name"."""
        return self._name

    def Type(self) -> str:
        """Return ADIOS2's name for the type, such as "double"."""
        return python_type(self._kind)

    def SingleValue(self) -> bool:
        """Tell whether it is one value, and not an array."""
        return self._value.ndim == 0

    def Data(self) -> NDArray[Any]:
        """Return a copy of the numbers, with one axis. Raises TypeMismatchError for text."""
        if self.Type() == "string":
            raise sw.TypeMismatchError(f"attribute {quote(self._name)} is text; use DataString")
        return self._value.flatten()

    def DataString(self) -> list[str]:
        """Return the strings. Raises TypeMismatchError for numbers."""
        if self.Type() != "string":
            raise sw.TypeMismatchError(f"attribute {quote(self._name)} is not text; use Data")
        return list(self._value.ravel().tolist())

    def data(self) -> Any:
        """As `Data`, but a single value comes as a scalar."""
        return self.Data()[0] if self.SingleValue() else self.Data()

    def data_string(self) -> str | list[str]:
        """As `DataString`, but a single value comes as a str."""
        return self.DataString()[0] if self.SingleValue() else self.DataString()

    name = Name
    type = Type
    single_value = SingleValue


class AbsentAttribute(Absent, Attribute):
    pass
