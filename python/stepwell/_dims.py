"""The names of a variable's axes: an ordinary attribute, so that C programs can give them too."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from stepwell._errors import ArgumentError, MismatchError, TypeMismatchError, quote

if TYPE_CHECKING:
    from stepwell._array import Array

DIMS = "stepwell.dims"


def _as_names(dims: object, ndim: int) -> tuple[str, ...] | None:
    """Return None unless there is one name for each axis, and no two are the same."""
    if isinstance(dims, str):
        dims = [dims]
    if not isinstance(dims, (list, tuple, np.ndarray)) or getattr(dims, "ndim", 1) != 1:
        return None
    if not all(isinstance(name, str) and name for name in dims):
        return None
    return tuple(map(str, dims)) if len(dims) == len(set(dims)) == ndim else None


def with_dims(attrs: object, dims: object, ndim: int) -> dict[str, Any]:
    """Return a definition's attributes, with the one for its `dims` argument."""
    if attrs is not None and not isinstance(attrs, Mapping):
        raise TypeMismatchError(f"attrs must be a mapping, not {quote(attrs)}")
    names = _as_names(dims, ndim)
    if names is None:
        raise ArgumentError(
            f"dims takes a different name for each axis, of which there are {ndim}, "
            f"not {quote(dims)}"
        )
    return {**(attrs or {}), **({DIMS: np.array(names, object)} if names else {})}


def dims_of(array: Array, attrs: Mapping[str, Any] | None = None) -> tuple[str, ...] | None:
    """Return the stored names, or None if there are none. `attrs` spares reading them again."""
    stored = (array.attrs if attrs is None else attrs).get(DIMS)
    if stored is None:
        return None
    names = _as_names(stored, array.ndim)
    if names is None:
        raise MismatchError(
            f"{DIMS} in step {array.step} is {quote(np.asarray(stored).tolist())}, not a different "
            f"name for each of {array.ndim} axes"
        )
    return names
