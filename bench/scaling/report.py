"""Measure many ranks, much metadata, many appends, joined rows, endless runs and poor folders."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from flatness.report import Row, measure
from scaling.appends import appends
from scaling.catalog import catalog
from scaling.ids import ids, rows
from scaling.limited import limited
from scaling.ranks import ranks
from scaling.retention import retention

GROUPS = {
    group.__name__: group for group in (ranks, catalog, appends, ids, rows, retention, limited)
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/scale", description=__doc__)
    parser.add_argument("group", nargs="?", choices=GROUPS, help="(default: all)")
    parser.add_argument("--quick", action="store_true", help="small jobs, as the tests run them")
    args = parser.parse_args()

    def table(folder: Path) -> Iterator[Row]:
        for name in [args.group] if args.group else GROUPS:
            yield from GROUPS[name](folder, args.quick)

    return measure("scale", 1 if args.quick else 6, table)


if __name__ == "__main__":
    sys.exit(main())
