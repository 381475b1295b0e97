"""Runs one row's contenders in turn, round after round."""

import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from harness.contenders import Contender
from harness.lab import Lab, TrialError
from harness.model import Record, Row


@contextmanager
def noting_failure(row: Row, contender: Contender, record: Record) -> Iterator[None]:
    try:
        yield
    except TrialError as error:
        record["error"] = str(error)
        print(f"{row.name}: {contender.label} failed: {error}", file=sys.stderr)


def measure(lab: Lab, row: Row, contenders: Sequence[Contender], rounds: int) -> dict[str, Record]:
    """A contender that fails once is out of the row."""
    began = time.monotonic()
    records = {
        each.label: Record(role=each.role, settings=lab.settings(each), samples={}, error=None)
        for each in contenders
    }
    if row.prepare:
        for contender in contenders:
            with noting_failure(row, contender, records[contender.label]):
                row.prepare(lab, contender)
                (lab.evict if row.rests_cold else lab.warm)(contender)

    for number in range(rounds):
        # A trial inherits the state of the disk and the caches, so vary who comes before whom.
        for contender in contenders[:: -1 if number % 2 else 1]:
            record = records[contender.label]
            if not record["error"]:
                with noting_failure(row, contender, record):
                    run_trial(lab, row, contender, record, first=number == 0)
            if not row.prepare:
                lab.discard(contender)
    print(f"{row.name}: {time.monotonic() - began:.0f} s", file=sys.stderr)
    return records


def run_trial(lab: Lab, row: Row, contender: Contender, record: Record, first: bool) -> None:
    lab.settle()
    measures = row.trial(lab, contender, first)
    for figure in row.figures:
        if figure.key in measures:
            record["samples"].setdefault(figure.key, []).append(measures[figure.key])
