"""ADIOS2's constants, and the way in which it spells types and values."""

from __future__ import annotations

import enum
import math
import operator
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, SupportsIndex, TypeAlias

import numpy as np

import stepwell as sw
from stepwell._errors import quote

Dims: TypeAlias = Iterable[SupportsIndex]
Sizes: TypeAlias = tuple[int, ...]

ConstantDims = True
VariableDims = False
JoinedDim = 2**64 - 2
LocalValueDim = 2**64 - 3


class Mode(enum.Enum):
    """How to open a dataset, and when to carry out a put or a get."""

    Write = 1
    Read = 2
    Append = 3
    ReadRandomAccess = 4
    Sync = 5
    Deferred = 6


class ShapeID(enum.Enum):
    """What kind of variable it is."""

    Unknown = 0
    GlobalValue = 1
    GlobalArray = 2
    JoinedArray = 3
    LocalValue = 4
    LocalArray = 5


class StepMode(enum.Enum):
    """What `BeginStep` is for. It has no effect."""

    Append = 0
    Update = 1
    Read = 2


class StepStatus(enum.Enum):
    """What came of `BeginStep`."""

    OK = 0
    NotReady = 1
    EndOfStream = 2
    OtherError = 3


class DerivedVarType(enum.Enum):
    """For derived variables, which are not supported."""

    StatsOnly = 0
    ExpressionString = 1
    StoreData = 2


_TYPE_NAMES = {
    **{f"{sign}int{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "int8": "char",
    "float32": "float",
    "float64": "double",
    "complex64": "float complex",
    "complex128": "double complex",
}


def type_name(dtype: np.dtype[Any]) -> str:
    """Types that ADIOS2 lacks, such as bool and float16, keep NumPy's names."""
    return "string" if dtype.kind in "OSU" else _TYPE_NAMES.get(dtype.name, dtype.name)


def type_adios_to_numpy(name: str) -> type[np.generic]:
    """Return NumPy's type for what `Type` gives."""
    numpy_names = {ours: theirs for theirs, ours in _TYPE_NAMES.items()}
    numpy_names.update(int8_t="int8", bool="bool", float16="float16")
    scalar: type[np.generic] = np.dtype(numpy_names[name]).type
    return scalar


def spell(value: Any, notation: str = "g") -> str:
    """Return one element as ADIOS2's listings have it, which round floats."""
    if isinstance(value, (str, bytes)):
        return f'"{value if isinstance(value, str) else value.decode(errors="backslashreplace")}"'
    if isinstance(value, (complex, np.complexfloating)):
        return f"({value.real:g},{value.imag:g})"
    if isinstance(value, (float, np.floating)):
        return format(value, notation)
    return str(int(value) if isinstance(value, (bool, np.bool_)) else value)


def to_sizes(numbers: Dims, what: str) -> Sizes:
    try:
        sizes = tuple(map(operator.index, numbers))
    except TypeError:
        raise sw.TypeMismatchError(f"{what} must list integers, not {quote(numbers)}") from None
    if sizes and min(sizes) < 0:
        raise sw.BoundsError(f"{what} cannot be negative, as in {quote(numbers)}")
    return sizes


def fits(buffer: Sizes, block: Sizes) -> bool:
    """Tell whether a buffer of one shape can stand for a block of another, as a flat one can."""
    given, wanted = ([length for length in sizes if length != 1] for sizes in (buffer, block))
    size = math.prod(block)
    # With as many axes but of other lengths, the elements would be scrambled.
    return math.prod(buffer) == size and (given == wanted or len(given) != len(wanted) or not size)


def unsupported(feature: str) -> Callable[..., NoReturn]:
    """Return a stand-in for a call that has no counterpart here."""

    def refuse(*_arguments: object, **_keywords: object) -> NoReturn:
        raise sw.UnsupportedError(f"stepwell.adios2 does not support {feature}")

    refuse.__doc__ = f"Raise UnsupportedError: there is no support for {feature}."
    return refuse


class Handle:
    """ADIOS2 wraps each CamelCase object in one with snake_case methods. Here they are one."""

    __slots__ = ()

    @property
    def impl(self) -> Any:
        """The object itself, where ADIOS2 has the CamelCase one that it wraps."""
        return self


class Absent:
    """What an inquiry gives for an unknown name: a handle that is false, and of no other use."""

    def __init__(self, what: str, name: str) -> None:
        self._sought = what, name

    def __bool__(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"<no {self._sought[0]} {quote(self._sought[1])}>"

    def __getattr__(self, member: str) -> Any:
        if member.startswith("__") or not member.startswith("_") or member == "_sought":
            raise AttributeError(member)
        raise sw.ArgumentError(f"there is no {self._sought[0]} {quote(self._sought[1])}")
