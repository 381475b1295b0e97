"""The attributes of a dataset or of one of its variables, as mappings."""

from __future__ import annotations

import copy
from collections.abc import ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from stepwell._errors import NoAttributeError, quote

if TYPE_CHECKING:
    from stepwell._attribute_store import AttributeStore

_MUTABLE = (np.ndarray, np.void)


class Attributes(MutableMapping[str, Any]):
    """The attributes that this rank has set, from `Writer.attrs` or `Variable.attrs`.

    A mutable mapping of scalars, strings and arrays, which are copied when set. A change holds from
    the open or the next step on, and is undone if it was made in a step that does not commit. One
    rank is enough; ranks that set different values fail the step. A missing name raises
    NoAttributeError.
    """

    __slots__ = ("_store",)

    def __init__(self, store: AttributeStore) -> None:
        self._store = store

    def __getitem__(self, name: str) -> Any:
        if (value := self._store.find(name, True)) is None:
            raise NoAttributeError(f"there is no attribute {quote(name)}")
        return value

    def __contains__(self, name: object) -> bool:
        return self._store.find(name, False) is not None

    def __setitem__(self, name: str, value: Any) -> None:
        self._store.set(name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise NoAttributeError(f"there is no attribute {quote(name)}")
        self._store.remove(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._store.snapshot())

    def __len__(self) -> int:
        return self._store.count()

    def clear(self) -> None:
        """Remove them all."""
        for name in self:
            self._store.remove(name)

    def items(self) -> ItemsView[str, Any]:
        """Return the names and values as they are now."""
        return self._store.snapshot().items()

    def values(self) -> ValuesView[Any]:
        """Return the values as they are now."""
        return self._store.snapshot().values()

    def __repr__(self) -> str:
        return f"<stepwell.Attributes {self._store.snapshot()}>"


class _Copies(Mapping[str, Any]):
    """A reader's attributes, which it keeps for the next look-up. Each array given is a copy."""

    __slots__ = ("_values",)

    def __init__(self, values: dict[str, Any]) -> None:
        self._values = values

    def __getitem__(self, name: str) -> Any:
        value = self._values[name]
        return copy.deepcopy(value) if isinstance(value, _MUTABLE) else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __reversed__(self) -> Iterator[str]:
        return reversed(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def copy(self) -> dict[str, Any]:
        return dict(self)

    def __or__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**self, **other}

    def __ror__(self, other: Mapping[str, Any]) -> dict[str, Any]:
        return {**other, **self}

    def __repr__(self) -> str:
        return repr(self._values)


def shared(values: dict[str, Any]) -> Mapping[str, Any]:
    """Return a read-only mapping that may be handed out more than once."""
    has_arrays = not set(_MUTABLE).isdisjoint(map(type, values.values()))
    return MappingProxyType(_Copies(values) if has_arrays else values)
