"""A writer and a follower at once. Each step holds its number and the time at which it began."""

import random
import time
from pathlib import Path

import numpy as np

from workloads import Measures, Store, expect

GAP_SECONDS = (0.02, 0.06)
PATIENCE_SECONDS = 30


def flag(store: Store, event: str) -> Path:
    return Path(f"{store.path}.{event}")


def wait_for(path: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not path.exists():
        if time.monotonic() > deadline:
            raise SystemExit("error: the other process did not start")
        time.sleep(0.01)


def write(store: Store, steps: int, idle_seconds: float) -> Measures:
    """Write a step to meet on, `steps` more at uneven gaps, and a last one after an idle time."""
    gaps = random.Random(5)
    pauses = [*(gaps.uniform(*GAP_SECONDS) for _ in range(steps)), idle_seconds]
    writer = store.writer()
    writer.append("clock", np.array([0, time.monotonic()]))
    flag(store, "written").touch()
    wait_for(flag(store, "followed"))
    for number, pause in enumerate(pauses, 1):
        time.sleep(pause)
        writer.append("clock", np.array([number, time.monotonic()]))
    writer.close()
    return {}


def follow(store: Store, steps: int, idle_seconds: float) -> Measures:
    wait_for(flag(store, "written"))
    arrivals = []
    for number, began in store.follow(store.path, store.settings, "clock"):
        arrivals.append((number, began, time.monotonic(), time.process_time()))
        if number == 0:
            flag(store, "followed").touch()
    numbers, sent, received, cpu = np.array(arrivals).T
    expect(numbers, np.arange(steps + 2.0))
    delays_ms = (received - sent)[1:] * 1e3
    return {
        "median_ms": float(np.median(delays_ms)),
        "slowest_ms": float(delays_ms.max()),
        "idle_percent": 100 * (cpu[-1] - cpu[-2]) / (received[-1] - received[-2]),
    }
