"""The part of `stepwell convert` that reads and writes BP files (see tools/python/bp.c)."""

from __future__ import annotations

import json
import re

import stepwell as sw
from stepwell._bp.job import Job
from stepwell._commands import CommandError, Parser, needing
from stepwell._errors import quote

with needing("converting BP files", "adios2"):
    import adios2.bindings

    from stepwell._bp.exporting import export_dataset
    from stepwell._bp.importing import import_dataset


def plain(error: Exception) -> str:
    """Return ADIOS2's message without its colours, its time and its place in the code."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    return " ".join(re.sub(r"\[[^]]*\] \[ADIOS2 \w+\] (<[^>]*> )*: ", "", text).split())


def main(arguments: list[str]) -> int:
    parser = Parser()
    for name in ("--step", "--params", "--config", "--engine", "--late", "source", "target"):
        parser.add_argument(name)
    parser.add_argument("--length", type=int)
    parser.add_argument("--used-rows", type=int)
    parser.add_argument("--allow-loss", action="store_true")
    parser.add_argument("patterns", nargs="*")
    given = parser.parse_args(arguments)
    if not hasattr(adios2.bindings.Variable, "ShapeID"):
        raise CommandError("converting BP files needs a newer adios2. Run: pip install -U adios2")
    job = Job(given.source, given.target, given.patterns, given.step, allow_loss=given.allow_loss)
    try:
        if given.engine:
            export_dataset(job, given.engine, given.length, given.used_rows, late=bool(given.late))
        else:
            import_dataset(job, given.config, json.loads(given.params))
    except sw.Error:
        raise
    except (RuntimeError, ValueError, IndexError, OverflowError, MemoryError) as error:
        action = "write the copy of" if given.engine else "read"
        raise CommandError(f"adios2 cannot {action} {quote(job.source)}: {plain(error)}") from None
    return 0
