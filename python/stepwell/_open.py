"""The one way to open a dataset."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

from stepwell._convert import OpenArguments
from stepwell._dataset import Dataset, make_dataset
from stepwell._errors import ArgumentError, ParameterError, quote
from stepwell._reader import Reader
from stepwell._writer import Writer, open_writer

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def lost_steps(path: str, count: int, step: int) -> str:
    return (
        f"dataset {quote(path)}: lost {count} trailing steps that were damaged and never synced; "
        f"continuing at step {step}. They are set aside, where `stepwell repair --set-aside` finds "
        "them"
    )


@overload
def open(
    path: Path | Sequence[Path],
    mode: Literal["r"] = "r",
    *,
    comm: Comm | None = None,
    config: Path | None = None,
    io: str | None = None,
    timeout: float | None = None,
    **params: Any,
) -> Dataset: ...
@overload
def open(
    path: Path,
    mode: Literal["w", "x", "a"],
    *,
    comm: Comm | None = None,
    config: Path | None = None,
    io: str | None = None,
    **params: Any,
) -> Writer: ...
def open(
    path: Path | Sequence[Path],
    mode: str = "r",
    *,
    comm: Comm | None = None,
    config: Path | None = None,
    io: str | None = None,
    timeout: float | None = None,
    **params: Any,
) -> Dataset | Writer:
    """Open a dataset. With `comm`, an mpi4py communicator, this is collective.

    `mode` is "r" to read, "w" to create or replace, "x" to create only, or "a" to append or create.
    Settings come from the parameter file `config`, then from `params`, where `async_` stands for
    the key "async", then from the file that STEPWELL_CONFIG names; later wins. `io` names the IO to
    take from an ADIOS2 XML or YAML file. A reader waits `timeout` seconds for the dataset to
    appear. A list of paths is read as one dataset, with their steps end to end.

    The result is the caller's to close, best by `with`. Raises ParameterError; for a reader,
    NoDatasetError or TimedOutError; for a writer, ExistsError or LockedError.
    """
    if (asynchronous := params.pop("async_", None)) is not None:
        if params.get("async") is not None:
            raise ParameterError("async and async_ are one parameter; give it once")
        params["async"] = asynchronous
    given = OpenArguments(path, config, params, io)
    if mode == "r":
        return make_dataset(Reader(given, timeout, comm))
    if mode not in ("w", "x", "a"):
        raise ArgumentError(f'mode must be "r", "w", "x" or "a", not {quote(mode)}')
    if isinstance(path, list | tuple):
        raise ArgumentError("a list of datasets is for readers only")
    if timeout is not None:
        raise ArgumentError(
            "timeout is for readers only; a stream's writer takes one in engine_options"
        )
    writer = open_writer(given, mode, comm)
    if writer.lost_steps and writer.rank == 0:
        with contextlib.ExitStack() as unreturned:  # A filter may make the warning an exception.
            unreturned.push(writer)
            message = lost_steps(writer.path, writer.lost_steps, writer.step_index)
            warnings.warn(message, RuntimeWarning, stacklevel=2)
            unreturned.pop_all()
    return writer
