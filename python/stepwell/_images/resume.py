"""Continues an earlier pack. The dataset is the only record of what is done.

Steps are atomic and a file's patches are consecutive, so only the last file can be unfinished. It
is taken back and stored again. After that, a file is done if and only if its first patch is there.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import stepwell as sw
from stepwell._commands import CommandError
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._images.files import Stamp
from stepwell._images.team import Team


class Earlier(NamedTuple):
    """What an earlier pack chose, and a later one must keep."""

    size: int | None = None
    engine: str | None = None


def foreign(path: str) -> CommandError:
    return CommandError(f"{quote(path)} holds other data than pack's; --force replaces it")


def find_earlier(path: str) -> Earlier:
    """Refuse a dataset that is not pack's, before anything changes in it."""
    try:
        ds = sw.open(path)
    except sw.NoDatasetError:
        return Earlier()
    with ds:
        # The first step, because a loss of power can leave the newest ones damaged.
        attrs = ds.steps[ds.first_step].attrs if ds.steps else ds.attrs
        if layout.PATCH_SIZE not in attrs and (attrs or ds.steps):
            raise foreign(path)
        size = int(attrs[layout.PATCH_SIZE]) if ds.steps else None
        return Earlier(size, "hdf5" if ds.info.engine == "hdf5" else None)


def count_finished_steps(path: str) -> int:
    with sw.open(path) as ds:
        last = ds.steps[-1]
        part = next(iter(last.values())).attrs.get(layout.PART) if len(last) == 1 else None
        if part is None:
            raise foreign(path)
        index, count = map(int, part)
        return len(ds.steps) if index + 1 == count else last.index - index


def open_to_continue(open_writer: Callable[[int | None], sw.Writer], team: Team) -> sw.Writer:
    """Collective. `open_writer` appends, from a step or else at the end."""
    # Appending comes first: it takes the lock, and cuts off what a loss of power damaged.
    out = open_writer(None)
    if out.step_index == 0:
        return out
    with out:
        finished = team.ask_first(lambda: count_finished_steps(out.path))
    out = open_writer(finished)
    if out.step_index != finished:
        out.close()
        raise CommandError("pack chooses restart_at itself; remove it from STEPWELL_CONFIG")
    return out


def stored_stamp(ds: sw.Dataset, file: str) -> Stamp | None:
    """Return the stamp of a file that is done."""
    try:
        first = ds[layout.patch_name(layout.image_name(file))]
    except (sw.NoVariableError, sw.ArgumentError):  # The latter for too long a name.
        return None
    return Stamp(*map(int, first.attrs[layout.SOURCE]))
