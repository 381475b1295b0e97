"""Rows that compare codecs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from harness.contenders import H5PY, STEPWELL, ZARR, Contender
from harness.lab import Lab, Measures
from harness.model import Figure, Row
from harness.rows.writing import unsynced

HEAT_EVERY = 10  # steps of the example between the fields that are kept


def codec(name: str, level: int) -> Contender:
    return STEPWELL.but(f"{name} {level}", compression={"codec": name, "level": level})


# Only zstd 3 is ranked: it is the default level, and zarr's default too.
CONTENDERS = [
    codec("zstd", 3),
    *(codec(*each).as_reference() for each in [("zstd", 1), ("zlib", 4), ("zlib", 1), ("lz4", 1)]),
    STEPWELL.but("none", compression="none").as_reference(),
    H5PY.but("gzip 4", dataset={"compression": "gzip"}),
    H5PY.but("gzip 4, shuffle", dataset={"compression": "gzip", "shuffle": True}),
    ZARR.but("default"),
]
SOURCE = replace(STEPWELL, label="source")


def gather_images(lab: Lab, samples: str) -> None:
    lab.run_python(SOURCE, "codecs.gather_images", samples=samples, count=lab.size(100, 2))


def gather_heat(lab: Lab, samples: str) -> None:
    side, steps = lab.size(256, 16), lab.size(60, 2) * HEAT_EVERY
    heat = [lab.build / "examples/heat/heat", "--rows", side, "--columns", side, "--steps", steps]
    lab.launch([*lab.mpirun(SOURCE, 1), *heat, lab.dataset(SOURCE)])
    lab.run_python(SOURCE, "codecs.gather_heat", samples=samples, every=HEAT_EVERY)


def round_trip(
    gather: Callable[[Lab, str], None], lab: Lab, contender: Contender, first: bool
) -> Measures:
    samples = lab.scratch / "samples.npz"
    if not samples.exists():
        gather(lab, str(samples))
    return lab.run_python(unsynced(contender), "codecs.round_trip", samples=str(samples))


FIGURES = [
    Figure("ratio", "ratio", "raw/stored"),
    Figure("write_rate", "write", "MB/s"),
    Figure("read_rate", "read", "MB/s"),
]

ROWS = [
    Row(
        "codecs-images",
        "Compression of 15 of scikit-image's sample images, unsynced and warm, Python",
        FIGURES,
        CONTENDERS,
        partial(round_trip, gather_images),
    ),
    Row(
        "codecs-heat",
        "Compression of 60 fields of the heat example (256x256 float64), unsynced and warm, Python",
        FIGURES,
        CONTENDERS,
        partial(round_trip, gather_heat),
    ),
]
