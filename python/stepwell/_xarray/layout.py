"""Sorts variables into groups by the slashes in their names, and names their dimensions."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, NamedTuple

import stepwell as sw
from stepwell._casting import is_same
from stepwell._errors import quote
from stepwell._xarray.assembly import Assembly, Entry
from stepwell._xarray.columns import Steps

if TYPE_CHECKING:
    from xarray.backends import CachingFileManager

STEP = "step"


def prefix_of(name: str) -> str:
    """Return the part of a name, or of a group's prefix, that names the group around it."""
    return name[: name.rfind("/", 0, -1) + 1]


def group_path(assembly: Assembly) -> str:
    return "/" + assembly.prefix.strip("/")


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def sort_into_groups(
    files: CachingFileManager[Any],
    ds: sw.Dataset,
    steps: Steps,
    names: dict[str, bool],
    dropped: set[str],
) -> list[Assembly]:
    """Return the groups, each after the one around it. `names` is as `choose_names` gives it."""
    root = "/" if names and all(name.startswith("/") for name in names) else ""
    members: dict[str, dict[str, bool]] = {root: {}}
    unfit = {}
    for name in names:
        if {"", ".", ".."}.intersection(name[len(root) :].split("/")):
            unfit[name] = "a part of its name is empty, or only dots"
            continue
        prefix = prefix_of(name)
        while prefix not in members:
            members[prefix], prefix = {}, prefix_of(prefix)
    for name, is_spelt in names.items():
        if f"{name}/" in members:
            unfit[name] = "its name is also that of a group"
        if name not in unfit:
            members[prefix_of(name)][name.rpartition("/")[2]] = is_spelt
        elif is_spelt:
            where = f"dataset {quote(ds.path)}, variable {quote(name)}"
            raise sw.MismatchError(f"{where}: {unfit[name]}")
    groups = {prefix: Assembly(files, ds, steps, prefix) for prefix in sorted(members)}
    unwanted = dropped | {prefix[:-1] for prefix in members}
    wanted: dict[str, set[str]] = {prefix: set() for prefix in ("", *members)}
    for prefix in reversed(groups):  # A coordinate may be in any group further out.
        missing = groups[prefix].gather(members[prefix], unwanted, wanted[prefix])
        wanted[prefix_of(prefix)] |= missing
    groups[root].left_out |= {name[len(root) :]: why for name, why in unfit.items()}
    return list(groups.values())


class Dimension(NamedTuple):
    name: str
    length: int | None  # None where the name is only a variable's
    coordinate: Entry | None

    def admits(self, inner: Dimension) -> bool:
        """A tree wants a dimension to be the same in all groups within the one that has it."""
        if self.length != inner.length or not (self.coordinate and inner.coordinate):
            return self.length == inner.length
        entries = (self.coordinate, inner.coordinate)
        values = (entry.column.read((0, slice(None))) for entry in entries)
        return all(e.static and len(e.dims) == 1 for e in entries) and is_same(*values)


def step_dims(groups: list[Assembly], taken: set[str]) -> dict[tuple[str, str], str]:
    """Variables in the same steps share a dimension. The one with most steps is `step`."""
    by_steps: dict[object, str] = {}
    dims = {}
    entries = ((g.prefix, n, e) for g in groups for n, e in g.entries.items() if not e.static)

    def rank(item: tuple[str, str, Entry]) -> tuple[object, ...]:
        steps = item[2].column.steps
        return -len(steps), steps[0] < groups[0].ds.first_step, *item[:2]

    for prefix, name, entry in sorted(entries, key=rank):
        steps = entry.column.steps
        key = steps if isinstance(steps, range) else steps.tobytes()
        if key not in by_steps:
            # One odd name must not keep the others in its steps out of an export.
            word = re.sub(r"[^0-9A-Za-z]", "_", name)[:100] if groups[0].is_group else name
            by_steps[key] = unused(f"{STEP}_{word}", taken) if by_steps else STEP
            taken.add(by_steps[key])
        dims[prefix, name] = by_steps[key]
    return dims


def lay_out(groups: list[Assembly]) -> None:
    """Place the entries of all groups. A name that is `step`, or clashes in a tree, gets a `_`."""
    taken = {STEP}
    for group in groups:
        taken.update(group.entries, *(entry.dims for entry in group.entries.values()))
    own_step = unused(STEP, taken)
    taken.add(own_step)
    along = step_dims(groups, taken)
    scopes: dict[str, dict[str, Dimension]] = {}
    for group in groups:
        scope = scopes[group.prefix] = dict(scopes.get(prefix_of(group.prefix), {}))
        lengths: dict[str, int | None] = dict.fromkeys(group.entries)
        for entry in group.entries.values():
            lengths.update(zip(entry.dims, entry.column.form.shape, strict=True))
        final = {}
        for name, length in lengths.items():
            here = Dimension(own_step if name == STEP else name, length, group.entries.get(name))
            if name in scope and scope[name].admits(here):
                here = Dimension(
                    scope[name].name, length, here.coordinate or scope[name].coordinate
                )
            elif name in scope:
                here = here._replace(name=unused(name, taken))
                taken.add(here.name)
            final[name] = here.name
            if length is not None:
                scope[name] = here
        for name, entry in sorted(group.entries.items()):
            first = () if entry.static else (along[group.prefix, name],)
            group.placed[final[name]] = entry._replace(
                dims=(*first, *map(final.__getitem__, entry.dims))
            )
