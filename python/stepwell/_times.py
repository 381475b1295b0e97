"""Dates, times and durations as NumPy's, and from one unit to another without loss."""

from __future__ import annotations

import datetime
import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stepwell._errors import ArgumentError, TypeMismatchError, quote

# pandas derives its scalars from these, and a datetime is a date.
PYTHON_TIMES = (datetime.date, datetime.timedelta)
TIMES = (*PYTHON_TIMES, np.datetime64, np.timedelta64)

_MONTHS = {"Y": 12, "M": 1}
_SECONDS: dict[str, int | Fraction] = {"W": 604_800, "D": 86_400, "h": 3600, "m": 60} | {
    unit: Fraction(1, 1000**power)
    for power, unit in enumerate(("s", "ms", "us", "ns", "ps", "fs", "as"))
}


def refuse_zone(value: object) -> None:
    """Each of Python, pandas, Polars and Arrow has its own place for a time zone."""
    kind = getattr(value, "dtype", getattr(value, "type", None))
    kind = getattr(kind, "value_type", kind)  # of Arrow's encoded arrays
    for owner, member in (value, "tzinfo"), (kind, "tz"), (kind, "time_zone"):
        if (zone := getattr(owner, member, None)) is not None:
            raise TypeMismatchError(
                f"the time zone {quote(str(zone))} would be lost; convert to UTC, and drop the zone"
            )


def as_time(value: Any) -> Any:
    """Return a time or a duration as a NumPy scalar."""
    if isinstance(value, np.generic):
        return value
    refuse_zone(value)
    if hasattr(value, "to_numpy"):  # It may have nanoseconds.
        return value.to_numpy()
    if isinstance(value, datetime.date):
        return np.datetime64(value)
    count = value // datetime.timedelta(microseconds=1)
    if abs(count) >= 2**63:
        raise TypeMismatchError(f"timedelta64[us] cannot hold {quote(value)}")
    return np.timedelta64(count, "us")


def in_unit(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any] | None:
    """Return the same times as `dtype`, or None if any would be rounded or overflow."""
    if np.isnat(array).all():
        return np.full(array.shape, np.iinfo(np.int64).min).view(dtype)
    units = {np.datetime_data(each)[0] for each in (array.dtype, dtype)}
    if len(units) > 1 and "generic" in units:
        return None
    try:
        there = array.astype(dtype, casting="same_kind")
        same = np.array_equal(there.astype(array.dtype), array, equal_nan=True)
    except (TypeError, OverflowError):
        return None
    return there if same else None


def _count(time: Any, dtype: np.dtype[Any]) -> Fraction | None:
    """Return how many of the type's units a time is. Within a month, any fraction will do."""
    (unit, multiple), (wanted, wanted_multiple) = map(np.datetime_data, (time.dtype, dtype))
    count = Fraction(int(time.astype(np.int64)) * multiple, wanted_multiple)
    for scale in _MONTHS, _SECONDS:
        if unit in scale and wanted in scale:
            return count * scale[unit] / scale[wanted]
    if dtype.kind == "m" or "generic" in (unit, wanted):
        return count if unit == wanted else None
    if unit in _MONTHS:
        return _count(time.astype("M8[D]"), dtype)
    days = _count(time, np.dtype("M8[D]")) or Fraction(0)
    day = np.datetime64(math.floor(days), "D")
    earlier = day.astype(dtype)
    return int(earlier.astype(np.int64)) + Fraction(int(earlier != day or days % 1 > 0), 2)


def as_bound(value: Any, dtype: np.dtype[Any], is_low: bool) -> int:
    """Return the first count of the type's units that lies within a bound."""
    if not isinstance(value, TIMES):
        raise TypeMismatchError(f"a bound of {dtype} must be a time, not {quote(value)}")
    time = as_time(value)
    if np.isnat(time):
        raise ArgumentError("a bound cannot be NaT")
    count = _count(time, dtype) if time.dtype.kind == dtype.kind else None
    if count is None:
        raise TypeMismatchError(f"the bound {quote(value)} cannot be compared with {dtype}")
    return math.ceil(count) if is_low else math.floor(count)
