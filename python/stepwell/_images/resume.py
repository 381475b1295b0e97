"""Continues an earlier pack. The dataset is the only record of what is done.

An unfinished file gets the patches that it lacks, after whatever others have appended. Steps are
taken back only if that file is damaged, changed or gone, and only its patches would go.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import stepwell as sw
from stepwell._commands import CommandError, complain
from stepwell._errors import quote
from stepwell._images import layout, settings
from stepwell._images.files import is_unchanged
from stepwell._images.inventory import Inventory, Tail
from stepwell._images.settings import Settings

CHANGED = "it changed after it was packed, and the old patches stay; --force starts afresh"


class Earlier(NamedTuple):
    """What an earlier pack chose, and a later one must keep."""

    settings: Settings | None = None
    engine: str | None = None
    has_steps: bool = False  # Until it has, a later pack may still choose otherwise.


class Stock(NamedTuple):
    """What pack may take back: an unfinished file, and nothing before the step `floor`."""

    tail: Tail | None = None
    floor: int = 0


def find_earlier(path: str) -> Earlier:
    """Refuse a dataset that is not pack's, before anything changes in it."""
    try:
        ds = sw.open(path)
    except sw.NoDatasetError:
        return Earlier()
    with ds:
        # The first step, because a loss of power can leave the newest ones damaged.
        attrs = ds.steps[ds.first_step].attrs if ds.steps else ds.attrs
        stored = Settings.stored(attrs)
        if (attrs or ds.steps) and not stored:
            raise CommandError(f"{quote(path)} holds other data than pack's; --force replaces it")
        if not ds.steps and (not stored or stored.is_old):
            complain(f"{quote(path)} remembers no options, so it is begun with those of this run")
            stored = None
        return Earlier(stored, "hdf5" if ds.info.engine == "hdf5" else None, bool(ds.steps))


def exactly(attrs: Mapping[str, Any]) -> dict[str, object]:
    """Return something that is equal only for the same attributes, pack's own aside."""
    arrays = {name: np.asarray(v) for name, v in attrs.items() if name not in settings.ATTRIBUTES}
    return {
        name: (a.dtype, a.shape, a.tolist() if a.dtype == object else a.tobytes())
        for name, a in arrays.items()
    }


def undoes_attributes(ds: sw.Dataset, inventory: Inventory, restart_at: int) -> bool:
    """Tell whether a restart would lose any that others set after the step before it."""
    before = ds.steps[restart_at - 1].attrs if restart_at else {}
    steps = range(max(inventory.foreign_steps(restart_at).start, ds.first_step), restart_at)
    variables = (ds[name] for step in steps for name in ds.steps[step] if name in ds)
    return exactly(before) != exactly(ds.attrs) or any(
        exactly(series.attrs) != exactly(series.at(series.steps[-1]).attrs) for series in variables
    )


def take_stock(path: str, inventory: Inventory, columns: Collection[str]) -> Stock:
    """Fill the inventory."""
    with sw.open(path) as ds:
        inventory.scan(ds, columns)
        tail, end = inventory.unfinished_tail(), len(ds.steps)
        is_reachable = tail and not 0 < ds.first_step == tail.first_step
        if tail and is_reachable and not undoes_attributes(ds, inventory, tail.first_step):
            return Stock(tail, tail.first_step)
        return Stock(None, end + undoes_attributes(ds, inventory, end))


def is_stale(tail: Tail, folder: Path, files: Iterable[str]) -> bool:
    """Tell whether its file has changed or gone."""
    file = next((file for file in files if layout.image_name(file) == tail.file), None)
    try:
        return not (file and is_unchanged(folder / file, tail.stamp))
    except OSError:  # It is named when its turn comes, and may be readable next time.
        return False
