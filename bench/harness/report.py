"""Results as Markdown."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from harness.model import MissingError, Record, Result, Results, Row, Standing
from harness.rows import ROWS


def number(value: float) -> str:
    """Three significant digits, with no exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:.6f}".rstrip("0").rstrip(".")


def table(head: Sequence[str], lines: Sequence[Sequence[str]]) -> str:
    cells = [[cell.replace("|", r"\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in [head, ["---"] * len(head), *cells])


def measured(results: Results) -> Iterator[tuple[Row, Result]]:
    return ((row, results[name]) for name, row in ROWS.items() if name in results)


def standings(results: Results) -> Iterator[tuple[Row, Standing]]:
    for row, result in measured(results):
        for figure in row.figures:
            yield row, Standing(figure, result["records"])


def if_known(cell: Callable[[], str], otherwise: str = "") -> str:
    try:
        return cell()
    except MissingError:
        return otherwise


def verdict(standing: Standing) -> str:
    target = standing.figure.target
    if not target:
        return ""
    if any(each["error"] for each in standing.records.values() if each["role"] == "ours"):
        return "**failed**"
    return if_known(lambda: "met" if target.test(standing) else "**missed**", "not judged")


def summary_line(row: Row, standing: Standing) -> list[str]:
    figure = standing.figure
    return [
        f"[{row.name}](#{row.name}), {figure.title}",
        if_known(lambda: f"{number(standing.ours)} {figure.unit}"),
        if_known(lambda: standing.best("peer")),
        if_known(lambda: f"{number(standing.ratio('peer'))}x" if standing.ours else ""),
        if_known(lambda: f"{standing.ratio('bare'):.0%}"),
        figure.target.text if figure.target else "",
        verdict(standing),
    ]


def spread(standing: Standing, label: str) -> str:
    median = number(standing.median(label))
    samples = standing.records[label]["samples"][standing.figure.key]
    low, high = number(min(samples)), number(max(samples))
    return median if low == high else f"{median} ({low} to {high})"


def contender_line(row: Row, records: dict[str, Record], label: str) -> list[str]:
    if records[label]["error"]:
        return [label, f"failed: {records[label]['error']}", *[""] * (len(row.figures) - 1)]
    cells = [partial(spread, Standing(figure, records), label) for figure in row.figures]
    return [label, *map(if_known, cells)]


def render(results: Results) -> str:
    """A summary, and then each row's medians with their ranges."""
    head = ["Figure", "Stepwell", "Best peer", "Against it", "Of bare", "Target", "Verdict"]
    parts = [table(head, [summary_line(*each) for each in standings(results)])]

    rows_by_setting: dict[str, list[str]] = {}
    for row, result in measured(results):
        rows_by_setting.setdefault(result["setting"], []).append(row.name)
    for setting, names in rows_by_setting.items():
        which = "Measured" if len(rows_by_setting) == 1 else f"{', '.join(names)}: measured"
        parts.append(f"{which} {setting}.")

    for row, result in measured(results):
        records = result["records"]
        head = ["", *(f"{figure.title}, {figure.unit}" for figure in row.figures)]
        lines = [contender_line(row, records, label) for label in records]
        parts += [f"### {row.name}", f"{row.title}.", table(head, lines)]
    return "\n\n".join(parts) + "\n"
