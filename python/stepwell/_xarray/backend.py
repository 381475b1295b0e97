"""What `xarray.open_dataset`, `open_datatree` and `open_groups` call."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

import xarray as xr
from xarray.backends import BackendEntrypoint, CachingFileManager

import stepwell as sw
from stepwell._convert import absolute
from stepwell._errors import quote
from stepwell._xarray.assembly import LEFT_OUT, Assembly
from stepwell._xarray.choice import as_list, choose_names, choose_steps
from stepwell._xarray.keys import identify
from stepwell._xarray.layout import group_path, lay_out, sort_into_groups

MOST_WARNED = 5


def warn_of_omissions(path: str, omissions: list[str]) -> None:
    shown = omissions[:MOST_WARNED]
    if len(omissions) > MOST_WARNED:
        shown.append(f"the rest are in attrs[{LEFT_OUT!r}]")
    warnings.warn(
        f"dataset {quote(path)}: left out {'; '.join(shown)}. Choose what to open with "
        "variables=, drop_variables= or steps=.",
        RuntimeWarning,
        stacklevel=5,
    )


def open_groups(
    source: Any,
    nesting: Literal["groups", "tree"] | None,
    drop_variables: str | Iterable[str] | None = None,
    variables: str | Iterable[str] | None = None,
    steps: int | slice | range | None = None,
    **decoding: Any,
) -> dict[str, xr.Dataset]:
    """Without `nesting`, all variables are in one group under their whole names."""
    path = absolute(source)  # A Dask worker has its own folder.
    dropped = set(as_list(drop_variables))
    files = CachingFileManager(sw.open, path, mode="r")
    groups = {}
    try:
        ds = files.acquire()
        if ds.info.sequential:
            raise sw.UnsupportedError(f"dataset {quote(path)}: a stream can only be followed")
        chosen = choose_steps(ds, steps)
        names = choose_names(ds, variables, dropped, chosen)
        if nesting:
            assemblies = sort_into_groups(files, ds, chosen, names, dropped)
        else:
            assemblies = [Assembly(files, ds, chosen)]
            assemblies[0].gather(names, dropped)
        lay_out(assemblies)
        for assembly in assemblies:
            opened = groups[group_path(assembly)] = xr.decode_cf(assembly.finish(), **decoding)
            opened.set_close(files.close)
            identify(opened, assembly.identity(), in_tree=nesting == "tree")
        if omissions := [line for assembly in assemblies for line in assembly.omissions()]:
            warn_of_omissions(path, omissions)
    except BaseException:
        files.close()
        raise
    return groups


class Backend(BackendEntrypoint):
    """Opens a Stepwell dataset lazily, with its steps as the dimension `step`."""

    description = "Open Stepwell datasets (.sw) and ADIOS2's (.bp), with their steps as a dimension"
    supports_groups = True

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        try:
            path = Path(os.path.expanduser(filename_or_obj))
        except TypeError:
            return False
        marks = [("header", "steps", "catalog"), ("md.idx", "md.0")]  # native, and BP4 or BP5
        return path.suffix in (".sw", ".bp") or any(
            all(os.path.isfile(path / name) for name in names) for names in marks
        )

    def open_dataset(
        self,
        filename_or_obj: Any,
        *,
        drop_variables: str | Iterable[str] | None = None,
        variables: str | Iterable[str] | None = None,
        steps: int | slice | range | None = None,
        mask_and_scale: bool = True,
        decode_times: Any = True,
        concat_characters: bool = True,
        decode_coords: Any = True,
        use_cftime: bool | None = None,
        decode_timedelta: Any = None,
    ) -> xr.Dataset:
        """`variables` takes names and globs, and `steps` a number or a slice."""
        decoding = {
            "concat_characters": concat_characters,
            "mask_and_scale": mask_and_scale,
            "decode_times": decode_times,
            "decode_coords": decode_coords,
            "use_cftime": use_cftime,
            "decode_timedelta": decode_timedelta,
        }
        return open_groups(filename_or_obj, None, drop_variables, variables, steps, **decoding)["/"]

    def open_groups_as_dict(self, filename_or_obj: Any, **options: Any) -> dict[str, xr.Dataset]:
        """It takes the arguments of `open_dataset`, with whole names."""
        return open_groups(filename_or_obj, "groups", **options)

    def open_datatree(self, filename_or_obj: Any, **options: Any) -> xr.DataTree:
        """It takes the arguments of `open_dataset`, with whole names."""
        groups = open_groups(filename_or_obj, "tree", **options)
        tree = xr.DataTree.from_dict(groups)
        tree.set_close(groups["/"].close)
        return tree
