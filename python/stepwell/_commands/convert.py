"""The part of `stepwell convert` for other programs' formats (see tools/python/export.h)."""

from __future__ import annotations

import importlib
import re
import sys

import stepwell as sw
from stepwell._commands import Arguments, CommandError, FatalError, end_at_once, needing
from stepwell._errors import quote
from stepwell._export.job import Job

# Each is a module of _export with `export(job, dataset, length)`, and needs these packages.
FORMATS = {
    "vtkhdf": ["h5py"],
    "xdmf": ["h5py"],
    "netcdf": ["xarray", "h5netcdf", "h5py"],
    "zarr": ["xarray", "zarr"],
}


def plain(error: Exception) -> str:
    """Return ADIOS2's message without its colours, its time and its place in the code."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    return " ".join(re.sub(r"\[[^]]*\] \[ADIOS2 \w+\] (<[^>]*> )*: ", "", text).split())


def convert_to_bp(job: Job, given: Arguments) -> None:
    with needing("writing BP files", "adios2"):
        import adios2.bindings

        from stepwell._bp.exporting import export_dataset

    if not hasattr(adios2.bindings.Variable, "ShapeID"):
        raise CommandError("writing BP files needs a newer adios2. Run: pip install -U adios2")
    try:
        export_dataset(job, given.export["format"].upper(), **given.export["input"])
    except sw.Error:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        raise CommandError(
            f"adios2 cannot write the copy of {quote(job.source)}: {plain(error)}"
        ) from None


def main(given: Arguments) -> int:
    source, _, *patterns = given.operands
    job = Job(source, given.staged, patterns, given.step, allow_loss=given.allow_loss)
    name = given.export["format"]
    if name not in FORMATS:
        convert_to_bp(job, given)
        return 0
    with needing(f"writing {name}", *FORMATS[name]):
        module = importlib.import_module(f"stepwell._export.{name}")

    def failure(error: BaseException) -> FatalError:
        """HDF5 does not recover from a failed write, and buries its cause in a long message."""
        cause = re.search(r"error message = '([^']+)'", str(error))
        return FatalError(
            f"cannot write the copy of {quote(source)}: {cause[1] if cause else error}"
        )

    # A write may also fail as h5py frees an object. It then calls this hook, and would go on.
    hook, sys.excepthook = sys.excepthook, lambda _, error, __: end_at_once(failure(error))
    try:
        with sw.open(source) as dataset:
            module.export(job, dataset, **given.export["input"])
    except sw.Error:
        raise
    except (OSError, RuntimeError, MemoryError) as error:
        raise failure(error) from None
    finally:
        sys.excepthook = hook
    return 0
