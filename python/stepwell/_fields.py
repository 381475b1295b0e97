"""Values that have named parts: the fields of records, and the leaves of nested dicts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stepwell._casting import as_array, is_same
from stepwell._errors import ArgumentError, TypeMismatchError, quote
from stepwell._types import DEEPEST_NESTING, describe

if TYPE_CHECKING:
    from stepwell._array import Array


def _has_only_tuples(value: object, names: tuple[str, ...], depth: int = 0) -> bool:
    if isinstance(value, list) and depth < DEEPEST_NESTING:
        return all(_has_only_tuples(item, names, depth + 1) for item in value)
    if isinstance(value, tuple) and (own := getattr(value, "_fields", names)) != names:
        raise TypeMismatchError(f"the fields are {quote(names)} in that order, not {quote(own)}")
    return isinstance(value, tuple)


def as_records(value: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return an array that has the fields of `dtype`, each of a type that is yet to be checked."""
    names = dtype.names or ()
    if type(value) is np.ndarray and value.dtype.names == names:
        return value
    if _has_only_tuples(value, names):
        try:
            return np.array(value, [(name, object) for name in names])
        except ValueError as error:
            raise TypeMismatchError(f"the fields are {quote(names)}: {error}") from None
    array = as_array(value)
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if array.dtype.names is None:
        raise TypeMismatchError(f"expected records or tuples, not {describe(array)}")
    if set(array.dtype.names) != set(names):
        raise TypeMismatchError(f"the fields are {quote(names)}, not {quote(array.dtype.names)}")
    return array


def read_fields(array: Array, fields: Any, key: Any, block: Any, fill: Any, out: Any) -> Any:
    """Read as `Dataset.read` does, and give records that have only some fields."""
    names = list(fields) if isinstance(fields, Iterable) else []
    parts = [array.field(name) for name in names]
    if not names or len(set(names)) < len(names):
        raise ArgumentError(f"fields takes a name or a list of distinct names, not {quote(fields)}")
    items = key if isinstance(key, tuple) else (key,)
    has_ellipsis = any(item is ... for item in items)
    items = items if has_ellipsis else (*items, ...)
    sources: list[Any] = [part if block is None else part._block(block) for part in parts]
    dtype = np.dtype(
        [
            (name, source.dtype, (source.shape or ())[array.ndim :])
            for name, source in zip(names, sources, strict=True)
        ]
    )
    fills: Any = None if fill is None else as_records(fill, dtype)
    if fills is not None and fills.ndim:
        raise ArgumentError(f"fill must be one element, not {quote(fill)}")
    result = None
    for name, source in zip(names, sources, strict=True):
        own_axes = dtype[name].ndim
        is_filled = fills is not None and block is None
        options = {"fill": _one(fills[name][()], own_axes)} if is_filled else {}
        values = source.read((*items, *[slice(None)] * own_axes), **options)
        if result is None:
            result = _result(values.shape[: values.ndim - own_axes], dtype, out)
        result[name] = values
    assert result is not None
    return result if has_ellipsis or out is not None else result[()]


def _one(fill: Any, axes: int) -> Any:
    """An array field is filled with one element, so its fill must have no other."""
    for _ in range(axes):
        if not isinstance(fill, (list, tuple, np.ndarray)) or len(fill) == 0:
            break
        if not all(is_same(item, fill[0]) for item in fill):
            raise ArgumentError("with fields, the fill of an array field must be all one value")
        fill = fill[0]
    return fill


def _result(shape: tuple[int, ...], dtype: np.dtype[Any], out: Any) -> Any:
    if out is None:
        return np.empty(shape, dtype)
    if not isinstance(out, np.ndarray) or out.dtype != dtype:
        raise TypeMismatchError(f"out must be an array of type {dtype}")
    if out.shape != shape or not out.flags.writeable:
        raise ArgumentError(f"out must be writable, and have the shape {shape}")
    return out


def _walk(path: str, value: object, depth: int) -> Iterator[tuple[str, object]]:
    if not isinstance(value, dict):
        yield path, value
        return
    if depth == DEEPEST_NESTING:
        raise ArgumentError("the dict is nested too deep")
    for key, item in value.items():
        if not isinstance(key, str) or not key:
            raise TypeMismatchError(f"a key must be a non-empty str, not {quote(key)}")
        yield from _walk(f"{path}/{key}" if path else key, item, depth + 1)


def leaves_of(name: str, tree: dict[Any, Any]) -> dict[str, object]:
    """Return the values in nested dicts by their paths below `name`."""
    leaves = {}
    for path, value in _walk(name, tree, 0):
        if path in leaves:
            raise ArgumentError(f"two values have the path {quote(path)}")
        leaves[path] = value
    return leaves
