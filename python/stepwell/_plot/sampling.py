"""Chooses the kind of picture for a selection, and reads no more at once than it can show."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import stepwell as sw
from stepwell._commands import CommandError, UsageError, complain
from stepwell._dims import dims_of
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._plot.pictures import Axis, Grid, Labels, Line, stride_for, thinning_note
from stepwell._plot.slices import Key, Picks, as_key, resolve, spell
from stepwell._types import is_number, widened

PIECE = 1 << 20  # elements of a long line that are read at once


class Request(NamedTuple):
    name: str
    key: Key
    steps: int | slice | None
    block: int | None
    fill: complex | None


def fill_for(array: sw.Array, fill: complex | None) -> NDArray[Any] | None:
    """Round to a floating type, as dump does. An integer type must hold the number itself."""
    if fill is None:
        return None
    with contextlib.suppress(TypeError, ValueError, ArithmeticError), np.errstate(over="raise"):
        value = np.array(fill, array.dtype)
        if widened(array.dtype).kind in "fc" or value == fill:
            return value
    raise UsageError(f"--fill {fill} is no {array.type}, which is the type of {quote(array.name)}")


class Selection:
    """The request's slice of one step's array, or of one of its blocks."""

    def __init__(self, array: sw.Array, request: Request) -> None:
        self.array, self.request = array, request
        where = f"{quote(array.name)} in step {array.step}"
        if array.type in ("string", "bytes"):
            raise CommandError(f"{where} holds text; 'stepwell dump' prints it")
        if not is_number(array.dtype):
            raise CommandError(f"{where} holds no plain numbers; 'stepwell dump' prints it")
        if array.local and request.block is None:
            raise UsageError(f"{where} is local; --block picks one of {len(array.blocks)} blocks")
        self.block = None if request.block is None else array.blocks[request.block]
        self.shape: tuple[int, ...] = array.shape if self.block is None else self.block.shape
        self.picks = resolve(request.key, self.shape, array.name)
        self.spans = [pick for pick in self.picks if isinstance(pick, range)]
        if not all(self.spans):
            raise CommandError(f"the slice of {where} is empty; the shape is {self.shape}")

    def read(self, *spans: range) -> NDArray[Any]:
        """Read with `spans` in place of the first ranges. Complex gives its magnitude."""
        others = iter(spans)
        picks: Picks = tuple(p if isinstance(p, int) else next(others, p) for p in self.picks)
        if self.block is None:
            values = self.array.read(as_key(picks), fill=fill_for(self.array, self.request.fill))
        else:
            values = self.block.read(as_key(picks))
        values = np.asarray(values, widened(self.array.dtype))
        return np.asarray(np.abs(values) if self.array.dtype.kind == "c" else values)

    def axis_names(self) -> list[str]:
        try:
            dims = dims_of(self.array)
        except sw.MismatchError:
            dims = None
        return [
            f"{dims[axis]} (index)" if dims else f"axis {axis}"
            for axis, pick in enumerate(self.picks)
            if isinstance(pick, range)
        ]

    def labels(self, when: str, note: str) -> Labels:
        name, units = self.array.name, self.array.attrs.get("units")
        block = "" if self.block is None else f", block {self.block.index}"
        quantity = f"|{name}|" if self.array.dtype.kind == "c" else name
        if isinstance(units, str) and units:
            quantity += f" ({units})"
        return Labels(f"{name}{spell(self.request.key)}, {when}{block}", quantity, note)


def envelope(pieces: Iterable[NDArray[Any]]) -> tuple[float, float]:
    """The least and the greatest finite value, or NaN."""
    low = high = np.nan
    for piece in pieces:
        if len(finite := piece[np.isfinite(piece)]):
            low, high = np.fmin(low, float(finite.min())), np.fmax(high, float(finite.max()))
    return low, high


def make_line(labels: Labels, along: Axis, bounds: list[tuple[float, float]], stride: int) -> Line:
    note = f"each point spans the least to the greatest of {stride}" if stride > 1 else ""
    low, high = np.array(bounds).T
    return Line(labels._replace(note=note), along, low, high)


def as_image_or_field(values: NDArray[Any], name: str) -> NDArray[Any]:
    if values.ndim == 2 or values.dtype == np.uint8:
        return values
    if np.array_equal(values[..., 1:], values[..., :-1], equal_nan=True):
        return values[..., 0]  # Grey of over 8 bits, as pack --rgb stores it.
    if values.dtype == np.uint16:
        return np.asarray(values / 65535, "f4")
    if values.dtype.kind == "f" and ((values >= 0) & (values <= 1)).all():
        return values.astype("f4")
    raise UsageError(
        f"{quote(name)} has no colours (uint8, uint16, or floats from 0 to 1); a slice such as "
        "...,0 picks one component"
    )


def sample_step(selection: Selection) -> Line | Grid:
    spans, names = selection.spans, selection.axis_names()
    labels = selection.labels(f"step {selection.array.step}", "")
    if len(spans) <= 1:
        span = spans[0] if spans else range(1)
        stride = stride_for(len(span))
        groups = (span[first : first + stride] for first in range(0, len(span), stride))
        bounds = [
            envelope(
                selection.read(group[at : at + PIECE]).ravel() for at in range(0, len(group), PIECE)
            )
            for group in groups
        ]
        along = Axis(names[0], span[::stride]) if spans else Axis("step", [selection.array.step])
        return make_line(labels, along, bounds, stride)
    if len(spans) > 3 or (len(spans) == 3 and len(spans[2]) not in (3, 4)):
        example = ",".join(["0"] * (len(selection.shape) - 2))
        raise UsageError(
            f"{quote(selection.array.name)} has shape {selection.shape}, and a picture has two "
            f"axes; give a slice such as {example},:,:"
        )
    strides = [stride_for(len(span)) for span in spans[:2]]
    rows, columns = spans[0][:: strides[0]], spans[1][:: strides[1]]
    return Grid(
        labels._replace(note=thinning_note(*strides)),
        Axis(names[0], rows),
        Axis(names[1], columns),
        as_image_or_field(selection.read(rows, columns), selection.array.name),
    )


def sample_steps(series: sw.Series, wanted: range, request: Request) -> Line | Grid:
    within = series.steps[series.position(wanted.start) : series.position(wanted.stop)]

    def held() -> Iterator[int]:
        return filter(wanted.__contains__, within)

    count = len(within) if wanted.step == 1 else sum(1 for _ in held())
    if count == 0:
        raise CommandError(f"none of the picked steps holds {quote(series.name)}")
    first = Selection(series.at(next(held())), request)

    def select(step: int) -> Selection:
        selection = Selection(series.at(step), request)
        if selection.picks != first.picks:
            raise sw.MismatchError(
                f"{quote(series.name)} has shape {first.shape} in step {first.array.step} but "
                f"{selection.shape} in step {step}; --step picks a part of the run"
            )
        return selection

    stride = stride_for(count)
    steps = list(itertools.islice(held(), 0, None, stride))
    labels = first.labels(f"{count} step{'' if count == 1 else 's'}", "")
    if not first.spans:
        values = (select(step).read().item() for step in held())
        bounds = [envelope([np.fromiter(itertools.islice(values, stride), "f8")]) for _ in steps]
        return make_line(labels, Axis("step", steps), bounds, stride)
    if len(first.spans) > 1:
        raise UsageError(
            f"a range of steps leaves room for one more axis, and the slice of "
            f"{quote(series.name)} has {len(first.spans)}; its shape is {first.shape}"
        )
    thinning = stride_for(len(first.spans[0]))
    columns = first.spans[0][::thinning]
    return Grid(
        labels._replace(note=thinning_note(stride, thinning)),
        Axis("step", steps),
        Axis(first.axis_names()[0], columns),
        np.array([select(step).read(columns) for step in steps]),
        square=False,
    )


def patch_names(ds: sw.Dataset, image: str) -> Iterator[str]:
    return (name for name in ds.names(prefix=f"{image}/") if layout.is_patch_of(name, image))


def as_shown(pixels: NDArray[Any], patch: sw.Array, key: Key) -> tuple[NDArray[Any], str]:
    """Return a packed image's colours, or else one of its channels, with a note that says which."""
    if layout.PALETTE in patch.attrs and pixels.ndim == 2:
        pixels = np.asarray(patch.attrs[layout.PALETTE]).take(pixels, axis=0, mode="clip")
    if pixels.ndim == 2 and not key:
        return pixels, ""
    if not key and pixels.shape[2] in (3, 4) and layout.PHOTOMETRIC not in patch.attrs:
        with contextlib.suppress(UsageError):
            return as_image_or_field(pixels, patch.name), ""
    pixels = np.atleast_3d(pixels)
    channel = resolve(key or (..., 0), pixels.shape, patch.name)[2]
    return pixels[..., channel], f"channel {channel} of {pixels.shape[2]}"


def sample_packed(ds: sw.Dataset, request: Request) -> Grid:
    """Put an image together from the patches that pack cut."""
    image, key = request.name, request.key
    is_channel = len(key) == 2 and key[0] is ... and isinstance(key[1], int)
    if (key and not is_channel) or request.steps is not None or request.block is not None:
        raise UsageError(
            f"{quote(image)} is drawn whole, or one channel as ...,0; another slice, --step and "
            f"--block go with one of its patches, such as {quote(next(patch_names(ds, image)))}"
        )

    def patches() -> Iterator[tuple[sw.Array, list[int]]]:
        for name in patch_names(ds, image):
            patch = ds[name].at(ds[name].steps[-1])
            if np.shape(box := patch.attrs.get(layout.BOX, ())) != (4,):
                raise CommandError(f"{quote(name)} is not a patch: it has no attribute box")
            yield patch, [int(number) for number in box]

    height = width = area = 0
    for _, (top, left, rows, columns) in patches():
        height, width = max(height, top + rows), max(width, left + columns)
        area += rows * columns
    stride = stride_for(max(height, width))
    down, across = range(0, height, stride), range(0, width, stride)
    first, _ = next(patches())
    pixels = np.zeros((len(down), len(across), *first.shape[2:]), first.dtype)
    is_covered = np.zeros(pixels.shape[:2], bool)  # Patches may overlap, so areas cannot tell all.
    for patch, (top, left, rows, columns) in patches():
        part = patch[-top % stride : rows : stride, -left % stride : columns : stride]
        y, x = -(-top // stride), -(-left // stride)
        place = np.s_[y : y + len(part), x : x + part.shape[1]]
        pixels[place], is_covered[place] = part, True
    is_whole = area >= height * width and is_covered.all()
    values, channel = as_shown(np.abs(pixels) if pixels.dtype.kind == "c" else pixels, first, key)
    notes = [channel, thinning_note(stride, stride), "" if is_whole else "patches are missing"]
    labels = Labels(f"{image}, {width} × {height}", image, "; ".join(filter(None, notes)))
    return Grid(labels, Axis("row", down), Axis("column", across), values)


def sample(ds: sw.Dataset, request: Request) -> Line | Grid:
    if request.name not in ds and any(patch_names(ds, request.name)):
        return sample_packed(ds, request)
    series, everything = ds[request.name], range(len(ds.steps))
    if isinstance(request.steps, slice):
        wanted = everything[request.steps]
        if wanted:
            ds.steps[wanted[-1]]  # Raises if all of them were dropped.
        if wanted and request.steps.start is not None and wanted[0] < ds.first_step:
            complain(f"the steps before {ds.first_step} were dropped, and are left out")
        return sample_steps(series, wanted, request)
    step = series.steps[-1] if request.steps is None else request.steps
    selection = Selection(series.at(step), request)
    if request.steps is None and not selection.spans:
        return sample_steps(series, everything, request)
    return sample_step(selection)
