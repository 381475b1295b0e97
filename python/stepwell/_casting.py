"""Turns a user's value into an array of a storable type, without changing any element.

Arrays and scalars that have such a type already never come here.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import ArgumentError, TypeMismatchError, quote

_NUMERIC_KINDS = "biufc"
_LAST_EXACT_INTEGER = 2**53
_DEEPEST_NESTING = 64


def _starts_with_text(value: object) -> bool:
    for _ in range(_DEEPEST_NESTING):
        if not isinstance(value, (list, tuple)) or not value:
            break
        value = value[0]
    return isinstance(value, (str, bytes))


def _has_mask(value: object) -> bool:
    """Of an array, or of any in a list of arrays. Lists of numbers are not searched."""
    if isinstance(value, (list, tuple)):
        return bool(value) and isinstance(value[0], np.ndarray) and any(map(_has_mask, value))
    return isinstance(value, np.ndarray) and hasattr(value, "mask") and np.ma.is_masked(value)


def _check_promotion(items: object, array: NDArray[Any]) -> None:
    """Refuse a list such as [2**63 + 1, -1], which NumPy rounds to floats without a word."""
    large = np.abs(array.real) >= np.float64(_LAST_EXACT_INTEGER)
    if not large.any():
        return
    for given, stored in zip(np.array(items, object)[large], array[large].tolist(), strict=True):
        if isinstance(given, (int, np.integer)) and int(given) != stored:
            raise TypeMismatchError(f"no one type holds {given} and the other values exactly")


def as_array(value: object) -> NDArray[Any]:
    """Return np.asarray(value), but refuse what that would alter."""
    if _has_mask(value):
        raise TypeMismatchError("a mask cannot be stored; pass value.filled(...) instead")
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    try:
        # NumPy's own string types drop trailing NULs, and turn numbers into text.
        array = np.asarray(value, object if _starts_with_text(value) else None)
    except ValueError as error:
        raise ArgumentError(f"the value is not an array: {error}") from None
    if isinstance(value, (list, tuple)):
        if array.dtype.kind in "SU":
            return np.asarray(value, object)
        if array.dtype.kind in "fc":
            _check_promotion(value, array)
    return array


def _within(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    """Tell whether a cast to `dtype` neither wraps nor saturates. Python compares exactly."""
    if dtype.kind not in "iu":
        return True
    limits = np.iinfo(dtype)
    return bool(limits.min <= values.min().item() and values.max().item() <= limits.max)


def _survives(values: NDArray[Any], dtype: np.dtype[Any]) -> bool:
    if dtype.kind == "c":
        part = np.finfo(dtype).dtype
        return _survives(values.real, part) and _survives(values.imag, part)
    if values.dtype.kind == "c":
        return not values.imag.any() and _survives(values.real, dtype)
    if not _within(values, dtype):
        return False
    with np.errstate(all="ignore"):
        there = values.astype(dtype)
        back = there.astype(values.dtype)
    return _within(there, values.dtype) and np.array_equal(back, values, equal_nan=True)


def _always_exact(source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    # NumPy calls int64 to float64 safe.
    rounds = source.kind in "iu" and source.itemsize == 8 and target.kind in "fc"
    return np.can_cast(source, target, "safe") and not rounds


def cast(array: NDArray[Any], dtype: np.dtype[Any], literal: bool) -> NDArray[Any]:
    """Return `array` as the numeric `dtype`, if no value changes.

    Integers and a `literal` (Python's own numbers and lists) are judged by value. Floating arrays
    are judged by type, so that a program does not pass on its initial zeros and fail later.
    """
    if array.size == 0:
        return np.empty(array.shape, dtype)
    if array.dtype.kind not in _NUMERIC_KINDS:
        raise TypeMismatchError(f"{describe(array)} cannot be stored as {dtype}")
    if not _always_exact(array.dtype, dtype):
        by_value = literal or array.dtype.kind in "iu"
        if not (by_value and _survives(array, dtype)):
            raise TypeMismatchError(
                f"a cast from {array.dtype} to {dtype} {'would' if by_value else 'can'} change "
                f"values; to allow that, pass np.asarray(value).astype('{dtype}')"
            )
    return (array if dtype.kind == "c" else array.real).astype(dtype)


def describe(array: NDArray[Any]) -> str:
    """Name the contents of an array for a message."""
    if array.dtype.kind == "O" and array.size:
        first = array.flat[0]
        return f"{type(first).__name__} {quote(first)}"
    return f"values of type {array.dtype}"
