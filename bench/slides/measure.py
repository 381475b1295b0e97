"""Measure `stepwell pack` on slides that are built from scikit-image's stained tissue.

python bench/slides/measure.py [--scale 4]

It needs about 2 GB in TMPDIR, and exits with 1 if a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

import stepwell as sw

COMMAND = Path(sysconfig.get_path("scripts"), "stepwell")
MPIRUN = Path(__file__).resolve().parents[2] / "scripts" / "mpirun"
# The peak of a child includes its parent's, so a small process starts each rank.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN);"
    "sys.stdout.write(f'\\nused {used.ru_maxrss} {used.ru_utime + used.ru_stime}\\n')"
)
with (resources.files("skimage") / "data" / "ihc.png").open("rb") as stream:
    TISSUE = np.pad(np.asarray(Image.open(stream)), [(0, 512), (0, 512), (0, 0)], "symmetric")


class Result(NamedTuple):
    mib: float  # the greatest peak of a rank
    seconds: float
    cpu_seconds: float
    ratio: float  # of the output's size to the source's


def region(top: int, left: int, rows: int, columns: int) -> NDArray[Any]:
    """The tissue is mirrored and repeated, with a period that no tile or patch shares."""
    down, across = np.arange(top, top + rows) % 1021, np.arange(left, left + columns) % 1019
    return np.asarray(TISSUE.take(down, 0).take(across, 1))


def write_tiff(path: Path, height: int, width: int, tile: int | None) -> None:
    """In JPEG tiles, or else in JPEG strips."""
    rows, columns = (tile, tile) if tile else (16, width)

    def encoded() -> Iterator[bytes]:
        for top in range(0, height, rows):
            for left in range(0, width, columns):
                pixels = region(top, left, tile or min(rows, height - top), columns)
                yield bytes(imagecodecs.jpeg8_encode(pixels, level=80))

    tifffile.imwrite(
        path,
        encoded(),
        shape=(height, width, 3),
        dtype="u1",
        compression="jpeg",
        tile=(tile, tile) if tile else None,
        rowsperstrip=rows,
        bigtiff=True,
    )


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def pack(folder: Path, ranks: int | None, *options: str) -> Result:
    output = folder.with_suffix(".sw")
    launcher = [MPIRUN, "-n", ranks] if ranks else []
    line = [*launcher, sys.executable, "-S", "-c", PEAK, COMMAND, "pack", folder, output, *options]
    start = time.perf_counter()
    said = subprocess.check_output(list(map(str, line)), text=True, timeout=3600)
    seconds = time.perf_counter() - start
    used = [line.split()[1:] for line in said.splitlines() if line.startswith("used ")]
    with sw.open(output) as ds:
        (last,) = ds.steps[-1].values()
        top, left, rows, columns = last.attrs["box"]
        if np.abs(last[:rows, :columns] - region(top, left, rows, columns).astype(int)).mean() > 8:
            sys.exit(f"{last.name} does not show its place in the slide")
    ratio = size_of(output) / size_of(folder)
    shutil.rmtree(output)
    peak = max(int(kib) for kib, _ in used) / 1024
    return Result(peak, seconds, sum(float(cpu) for _, cpu in used), ratio)


def measure(scratch: Path, scale: int) -> Iterator[tuple[str, bool]]:
    """Print each measurement, and yield each target with whether it is met."""
    folder = scratch / "slides"

    def run(title: str, ranks: int | None = None, *options: str) -> Result:
        result = pack(folder, ranks, *options)
        mib, seconds, cpu, ratio = result
        print(
            f"{title:44}{ranks or '-':>6}{size_of(folder) / 1e6:10.0f}{ratio:8.3f}{mib:7.0f}"
            f"{seconds:9.1f}{cpu:7.1f}",
            flush=True,
        )
        return result

    def build(height: int, width: int, tile: int | None) -> str:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        write_tiff(folder / "slide.tif", height, width, tile)
        return f"{width:,} x {height:,}, JPEG {f'tiles of {tile}' if tile else 'strips'}"

    print(f"{'source':44}{'ranks':>6}{'MB':>10}{'output':>8}{'MiB':>7}{'seconds':>9}{'CPU':>7}")
    height, width = 40_960 // scale, 51_200 // scale
    title = build(round(height / 10**0.5), round(width / 10**0.5), 256)
    small = [run(title), run(title, 2)]
    decoded = [run(f"{title}, decoded", ranks, "--size=500") for ranks in (None, 2)]
    title = build(height, width, 256)
    large = [run(title), run(title, 2)]
    others = [run(build(3001, 4001, 240)), run(build(height // 10, width, None), 2)]
    yield "under 300 MiB a rank", all(it.mib < 300 for it in small + decoded + large + others)
    yield (
        "within 10% of the memory for a tenth of the area",
        all(b.mib <= 1.1 * a.mib for a, b in zip(small, large, strict=True)),
    )
    yield (
        "at most 1.1x a JPEG-tiled source",
        all(it.ratio <= 1.1 for it in small + large + others[:1]),
    )

    (folder / "slide.tif").unlink()
    for number in range(16):
        Image.fromarray(region(0, 0, 700 + number, 1000)).save(folder / f"{number:02}.png")
    yield "smaller than PNG sources", all(run("16 PNG files", n).ratio < 1 for n in (None, 2, 8))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--scale", type=int, default=1, help="divides the large slide's sides")
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory(prefix="stepwell-slides-") as scratch:
        targets = list(measure(Path(scratch), scale))
    for target, is_met in targets:
        print(f"{'met' if is_met else 'MISSED':7}{target}")
    return 0 if all(is_met for _, is_met in targets) else 1


if __name__ == "__main__":
    sys.exit(main())
