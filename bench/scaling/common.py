"""What the jobs share."""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import TypeVar

from flatness.probe import field_bytes

Result = TypeVar("Result")


def in_new_process(function: Callable[..., Result], *args: object) -> Result:
    """Call `function` where no earlier job has left memory or limits behind."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def peak() -> int:
    """The most that this process has had resident."""
    return field_bytes("/proc/self/status", "VmHWM:")


def file_sizes(dataset: Path, pattern: str = "*") -> list[int]:
    return [file.stat().st_size for file in dataset.glob(pattern)]


def expect(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"scale: wrong result: {what}")
