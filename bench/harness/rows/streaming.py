"""Rows that hand steps from one rank to another, with no file between.

Stepwell and SST go over TCP, as they do between jobs. SSC goes through MPI's shared memory.
"""

from functools import partial

from harness.contenders import STEPWELL, Contender
from harness.lab import Lab, Measures, Steps
from harness.model import Figure, Row, times

KIB, MIB = 1 << 10, 1 << 20
CHECKED_STEPS = 5

STREAM = STEPWELL.using(engine="stream")
SSC = Contender("SSC", "peer", "adios2", {"engine": "SSC"})
# Its queue has no bound by default. The interface keeps its sockets on loopback.
SST = Contender(
    "SST",
    "peer",
    "adios2",
    {"engine": "SST", "QueueLimit": 4, "DataTransport": "WAN", "NetworkInterface": "lo"},
)


def stream(full: Steps, unit: str, lab: Lab, contender: Contender, first: bool) -> Measures:
    """`full` is the size of one side."""
    job = lab.steps(contender, full)
    both = job._replace(ranks=2 * job.ranks)
    if first:
        lab.run_c(contender, "stream-check", both._replace(steps=CHECKED_STEPS))
    seconds = lab.run_c(contender, "stream", both)["seconds"]
    return {"rate": (job.gigabytes if unit == "GB/s" else job.steps) / seconds}


def row(name: str, title: str, size: Steps, unit: str, over_sst: float) -> Row:
    return Row(
        name,
        f"{title}, C, from 1 rank to 1 rank",
        [Figure("rate", "delivered", unit, times(over_sst, "SST", "SST") & times(1, "SSC", "SSC"))],
        [STREAM, SST, SSC, SSC.but("locked", Locked="true")],
        partial(stream, size, unit),
        disk_gb=0,
        timeout=30,
    )


ROWS = [
    row(
        "stream-small",
        "A stream of 5,000 steps of 10 variables x 1 KiB",
        Steps(1, 5_000, 10, KIB),
        "steps/s",
        over_sst=4,
    ),
    row(
        "stream-bulk",
        "A stream of 32 steps of 4 variables x 8 MiB (1.1 GB)",
        Steps(1, 32, 4, 8 * MIB),
        "GB/s",
        over_sst=2,
    ),
]
