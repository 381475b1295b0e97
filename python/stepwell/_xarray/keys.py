"""Makes the Dask keys of an opened dataset depend on what it shows.

xarray names them after the path, its time of change and the arguments. All three can be the same
for other values, as when a dataset has grown, and Dask would then take one view for the other. A
backend has no say in that name, so it hands xarray subclasses that add to it. They turn into the
plain classes before the dataset reaches its user, except in a tree, which has no such moment.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import xarray as xr

_IDENTITY = "stepwell.identity"


class _Variable(xr.Variable):
    __slots__ = ()

    def chunk(self, *arguments: Any, **keywords: Any) -> Any:
        options = keywords.get("from_array_kwargs") or {}
        if options.get("name") and _IDENTITY in self.encoding:
            name = f"{options['name']}-{self.encoding[_IDENTITY]}"
            keywords["from_array_kwargs"] = {**options, "name": name}
        return super().chunk(*arguments, **keywords)


class _Dataset(xr.Dataset):  # type: ignore[no-untyped-call]
    __slots__ = ()

    def set_close(self, close: Callable[[], None] | None) -> None:
        """This is the last thing that `xarray.open_dataset` does."""
        for variable in self.variables.values():
            variable.encoding.pop(_IDENTITY, None)
            if type(variable) is _Variable:
                _become(variable, xr.Variable)
        _become(self, xr.Dataset)
        self.set_close(close)


def _become(instance: object, kind: type) -> None:
    instance.__class__ = kind


def identify(opened: xr.Dataset, identity: str, *, in_tree: bool = False) -> None:
    """Have `identity` added to the keys, should xarray go on to chunk the dataset."""
    for variable in opened.variables.values():
        if type(variable) is xr.Variable:
            variable.encoding[_IDENTITY] = identity
            _become(variable, _Variable)
    if not in_tree:
        _become(opened, _Dataset)
