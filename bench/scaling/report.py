"""Measure many ranks, a large catalog, many appends, and a folder that lacks most calls."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from flatness.report import Row, measure
from scaling.appends import appends
from scaling.catalog import catalog
from scaling.limited import limited
from scaling.ranks import ranks

GROUPS = {group.__name__: group for group in (ranks, catalog, appends, limited)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/scale", description=__doc__)
    parser.add_argument("group", nargs="?", choices=GROUPS, help="(default: all)")
    parser.add_argument("--quick", action="store_true", help="small jobs, as the tests run them")
    args = parser.parse_args()

    def rows(folder: Path) -> Iterator[Row]:
        for name in [args.group] if args.group else GROUPS:
            yield from GROUPS[name](folder, args.quick)

    return measure("scale", 1 if args.quick else 6, rows)


if __name__ == "__main__":
    sys.exit(main())
