"""The part of `stepwell plot` that reads and draws (see tools/commands/plot.c)."""

from __future__ import annotations

import math
from pathlib import Path

import stepwell as sw
from stepwell._commands import Arguments, CommandError, UsageError, needing
from stepwell._errors import quote
from stepwell._plot.pictures import LARGEST_VALUE
from stepwell._plot.sampling import Request, sample


def limits(text: str) -> tuple[float | None, float | None]:
    try:
        low, high = (float(part) if part else None for part in text.split(":"))
    except ValueError:
        low = high = math.nan
    finite = all(abs(bound) <= LARGEST_VALUE for bound in (low, high) if bound is not None)
    if not finite or (low is not None and high is not None and low >= high):
        raise UsageError(f"--range takes LOW:HIGH, such as 0:1.5 or 0:, not {quote(text)}")
    return low, high


def number(text: str) -> complex:
    for kind in (int, float, complex):
        try:
            return kind(text)
        except ValueError:
            continue
    raise UsageError(f"--fill takes a number, not {quote(text)}")


def main(given: Arguments) -> int:
    dataset, name = given.operands[:2]
    steps = given.step[0] if given.step else None
    fill = None if given.fill is None else number(given.fill)
    low, high = (None, None) if given.range is None else limits(given.range)
    with sw.open(dataset) as ds:
        picture = sample(ds, Request(name, given.slice, steps, given.block, fill))
    with needing("plot", "matplotlib"):
        from stepwell._plot.drawing import Style, draw
    png = draw(picture, Style("viridis" if given.colormap is None else given.colormap, low, high))
    try:
        Path(given.staged).write_bytes(png)
    except OSError as error:
        raise CommandError(f"cannot write the output: {error.strerror}") from None
    return 0
