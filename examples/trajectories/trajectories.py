"""Log episodes of any length to one dataset, over any number of runs, and read them back.

    python trajectories.py log episodes.sw --episodes 100    # as often as you like
    python trajectories.py replay episodes.sw

An episode is a step, so a killed logger leaves only whole ones. The dataset stays a handful of
files, and neither command holds a list of the episodes.
"""

import argparse
import math
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import stepwell as sw


def rollout(episode: int) -> dict[str, NDArray[np.generic]]:
    """Stands in for an environment and a policy."""
    random = np.random.default_rng(episode)
    length = int(random.integers(1, 100))
    return {
        "observations": random.random((length + 1, 8), np.float32),
        "actions": random.integers(4, size=length, dtype=np.int8),
        "rewards": random.random(length, np.float32),
    }


def log(path: Path, count: int) -> int:
    """Append `count` episodes, and return how many there are then."""
    with sw.open(path, "a") as out:
        for episode in range(out.step_index, out.step_index + count):
            with out.step():
                for field, values in rollout(episode).items():
                    out.write(f"episode_{episode}/{field}", values)
        return out.step_index


def scattered(count: int) -> range:
    """Numbers that, modulo `count`, give each of range(count) once, and far from in order."""
    stride = int(count * 0.618) + 1
    while math.gcd(stride, count) > 1 and count > 0:
        stride += 1
    return range(0, count * stride, stride)


def replay(path: Path) -> int:
    """Read every episode by name, out of order as a replay buffer does, and check it."""
    with sw.open(path) as ds:
        count = len(ds.steps)
        for number in scattered(count):
            episode = number % count
            for field, values in rollout(episode).items():
                if not np.array_equal(ds.read(f"episode_{episode}/{field}"), values):
                    sys.exit(f"episode {episode} has other {field} than were logged")
        return count


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["log", "replay"])
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--episodes", type=int, default=100, help="to log (default: 100)")
    args = parser.parse_args()
    try:
        count = log(args.dataset, args.episodes) if args.action == "log" else replay(args.dataset)
    except sw.Error as error:
        sys.exit(str(error))
    print(f"{count:,} episodes")


if __name__ == "__main__":
    main()
