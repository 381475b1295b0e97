"""The attributes of a writer's dataset or of one of its variables."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from typing import TYPE_CHECKING, Any

from stepwell._errors import NoAttributeError, quote

if TYPE_CHECKING:
    from stepwell._writer import Variable, Writer


class Attributes(MutableMapping[str, Any]):
    """The attributes that this rank has set, from `Writer.attrs` or `Variable.attrs`.

    A mutable mapping of scalars, strings and arrays, which are copied when set. A change holds from
    the open or the next step on, and is undone if it was made in a step that does not commit. One
    rank is enough; ranks that set different values fail the step. A missing name raises
    NoAttributeError.
    """

    __slots__ = ("_variable", "_writer")

    def __init__(self, writer: Writer, variable: Variable | None) -> None:
        self._writer = writer
        self._variable = variable

    def _snapshot(self) -> dict[str, Any]:
        return self._writer._get_attributes(self._variable)

    def __getitem__(self, name: str) -> Any:
        try:
            return self._snapshot()[name]
        except KeyError:
            raise NoAttributeError(f"there is no attribute {quote(name)}") from None

    def __setitem__(self, name: str, value: Any) -> None:
        self._writer._set_attribute(self._variable, name, value)

    def __delitem__(self, name: str) -> None:
        self[name]
        self._writer._remove_attribute(self._variable, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._snapshot())

    def __len__(self) -> int:
        return len(self._snapshot())

    def items(self) -> ItemsView[str, Any]:
        """Return the names and values as they are now."""
        return self._snapshot().items()

    def values(self) -> ValuesView[Any]:
        """Return the values as they are now."""
        return self._snapshot().values()

    def __repr__(self) -> str:
        return f"<stepwell.Attributes {self._snapshot()}>"
