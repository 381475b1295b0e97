"""Rows that read variables that recur from step to step, or parts of them."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness.contenders import (
    BP4,
    BP4_STEPS,
    BP5,
    H5PY,
    H5PY_TUNED,
    HDF5,
    HDF5_TUNED,
    STEPWELL,
    Contender,
    bare,
    tuned,
)
from harness.lab import Lab, Measures, Steps
from harness.model import Figure, Row, at_most, share_of_bare, times
from harness.rows.writing import KIB, MIB

SMALL = Steps(1, 10_000, 10, KIB)
BULK = Steps(2, 32, 4, 8 * MIB)
SELECTING = [STEPWELL, BP4, BP5, BP5.but("1 thread", Threads=1), H5PY, H5PY_TUNED]


def prepare_steps(full: Steps, lab: Lab, contender: Contender) -> None:
    for action in ("write", "check"):
        lab.run_c(contender, action, lab.steps(contender, full))


def read_steps(full: Steps, unit: str, lab: Lab, contender: Contender, first: bool) -> Measures:
    job = lab.steps(contender, full)
    amount = job.gigabytes if unit == "GB/s" else job.steps
    warm, cold = lab.warm_and_cold(contender, lambda: lab.run_c(contender, "read", job))
    return {"cold": amount / cold["seconds"], "warm": amount / warm["seconds"]}


def run_series(
    workload: str, shape: tuple[int, int], lab: Lab, contender: Contender, first: bool = False
) -> Measures:
    return lab.run_python(contender, workload, steps=lab.size(10_000, 50), shape=shape)


def series(name: str, shape: tuple[int, int]) -> Row:
    return Row(
        name,
        f"One point of {shape[0]}x{shape[1]} float64 over 10,000 steps, warm, Python",
        [Figure("ms", "open and read", "ms", times(1.1), less_is_better=True)],
        SELECTING,
        partial(run_series, "selections.read_series", shape),
        partial(run_series, "selections.write_series", shape),
    )


def run_cube(workload: str, lab: Lab, contender: Contender, first: bool = False) -> Measures:
    return lab.run_python(contender, workload, side=lab.size(256, 16))


def follow(lab: Lab, contender: Contender, first: bool) -> Measures:
    steps, idle_seconds = (3, 0.1) if lab.quick else (30, 1.5)
    run = partial(lab.run_python, contender, steps=steps, idle_seconds=idle_seconds)
    with ThreadPoolExecutor() as pool:
        _, measures = pool.map(run, ["live.write", "live.follow"])
    return measures


ROWS = [
    Row(
        "read-small",
        "Read all by step: 10,000 steps of 10 variables x 1 KiB, C, 1 rank",
        [
            Figure("warm", "warm", "steps/s", times(1.5).or_near_bare()),
            Figure("cold", "cold", "steps/s"),
        ],
        [
            STEPWELL,
            BP4.up_to(BP4_STEPS, "steps"),
            BP5,
            BP5.but("1 thread", Threads=1),
            HDF5,
            HDF5_TUNED,
            bare("cached"),
        ],
        partial(read_steps, SMALL, "steps/s"),
        partial(prepare_steps, SMALL),
        rests_cold=True,
    ),
    Row(
        "read-bulk",
        "Read all by step: 32 steps of 4 variables x 8 MiB per rank (2.1 GB), C, 2 ranks",
        [
            Figure("warm", "warm", "GB/s", times(0.9)),
            Figure("cold", "cold", "GB/s", times(1) & share_of_bare(0.85)),
        ],
        [STEPWELL, tuned(BP4, 2), BP5, tuned(BP5, 2), HDF5_TUNED, bare("cached"), bare("direct")],
        partial(read_steps, BULK, "GB/s"),
        partial(prepare_steps, BULK),
        rests_cold=True,
        rounds=5,
        disk_gb=16,
    ),
    Row(
        "read-bulk-1",
        "Read all by step: 32 steps of 4 variables x 8 MiB (1.1 GB), C, 1 rank and a spare core",
        [Figure("warm", "warm", "GB/s", times(1.3)), Figure("cold", "cold", "GB/s")],
        [STEPWELL, BP4, BP5, BP5.but("1 thread", Threads=1), HDF5_TUNED, bare("cached")],
        partial(read_steps, BULK._replace(ranks=1), "GB/s"),
        partial(prepare_steps, BULK._replace(ranks=1)),
        rests_cold=True,
        rounds=5,
        disk_gb=7,
    ),
    series("series-small", (8, 16)),
    series("series-field", (64, 64)),
    Row(
        "plane",
        "A plane through 256x256x256 float64 in 4x4x4 blocks, warm, Python",
        [
            Figure(f"axis{axis}_ms", f"across axis {axis}", "ms", times(1.1), less_is_better=True)
            for axis in range(3)
        ],
        SELECTING,
        partial(run_cube, "selections.read_planes"),
        partial(run_cube, "selections.write_cube"),
        rounds=5,
    ),
    Row(
        "follow",
        "Following a live writer, from the start of its step to the values in the reader, Python",
        [
            Figure("median_ms", "median delay", "ms", at_most(20), less_is_better=True),
            Figure("slowest_ms", "longest delay", "ms", at_most(20), less_is_better=True),
            Figure("idle_percent", "idle CPU", "% of a core", at_most(2), less_is_better=True),
        ],
        [
            STEPWELL,
            BP4,
            BP5,
            *(each.but("5 ms polls", BeginStepPollingFrequencySecs=0.005) for each in (BP4, BP5)),
        ],
        follow,
        rounds=2,
    ),
]
