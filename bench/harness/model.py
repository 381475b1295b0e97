"""A row is a piece of work. Each trial of it gives figures, and a figure may have a target."""

import math
import statistics
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypedDict

from harness.contenders import Contender, Role
from harness.lab import Lab, Measures

BARE_SHARE = 0.85


class Record(TypedDict):
    """What one contender did in one row."""

    role: Role
    settings: dict[str, object]
    samples: dict[str, list[float]]  # by figure, one for each round
    error: str | None


class Result(TypedDict):
    setting: str  # when, where and with what it was measured
    records: dict[str, Record]  # by label


Results = dict[str, Result]  # by row


class MissingError(Exception):
    """The contender to compare with did not run, or failed."""


@dataclass(frozen=True)
class Standing:
    """How the contenders compare in one figure. A ratio above 1 favours Stepwell."""

    figure: "Figure"
    records: dict[str, Record]

    def median(self, label: str) -> float:
        record = self.records.get(label)
        if not record or record["error"] or self.figure.key not in record["samples"]:
            raise MissingError
        return statistics.median(record["samples"][self.figure.key])

    def best(self, role: Role, prefix: str = "") -> str:
        """The label of the best in a role, among those whose labels start with the prefix."""
        labels = [
            label
            for label, record in self.records.items()
            if record["role"] == role and label.startswith(prefix)
            if not record["error"] and self.figure.key in record["samples"]
        ]
        if not labels:
            raise MissingError
        return (min if self.figure.less_is_better else max)(labels, key=self.median)

    @property
    def ours(self) -> float:
        return self.median(self.best("ours"))

    def ratio(self, role: Role, prefix: str = "") -> float:
        theirs = self.median(self.best(role, prefix))
        over, under = (theirs, self.ours) if self.figure.less_is_better else (self.ours, theirs)
        return over / under if under else math.inf


@dataclass(frozen=True)
class Target:
    text: str
    test: Callable[[Standing], bool]

    def __and__(self, other: "Target") -> "Target":
        return Target(f"{self.text} and {other.text}", lambda s: self.test(s) and other.test(s))

    def __or__(self, other: "Target") -> "Target":
        return Target(f"{self.text}, or {other.text}", lambda s: other.test(s) or self.test(s))

    def or_near_bare(self) -> "Target":
        return self | share_of_bare(BARE_SHARE)


def times(factor: float, rival: str = "the best peer", prefix: str = "") -> Target:
    text = f"level with {rival}" if factor == 1 else f"{factor:g}x {rival}"
    return Target(text, lambda s: s.ratio("peer", prefix) >= factor)


def share_of_bare(share: float) -> Target:
    return Target(f"{share:.0%} of bare", lambda s: s.ratio("bare") >= share)


def at_most(limit: float) -> Target:
    return Target(f"at most {limit:g}", lambda s: s.ours <= limit)


@dataclass(frozen=True)
class Figure:
    key: str
    title: str
    unit: str
    target: Target | None = None
    less_is_better: bool = False

    @property
    def is_speed(self) -> bool:
        return self.unit.endswith("/s") or self.unit == "ms"


@dataclass(frozen=True)
class Row:
    name: str
    title: str
    figures: Sequence[Figure]
    contenders: Sequence[Contender]
    # The flag is set in the first round, in which a trial reads back all that it wrote.
    trial: Callable[[Lab, Contender, bool], Measures]
    # Writes a dataset for all of a contender's trials. Without it, each trial starts with none.
    prepare: Callable[[Lab, Contender], object] | None = None
    rests_cold: bool = False  # between trials, the prepared dataset is out of the page cache
    rounds: int = 3
    disk_gb: float = 2
    timeout: int = 120  # seconds for each program
    optional: bool = False
    surroundings: Callable[[Lab], AbstractContextManager[object]] = nullcontext  # such as a server

    @property
    def needs_peers(self) -> bool:
        return all(each.is_foreign for each in self.contenders)
