"""Runs Stepwell's side of each row from two checkouts in turn, and gives the ratios."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from harness.contenders import Contender
from harness.lab import Lab, Measures, TrialError
from harness.main import CACHE, ROOT, positive, select
from harness.model import Row


def trials(row: Row, contender: Contender, labs: list[Lab], rounds: int) -> list[list[Measures]]:
    """For each lab, its measures in each round."""
    found: list[list[Measures]] = [[] for _ in labs]
    for lab in labs:
        if row.prepare:
            row.prepare(lab, contender)
            (lab.evict if row.rests_cold else lab.warm)(contender)
    for number in range(rounds):
        for lab, own in list(zip(labs, found, strict=True))[:: -1 if number % 2 else 1]:
            lab.settle()
            own.append(row.trial(lab, contender, False))
            if not row.prepare:
                lab.discard(contender)
    return found


def compare(row: Row, contender: Contender, other: Path, rounds: int) -> None:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=CACHE) as scratch:
        labs = []
        for name, root in [("this", ROOT), ("that", other)]:
            (folder := Path(scratch, name)).mkdir()
            python = root / ".venv/bin/python"
            labs.append(Lab(folder, root / "build", python, root, {}, False, row.timeout, False))
        this, that = trials(row, contender, labs, rounds)
    for figure in row.figures:
        if figure.key not in this[0]:
            continue
        pairs = [(a[figure.key], b[figure.key]) for a, b in zip(this, that, strict=True)]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        ratios = [b / a if figure.less_is_better else a / b for a, b in pairs if a and b] or [1]
        print(
            f"| {row.name} | {contender.label} | {figure.title}, {figure.unit} | {ours:.4g} | "
            f"{theirs:.4g} | {statistics.median(ratios):.2f} "
            f"({min(ratios):.2f} to {max(ratios):.2f}) |",
            flush=True,
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="bench/compare",
        description="Compare Stepwell here with another checkout. scripts/setup must have built "
        "both. A ratio is the median over rounds, and above 1 favours this checkout.",
    )
    parser.add_argument("other", type=Path, metavar="CHECKOUT")
    parser.add_argument("rows", nargs="*", metavar="ROW", help="as for bench/run")
    parser.add_argument("--rounds", type=positive, default=5, metavar="N")
    options = parser.parse_args()
    rows = select(parser, options.rows)
    CACHE.mkdir(parents=True, exist_ok=True)
    print("| Row | Contender | Figure | Here | There | Ratio |\n|---|---|---|--:|--:|--:|")
    try:
        for row in rows:
            for contender in row.contenders:
                if contender.library == "stepwell":
                    compare(row, contender, options.other.resolve(), options.rounds)
    except (OSError, TrialError) as error:
        sys.exit(f"bench/compare: {error}")
    return 0
