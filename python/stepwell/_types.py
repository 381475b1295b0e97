"""From NumPy's data types to the names of stored types, and what two of them have in common."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import TypeMismatchError, UnsupportedError, quote
from stepwell._times import TIMES, refuse_zone

DType: TypeAlias = np.dtype[Any]

DEEPEST_NESTING = 64  # of lists, dicts and types
_STRING_BYTES = 16  # of an sw_string, which is aligned to half of that
# By the bits in the fraction: the names of this machine's long double, and of a pair.
_LONG_DOUBLES = {63: ("float80", "complex160"), 112: ("quad", "complex_quad")}.get(
    int(np.finfo(np.longdouble).nmant), ()
)


def metadata_of(dtype: DType) -> dict[str, Any]:
    return dict(dtype.metadata or ())


def _is_bfloat16(dtype: DType) -> bool:
    """Every cast asks, and NumPy is slow to spell a name."""
    return dtype.isbuiltin != 1 and dtype.name == "bfloat16"


def is_number(dtype: DType) -> bool:
    return (dtype.kind in "biufc" and dtype.isbuiltin != 2) or _is_bfloat16(dtype)


def float_dtype(name: str, size: int) -> DType:
    """Return the dtype of a floating type that not every NumPy has."""
    if name == "bfloat16":
        try:
            import ml_dtypes
        except ImportError:
            raise UnsupportedError("bfloat16 needs the package ml_dtypes; install it") from None
        dtype: DType = np.dtype(ml_dtypes.bfloat16)
        return dtype
    if name in _LONG_DOUBLES:
        return np.dtype("gG"[_LONG_DOUBLES.index(name)])
    # Any conversion would round, so another machine's long double stays bytes.
    return np.dtype(f"V{size}", metadata={"stepwell": name})


def _key(name: object) -> str:
    if not isinstance(name, str):
        raise TypeMismatchError(f"the name of a label must be a str, not {quote(name)}")
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _item(dtype: DType, values: NDArray[Any] | None, depth: int) -> str:
    shape: list[int] = []
    while dtype.shape:
        dtype, shape = dtype.base, [*shape, *dtype.shape]
    return name_of(dtype, values, depth + 1) + (str(shape) if shape else "")


def _stored_size(dtype: DType) -> int:
    """An object takes more room in C. So the fields around one are laid out anew, all aligned."""
    if not dtype.hasobject:
        return dtype.itemsize
    if dtype.subdtype:
        return _stored_size(dtype.base) * (dtype.itemsize // dtype.base.itemsize)
    return sum(_room(dtype[name]) for name in dtype.names) if dtype.names else _STRING_BYTES


def _room(dtype: DType) -> int:
    return -(-_stored_size(dtype) // 8) * 8


def _record_name(dtype: DType, values: NDArray[Any] | None, depth: int) -> str:
    fields, end = [], 0
    places: Any = dtype.fields
    for name in dtype.names or ():
        field, offset, *title = places[name]
        try:
            if title:
                raise TypeMismatchError("its title would be lost")
            item = _item(field, None if values is None else values[name], depth)
        except TypeMismatchError as error:
            raise TypeMismatchError(f"field {quote(name)}: {error}") from None
        fields.append(f"{_key(name)}: {item} @ {end if dtype.hasobject else offset}")
        end += _room(field)
    if not fields:
        raise TypeMismatchError("a record needs at least one field")
    return f"{{{', '.join(fields)}; {_stored_size(dtype)}}}"


def _object_name(dtype: DType, values: NDArray[Any] | None, depth: int) -> str | None:
    held = metadata_of(dtype).get("vlen")
    if held not in (None, str, bytes) or isinstance(held, np.dtype):
        return f"sequence<{_item(np.dtype(held), None, depth)}>"
    if values is not None and values.size:
        held = type(values.flat[0])
    if held is None or issubclass(held, str):
        return "string"
    return "bytes" if issubclass(held, bytes) else None


def _plain_name(dtype: DType) -> str | None:
    metadata = metadata_of(dtype)
    if dtype.kind in "iu" and metadata.get("enum"):
        given = metadata["enum"]
        if not isinstance(given, Mapping) or not all(
            isinstance(n, Integral) for n in given.values()
        ):
            raise TypeMismatchError(f"labels must map names to integers, not {quote(given)}")
        labels = (f"{_key(name)}: {int(value)}" for name, value in given.items())
        return f"enum<{dtype.name}>{{{', '.join(labels)}}}"
    if dtype.char in "gG" and _LONG_DOUBLES:
        return _LONG_DOUBLES["gG".index(dtype.char)]
    if is_number(dtype) or dtype.kind in "mM":
        return dtype.name
    if dtype.kind in "SU":
        return f"char({dtype.itemsize})" if dtype.kind == "S" else f"ucs4({dtype.itemsize // 4})"
    if dtype.type is np.void and not dtype.subdtype:
        return str(metadata.get("stepwell", f"opaque({dtype.itemsize})"))
    return None


def name_of(dtype: DType, values: NDArray[Any] | None = None, depth: int = 0) -> str:
    """Return a name that sw_type_named takes. `values` tell whether objects are str or bytes."""
    if depth > DEEPEST_NESTING:
        raise TypeMismatchError("the type is nested too deep")
    if dtype.names is not None:
        return _record_name(dtype, values, depth)
    if depth == 0 and dtype.kind in "SUT":  # Only a field keeps its width.
        return "bytes" if dtype.kind == "S" else "string"
    name = _object_name(dtype, values, depth) if dtype.kind == "O" else _plain_name(dtype)
    if name is None and values is not None and values.size and isinstance(values.flat[0], TIMES):
        refuse_zone(values.flat[0])
        raise TypeMismatchError("times among objects cannot be stored; use datetime64, with NaT")
    if name is None:
        what = f"the type {dtype}" if values is None else describe(values)
        raise TypeMismatchError(
            f"{what} cannot be stored; use bool, numbers, times, str, bytes or records of those"
        )
    return name


def describe(array: NDArray[Any]) -> str:
    """Name the contents of an array for a message."""
    if array.dtype.kind == "O" and array.size:
        first = array.flat[0]
        return f"{type(first).__name__} {quote(first)}"
    return f"values of type {array.dtype}"


def widened(dtype: DType) -> DType:
    """Return a type with the same values that all of NumPy can compute with."""
    return np.dtype(np.float32) if _is_bfloat16(dtype) else dtype


def common_dtype(one: DType, other: DType) -> DType | None:
    """Return the dtype in which to read two different stored types together, if there is one."""
    if one.metadata or other.metadata:  # Strings do not mix, nor do numbers that have names.
        return None
    if is_number(one) and is_number(other):
        return one if one == other else np.promote_types(widened(one), widened(other))
    if one.kind != other.kind or one.kind not in "mM":
        return None
    try:
        return np.promote_types(one, other)
    except (TypeError, OverflowError):  # Months are no number of days.
        return None
