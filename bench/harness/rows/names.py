"""Rows on datasets with many unique names."""

from functools import partial

from harness.contenders import (
    BP4,
    BP5,
    BP5_NAMES,
    H5PY,
    H5PY_LOW_LEVEL,
    H5PY_TUNED,
    STEPWELL,
    ZARR,
    Contender,
)
from harness.lab import Lab, Measures
from harness.model import Figure, Row, Target, at_most, times

SIDE = 8
BP4_NAMES = 200_000  # ten times as many do not fit under the memory cap
FEW_NAMES = STEPWELL.up_to(20_000).as_reference()
NEAR_FEW_NAMES = Target(
    "3x the time at 20,000 names", lambda s: s.ours <= 3 * s.median(FEW_NAMES.label)
)


def run(
    workload: str, names: int, side: int, lab: Lab, contender: Contender, first: bool = False
) -> Measures:
    return lab.run_python(contender, workload, count=lab.names(contender, names), side=side)


def check(names: int, side: int, lab: Lab, contender: Contender) -> None:
    """Read back 10,000 patches or more, evenly spread."""
    count = lab.names(contender, names)
    lab.run_python(contender, "patches.check", count=count, side=side, every=count // 10_000 or 1)


def prepare(names: int, side: int, lab: Lab, contender: Contender) -> None:
    run("patches.write", names, side, lab, contender)
    check(names, side, lab, contender)


def open_and_list(names: int, lab: Lab, contender: Contender, first: bool) -> Measures:
    """Listing is slow in some peers, and its memory does not vary, so it runs once."""
    listing = run("patches.list_names", names, SIDE, lab, contender) if first else {}
    return listing | run("patches.open_one", names, SIDE, lab, contender)


def time_steps(names: int, lab: Lab, contender: Contender, first: bool) -> Measures:
    measures = run("patches.time_steps", names, SIDE, lab, contender)
    if first:
        check(names, SIDE, lab, contender)
    return measures


def many_names(millions: int, peers: list[Contender], optional: bool = False) -> Row:
    names = millions * 1_000_000
    return Row(
        f"open-{millions}m",
        f"Open and read one patch by name, and list all names, among {names:,}, warm, Python",
        [
            Figure("open_ms", "open and read", "ms", NEAR_FEW_NAMES, less_is_better=True),
            Figure("open_mib", "its RSS growth", "MiB", at_most(4), less_is_better=True),
            Figure("list_rate", "listing", "names/s"),
            Figure("list_mib", "listing's RSS growth", "MiB", at_most(8), less_is_better=True),
        ],
        [STEPWELL, FEW_NAMES, *peers],
        partial(open_and_list, names),
        partial(prepare, names, SIDE),
        disk_gb=1 + millions * 0.6,
        timeout=200 * millions,
        optional=optional,
    )


ROWS = [
    Row(
        "open-20k",
        "Open and read one patch by name among 20,000, warm, Python",
        [
            Figure("open_ms", "open and read", "ms", times(1, "h5py", "h5py"), less_is_better=True),
            Figure("open_mib", "its RSS growth", "MiB", less_is_better=True),
        ],
        [STEPWELL, BP4, BP5.up_to(BP5_NAMES), H5PY, H5PY_TUNED, H5PY_LOW_LEVEL, ZARR.up_to(200)],
        partial(run, "patches.open_one", 20_000, SIDE),
        partial(prepare, 20_000, SIDE),
    ),
    many_names(2, [BP4.up_to(BP4_NAMES), H5PY_LOW_LEVEL]),
    many_names(20, [], optional=True),
    Row(
        "stalls",
        "Each step of a writer of 2,000,000 uniquely named patches, Python",
        [
            Figure("median_us", "median step", "µs", less_is_better=True),
            Figure("slowest_ms", "slowest step", "ms", at_most(5), less_is_better=True),
            Figure("growth_mib", "RSS growth", "MiB", less_is_better=True),
        ],
        [STEPWELL, FEW_NAMES, BP4.up_to(BP4_NAMES), H5PY_TUNED.up_to(20_000)],
        partial(time_steps, 2_000_000),
    ),
    Row(
        "shuffled",
        "Shuffled reads of 10,000 whole 96x96x3 patches, warm, Python",
        [Figure("rate", "reads", "reads/s", times(1.1))],
        [STEPWELL, BP4, BP5.up_to(BP5_NAMES), H5PY, H5PY_TUNED, H5PY_LOW_LEVEL, ZARR.up_to(200)],
        partial(run, "patches.read_shuffled", 10_000, 96),
        partial(prepare, 10_000, 96),
        rounds=5,
    ),
]
