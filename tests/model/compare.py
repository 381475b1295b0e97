"""Compares all that Stepwell's reader tells of a dataset with what it should hold."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from random import Random
from typing import Any

import numpy as np
from contents import Array, Block, Contents, changed, real_numbers
from values import (
    Difference,
    dtype_of,
    exact,
    random_array,
    require,
    same,
    same_attributes,
    same_values,
)

import stepwell as sw


@contextlib.contextmanager
def at(place: str) -> Iterator[None]:
    """Adds to a difference where it was found."""
    try:
        yield
    except Difference as difference:
        difference.args = (f"{place}: {difference}",)
        raise


def comparable(value: np.generic) -> Any:
    """Python's numbers compare exactly across types. Times stay NumPy's."""
    return value if value.dtype.kind in "Mm" else value.item()


def range_of(*numbers: np.ndarray) -> tuple[Any, Any] | None:
    ends = [comparable(end) for some in numbers if some.size for end in (some.min(), some.max())]
    return (min(ends), max(ends)) if ends else None


def holds(numbers: np.ndarray, value: Any) -> bool:
    return value in map(comparable, np.unique(numbers))


def can_hold(numbers: np.ndarray, value: Any) -> bool:
    ends = range_of(numbers)
    return ends is not None and ends[0] <= value <= ends[1]


def sought(random: Random, array: Array) -> list[Any]:
    """Values for `find`: one that is read, one that may be hidden, and the fill value."""
    sources = [array.numbers, real_numbers(random.choice(array.blocks).values)]
    if array.form.fill is not None:
        sources.append(real_numbers(np.asarray(array.form.fill, array.blocks[0].values.dtype)))
    values = [comparable(random.choice(numbers)) for numbers in sources if numbers.size]
    return [int(value) if isinstance(value, bool) else value for value in values]


def random_key(random: Random, shape: tuple[int, ...]) -> tuple[Any, ...]:
    def along(length: int) -> Any:
        if length and random.random() < 0.2:
            return random.randrange(length)
        low, high = sorted(random.randint(0, length) for _ in range(2))
        return random.choice([slice(low, high + 1), slice(low, None, 2), slice(high, None, -3)])

    return (*map(along, shape), ...)


def compare_values(found: sw.Array, array: Array, random: Random) -> None:
    same("shape", found.shape, array.form.shape)
    gaps = array.owners < 0
    same("covered", found.covered, not gaps.any())
    for key in (..., random_key(random, array.form.shape)):
        if array.form.fill is None and gaps[key].any():
            with contextlib.suppress(sw.GapError):
                raise Difference(f"{key} has a gap, but reads as {found[key]!r}")
        else:
            same_values(f"values at {key}", found[key], array.read()[key])
    for name in () if gaps.any() else dtype_of(array.form.type).names or ():
        field, values = found.field(name), array.read()[name]
        key = random_key(random, values.shape)
        same_values(f"field {name!r} at {key}", field[key], values[key])
        same(f"range of field {name!r}", field.range, range_of(real_numbers(values)))
    if gaps.any():
        fill = random_array(random, array.form.type, ())[()]
        same_values("values with a fill", found.read(..., fill=fill), array.read(fill))


def compare_blocks(found: sw.Array, array: Array, is_copy: bool) -> None:
    """A block that a later put of the whole array hid may be left out."""
    if is_copy and array.form.layout != "local":
        return

    def summary(block: Block) -> tuple[Any, ...]:
        return None if is_copy else block.rank, block.start, exact(block.values)

    hidden = 0
    for index, block in enumerate(array.blocks):
        if array.form.layout == "global" and block.values.shape == array.form.shape:
            hidden = index
    listed = list(found.blocks)
    blocks = [Block(block.rank, block.start, block[...]) for block in listed]
    expected, summaries = [*map(summary, array.blocks)], [*map(summary, blocks)]
    extra = max(len(summaries) - len(expected[hidden:]), 0)
    same("blocks", summaries[extra:], expected[hidden:])
    earlier = iter(expected[:hidden])
    require(all(block in earlier for block in summaries[:extra]), "a block was never put")
    for index, (stored, block) in enumerate(zip(listed, blocks, strict=True)):
        same(f"range of block {index}", stored.range, range_of(real_numbers(block.values)))


def compare_find(found: sw.Array, array: Array, value: Any) -> None:
    """It misses no element, and finds nothing outside the array's range."""
    blocks = list(found.find(value, value))
    if not can_hold(array.numbers, value):
        same(f"find({value})", blocks, [])
    elif array.form.layout == "local":
        numbers = [real_numbers(block.values) for block in array.blocks]
        expected = [index for index, some in enumerate(numbers) if can_hold(some, value)]
        same(f"find({value})", [block.index for block in blocks], expected)
    else:
        readable = (array.owners >= 0) | (array.form.fill is not None)
        missed = np.asarray(readable & (array.read() == value))
        for block in blocks:
            missed[Block(0, block.start, np.empty(block.shape)).box] = False
        require(not missed.any(), f"find({value}) misses {np.argwhere(missed)[:3].tolist()}")


def compare_array(found: sw.Array, array: Array, is_copy: bool, random: Random) -> None:
    form = array.form
    same("type and axes", (found.type, found.ndim), (form.type, len(form.shape)))
    same("local", found.local, form.layout == "local")
    same("first row", found.first_row, array.first_row)
    same_values("fill", found.fill, form.fill)
    same_attributes("in its step", found.attrs, array.attrs)
    if form.layout != "local":
        compare_values(found, array, random)
    compare_blocks(found, array, is_copy)
    same("range", found.range, range_of(array.numbers))
    for value in sought(random, array):
        compare_find(found, array, value)


def compare_rows(series: sw.Series, arrays: dict[int, Array], random: Random) -> None:
    first, *_, last = [*arrays.values()] * 2
    rows = series.rows
    same("rows", (rows.first, len(rows)), (first.first_row, last.first_row + last.form.shape[0]))
    for step, array in arrays.items():
        if array.form.shape[0]:
            row = random.randrange(array.form.shape[0])
            number = array.first_row + row
            same(f"step of row {number}", rows.step_of(number), step)
            same_values(f"row {number}", rows[number], array.read()[row])


def compare_series_range(series: sw.Series, arrays: dict[int, Array], random: Random) -> None:
    types = {array.form.type for array in arrays.values()}
    if len(types) > 1 and any(dtype_of(type).kind in "Mm" for type in types):
        with contextlib.suppress(sw.MismatchError):
            raise Difference(f"{types} have the range {series.range}")
        return
    same("range", series.range, range_of(*(array.numbers for array in arrays.values())))
    if any(dtype_of(type).names for type in types):  # Records are searched by field.
        return
    for value in sought(random, random.choice(list(arrays.values()))):
        found = set(series.find(value, value))
        for step, array in arrays.items():
            if step in found:
                require(can_hold(array.numbers, value), f"find({value}) gives step {step}")
            else:
                require(not holds(array.numbers, value), f"find({value}) misses step {step}")


def compare_series(series: sw.Series, arrays: dict[int, Array], random: Random) -> None:
    same("steps", list(series.steps), list(arrays))
    compare_series_range(series, arrays, random)
    forms = {array.form[:3] for array in arrays.values()}
    if all(layout == "joined" for _, layout, _ in forms):
        compare_rows(series, arrays, random)
    (type, layout, _), *others = forms
    if layout != "local" and not others:
        fill = random_array(random, type, ())[()]
        stacked = np.stack([array.read(fill) for array in arrays.values()])
        key = random_key(random, stacked.shape)
        same_values(f"values at {key}", series.read(key, fill=fill), stacked[key])


def compare(path: str, contents: Contents, random: Random) -> int:
    """Return the dataset's first step."""
    with sw.open(path) as ds, at(path):
        same("steps", len(ds.steps), len(contents.steps))
        require(ds.first_step <= contents.droppable, f"it starts at step {ds.first_step}")
        by_name: dict[str, dict[int, Array]] = {}
        for index, step in list(enumerate(contents.steps))[ds.first_step :]:
            found = ds.steps[index]
            same(f"names in step {index}", list(found), sorted(step.arrays))
            same_attributes(f"step {index}", found.attrs, step.attrs)
            for name, array in step.arrays.items():
                by_name.setdefault(name, {})[index] = array
                with at(f"step {index}, {name!r}"):
                    compare_array(found[name], array, contents.is_copy, random)
        same_attributes("newest", ds.attrs, contents.attrs)
        for name in set(ds.names()) - set(by_name):  # It may have outlived its step.
            held = {
                i: step.arrays[name] for i, step in enumerate(contents.steps) if name in step.arrays
            }
            require(bool(held) and held[max(held)].first_row is None, f"it has {name!r}")
            by_name[name] = {max(held): held[max(held)]}
        same("names", list(ds.names()), sorted(by_name))
        for name, arrays in by_name.items():
            with at(f"all steps, {name!r}"):
                newest = changed(arrays[max(arrays)].attrs, contents.late.get(name, {}))
                same_attributes("by name", ds[name].attrs, newest)
                compare_series(ds[name], arrays, random)
        return ds.first_step
