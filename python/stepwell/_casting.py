"""Turns a user's value into an array of a storable type, without changing any element.

Arrays and scalars that have such a type already never come here.
"""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import ArgumentError, Error, TypeMismatchError, quote
from stepwell._times import PYTHON_TIMES, as_time, in_unit, refuse_zone
from stepwell._types import DEEPEST_NESTING, describe, is_number, name_of, widened

_LAST_EXACT_INTEGER = 2**53
_SCALARS = (int, float, complex, str, bytes, np.generic)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


def _refuse_units(value: object) -> None:
    """Only a quantity has units as its own member. A DataArray or a table looks names up."""
    for member in ("units", "unit"):
        is_own = hasattr(type(value), member) or member in getattr(value, "__dict__", ())
        if is_own and (units := getattr(value, member, None)) is not None:
            raise TypeMismatchError(
                f"the units {quote(str(units))} of a {type(value).__name__} would be lost; pass "
                "its plain numbers, and the units as an attribute"
            )


def _is_instance(value: object, package: str, *classes: str) -> bool:
    """The package is not imported for this: a value cannot come from one that is not loaded."""
    module = sys.modules.get(package)
    return any(isinstance(value, getattr(module, name, ())) for name in classes)


def _columns(value: Any) -> list[Any]:
    """Return a table's columns, each of which has its own type. Anything else has none."""
    if _is_instance(value, "pandas", "DataFrame"):
        return [column for _, column in value.items()]
    if _is_instance(value, "polars", "Series") and value.dtype.base_type().__name__ == "Struct":
        value = value.struct.unnest()
    if _is_instance(value, "polars", "DataFrame"):
        return list(value.get_columns())
    return list(value.columns) if _is_instance(value, "pyarrow", "Table", "RecordBatch") else []


def _has_missing(value: Any) -> bool:
    """NumPy would put NaN in place of missing values, and turn integers into floats for that."""
    if _is_instance(value, "polars", "Series"):
        return len(value) > 0 and bool(value.null_count() or value.reshape((-1,)).null_count())
    if _is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        is_encoded = hasattr(value.type, "value_type")  # Its count leaves out those of its values.
        return bool(value.null_count) or (is_encoded and None in value.to_pylist())
    dtype: Any = getattr(value, "dtype", None)
    if not hasattr(dtype, "na_value"):  # pandas gives that to each type of its own
        return False
    is_nan_itself = dtype.kind in "fc" and isinstance(dtype.na_value, float)
    return not is_nan_itself and bool(np.any(value.isna()))


def _from_table(columns: list[Any]) -> NDArray[Any]:
    arrays = list(map(as_array, columns))
    if not all(is_number(array.dtype) for array in arrays):
        if any(array.dtype.kind not in "OSUT" for array in arrays):
            raise TypeMismatchError(
                "its columns are not all numbers or all text; write each alone, or all as records"
            )
        return np.stack(arrays, 1, dtype=object)
    common = np.result_type(*{array.dtype for array in arrays})
    for array in arrays:
        if array.size and not (_always_exact(array.dtype, common) or _survives(array, common)):
            raise TypeMismatchError(
                f"no one type holds its {array.dtype} column and the others exactly; write each "
                "column alone"
            )
    return np.stack(arrays, 1)


def _leaves(items: Sequence[Any]) -> tuple[Sequence[Any], set[type]]:
    """Return the first level that holds more than lists and tuples, and its types."""
    for _ in range(DEEPEST_NESTING):
        types = set(map(type, items))
        if not types or not types <= {list, tuple}:
            return items, types
        items = list(itertools.chain.from_iterable(items))
    raise ArgumentError("the value is not an array: it is nested too deep")


def _named_dtype(leaves: Sequence[Any]) -> np.dtype[Any] | None:
    """Return the type of records or enums, which NumPy would promote whatever that changes."""
    dtypes = [leaf.dtype for leaf in leaves if hasattr(leaf, "dtype")]
    if not any(dtype.names or (dtype.metadata and "enum" in dtype.metadata) for dtype in dtypes):
        return None
    if len(dtypes) < len(leaves) or len(set(map(name_of, dtypes))) > 1:
        raise TypeMismatchError(
            "its items have different types; give them one, or write each alone"
        )
    return dtypes[0]  # type: ignore[no-any-return]


def _check_promotion(items: object, array: NDArray[Any]) -> None:
    """Refuse a list such as [2**63 + 1, -1], which NumPy rounds to floats without a word."""
    large = np.abs(array.real) >= np.float64(_LAST_EXACT_INTEGER)
    if not large.any():
        return
    for given, stored in zip(_as_objects(items, array)[large], array[large].tolist(), strict=True):
        if np.asarray(given).dtype.kind in "iu" and int(given) != stored:
            raise TypeMismatchError(f"no one type holds {given} and the other values exactly")


def _as_objects(items: object, array: NDArray[Any]) -> NDArray[Any]:
    """Return the elements as they were before NumPy gave them the one type of `array`."""
    try:
        return np.asarray(items, object)
    except TypeError:  # It has only one form to give.
        return array


def _from_sequence(items: Sequence[Any], depth: int) -> NDArray[Any]:
    if depth > DEEPEST_NESTING:
        raise ArgumentError("the value is not an array: it is nested too deep")
    leaves, types = _leaves(items)
    if not all(kind is np.ndarray or issubclass(kind, _SCALARS) for kind in types):
        arrays = (as_array(item, depth + 1) for item in items)
        leaves = items = [array if array.ndim else array[()] for array in arrays]
    if not types <= {int, float, str, bytes} and (dtype := _named_dtype(leaves)) is not None:
        return np.asarray(items).astype(dtype)
    # NumPy's own string types drop trailing NULs, and turn numbers into text.
    if any(issubclass(kind, (str, bytes)) for kind in types):
        return np.asarray(items, object)
    array = np.asarray(items)
    if array.dtype.kind in "SUT":
        return np.asarray(items, object)
    if array.dtype.kind in "fc" and types != {float}:
        _check_promotion(items, array)
    if array.dtype.kind in "mM":  # NumPy lets the finest unit overflow.
        for item in items:
            if getattr(item, "dtype", None) != array.dtype:
                cast(as_array(item, depth + 1), array.dtype, True)
    return array


def _from_object(value: Any) -> NDArray[Any]:
    if _is_instance(value, "xarray", "DataArray", "Variable"):
        return as_array(value.data)
    if _is_instance(value, "dask.base", "DaskMethodsMixin"):
        return as_array(value.compute())
    if columns := _columns(value):
        return _from_table(columns)
    refuse_zone(value)
    if _is_instance(value, "xarray", "Dataset"):
        raise TypeMismatchError("an xarray Dataset is no one array; write each of its variables")
    if _is_instance(value, "pandas", "DatetimeIndex", "TimedeltaIndex") or _is_instance(
        value, "pandas.arrays", "DatetimeArray", "TimedeltaArray"
    ):
        return np.asarray(value)  # Its unit stays, in the type.
    _refuse_units(value)
    if _has_missing(value):
        raise TypeMismatchError(
            "a missing value cannot be stored; choose one to stand for it, as with fillna"
        )
    array = np.asanyarray(value)
    if array is not value:
        _refuse_units(array)
    if hasattr(array, "_mask") and b"\1" in np.ma.getmask(array).tobytes():  # of any field
        raise TypeMismatchError("a mask cannot be stored; pass value.filled(...) instead")
    declared = getattr(getattr(value, "dtype", None), "kind", None)
    if declared in ("i", "u") and array.dtype.kind in "fc":
        raise TypeMismatchError(
            f"NumPy turns the integers of this {type(value).__name__} to floats"
        )
    if not hasattr(value, "dtype") and hasattr(value, "__array__"):  # It may hold several types.
        if array.dtype.kind in "SUT":
            return _as_objects(value, array)
        if array.dtype.kind in "fc":
            _check_promotion(value, array)
    return np.asarray(array)


def as_array(value: object, depth: int = 0) -> NDArray[Any]:
    """Return np.asarray(value), but refuse what that would alter or leave behind."""
    if isinstance(value, (str, bytes)):
        return np.asarray(value, object)
    if type(value) is np.ndarray or isinstance(value, _SCALARS):
        return np.asarray(value)
    if isinstance(value, PYTHON_TIMES):
        return np.asarray(as_time(value))
    try:
        if isinstance(value, (list, tuple)):
            return _from_sequence(value, depth)
        if _is_read_by_item(value):
            return _from_sequence(list(value), depth)  # type: ignore[call-overload]
        return _from_object(value)
    except Error:
        raise
    except ValueError as error:
        raise ArgumentError(f"the value is not an array: {error}") from None


def as_sequences(value: object) -> NDArray[Any]:
    """A list is a row of sequences, even if they are equally long. An array of items is one."""
    if isinstance(value, np.ndarray) and value.dtype == object:
        return as_array(value)
    if isinstance(value, (list, tuple)):
        return np.fromiter(value, object, len(value))
    return np.fromiter([value], object, 1).reshape(())


def _is_read_by_item(value: object) -> bool:
    """Tell whether NumPy would take it as it takes a list, as with a range or a deque."""
    kind = type(value)
    if isinstance(value, Mapping) or not (
        hasattr(kind, "__len__") and hasattr(kind, "__getitem__")
    ):
        return False
    if any(hasattr(value, protocol) for protocol in _ARRAY_PROTOCOLS):
        return False
    try:
        memoryview(value).release()  # type: ignore[arg-type]
    except TypeError:
        return not _is_instance(value, "scipy.sparse", "spmatrix", "sparray")
    return False


def is_same(one: object, other: object) -> bool:
    """Compare stored values, or None, exactly. NaN is the same as NaN."""
    if one is None or other is None:
        return one is other
    if type(one) is str or type(other) is str:
        return type(one) is type(other) and one == other
    first, second = as_array(one), as_array(other)
    first, second = (array.astype(widened(array.dtype), copy=False) for array in (first, second))
    kinds = {first.dtype.kind, second.dtype.kind}
    if first.shape != second.shape or first.dtype.names != second.dtype.names:
        return False
    if first.dtype.names:
        return all(is_same(first[name], second[name]) for name in first.dtype.names)
    if kinds & {"m", "M"}:
        alike = in_unit(second, first.dtype) if len(kinds) == 1 else None
        return alike is not None and np.array_equal(first, alike, equal_nan=True)
    if any(
        array.dtype == object and np.ndarray in map(type, array.flat) for array in (first, second)
    ):
        return all(map(is_same, first.flat, second.flat))
    if is_number(first.dtype) and is_number(second.dtype):
        if not np.array_equal(first, second, equal_nan=True):
            return False
        if kinds <= {"f", "c"} or first.dtype == second.dtype:
            return True
    # NumPy compares an integer with a float by rounding it, and Python does not.
    return bool(first.tolist() == second.tolist())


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
    return _within(there.astype(widened(dtype), copy=False), values.dtype) and np.array_equal(
        back, values, equal_nan=True
    )


def _always_exact(source: np.dtype[Any], target: np.dtype[Any]) -> bool:
    # NumPy calls int64 to float64 safe.
    rounds = source.kind in "iu" and source.itemsize == 8 and target.kind in "fc"
    return np.can_cast(source, target, "safe") and not rounds


def _to_width(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """To char, ucs4 or opaque. NumPy would cut what is too long, and drop NULs at the end."""
    kind = str if dtype.kind == "U" else bytes
    items = array.ravel().tolist()
    if not all(isinstance(item, kind) for item in items):
        raise TypeMismatchError(f"{dtype} takes {kind.__name__}, not {describe(array)}")
    result = np.array(items, dtype)
    for given, kept in zip(items, result.tolist(), strict=True):
        if given != kept:
            raise TypeMismatchError(f"{dtype} cannot hold {quote(given)}")
    return result.reshape(array.shape)


def cast(array: NDArray[Any], dtype: np.dtype[Any], literal: bool) -> NDArray[Any]:
    """Return `array` as `dtype`, which has neither fields nor objects, if no value changes.

    Integers, times and a `literal` (Python's own numbers and lists) are judged by value. Floating
    arrays are judged by type, so that a program does not pass on its initial zeros and fail later.
    """
    if array.size == 0:
        return np.empty(array.shape, dtype)
    # pandas has one NaT for dates and durations.
    is_nat = array.dtype.kind in "mM" and np.isnat(array).all()
    if dtype.kind in "mM" and (array.dtype.kind == dtype.kind or is_nat):
        if (times := in_unit(array, dtype)) is None:
            raise TypeMismatchError(f"a cast from {array.dtype} to {dtype} would change values")
        return times
    if dtype.kind in "SUV" and not is_number(dtype):
        return _to_width(array, dtype)
    if not (is_number(array.dtype) and is_number(dtype)):
        raise TypeMismatchError(f"{describe(array)} cannot be stored as {dtype}")
    source, array = array.dtype, array.astype(widened(array.dtype), copy=False)
    if not _always_exact(array.dtype, dtype):
        by_value = literal or array.dtype.kind in "iu"
        if not (by_value and _survives(array, dtype)):
            raise TypeMismatchError(
                f"a cast from {source} to {dtype} {'would' if by_value else 'can'} change "
                f"values; to allow that, pass np.asarray(value).astype('{dtype}')"
            )
    return (array if dtype.kind == "c" else array.real).astype(dtype)
