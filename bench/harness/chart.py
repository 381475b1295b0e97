"""Stepwell's speed against the best peer's, as bars on a logarithmic axis, in SVG."""

import math
from contextlib import suppress
from html import escape

from harness.model import MissingError, Results
from harness.report import number, standings

WIDTH, LINE, TOP = 720, 18, 48
LABELS_END, LEVEL = 230, 430  # LEVEL is where the ratio is 1
DOUBLING = 45  # pixels
TICKS = (1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8, 16, 32)
AHEAD, BEHIND = "#2a7ab0", "#d9772b"


def place(ratio: float) -> float:
    return round(LEVEL + DOUBLING * math.log2(min(max(ratio, TICKS[0]), TICKS[-1])), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(words)}</text>'


def bar(y: int, label: str, ratio: float) -> list[str]:
    left, right = sorted((place(ratio), LEVEL))
    colour, value = AHEAD if ratio >= 1 else BEHIND, f"{number(ratio)}x"
    return [
        text(LABELS_END, y + 11, "end", label),
        f'<rect x="{left:g}" y="{y}" width="{right - left:.1f}" height="13" fill="{colour}"/>',
        text(right + 4, y + 11, "start", value)
        if ratio >= 1
        else text(left - 4, y + 11, "end", value),
    ]


def render(results: Results) -> str:
    ratios = {}
    for row, standing in standings(results):
        if standing.figure.is_speed and standing.figure.target:
            with suppress(MissingError):
                ratios[f"{row.name}, {standing.figure.title}"] = standing.ratio("peer")

    height = TOP + LINE * len(ratios) + 6
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(place(2), 16, "middle", "Stepwell's speed over the best peer's"),
    ]
    for tick in TICKS:
        stroke = "#444" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{place(tick):g} {TOP - 6}V{height - 6}" stroke="{stroke}"/>')
        parts.append(text(place(tick), TOP - 10, "middle", f"{tick:g}x"))
    for line, (label, ratio) in enumerate(ratios.items()):
        parts += bar(TOP + LINE * line, label, ratio)
    return "\n".join([*parts, "</svg>\n"])
