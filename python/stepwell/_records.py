"""Small immutable results."""

from __future__ import annotations

from typing import Any, NamedTuple


class Range(NamedTuple):
    """The least and the greatest value, exactly, NaN aside."""

    min: int | float
    max: int | float


class DatasetInfo(NamedTuple):
    """How a dataset is stored."""

    engine: str
    format: int
    closed: bool
    steps: int
    durable_steps: int
    shards: int
    data_bytes: int
    metadata_bytes: int
    params: dict[str, Any] | None
