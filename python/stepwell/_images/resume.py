"""Continues an earlier pack. The dataset is the only record of what is done.

An unfinished file gets the patches that it lacks, after whatever others have appended. Steps are
taken back only if that file has changed or gone, and nothing but its patches would go with them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._images.files import Decoded, decode, is_unchanged
from stepwell._images.inventory import Inventory, Packed, Tail

CHANGED = "it changed after it was packed, and the old patches stay; --force starts afresh"


class Earlier(NamedTuple):
    """What an earlier pack chose, and a later one must keep."""

    size: int | None = None
    engine: str | None = None


def find_earlier(path: str) -> Earlier:
    """Refuse a dataset that is not pack's, before anything changes in it."""
    try:
        ds = sw.open(path)
    except sw.NoDatasetError:
        return Earlier()
    with ds:
        # The first step, because a loss of power can leave the newest ones damaged.
        attrs = ds.steps[ds.first_step].attrs if ds.steps else ds.attrs
        size = attrs.get(layout.PATCH_SIZE)
        if (attrs or ds.steps) and not (isinstance(size, (int, np.integer)) and size > 0):
            raise CommandError(f"{quote(path)} holds other data than pack's; --force replaces it")
        return Earlier(
            int(size) if size and ds.steps else None, "hdf5" if ds.info.engine == "hdf5" else None
        )


def exactly(attrs: Mapping[str, Any]) -> dict[str, object]:
    """Return something that is equal only for the same attributes, pack's own aside."""
    arrays = {name: np.asarray(v) for name, v in attrs.items() if name != layout.PATCH_SIZE}
    return {
        name: (a.dtype, a.shape, a.tolist() if a.dtype == object else a.tobytes())
        for name, a in arrays.items()
    }


def undoes_attributes(ds: sw.Dataset, tail: Tail) -> bool:
    """Tell whether a restart would lose any that others set after the step before the tail."""
    before = ds.steps[tail.first_step - 1].attrs if tail.first_step else {}
    steps = range(max(tail.foreign_steps.start, ds.first_step), tail.foreign_steps.stop)
    variables = (ds[name] for step in steps for name in ds.steps[step])
    return exactly(before) != exactly(ds.attrs) or any(
        exactly(series.attrs) != exactly(series.at(series.steps[-1]).attrs) for series in variables
    )


def take_stock(path: str, inventory: Inventory, folder: Path, files: Iterable[str]) -> int | None:
    """Fill the inventory, and return the step from which the dataset must be taken back, if any."""
    with sw.open(path) as ds:
        inventory.scan(ds)
        tail = inventory.unfinished_tail()
        if tail is None or 0 < ds.first_step == tail.first_step or undoes_attributes(ds, tail):
            return None
    file = next((file for file in files if layout.image_name(file) == tail.file), None)
    try:
        if file and is_unchanged(folder / file, tail.stamp):
            return None
    except OSError:  # It is named when its turn comes, and may be readable next time.
        return None
    inventory.forget(tail.file)
    return tail.first_step


def decode_rest(folder: Path, work: tuple[str, Packed]) -> Decoded:
    """Decode a file for the patches that it lacks. They must come from the same content."""
    file, packed = work
    decoded = decode(folder, file)
    if decoded.stamp and packed.stamp and decoded.stamp[:2] != packed.stamp[:2]:
        return Decoded({}, remark=f"skipped {quote(file)}: {CHANGED}")
    return decoded._replace(taken=packed.parts)
