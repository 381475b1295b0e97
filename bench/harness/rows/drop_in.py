"""Rows in which one program that was built with ADIOS2 runs on it, and under `stepwell exec`."""

from functools import partial

from harness import peers
from harness.contenders import BP4, BP5, BP5_NAMES, DROP_IN, Contender
from harness.lab import BENCH, Lab, Measures, Steps, measures_in
from harness.model import Figure, Row, at_most, times
from harness.rows.writing import KIB, adios2, rate_figures, write_steps


def run(lab: Lab, contender: Contender, *command: object) -> Measures:
    return measures_in(lab.launch([*lab.launcher(contender), *command]))


def openpmd_series(lab: Lab, contender: Contender, first: bool) -> Measures:
    program = [peers.openpmd_python(), BENCH / "drop_in/openpmd_series.py"]
    arguments = [lab.dataset(contender), contender.settings["engine"], lab.size(800, 5)]
    written = run(lab, contender, *program, "write", *arguments)
    read = run(lab, contender, *program, "read", *arguments)
    return written | read | {"seconds": written["write_s"] + read["read_s"]}


def new_names(lab: Lab, contender: Contender, first: bool) -> Measures:
    arguments = [lab.dataset(contender), contender.settings["engine"]]
    steps = lab.names(contender, 1_000_000)
    return run(lab, contender, lab.peers / "bench/new-names", *arguments, steps)


def small_steps(ranks: int) -> Row:
    return Row(
        f"drop-in-small-{ranks}",
        f"The work of small-{ranks}, all through ADIOS2's C API",
        rate_figures("steps/s", times(2)),
        [DROP_IN, *adios2(ranks)],
        partial(write_steps, Steps(ranks, 10_000, 10, KIB), "steps/s"),
        rounds=5,
    )


SERIES_TARGET = times(1, "BP4", "BP4") & times(1.5, "BP5", "BP5")
ROWS = [
    small_steps(1),
    small_steps(2),
    Row(
        "drop-in-openpmd",
        "A group-based series of 800 small iterations, written and read back by openPMD-api",
        [
            Figure("seconds", "both", "s", SERIES_TARGET, less_is_better=True),
            Figure("write_s", "writing", "s", less_is_better=True),
            Figure("read_s", "reading", "s", less_is_better=True),
            Figure("write_mib", "peak writing", "MiB", less_is_better=True),
            Figure("read_mib", "peak reading", "MiB", at_most(120), less_is_better=True),
        ],
        [DROP_IN, BP4, BP5],
        openpmd_series,
        timeout=300,
    ),
    Row(
        "drop-in-names",
        "1,000,000 steps that each define a variable and two attributes and remove none, C++",
        [
            Figure("rate", "writing", "steps/s"),
            Figure(
                "growth_mib", "RSS growth after a tenth", "MiB", at_most(4), less_is_better=True
            ),
            Figure("peak_mib", "peak", "MiB", less_is_better=True),
        ],
        [DROP_IN, BP4.up_to(3_000), BP5.up_to(BP5_NAMES)],
        new_names,
        timeout=300,
    ),
]
