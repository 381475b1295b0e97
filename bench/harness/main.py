"""The command line."""

import argparse
import datetime
import fnmatch
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness import peers, report, saving
from harness.lab import BENCH, Lab
from harness.measure import measure
from harness.model import Result, Results, Row
from harness.rows import ROWS

ROOT = BENCH.parent
CACHE = ROOT / ".cache/bench"
EXAMPLES = """examples:
  bench/run --update-docs                  measure the default rows, and refresh the docs
  bench/run 'small-*' bulk --no-peers      Stepwell and bare I/O only
  bench/run bulk --params '{"aggregators": 1}'
"""


def json_object(text: str) -> dict[str, Any]:
    value = json.loads(text)
    if not isinstance(value, dict):
        raise ValueError(text)
    return value


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def absolute(text: str) -> Path:
    """Links are kept, because a virtual environment's python is one."""
    return Path(text).absolute()


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Benchmark Stepwell beside its peers and bare I/O, as Markdown.\n"
        "A missed target is only reported. The exit status is 1 if a run of Stepwell fails.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("rows", nargs="*", metavar="ROW", help="names or globs; by default all but the optional")
    add("--list", action="store_true", help="list the rows")
    add("--quick", action="store_true", help="one round at a smoke size; the figures mean nothing")
    add("--no-peers", action="store_true", help="neither install nor run the peers")
    add("--rounds", type=positive, metavar="N", help="in place of each row's own number")
    add("--params", type=json_object, default={}, metavar="JSON", help="more Stepwell parameters")
    add("--update-docs", action="store_true", help="refresh these rows in docs/performance.md")
    add("--saved", action="store_true", help="measure nothing: take the rows from --results")
    add("--verbose", action="store_true", help="show each command, to run it under a profiler")
    peers_folder = os.environ.get("STEPWELL_BENCH_PEERS", CACHE / "peers")
    for option, default, meaning in [
        ("--results", CACHE / "results.json", "where each row's latest results are kept"),
        ("--peers", peers_folder, "where the peers are installed; also STEPWELL_BENCH_PEERS"),
        ("--scratch", CACHE, "a folder on the filesystem to measure"),
        ("--build", None, "a Meson build to use as it is; by default scripts/setup makes one"),
        ("--python", ROOT / ".venv/bin/python", "a Python that has stepwell[mpi,examples]"),
    ]:
        add(option, type=absolute, default=default and str(default), metavar="PATH", help=meaning)
    return parser


def select(parser: argparse.ArgumentParser, patterns: list[str]) -> list[Row]:
    """An optional row runs only if it is named in full."""
    usual = [name for name, row in ROWS.items() if not row.optional]
    names = set()
    for pattern in patterns or ["*"]:
        matches = [pattern] if pattern in ROWS else fnmatch.filter(usual, pattern)
        if not matches:
            parser.error(f"no row matches {pattern!r}; the rows are {', '.join(ROWS)}")
        names.update(matches)
    return [row for name, row in ROWS.items() if name in names]


def describe_setting(options: argparse.Namespace) -> str:
    def output(*command: str) -> str:
        return subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.strip()

    models = re.findall(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    filesystem = output("df", "--output=fstype", str(options.scratch)).split()[-1]
    software = [f"Stepwell {output('git', 'rev-parse', '--short', 'HEAD')}".strip()]
    if options.params:
        software[0] += f" with `{json.dumps(options.params)}`"
    if not options.no_peers:
        software += map(" ".join, peers.versions(options.peers).items())
    return (
        f"{'at smoke size ' * options.quick}on {datetime.date.today()}, on {os.cpu_count()} cores "
        f"({models[0] if models else os.uname().machine}), {memory:.0f} GiB and {filesystem}: "
        + ", ".join(software)
    )


def run_row(options: argparse.Namespace, row: Row, setting: str) -> Result:
    if not options.quick and shutil.disk_usage(options.scratch).free < row.disk_gb * 1e9:
        sys.exit(f"bench/run: {row.name} needs {row.disk_gb:g} GB free in {options.scratch}")
    contenders = [each for each in row.contenders if not (options.no_peers and each.is_foreign)]
    with tempfile.TemporaryDirectory(prefix="bench-", dir=options.scratch) as scratch:
        lab = Lab(
            scratch=Path(scratch),
            build=options.build or ROOT / "build",
            python=options.python,
            peers=options.peers,
            params=options.params,
            quick=options.quick,
            timeout=row.timeout,
            verbose=options.verbose,
        )
        rounds = options.rounds or lab.size(row.rounds, 1)
        with row.surroundings(lab):
            return Result(setting=setting, records=measure(lab, row, contenders, rounds))


def run_rows(options: argparse.Namespace, rows: list[Row]) -> Results:
    if not options.build:
        subprocess.run([ROOT / "scripts/setup"], check=True, stdout=sys.stderr)
    if not options.no_peers:
        peers.install(options.peers)
    options.scratch.mkdir(parents=True, exist_ok=True)
    setting = describe_setting(options)
    results = {}
    for row in rows:
        if options.no_peers and row.needs_peers:
            print(f"{row.name}: left out, since it needs the peers", file=sys.stderr)
            continue
        results[row.name] = run_row(options, row, setting)
        if not options.quick:
            saving.save(options.results, results)
    return results


def stepwell_failed(results: Results) -> bool:
    return any(
        record["error"] and label.startswith("Stepwell")
        for result in results.values()
        for label, record in result["records"].items()
    )


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if options.list:
        for row in ROWS.values():
            print(f"{row.name:18} {row.title}{' (optional)' * row.optional}")
        return 0
    if options.update_docs and (options.quick or options.no_peers):
        parser.error("the docs take only full-size results with the peers")
    rows = select(parser, options.rows)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if options.saved:
            saved = saving.load(options.results)
            results = {row.name: saved[row.name] for row in rows if row.name in saved}
        else:
            results = run_rows(options, rows)
        print(report.render(results), end="")
        if options.update_docs:
            saving.update_docs(ROOT / "docs/performance.md", results)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"bench/run: {error}")
    except KeyboardInterrupt:
        return 130
    return int(stepwell_failed(results))
