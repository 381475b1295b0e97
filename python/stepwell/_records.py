"""Small immutable results. Only pairs are tuples: the others may gain fields in any release."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from mpi4py.MPI import Comm


class Range(NamedTuple):
    """The least value, `min`, and the greatest, `max`: exactly, NaN and NaT aside."""

    # Numbers, or times. Any spares every caller a check.
    min: int | float | Any
    max: int | float | Any


@dataclass(frozen=True, kw_only=True)
class DatasetInfo:
    """How a dataset is stored.

    `engine` reads it, in version `format` of its format. `closed` tells whether the last writer
    closed it, and `params` has that writer's settings. Of its `steps`, `durable_steps` are synced.
    `data_bytes`, in `shards` files, and `metadata_bytes` are sizes on disk. Files are cut at
    `max_shard_size` bytes, or never if that is 0. A `sequential` one is read only in order.
    `seconds` has the least and the greatest of each time over the last writer's ranks.
    """

    engine: str
    format: int
    closed: bool
    steps: int
    durable_steps: int
    shards: int
    data_bytes: int
    metadata_bytes: int
    max_shard_size: int
    sequential: bool = False
    params: dict[str, Any] | None
    seconds: dict[str, Range] | None = None


class Held(NamedTuple):
    """Bytes of memory, `now` and at their `peak`."""

    now: int
    peak: int


@dataclass(frozen=True, kw_only=True)
class Stats:
    """What a writer or a reader takes on this rank.

    `memory` is the sum of `buffers`, `definitions`, `step_metadata`, `caches` and `queue`.
    `variables` are those defined, or a reader's open arrays and series. `descriptors` counts open
    files, `disk_bytes` the dataset's size, and `discarded_steps` those that a full queue refused.
    `io_seconds` went into files, and `wait_seconds` into waiting for ranks, threads or steps.
    `sync_seconds` is a part of the first. The rest of a writer's time is in `copy_seconds`,
    `compress_seconds` and `metadata_seconds`.
    """

    memory: Held
    buffers: Held
    definitions: Held
    step_metadata: Held
    caches: Held
    queue: Held
    variables: int
    descriptors: int
    disk_bytes: int
    discarded_steps: int
    io_seconds: float
    wait_seconds: float
    sync_seconds: float = 0.0
    copy_seconds: float = 0.0
    compress_seconds: float = 0.0
    metadata_seconds: float = 0.0

    def across(self, comm: Comm) -> tuple[Stats, Stats]:
        """Collective. Return the least and the greatest of each number over the ranks of `comm`."""
        return (
            comm.allreduce(self, lambda a, b: _combine(min, a, b)),
            comm.allreduce(self, lambda a, b: _combine(max, a, b)),
        )


def _combine(choose: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    if isinstance(a, Stats):
        return Stats(**{key: _combine(choose, own, vars(b)[key]) for key, own in vars(a).items()})
    return Held(*map(choose, a, b)) if isinstance(a, Held) else choose(a, b)
