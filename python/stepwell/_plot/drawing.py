"""Draws a picture with Matplotlib. It needs no display, and heeds no matplotlibrc."""

from __future__ import annotations

import io
import logging
import textwrap
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as Ruler
from matplotlib.figure import Figure
from numpy.typing import NDArray

from stepwell._commands import CommandError, UsageError
from stepwell._errors import printable, quote
from stepwell._plot.pictures import LARGEST_VALUE, Axis, Grid, Line

INCHES, DOTS_PER_INCH = (8, 6), 150
LINE_LENGTH, LONGEST_TEXT = 60, 170  # characters
MOST_MARKERS = 100


class Style(NamedTuple):
    colormap: str
    low: float | None
    high: float | None


def has_font_for(char: str) -> bool:
    """Add the first installed font that has the character to those in use."""
    families = mpl.rcParams["font.family"]
    fonts = [font for font in font_manager.fontManager.ttflist if font.style == "normal"]
    for font in sorted(fonts, key=lambda font: (font.name not in families, font.name)):
        # Matplotlib's own fonts for TeX and for missing characters claim what they cannot show.
        if font.weight != 400 or font.name.startswith(("cm", "Last Resort")):
            continue
        try:
            found = font_manager.get_font(font.fname).get_char_index(ord(char))
        except (OSError, RuntimeError):  # removed since Matplotlib listed it
            continue
        if found:
            if font.name not in families:
                mpl.rcParams["font.family"] = [*families, font.name]
            return True
    return False


def legible(text: str) -> str:
    """Return a user's text shortened and wrapped, with what no font can show escaped."""
    if len(text) > LONGEST_TEXT:
        text = f"{text[: LONGEST_TEXT // 2]}…{text[-LONGEST_TEXT // 2 :]}"
    text = printable(text)
    missing = {char for char in set(text) if not char.isascii() and not has_font_for(char)}
    text = "".join(ascii(char)[1:-1] if char in missing else char for char in text)
    return textwrap.fill(text, LINE_LENGTH, max_lines=4, placeholder="…")


def drawable(values: NDArray[Any]) -> NDArray[np.float64]:
    numbers = values.astype("f8")
    if (np.abs(numbers[np.isfinite(numbers)]) > LARGEST_VALUE).any():
        raise CommandError(f"values beyond {LARGEST_VALUE:g} cannot be drawn")
    return numbers


def whole_ticks(ruler: Ruler) -> None:
    ruler.set_major_locator(
        ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
    )


def place_cells(ruler: Ruler, axis: Axis) -> tuple[float, float]:
    """Return the outer edges of equal cells, and have the ticks tell their places."""
    whole_ticks(ruler)
    places = axis.places
    gaps = set(np.diff(places).tolist()) or {1}
    ruler.set_label_text(legible(axis.label) + (" (unevenly spaced)" if len(gaps) > 1 else ""))
    if len(gaps) == 1:
        gap = gaps.pop()
        return places[0] - gap / 2, places[-1] + gap / 2
    ruler.set_major_formatter(
        ticker.FuncFormatter(lambda at, _: str(places[int(at)]) if 0 <= at < len(places) else "")
    )
    return -0.5, len(places) - 0.5


def limits(style: Style, values: NDArray[Any]) -> tuple[float | None, float | None]:
    """Refuse one bound that lies past all values, where Matplotlib would turn the scale over."""
    finite = values[np.isfinite(values)]
    if len(finite) and (style.low is None) != (style.high is None):
        low = finite.min() if style.low is None else style.low
        high = finite.max() if style.high is None else style.high
        if low >= high:
            raise CommandError(f"the values, {finite.min():g} to {finite.max():g}, miss --range")
    return style.low, style.high


def draw_line(axes: Axes, line: Line, style: Style) -> None:
    places, low, high = np.array(line.along.places, "f8"), drawable(line.low), drawable(line.high)
    if np.array_equal(low, high, equal_nan=True):
        # A point between two gaps has no line to show it.
        known = np.pad(np.isfinite(low), 1)
        marked = (len(places) <= MOST_MARKERS) | ~(known[:-2] | known[2:])
        axes.plot(places, low, marker=".", markevery=marked.tolist())
    else:
        axes.fill_between(places, low, high, color="C0", linewidth=1.2)
    axes.set_ylim(*limits(style, np.concatenate([low, high])))
    axes.set(xlabel=legible(line.along.label), ylabel=legible(line.labels.quantity))
    axes.grid(alpha=0.3)
    whole_ticks(axes.xaxis)


def draw_grid(figure: Figure, axes: Axes, grid: Grid, style: Style) -> None:
    def span(axis: Axis) -> int:
        return abs(axis.places[-1] - axis.places[0]) + 1

    left, right = place_cells(axes.xaxis, grid.columns)
    top, bottom = place_cells(axes.yaxis, grid.rows)
    square = grid.square and 1 / 8 <= span(grid.rows) / span(grid.columns) <= 8
    placing: dict[str, Any] = {
        "extent": (left, right, bottom, top),
        "aspect": "equal" if square else "auto",
    }
    if grid.values.ndim == 3:
        axes.imshow(grid.values, **placing)
        return
    values = drawable(grid.values)
    low, high = limits(style, values)
    colours = mpl.colormaps[style.colormap].with_extremes(bad="lightgrey")
    image = axes.imshow(values, colours, vmin=low, vmax=high, interpolation="nearest", **placing)
    below = low is not None and bool((values < low).any())
    above = high is not None and bool((values > high).any())
    extend = ("neither", "min", "max", "both")[below + 2 * above]
    figure.colorbar(image, label=legible(grid.labels.quantity), extend=extend)


def draw(picture: Line | Grid, style: Style) -> bytes:
    """Return a PNG file's content."""
    if style.colormap not in mpl.colormaps:
        raise UsageError(
            f"{quote(style.colormap)} is no colormap of Matplotlib, as gray and RdBu are"
        )
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    mpl.rcdefaults()
    mpl.rcParams.update({"text.parse_math": False, "font.family": ["DejaVu Sans"]})
    title, note = legible(picture.labels.title), picture.labels.note
    figure = Figure(INCHES, DOTS_PER_INCH, layout="compressed")
    axes = figure.add_subplot()
    if isinstance(picture, Line):
        draw_line(axes, picture, style)
    else:
        draw_grid(figure, axes, picture, style)
    axes.set_title(f"{title}\n({note})" if note else title)
    png = io.BytesIO()
    figure.savefig(png, format="png", bbox_inches="tight", metadata={"Title": title})
    return png.getvalue()
