"""The exceptions. Each is an `Error`, and also the built-in that a Python user would catch."""

from __future__ import annotations

import errno
import functools
import re
from typing import Any


class Error(Exception):
    """The base of every error that Stepwell raises. It can be pickled."""

    rank: int | None = None
    """The rank on which it happened, in a parallel job."""

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "stepwell"  # Tracebacks then show the name to catch.

    def __str__(self) -> str:
        # KeyError would quote the message, and OSError would repeat its cause.
        return str(self.args[0]) if self.args else ""

    def __reduce__(self) -> tuple[Any, ...]:
        kind = vars(type(self)).get("_declared_as", type(self))
        return _make, (kind, str(self), getattr(self, "errno", None)), vars(self)


class ArgumentError(Error, ValueError):
    """A bad name, shape or value, or input past a limit."""


class TypeMismatchError(Error, TypeError, ValueError):
    """An argument of the wrong type, or values that a cast could change."""


class BoundsError(Error, IndexError, ValueError):
    """A block or an index reaches outside its array."""


class IndexingError(Error, IndexError, TypeError):
    """A key that NumPy would not take either."""


class OrderError(Error, RuntimeError, ValueError):
    """A call out of order, such as a put outside a step or a read after close."""


class StaleError(Error, ValueError):
    """A variable that was undefined, or is another writer's."""


class ParameterError(Error, ValueError):
    """A bad parameter or parameter file."""


class NoDatasetError(Error, FileNotFoundError):
    """Nothing is at the path."""


class NoStepError(Error, IndexError, KeyError):
    """The step is not in the dataset."""


class NoVariableError(Error, KeyError):
    """The name is not in the step or the dataset."""


class NoAttributeError(Error, KeyError):
    """There is no attribute of that name."""


class ExistsError(Error, FileExistsError):
    """The path is taken."""


class LockedError(Error, BlockingIOError):
    """Another writer has the dataset open."""


class FullError(Error, BufferError, ValueError):
    """The put does not fit the engine's buffer."""


class MismatchError(Error, ValueError):
    """Ranks, puts or steps disagree where they must agree."""


class CancelledError(Error, RuntimeError):
    """Another rank cancelled the step."""


class GapError(Error, ValueError):
    """Nobody wrote part of the selection, and there is no fill value."""


class UnsupportedError(Error, NotImplementedError):
    """The engine, or this build of the library, cannot do it."""


class CorruptError(Error, OSError):
    """Stored bytes are damaged or missing."""


class StorageError(Error, OSError):
    """A system call failed. It is also the subclass of OSError that goes with its errno."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, or memory_limit is reached."""


class CommError(Error, RuntimeError):
    """MPI failed, or cannot be used."""


class TimedOutError(Error, TimeoutError):
    """The step or the dataset is not there yet."""


class ClosedError(Error, EOFError):
    """The writer closed the dataset before that step."""


class WriterGoneError(Error, ConnectionError):
    """The writer ended without closing."""


class RewoundError(Error, RuntimeError):
    """A writer took back or replaced steps that this reader had seen. Open the dataset again."""


class DroppedError(NoStepError):
    """The step was there, but is too old to be kept."""


# By sw_status, whose values are part of the C ABI.
_KINDS: dict[int, type[Error]] = {
    1: ArgumentError,
    2: BoundsError,
    3: TypeMismatchError,
    4: OrderError,
    5: StaleError,
    6: ParameterError,
    7: NoDatasetError,
    8: NoStepError,
    9: NoVariableError,
    10: ExistsError,
    11: LockedError,
    12: FullError,
    13: MismatchError,
    14: CancelledError,
    15: GapError,
    16: UnsupportedError,
    17: CorruptError,
    18: StorageError,
    19: OutOfMemoryError,
    20: CommError,
    21: TimedOutError,
    22: ClosedError,
    23: WriterGoneError,
    24: RewoundError,
    25: DroppedError,
}

_IMPLIED_ERRNO: dict[type[Error], int] = {
    NoDatasetError: errno.ENOENT,
    ExistsError: errno.EEXIST,
    LockedError: errno.EAGAIN,
    TimedOutError: errno.ETIMEDOUT,
}


@functools.cache
def _with_errno(kind: type[Error], os_errno: int) -> type[Error]:
    builtin = type(OSError(os_errno, ""))
    if issubclass(kind, builtin):
        return kind
    namespace = {"__module__": kind.__module__, "__doc__": kind.__doc__, "_declared_as": kind}
    # OSError.__new__ is named because ValueError's, which may come first, cannot make an OSError.
    return type(kind.__name__, (kind, builtin), {**namespace, "__new__": OSError.__new__})


def _make(kind: type[Error], message: str, os_errno: int | None) -> Error:
    if os_errno and kind in (StorageError, ParameterError):
        kind = _with_errno(kind, os_errno)
    error = kind(message)
    if isinstance(error, OSError):
        error.args = (message,)
        error.errno = os_errno or None
        error.strerror = message
    return error


def from_status(status: int, message: str, os_errno: int, rank: int) -> Error:
    """Return the exception for a C sw_error."""
    kind = _KINDS.get(status, Error)
    error = _make(kind, message, os_errno or _IMPLIED_ERRNO.get(kind))
    if rank >= 0:
        error.rank = rank
    return error


def _without_secrets(text: str) -> str:
    """Hide a URL's query and password, as the C library does."""
    if not re.match(r"[^/]*:/", text):
        return text
    text = re.sub(r"(?s)^([^/]*://?)(?=[^/]*[:@]).*@", r"\1...@", text)
    return re.sub(r"(?s)\?.*", "?...", text)


def quote(value: object) -> str:
    """Return a user's name or value, escaped and shortened for a message."""
    value = _without_secrets(value) if isinstance(value, str) else value
    text = repr(str(value) if isinstance(value, str) else value)
    if isinstance(value, str) and '"' not in value:
        text = f'"{text[1:-1]}"'  # as the C library writes it
    return text if len(text) <= 200 else f"{text[:140]}...{text[-57:]}"


def printable(text: str) -> str:
    """Return a user's text with control characters, and marks that reorder a line, escaped."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
