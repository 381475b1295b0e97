"""Make a folder of slides and their labels.csv, to try `stepwell pack` without any of your own.

    python make_slides.py slides/

Each is a pyramid of JPEG tiles, as scanners write them. Its left quarter is bare glass, and the
rest repeats the stained tissue that comes with scikit-image.
"""

import argparse
import csv
from collections.abc import Iterator
from importlib import resources
from pathlib import Path

import numpy as np
import tifffile
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]


def tiles(tissue: Pixels, shape: tuple[int, int], tile: int, scale: int) -> Iterator[Pixels]:
    """One at a time, so that a slide can be larger than memory."""
    for top in range(0, shape[0], tile):
        for left in range(0, shape[1], tile):
            rows, columns = np.arange(top, top + tile), np.arange(left, left + tile)
            pixels = tissue.take(rows * scale % 509, 0).take(columns * scale % 503, 1)
            pixels[:, columns < shape[1] // 4] = 243
            yield pixels


def write_slide(path: Path, tissue: Pixels, height: int, width: int, tile: int) -> None:
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for scale in (1, 4):
            shape = (-(-height // scale), -(-width // scale))
            tiff.write(
                tiles(tissue, shape, tile, scale),
                shape=(*shape, 3),
                dtype="u1",
                tile=(tile, tile),
                compression="jpeg",
                subfiletype=int(scale > 1),
                resolution=(20_000 / scale, 20_000 / scale),
                resolutionunit="centimeter",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="a new one")
    parser.add_argument("--slides", type=int, default=4)
    parser.add_argument("--height", type=int, default=1500)
    parser.add_argument("--width", type=int, default=2048)
    parser.add_argument("--tile", type=int, default=256, help="a multiple of 16")
    args = parser.parse_args()
    if min(args.slides, args.height, args.width, args.tile) < 1 or args.tile % 16:
        parser.error("the numbers must be at least 1, and --tile a multiple of 16")
    if args.folder.exists():
        parser.error(f"'{args.folder}' exists")
    args.folder.mkdir(parents=True)
    with (resources.files("skimage") / "data" / "ihc.png").open("rb") as stream:
        tissue = np.asarray(Image.open(stream).convert("RGB"))
    with open(args.folder / "labels.csv", "w", newline="") as stream:
        labels = csv.writer(stream)
        labels.writerow(["file", "patient", "label"])
        for number in range(args.slides):
            name, own = f"case{number + 1}.tif", np.roll(tissue, 97 * number, (0, 1))
            write_slide(args.folder / name, own, args.height, args.width, args.tile)
            labels.writerow([name, f"{number + 1:03}", ("tumour", "normal")[number % 2]])


if __name__ == "__main__":
    main()
