"""The part of `stepwell convert` that reads and writes BP files (see compat/command)."""

from __future__ import annotations

import re

import stepwell as sw
from stepwell._bp.job import Job
from stepwell._commands import Arguments, CommandError, needing
from stepwell._errors import quote

with needing("converting BP files", "adios2"):
    import adios2.bindings

    from stepwell._bp.exporting import export_dataset
    from stepwell._bp.importing import import_dataset


def plain(error: Exception) -> str:
    """Return ADIOS2's message without its colours, its time and its place in the code."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    return " ".join(re.sub(r"\[[^]]*\] \[ADIOS2 \w+\] (<[^>]*> )*: ", "", text).split())


def main(given: Arguments) -> int:
    if not hasattr(adios2.bindings.Variable, "ShapeID"):
        raise CommandError("converting BP files needs a newer adios2. Run: pip install -U adios2")
    source, _, *patterns = given.operands
    job = Job(source, given.staged, patterns, given.step, allow_loss=given.allow_loss)
    exports = hasattr(given, "export")
    try:
        if exports:
            export_dataset(job, **given.export)
        else:
            import_dataset(job, given.config, given.params)
    except sw.Error:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        action = "write the copy of" if exports else "read"
        raise CommandError(f"adios2 cannot {action} {quote(job.source)}: {plain(error)}") from None
    return 0
