"""What the Python workloads ask of a library: a Writer and a Reader in with_LIBRARY.py."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from numpy.typing import NDArray

Array = NDArray[Any]
Index = tuple[int, ...]
Settings = dict[str, Any]
Sample = Callable[[int], tuple[str, Array]]  # a number's name and value, good until the next call


class Writer(Protocol):
    """Made from a path, settings, and a communicator or None. Each call writes one step."""

    def write(self, name: str, block: Array, shape: Index, start: Index) -> None:
        """Write this rank's block of a name that is never used again."""

    def append(self, name: str, value: Array) -> None:
        """Write the next value of a reused name."""

    def write_blocks(self, name: str, shape: Index, blocks: Sequence[tuple[Index, Array]]) -> None:
        """Write one array as blocks of one shape, each with its start."""

    def close(self) -> None: ...


class Reader(Protocol):
    """Made from a path and settings."""

    def read(self, name: str) -> Array: ...

    def visit_names(self, visit: Callable[[str], None]) -> None: ...

    def series(self, name: str, point: Index) -> Array:
        """Read one element of a reused name in every step."""

    def plane(self, name: str, axis: int, index: int) -> Array: ...

    def close(self) -> None: ...


class Samples(Protocol):
    """The class of that name, in libraries that take part in batches."""

    @staticmethod
    def write(path: str, settings: Settings, count: int, sample: Sample) -> None: ...

    def __init__(self, path: str, settings: Settings) -> None: ...

    def read(self, numbers: list[int], names: list[str], out: Array) -> Array:
        """Return the samples, by number or by name, as one array; that may be `out`."""


class Follow(Protocol):
    """The function `follow`, in libraries that can wait for a live writer's next step."""

    def __call__(self, path: str, settings: Settings, name: str) -> Iterator[Array]: ...


def plane_key(axis: int, index: int) -> tuple[slice | int, ...]:
    return (*[slice(None)] * axis, index)


def block_key(start: Index, block: Array) -> tuple[slice, ...]:
    return tuple(slice(at, at + count) for at, count in zip(start, block.shape, strict=True))
