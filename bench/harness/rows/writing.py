"""Rows that time a writer from open to close."""

from collections.abc import Callable
from functools import partial

from harness.contenders import (
    BP4,
    BP4_STEPS,
    BP5,
    BP5_NAMES,
    H5PY,
    H5PY_LOW_LEVEL,
    H5PY_TUNED,
    HDF5,
    HDF5_TUNED,
    STEPWELL,
    ZARR,
    Contender,
    bare,
    tuned,
)
from harness.lab import Lab, Measures, Steps
from harness.model import Figure, Row, Standing, Target, at_most, share_of_bare, times

KIB, MIB = 1 << 10, 1 << 20
COMPUTE_MS = 20

BARE_CACHED = [bare("cached"), bare("reserve")]
BARE_SUSTAINED = [bare("reserve"), bare("reserve", "behind"), bare("reserve", "direct")]


def unsynced(contender: Contender) -> Contender:
    return contender.using(sync="none") if contender.library == "stepwell" else contender


def rates(
    lab: Lab, contender: Contender, amount: float, write: Callable[[Contender], Measures]
) -> Measures:
    """One run gives a peer both rates. Stepwell runs again, to sync in its own way."""
    plain = synced = write(unsynced(contender))
    if contender.library == "stepwell":
        lab.discard(contender)
        lab.settle()
        synced = write(contender)
    return {"unsynced": amount / plain["seconds"], "synced": amount / synced["synced_seconds"]}


def rate_figures(unit: str, target: Target) -> list[Figure]:
    return [Figure(key, key, unit, target) for key in ("unsynced", "synced")]


def write_steps(full: Steps, unit: str, lab: Lab, contender: Contender, first: bool) -> Measures:
    job = lab.steps(contender, full)
    amount = job.gigabytes if unit == "GB/s" else job.steps
    measures = rates(lab, contender, amount, lambda who: lab.run_c(who, "write", job))
    if first:
        slow = contender.library == "adios2" and job.steps > BP4_STEPS
        lab.run_c(
            contender.using(ReadAhead="true") if slow and not contender.swapped else contender,
            "check",
            job,
        )
    return measures


def write_patches(
    names: int, side: int, ranks: int, lab: Lab, contender: Contender, first: bool
) -> Measures:
    count = lab.names(contender, names)
    if contender.library == "bare":
        # Direct writes wait for the disk, so give them many patches at once.
        batch = 20 if "direct" in contender.settings else 1
        job = Steps(ranks, count // batch, batch, side * side * 3 // ranks)
        return rates(lab, contender, count, lambda who: lab.run_c(who, "write", job))
    write = partial(lab.run_python, workload="patches.write", ranks=ranks, count=count, side=side)
    measures = rates(lab, contender, count, write)
    if first:
        lab.run_python(contender, "patches.check", count=count, side=side, writers=ranks)
    return measures


def measure_metadata(lab: Lab, contender: Contender, first: bool) -> Measures:
    count = lab.names(contender, 20_000)
    measures = lab.run_python(contender, "patches.write", count=count, side=8)
    lab.run_python(contender, "patches.check", count=count, side=8)
    return measures


def compute_and_write(lab: Lab, contender: Contender, first: bool) -> Measures:
    job = lab.steps(contender, Steps(1, 100, 2, 4 * MIB))
    seconds = lab.run_c(unsynced(contender), "write", job, COMPUTE_MS)["seconds"]
    if first and "copy" not in contender.settings:
        lab.run_c(contender, "check", job)
    return {"lost": seconds / job.steps * 1e3}


def hides_the_write(standing: Standing) -> bool:
    beyond_copy = standing.ours - standing.median(COPY.label)
    return beyond_copy < 0.1 * standing.median(SYNCHRONOUS.label)


def adios2(ranks: int) -> list[Contender]:
    return [BP4, tuned(BP4, ranks), BP5, tuned(BP5, ranks)]


def small_steps(ranks: int) -> Row:
    return Row(
        f"small-{ranks}",
        f"Small steps: 10,000 of 10 variables x 1 KiB per rank, C, {ranks} rank{'s' * (ranks > 1)}",
        rate_figures("steps/s", times(3.3)),
        [STEPWELL, *adios2(ranks), HDF5, HDF5_TUNED, *BARE_CACHED],
        partial(write_steps, Steps(ranks, 10_000, 10, KIB), "steps/s"),
        rounds=5,
    )


COPY = bare("copy").as_reference()
SYNCHRONOUS = STEPWELL.but("synchronous", **{"async": False}).as_reference()

ROWS = [
    small_steps(1),
    small_steps(2),
    Row(
        "batched",
        "Small steps as in small-1, committed 100 at a time",
        rate_figures("steps/s", share_of_bare(0.7)),
        [
            STEPWELL.but("commit_every=100", commit_every=100),
            tuned(BP4, 1).but("FlushStepsCount=100", FlushStepsCount=100, InitialBufferSize="4Mb"),
            *BARE_CACHED,
        ],
        partial(write_steps, Steps(1, 10_000, 10, KIB), "steps/s"),
        rounds=5,
    ),
    Row(
        "patches",
        "A uniquely named 32x32x3 patch in each of 20,000 steps, Python, 1 rank",
        rate_figures(
            "steps/s", (times(1.5, "BP4", "BP4") & times(10, "h5py", "h5py")).or_near_bare()
        ),
        [
            *(STEPWELL, BP4, tuned(BP4, 1), BP5.up_to(BP5_NAMES)),
            *(H5PY, H5PY_TUNED, H5PY_LOW_LEVEL, ZARR.up_to(200), *BARE_CACHED),
        ],
        partial(write_patches, 20_000, 32, 1),
    ),
    Row(
        "images",
        "The image job: 5,200 uniquely named 512x512x3 patches (4.1 GB), Python, 2 ranks",
        rate_figures("steps/s", times(1.2) | share_of_bare(0.9)),
        [
            STEPWELL,
            BP4,
            tuned(BP4, 2),
            tuned(BP5, 2).up_to(BP5_NAMES),
            H5PY,
            H5PY_TUNED,
            *BARE_SUSTAINED,
        ],
        partial(write_patches, 5_200, 512, 2),
        disk_gb=5,
    ),
    Row(
        "bulk",
        "Bulk: 64 steps of 4 variables x 8 MiB per rank (4.3 GB), C, 2 ranks",
        rate_figures("GB/s", share_of_bare(0.85) & times(1)),
        [
            STEPWELL,
            *adios2(2),
            tuned(BP5, 2).but("direct", DirectIO="true"),
            HDF5,
            HDF5_TUNED,
            *BARE_SUSTAINED,
        ],
        partial(write_steps, Steps(2, 64, 4, 8 * MIB), "GB/s"),
        disk_gb=5,
    ),
    Row(
        "many",
        "Many variables: 100 steps of 5,000 x 64 B, C, 1 rank",
        rate_figures("steps/s", times(6)),
        [STEPWELL, *adios2(1), HDF5_TUNED, *BARE_CACHED],
        partial(write_steps, Steps(1, 100, 5_000, 64), "steps/s"),
    ),
    Row(
        "async",
        f"{COMPUTE_MS} ms of computing before each of 100 steps of 8 MiB, C, 1 rank",
        [
            Figure(
                "lost",
                "time lost per step",
                "ms",
                Target("the copy plus 10% of synchronous", hides_the_write),
                less_is_better=True,
            )
        ],
        [
            STEPWELL.but("async", **{"async": True}),
            SYNCHRONOUS,
            BP5,
            tuned(BP5, 1).but("AsyncWrite", AsyncWrite="true"),
            COPY,
        ],
        compute_and_write,
    ),
    Row(
        "metadata",
        "Bytes on disk beyond the data and the name: 20,000 steps of one uniquely named patch",
        [Figure("metadata_bytes", "per step", "B", at_most(200), less_is_better=True)],
        [STEPWELL, BP4, BP5.up_to(BP5_NAMES), H5PY, H5PY_TUNED],
        measure_metadata,
        rounds=1,
    ),
]
