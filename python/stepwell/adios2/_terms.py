"""ADIOS2's constants, and what its classes have in common."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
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
L2_norm = 0.0
Linf_norm = math.inf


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


@dataclass
class Accuracy:
    """An error in some norm, which may be relative to the values."""

    error: float
    norm: float
    relative: bool


_NUMPY_NAMES = {
    "char": "int8",
    "float": "float32",
    "double": "float64",
    "complex": "complex64",
    "float complex": "complex64",
    "double complex": "complex128",
    **{f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "bool": "bool",
    "float16": "float16",
}


def type_adios_to_numpy(name: str) -> type[np.generic]:
    """Return NumPy's type for what `Type` gives."""
    scalar: type[np.generic] = np.dtype(_NUMPY_NAMES[name]).type
    return scalar


def python_type(name: str) -> str:
    """ADIOS2's Python API takes NumPy's int8 for char."""
    return "char" if name == "int8_t" else name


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
