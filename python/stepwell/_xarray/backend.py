"""What `xarray.open_dataset` calls."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr
from xarray.backends import BackendEntrypoint, CachingFileManager

import stepwell as sw
from stepwell._convert import absolute
from stepwell._errors import quote
from stepwell._xarray.assembly import LEFT_OUT, Assembly
from stepwell._xarray.choice import as_list, choose_names, choose_steps
from stepwell._xarray.keys import identify

MOST_WARNED = 5


def warn_of_omissions(path: str, omissions: list[str]) -> None:
    shown = omissions[:MOST_WARNED]
    if len(omissions) > MOST_WARNED:
        shown.append(f"the rest are in attrs[{LEFT_OUT!r}]")
    warnings.warn(
        f"dataset {quote(path)}: left out {'; '.join(shown)}. Choose what to open with "
        "variables=, drop_variables= or steps=.",
        RuntimeWarning,
        stacklevel=4,
    )


class Backend(BackendEntrypoint):
    """Opens a Stepwell dataset lazily, with its steps as the dimension `step`."""

    description = "Open Stepwell datasets (.sw), with their steps as a dimension"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        try:
            path = Path(os.path.expanduser(filename_or_obj))
        except TypeError:
            return False
        files = (path / name for name in ("header", "steps", "catalog"))
        return path.suffix == ".sw" or all(map(os.path.isfile, files))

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
        path = absolute(filename_or_obj)  # A Dask worker has its own folder.
        dropped = set(as_list(drop_variables))
        files = CachingFileManager(sw.open, path, mode="r")
        try:
            ds = files.acquire()
            assembly = Assembly(files, ds, choose_steps(ds, steps))
            assembly.gather(choose_names(ds, variables, dropped, assembly.steps), dropped)
            opened = xr.decode_cf(
                assembly.finish(),
                concat_characters=concat_characters,
                mask_and_scale=mask_and_scale,
                decode_times=decode_times,
                decode_coords=decode_coords,
                use_cftime=use_cftime,
                decode_timedelta=decode_timedelta,
            )
            if assembly.left_out:
                warn_of_omissions(path, opened.attrs[LEFT_OUT])
        except BaseException:
            files.close()
            raise
        opened.set_close(files.close)
        identify(opened, assembly.identity())
        return opened
