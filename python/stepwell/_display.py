"""How a dataset and its parts look at a prompt and in a notebook.

A summary looks at a bounded number of steps and variables, and reads data only for the range of
blocks that overlap. It does not raise for a closed or damaged dataset, since debuggers and
tracebacks ask for it.
"""

from __future__ import annotations

import html
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from stepwell._dims import DIMS, dims_of
from stepwell._errors import Error, MismatchError, printable, quote

if TYPE_CHECKING:
    from stepwell._array import Array
    from stepwell._dataset import Dataset, Step
    from stepwell._series import Series

_Subject = TypeVar("_Subject")

_MOST_ROWS = 12
_STEPS_AT_EACH_END = 8
_WIDEST_CELL = 60
_MOST_ELEMENTS = 6
_ARRAY_COLUMNS = ("variable", "type", "shape", "step", "min", "max")


class Table(NamedTuple):
    """Plain, printable text. `remark` says what the rows leave out."""

    columns: tuple[str, ...]
    rows: list[tuple[str, ...]]
    remark: str = ""


def cell(text: str) -> str:
    half = _WIDEST_CELL // 2
    return printable(text if len(text) <= _WIDEST_CELL else f"{text[:half]}...{text[3 - half :]}")


def _value(value: Any) -> str:
    if isinstance(value, (str, bytes)):
        return quote(value[:_WIDEST_CELL]) + ("..." if len(value) > _WIDEST_CELL else "")
    if not isinstance(value, np.ndarray):
        return cell(str(value))
    if value.ndim > 1 or value.size > _MOST_ELEMENTS:
        return f"array of shape {value.shape}"
    return f"[{', '.join(map(_value, value))}]"


def _shape(array: Array) -> str:
    if array.local:
        return f"{len(array.blocks)} local block{'s' * (len(array.blocks) != 1)}"
    try:
        dims = dims_of(array)
    except MismatchError:
        dims = None
    if not dims:
        return str(array.shape)
    pairs = zip(dims, array.shape, strict=True)
    return f"({', '.join(f'{cell(dim)}: {length}' for dim, length in pairs)})"


def loss_of(array: Array) -> str:
    return f", error at most {array.error}" if array.error else ", JPEG" * array.jpeg


def _array_table(arrays: Iterable[Array], remark: str = "") -> Table:
    def row(array: Array) -> tuple[str, ...]:
        extremes = array._quick_range() or ()
        bounds = [f"{n:.6g}" if isinstance(n, float) else str(n) for n in extremes]
        joined = f" from row {array.first_row}" if array.joined else ""
        shape = _shape(array) + joined + loss_of(array)
        return cell(array.name), cell(array.type), shape, str(array.step), *(bounds or ("", ""))

    return Table(_ARRAY_COLUMNS, list(map(row, arrays)), remark)


def _attribute_table(attrs: Mapping[str, Any]) -> Table:
    names = [name for name in attrs if name != DIMS]
    rows: list[tuple[str, ...]] = [(cell(n), _value(attrs[n])) for n in names[:_MOST_ROWS]]
    return Table(("attribute", "value"), rows, _more(len(names)))


def _more(count: int) -> str:
    return f"and {count - _MOST_ROWS} more" if count > _MOST_ROWS else ""


def of_dataset(ds: Dataset) -> Iterator[Table]:
    if ds.closed:
        return
    # Not from ds.names(), which reads every step where there is no name index.
    steps, end = ds.steps[ds.first_step :], _STEPS_AT_EACH_END
    seen = list(steps) if len(steps) <= 2 * end else [*steps[:end], *steps[-end:]]
    newest: dict[str, Array] = {}
    if ds.info.sequential:  # It holds one step.
        steps = seen = seen[-1:]
    for step in reversed(seen):
        for array in itertools.islice(step.values(), _MOST_ROWS + 1):
            newest.setdefault(array.name, array)
    remark = ""
    if len(newest) > _MOST_ROWS:
        remark = "and more; names() gives all"
    elif len(seen) < len(steps):
        remark = f"from the first and last {end} steps; names() gives all"
    yield _array_table((newest[name] for name in sorted(list(newest)[:_MOST_ROWS])), remark)
    if ds.first_step:
        yield Table((), [], f"the steps before {ds.first_step} were dropped")
    yield _attribute_table(ds.attrs)


def of_step(step: Step) -> Iterator[Table]:
    yield _array_table(itertools.islice(step.values(), _MOST_ROWS), _more(len(step)))
    yield _attribute_table(step.attrs)


def of_series(series: Series) -> Iterator[Table]:
    ends = [series.at(step) for step in sorted({series.steps[0], series.steps[-1]})]
    yield _array_table(ends, "its first and last step" if len(series) > 2 else "")
    yield _attribute_table(series.attrs)


def of_array(array: Array) -> Iterator[Table]:
    yield _array_table([array])
    yield _attribute_table(array.attrs)


def _collect(summarize: Callable[[_Subject], Iterator[Table]], subject: _Subject) -> list[Table]:
    try:
        return [table for table in summarize(subject) if table.rows or table.remark]
    except Error as error:
        return [Table((), [], printable(str(error)))]


def as_text(
    heading: str, summarize: Callable[[_Subject], Iterator[Table]], subject: _Subject
) -> str:
    """Return the heading, and below it the subject's tables in aligned columns."""
    lines = [heading]
    for table in _collect(summarize, subject):
        rows = [tuple(map(str.upper, table.columns)), *table.rows] if table.rows else []
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [f"  {'  '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]
        lines += [f"  ({table.remark})"] if table.remark else []
    return "\n".join(lines)


def _element(tag: str, text: str) -> str:
    # In <code>, MathJax leaves a name's dollar signs and backslashes alone.
    return f'<{tag} style="text-align: left"><code>{html.escape(text)}</code></{tag}>'


def as_html(
    heading: str, summarize: Callable[[_Subject], Iterator[Table]], subject: _Subject
) -> str:
    """Return the same for a notebook, with no script and no style sheet."""
    parts = [_element("p", heading)]
    for table in _collect(summarize, subject):
        if table.rows:
            head = "".join(f'<th style="text-align: left">{name}</th>' for name in table.columns)
            rows = ("".join(_element("td", cell) for cell in row) for row in table.rows)
            body = "".join(f"<tr>{row}</tr>" for row in rows)
            parts.append(f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>")
        if table.remark:
            parts.append(_element("p", f"({table.remark})"))
    return f"<div>{''.join(parts)}</div>"
