"""The attributes of a dataset's names as an Arrow table."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stepwell._columns import Column, gather
from stepwell._errors import TypeMismatchError, UnsupportedError, quote

if TYPE_CHECKING:
    from stepwell._reader import Reader

try:
    import pyarrow as pa
except ImportError as error:
    raise UnsupportedError("a table needs pyarrow: pip install pyarrow") from error


def _from_numbers(values: NDArray[Any]) -> pa.Array:
    result = pa.array(values.reshape(-1))
    for axis in range(values.ndim - 1, 0, -1):
        kind = pa.list_(result.type, values.shape[axis])
        result = pa.Array.from_buffers(
            kind, math.prod(values.shape[:axis]), [None], children=[result]
        )
    return result


def _from_strings(column: Column) -> pa.Array:
    starts, text = column.strings()
    buffers = [None, pa.py_buffer(starts), pa.py_buffer(text)]
    result = pa.Array.from_buffers(pa.large_binary(), len(starts) - 1, buffers)
    if len(text) >= 2**31:
        return result.cast(pa.large_string()) if column.type_name == "string" else result
    return result.cast(pa.string() if column.type_name == "string" else pa.binary())


def _plain(value: Any) -> Any:
    """Arrow finds a common type for Python's numbers, and refuses one that would change a value."""
    if not hasattr(value, "dtype"):
        return value
    if value.dtype.kind in "mM":
        return [_plain(each) for each in value] if value.ndim else value
    if value.dtype.names and value.ndim == 0:
        return {name: _plain(value[name]) for name in value.dtype.names}
    if value.dtype.names or value.dtype == object:
        return [_plain(each) for each in value]
    return value.tolist()


def _kinds(value: Any) -> set[type]:
    return set().union(*map(_kinds, value)) if isinstance(value, list) else {type(value)}


def _from_objects(values: list[Any]) -> pa.Array:
    plain = [_plain(value) for value in values]
    kinds = _kinds(plain) - {type(None)}
    # Arrow would turn text into bytes, and True into 1.0.
    if len(kinds) > 1 and kinds != {int, float}:
        raise TypeError(f"it mixes {' and '.join(sorted(kind.__name__ for kind in kinds))}")
    return pa.array(plain)


def _from_column(column: Column) -> pa.Array:
    is_text = column.type_name in ("string", "bytes")
    return _from_strings(column) if is_text else _from_numbers(column.numbers())


def _to_arrow(shares: list[Column], rows: int, value_at: Callable[[int], Any]) -> pa.Array:
    shares = [share for share in shares if share.type_name]
    if not shares:
        return pa.nulls(rows)
    parts = [_from_column(share) for share in shares if share.is_uniform]
    if len(parts) < len(shares) or any(part.type != parts[0].type for part in parts):
        is_set = np.any([share.places >= 0 for share in shares], axis=0)
        return _from_objects([value_at(row) if is_set[row] else None for row in range(rows)])
    places, before = shares[0].places, 0
    for share, earlier in zip(shares[1:], parts, strict=False):
        before += len(earlier)
        places = np.where(share.places < 0, places, share.places + before)
    return pa.concat_arrays(parts).take(pa.array(places, mask=places < 0))


def make_table(
    reader: Reader,
    attrs: Iterable[str] | str | None,
    prefix: str,
    attrs_of: Callable[[str], Mapping[str, Any]],
) -> pa.Table:
    if attrs is not None and not isinstance(attrs, Iterable):
        raise TypeMismatchError(f"attrs must be a list of names, not {quote(attrs)}")
    keys = None if attrs is None else [attrs] if isinstance(attrs, str) else [*dict.fromkeys(attrs)]
    listed, shares = gather(reader, prefix, keys)
    columns = {key for share in shares for key in share}
    names = _from_strings(listed)
    result = {"name": names}
    for key in sorted(columns) if keys is None else keys:
        if key == "name" and not any(key in each and each[key].type_name for each in shares):
            continue
        title = key
        while title in result or (title != key and title in columns):
            title = f"attrs.{title}"
        try:
            result[title] = _to_arrow(
                [share[key] for share in shares if key in share],
                len(names),
                lambda row, key=key: attrs_of(names[row].as_py())[key],  # type: ignore[misc]
            )
        except (pa.ArrowException, TypeError, OverflowError) as error:
            raise TypeMismatchError(
                f"attribute {quote(key)} fits no one type of Arrow: {error}; list the others, or "
                "make its values alike with set_attrs"
            ) from None
    return pa.table(result)
