"""Rows that compare codecs, each on one thread."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from harness.contenders import H5PY, STEPWELL, ZARR, Contender
from harness.lab import Lab, Measures
from harness.model import Figure, Row, Target, at_most, times
from harness.rows.writing import unsynced

HEAT_EVERY = 10  # steps of the example between the fields that are kept
SZ3_ABSOLUTE = 0
JPEG_ERROR = 255  # It has no bound.

Gather = Callable[[Lab, str], object]


def ours(note: str, compression: object) -> Contender:
    return STEPWELL.but(note, compression=compression, read_threads=1, write_threads=1)


def imagecodecs(label: str, codec: str, **options: Any) -> Contender:
    return Contender(label, "peer", "imagecodecs", {"codec": codec, **options})


# Only zstd at its default level is ranked; that is zarr's default too.
ZSTD = ours("zstd", "zstd")
OTHER_CODECS = [ours(name, name).as_reference() for name in ("zstd:9", "zlib", "lz4")]
# Without shapes or prediction, these are the chunks and the work of release 1.0.
AS_IN_1_0 = ours("as in 1.0", {"codec": "zstd", "predict": False, "chunk_size": "256KiB"})
BYTES_ALONE = AS_IN_1_0.as_reference()
STORES = [
    H5PY.but("gzip 4, shuffle", dataset={"compression": "gzip", "shuffle": True}),
    ZARR.but("default"),
]
PNG = imagecodecs("PNG", "png")
IMAGE_REFERENCES = [
    imagecodecs("JPEG XL, lossless, effort 1", "jpegxl", lossless=True, effort=1, numthreads=1),
    ours("JPEG 90", "jpeg:90"),
    imagecodecs("JPEG 90", "jpeg8", level=90),
]
SOURCE = replace(STEPWELL, label="source")


def gather(function: str, lab: Lab, samples: str, **arguments: int) -> None:
    lab.run_python(SOURCE, f"samples.{function}", 1, samples=samples, **arguments)


def gather_images(lab: Lab, samples: str) -> None:
    gather("images", lab, samples, count=lab.size(100, 2))


def gather_turbulence(lab: Lab, samples: str) -> None:
    gather("turbulence", lab, samples, side=lab.size(128, 16))


def gather_gray_scott(lab: Lab, samples: str) -> None:
    gather("gray_scott", lab, samples, side=lab.size(64, 16), steps=lab.size(1000, 10))


def gather_heat(lab: Lab, samples: str) -> None:
    side, steps = lab.size(256, 16), lab.size(60, 2) * HEAT_EVERY
    heat = [lab.build / "examples/heat/heat", "--rows", side, "--columns", side, "--steps", steps]
    lab.launch([*lab.mpirun(SOURCE, 1), *heat, lab.dataset(SOURCE)])
    gather("heat", lab, samples, every=HEAT_EVERY)


def round_trip(make: Gather, error: float, lab: Lab, contender: Contender, first: bool) -> Measures:
    samples = lab.scratch / "samples.npz"
    if not samples.exists():
        make(lab, str(samples))
    return lab.run_python(
        unsynced(contender),
        "codecs.round_trip",
        samples=str(samples),
        least_bytes=lab.size(24_000_000, 1),
        error=JPEG_ERROR if "JPEG 90" in contender.label else error,
        flat=contender.label == AS_IN_1_0.label,
    )


def figures(
    ratio: Target | None = None, write: Target | None = None, read: Target | None = None
) -> list[Figure]:
    return [
        Figure("ratio", "ratio", "raw/stored", ratio),
        Figure("write_rate", "write", "MB/s", write),
        Figure("read_rate", "read", "MB/s", read),
    ]


def at_least(limit: float) -> Target:
    return Target(f"at least {limit:g}", lambda s: s.ours >= limit)


def share_of(share: float, text: str, label: str) -> Target:
    return Target(text, lambda s: s.ratio("reference", label) >= share)


def tissue_row(side: int, ratio: float) -> Row:
    return Row(
        f"tissue-{side}",
        f"scikit-image's stained tissue in patches of {side}, a step for each, Python",
        [
            *figures(at_least(ratio), times(10, "PNG"), times(5, "PNG")),
            Figure("disk_ratio", "ratio with metadata", "raw/stored"),
        ],
        [ZSTD, BYTES_ALONE, PNG, *(each.as_reference() for each in IMAGE_REFERENCES)],
        partial(round_trip, partial(gather, "tissue", side=side), 0),
    )


FIELDS = {
    "turbulence": ("a turbulence-like field (128^3 float32)", gather_turbulence),
    "gray-scott": ("20 fields of a Gray-Scott run (64^3 float64)", gather_gray_scott),
    "heat": ("60 fields of the heat example (256x256 float64)", gather_heat),
}
MOST_OF_1_0 = share_of(0.7, "70% of 1.0", AS_IN_1_0.label)


def lossless_row(field: str, judged: list[Figure]) -> Row:
    title, make = FIELDS[field]
    return Row(
        f"codecs-{field}",
        f"Lossless compression of {title}, Python",
        judged,
        [ZSTD, *OTHER_CODECS, BYTES_ALONE, *STORES],
        partial(round_trip, make, 0),
    )


def bound_row(field: str, digits: int) -> Row:
    title, make = FIELDS[field]
    error = 10.0**-digits
    twice_sz3 = times(2, "SZ3", "SZ3")
    return Row(
        f"{field}-1e-{digits}",
        f"An error of 1e-{digits} in {title}, Python",
        figures(times(2, "zfp", "zfp") | times(0.9, "SZ3", "SZ3"), twice_sz3, twice_sz3),
        [
            ours("zstd", {"codec": "zstd", "error": error}),
            imagecodecs("SZ3", "sz3", mode=SZ3_ABSOLUTE, abs=error),
            imagecodecs("zfp", "zfp", mode="FIXED_ACCURACY", level=error),
        ],
        partial(round_trip, make, error),
    )


def planes(lab: Lab, contender: Contender, first: bool) -> Measures:
    return lab.run_python(unsynced(contender), "codecs.planes", side=lab.size(256, 16))


def text_rows(lab: Lab, contender: Contender, first: bool) -> Measures:
    sizes = {"steps": lab.size(32, 1), "reads": lab.size(3000, 10)}
    return lab.run_python(unsynced(contender), "codecs.text_rows", 1, **sizes)


UNCOMPRESSED = ours("uncompressed", "none").as_reference()
NEAR_UNCOMPRESSED = share_of(1 / 3, "within 3x of uncompressed", UNCOMPRESSED.label)

ROWS = [
    tissue_row(256, 2.2),
    tissue_row(32, 2.0),
    Row(
        "codecs-images",
        "Lossless compression of the 26 PNG and JPEG images that come with scikit-image, Python",
        figures(times(1, "PNG", "PNG")),
        [ZSTD, *OTHER_CODECS, BYTES_ALONE, PNG, *STORES],
        partial(round_trip, gather_images, 0),
    ),
    lossless_row("turbulence", figures(at_least(1.6), MOST_OF_1_0, MOST_OF_1_0)),
    lossless_row("gray-scott", figures()),
    lossless_row("heat", figures()),
    *(bound_row(field, digits) for field in FIELDS for digits in (3, 6)),
    Row(
        "codecs-plane",
        "A plane through a compressed block of 256^3 float32, on the worst axis, Python",
        [
            Figure("share", "decoded", "of the block", at_most(0.125), less_is_better=True),
            Figure("plane_time", "a plane", "ms", less_is_better=True),
            Figure("whole_time", "all of it", "ms", less_is_better=True),
        ],
        [ZSTD],
        planes,
    ),
    Row(
        "codecs-text",
        "Random rows of text, from 32 steps of 1 MiB, Python",
        [
            Figure("row_time", "a row", "µs", NEAR_UNCOMPRESSED, less_is_better=True),
            Figure("ratio", "ratio", "raw/stored", MOST_OF_1_0),
        ],
        [ZSTD, BYTES_ALONE, UNCOMPRESSED],
        text_rows,
    ),
]
