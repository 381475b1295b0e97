"""Rows that read shuffled batches of samples."""

from harness.contenders import STEPWELL, Contender
from harness.lab import Lab, Measures, measures_in
from harness.model import Figure, Row, share_of_bare, times

SIDE = 96
LMDB = Contender("LMDB", "peer", "lmdb", {"readahead": False})
TENSORSTORE = Contender("TensorStore", "peer", "tensorstore")
RIVALS = [
    LMDB,
    LMDB.but("2 threads", threads=2),
    LMDB.but("32 threads", threads=32),
    LMDB.but("read-ahead", readahead=True),
    Contender("ArrayRecord", "peer", "array_record"),
    TENSORSTORE,
    TENSORSTORE.but("sharded", shard=1024),
    *(Contender(f"bare, {n} threads", "bare", "bare", {"threads": n}) for n in (2, 32)),
]


def sizes(lab: Lab) -> tuple[int, int]:
    """The number of samples, and of those in a batch."""
    return lab.size(12_288, 32), lab.size(256, 8)


def prepare(lab: Lab, contender: Contender) -> None:
    lab.run_python(contender, "batches.write", count=sizes(lab)[0], side=SIDE)


def rate(lab: Lab, contender: Contender) -> float:
    count, batch = sizes(lab)
    if contender.library != "bare":
        return lab.run_python(contender, "batches.read", count=count, side=SIDE, batch=batch)[
            "rate"
        ]
    job = [count, SIDE * SIDE * 3, batch, contender.settings["threads"]]
    program = lab.build / "bench/scattered"
    return measures_in(lab.launch([program, lab.dataset(contender), *job]))["rate"]


def trial(lab: Lab, contender: Contender, first: bool) -> Measures:
    warm, cold = lab.warm_and_cold(contender, lambda: rate(lab, contender))
    return {"cold": cold, "warm": warm}


def row(name: str, how: str, ours: Contender) -> Row:
    return Row(
        name,
        f"Shuffled batches of 256 from 12,288 patches of 96x96x3, {how}, Python",
        [
            Figure("warm", "warm", "patches/s", times(1, "LMDB", "LMDB") & share_of_bare(0.8)),
            Figure("cold", "cold", "patches/s", times(1.5) | share_of_bare(0.8)),
        ],
        [ours, *RIVALS],
        trial,
        prepare,
        rests_cold=True,
        disk_gb=5,
    )


ROWS = [
    row("batches", "by name", STEPWELL),
    row("batches-rows", "by row, with 256 in a step", STEPWELL.using(rows=256)),
]
