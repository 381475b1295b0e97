"""Holds each of the two readers to what a story says."""

from collections import Counter

import numpy as np
import plain_reader
import pytest
from stories import first_step, outcome, steps_by_name

import stepwell as sw


def exact(value):
    """A form of a scalar or an array that is equal only for the same type, shape and bits."""
    array = np.array(value, object if isinstance(value, (str, bytes)) else None)
    if array.dtype.names:
        return array.shape, [(name, exact(array[name])) for name in array.dtype.names]
    if array.dtype == object:
        content = [exact(item) if isinstance(item, np.ndarray) else item for item in array.flat]
    elif array.dtype.char in "gG":  # which may have padding
        content = [repr(item) for item in array.flat]
    else:
        content = array.tobytes()
    return array.dtype, array.shape, content


def exact_attrs(attrs):
    return {name: exact(value) for name, value in attrs.items()}


def value_range(arrays):
    dtype = arrays[0].dtype
    if dtype.name == "bfloat16":
        arrays = [values.astype("f4") for values in arrays]
    elif dtype.kind in "cOV" or dtype.char == "g":
        return None
    with np.errstate(invalid="ignore"):  # signalling NaNs
        known = np.concatenate([values.ravel() for values in arrays])
        known = known[~np.isnan(known)]
    if not known.size:
        return None
    ends = known.min(), known.max()
    return ends if dtype.kind in "Mm" else tuple(end.item() for end in ends)


def readable(variable):
    """Arrays that together hold the values that reads can return."""
    if variable.shape is None:
        return [put.values for put in variable.puts]
    values, known = variable.paint()
    return [values[known]]


def check_variable(got, expected, gap_error):
    assert (got.shape, got.local) == (expected.shape, expected.shape is None)
    assert exact(got.fill) == exact(expected.fill)
    assert exact_attrs(got.attrs) == exact_attrs(expected.attrs)
    # A put of the whole variable may leave out the blocks before it.
    puts = expected.blocks[-len(got.blocks) :]
    assert len(puts) == len(expected.puts) or puts[0].values.shape == expected.shape
    if isinstance(got, sw.Array):
        assert got.range == value_range(readable(expected))
    for block, put in zip(got.blocks, puts, strict=True):
        assert (block.rank, block.start) == (put.rank, put.start)
        assert block.range == value_range([put.values])
        assert exact(block.read()) == exact(put.values)
    if got.local:
        return
    if (array := expected.assemble()) is None:
        with pytest.raises(gap_error):
            got.read()
    else:
        assert exact(got.read()) == exact(array)


def count_rows(step):
    return Counter({name: rows.shape[0] for name, rows in step.variables.items() if rows.joined})


def check_steps(dataset, story, gap_error):
    steps, attrs = outcome(story)
    assert exact_attrs(dataset.attrs) == exact_attrs(attrs)
    first = first_step(story)
    assert dataset.first_step == first
    rows = Counter()
    for step in steps[:first]:
        rows += count_rows(step)
    for got, expected in zip(dataset.steps, steps[first:], strict=True):
        assert list(got) == sorted(expected.variables)
        assert exact_attrs(got.attrs) == exact_attrs(expected.attrs)
        for name, variable in expected.variables.items():
            check_variable(got[name], variable, gap_error)
            assert got[name].first_row == (rows[name] if variable.joined else None)
        rows += count_rows(expected)
    return steps_by_name(steps, first)


def check_plain_reader(path, story):
    dataset = plain_reader.Dataset(path)
    assert check_steps(dataset, story, LookupError) == dataset.names()


def check_library(path, story):
    with sw.open(path) as dataset:
        names = check_steps(dataset, story, sw.GapError)
        # An append keeps the last value that an earlier writer had defined.
        steps, _ = outcome(story)
        for name in set(dataset.names()) - set(names):
            last = steps_by_name(steps, 0)[name][-1]
            assert last < len(outcome(story[:-1])[0])
            check_variable(dataset[name].at(last), steps[last].variables[name], sw.GapError)
            names[name] = [last]
        assert list(dataset.names()) == sorted(names)
        assert {name: list(dataset[name].steps) for name in names} == names
