"""Random values of every type, and their exact comparison."""

from __future__ import annotations

import math
from collections.abc import Mapping
from random import Random
from typing import Any

import ml_dtypes
import numpy as np

NAMED = {
    "bfloat16": np.dtype(ml_dtypes.bfloat16),
    "datetime64[ns]": np.dtype("M8[ns]"),
    "timedelta64[10ms]": np.dtype("m8[10ms]"),
    "enum<int8>{off: 0, on: 1}": np.dtype("i1", metadata={"enum": {"off": 0, "on": 1}}),
    "{id: int32, pos: float64[3] @ 8}": np.dtype([("id", "i4"), ("pos", "f8", (3,))], align=True),
    "{t: datetime64[s], in: {a: uint8, b: complex64}[2], code: char(3)}": np.dtype(
        [("t", "M8[s]"), ("in", [("a", "u1"), ("b", "c8")], (2,)), ("code", "S3")]
    ),
}
TYPES = (
    *NAMED,
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "complex64", "complex128", "string", "bytes"),
)
TEXTS = {
    "string": ["", "a", "K", "温度", "nul\0inside", "two words", "long " * 60],
    "bytes": [b"", b"a", b"\0", b"\xff\xfe\0", bytes(range(256))],
}


def dtype_of(type: str) -> np.dtype:
    return np.dtype(object if type in TEXTS else NAMED.get(type, type))


def random_array(random: Random, type: str, shape: tuple[int, ...]) -> np.ndarray:
    """Mostly a narrow band of numbers, so that blocks and steps differ in their ranges."""
    numbers, size = np.random.default_rng(random.getrandbits(32)), math.prod(shape)
    if type in TEXTS:
        pool = np.array(TEXTS[type], object)
        return pool[numbers.integers(len(pool), size=size)].reshape(shape)
    if type == "bool":
        return (numbers.random(size) < random.choice([0, 0.5, 1])).reshape(shape)
    dtype = dtype_of(type)
    if dtype.names or random.random() < 0.15:
        return np.frombuffer(numbers.bytes(size * dtype.itemsize), dtype).reshape(shape)
    low = random.randrange(0 if dtype.kind == "u" else -50, 50)
    values = numbers.integers(low, low + random.choice([1, 5, 50]), size).astype(dtype)
    if size and random.random() < 0.25:
        if dtype.kind in "iu":
            extremes = [np.iinfo(dtype).min, np.iinfo(dtype).max]
        elif dtype.kind in "Mm":
            extremes = ["NaT"]
        else:
            extremes = [np.nan, np.nan, np.inf, -np.inf, -0.0, ml_dtypes.finfo(dtype).max]
        values[random.randrange(size)] = random.choice(extremes)
    return values.reshape(shape)


def random_attribute(random: Random) -> Any:
    """Some are large, so that storage which was freed is too small or too large for the next."""
    type = random.choice([*TYPES, "string", "float64"])
    if type in TEXTS:
        return random_array(random, type, random.choice([(), (), (2,)]))[()]
    shape = random.choice([(), (), (), (), (0,), (3,), (2, 2), (1000,), (3000,)])
    return random_array(random, type, shape)[()]


def exact(value: Any) -> tuple[str, tuple[int, ...], Any]:
    """Equal only for the same type, shape and bits."""
    array = np.asarray(value, object if isinstance(value, (str, bytes)) else None)
    if array.dtype.names:  # whose padding does not count
        return "record", array.shape, [(name, exact(array[name])) for name in array.dtype.names]
    content = array.tolist() if array.dtype == object else array.tobytes()
    return array.dtype.str, array.shape, content


class Difference(Exception):
    """Stepwell and the model disagree."""


def require(condition: object, what: str) -> None:
    if not condition:
        raise Difference(what)


def same(what: str, found: Any, expected: Any) -> None:
    if found != expected:
        raise Difference(f"{what}: {found!r:.300}, but the model has {expected!r:.300}")


def same_values(what: str, found: Any, expected: Any) -> None:
    if exact(found) != exact(expected):
        raise Difference(f"{what}: {found!r:.300}, but the model has {expected!r:.300}")


def same_attributes(what: str, found: Mapping[str, Any], expected: Mapping[str, Any]) -> None:
    # What a copy records of used row numbers is judged by the numbers that an append gives.
    found, expected = (
        {key: value for key, value in attrs.items() if key != "stepwell.used_rows"}
        for attrs in (found, expected)
    )
    same(f"{what}: attributes", sorted(found), sorted(expected))
    for key, value in expected.items():
        same_values(f"{what}: attribute {key!r}", found[key], value)
