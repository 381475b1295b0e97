"""Which steps and names an open asks for, in memory that the dataset's size does not affect."""

from __future__ import annotations

import bisect
import itertools
import operator
import re
from collections.abc import Iterable, Iterator

import stepwell as sw
from stepwell._convert import glob_matches
from stepwell._errors import quote
from stepwell._xarray.columns import steps_shown

MOST_NAMES = 1000


def choose_steps(ds: sw.Dataset, steps: int | slice | range | None) -> range:
    everything = range(len(ds.steps))
    if steps is None:
        return everything[ds.first_step :]
    if isinstance(steps, range):
        steps = slice(steps.start, steps.stop, steps.step)
    try:
        if not isinstance(steps, slice):
            number = ds.steps[operator.index(steps)].index
            return range(number, number + 1)
        chosen = everything[steps]
    except (TypeError, ValueError):
        raise sw.ArgumentError(f"steps takes a number or a slice, not {quote(steps)}") from None
    if chosen.step > 0:
        chosen = chosen[bisect.bisect_left(chosen, ds.first_step) :]
    if not chosen or chosen.step < 0:
        raise sw.ArgumentError(
            f"steps={steps} must pick some of {everything[ds.first_step :]}, in order"
        )
    return chosen


def as_list(names: str | Iterable[str] | None) -> list[str]:
    listed = [names] if isinstance(names, str) else list(() if names is None else names)
    if not all(isinstance(name, str) for name in listed):
        raise sw.TypeMismatchError(f"expected names, not {quote(names)}")
    return listed


def matching(ds: sw.Dataset, glob: str, steps: range) -> Iterator[str]:
    """Yield the names that match and are in one of the steps. A name may come twice."""
    prefix = re.split(r"[*?[\\]", glob, maxsplit=1)[0]
    whole = len(steps) == len(ds.steps) - ds.first_step
    if glob == "*" and not whole and not 0 < ds.first_step == steps[0]:
        # The first steps often settle it, and spare going through every name of the dataset.
        names = itertools.chain.from_iterable(ds.steps[step] for step in steps)
        yield from itertools.islice(names, 20 * MOST_NAMES)
        if next(names, None) is None:
            return
    pattern = glob.encode(errors="surrogatepass")
    for name in ds.names(prefix):
        matches = glob_matches(pattern, name.encode())
        if matches and (whole or len(steps_shown(ds, ds[name], steps))):
            yield name


def choose_names(
    ds: sw.Dataset, variables: str | Iterable[str] | None, dropped: set[str], steps: range
) -> dict[str, bool]:
    """Return the names, and for each whether it was spelt out."""
    spelt, matched = set(), set()
    for item in ["*"] if variables is None else as_list(variables):
        if variables is not None and item in ds:
            spelt.add(item)
            continue
        found = variables is None
        for name in matching(ds, item, steps):
            found = True
            if name not in dropped:
                matched.add(name)
            if len(matched) > MOST_NAMES:
                raise sw.ArgumentError(
                    f"dataset {quote(ds.path)}: that would be over {MOST_NAMES} variables; choose "
                    f"some with steps= or variables=, as in variables=[{quote(name)}], or go "
                    "through them with stepwell.open"
                )
        if not found:
            raise sw.NoVariableError(f"dataset {quote(ds.path)}: no variable matches {quote(item)}")
    return {name: name in spelt for name in sorted((spelt | matched) - dropped)}
