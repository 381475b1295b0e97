"""Results on disk. Saving replaces the rows that were measured, and keeps the others."""

import json
import sys
from pathlib import Path

from harness import chart, report
from harness.model import Results

BEGIN = "<!-- bench/run --update-docs writes from here -->\n"
END = "<!-- to here -->\n"


def load(path: Path) -> Results:
    try:
        results: Results = json.loads(path.read_text("utf-8"))
    except ValueError as error:
        sys.exit(f"bench/run: {path} does not hold results: {error}")
    return results


def replace_text(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.new")
    draft.write_text(text, "utf-8")
    draft.replace(path)


def save(path: Path, results: Results) -> Results:
    """Return all that the file now holds."""
    merged = load(path) | results if path.exists() else results
    path.parent.mkdir(parents=True, exist_ok=True)
    # A line for each row, so that a diff shows which were measured again.
    lines = [f"{json.dumps(name)}: {json.dumps(merged[name])}" for name in sorted(merged)]
    replace_text(path, "{\n" + ",\n".join(lines) + "\n}\n")
    return merged


def update_docs(page: Path, results: Results) -> None:
    """Rewrite the page's tables, and the chart and the results that lie beside it."""
    before, _, rest = page.read_text("utf-8").partition(BEGIN)
    _, found, after = rest.partition(END)
    if not found:
        sys.exit(f"bench/run: {page} lacks the comments that mark where the tables go")
    merged = save(page.with_suffix(".json"), results)
    picture = page.with_suffix(".svg")
    replace_text(picture, chart.render(merged))
    figure = f"![Stepwell's speed over the best peer's]({picture.name})"
    replace_text(page, f"{before}{BEGIN}\n{figure}\n\n{report.render(merged)}\n{END}{after}")
