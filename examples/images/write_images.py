"""Cut PNG images into patches, and store each under its own name, one per step.

    mpirun -n 4 python write_images.py slides/ patches.sw [io.json]

Every rank opens each image, and writes its own rows of each patch. `stepwell pack` does this job
for more kinds of file, shares out the decoding, and resumes.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from mpi4py import MPI
from PIL import Image

import stepwell as sw


def write_image(out: sw.Writer, file: Path, size: int) -> None:
    with Image.open(file) as image:
        if image.mode[0] in "IF":
            raise ValueError(f"{file.name!r} has more than 8 bits, which RGB would clip")
        pixels = np.asarray(image.convert("RGB"))
    for top in range(0, pixels.shape[0], size):
        for left in range(0, pixels.shape[1], size):
            patch = pixels[top : top + size, left : left + size]
            first, count = sw.split(len(patch), out.ranks, out.rank)
            with out.step():
                # write() defines the name, puts the rows, and forgets the name: nothing piles up.
                out.write(
                    f"{file.name}/{top}_{left}",
                    patch[first : first + count],
                    shape=(size, size, 3),
                    start=(first, 0, 0),
                    fill=0,  # what readers get beyond a ragged edge
                    attrs={"box": (top, left, *patch.shape[:2])},
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("dataset", help="created, or replaced")
    parser.add_argument("config", nargs="?", help="a parameter file")
    parser.add_argument("--size", type=int, default=512, help="a patch's side (default: 512)")
    args = parser.parse_args()
    if args.size < 1:
        parser.error("--size must be at least 1")
    files = sorted(args.folder.glob("*.png"))
    if not files:
        sys.exit(f"write_images: no PNG file is in '{args.folder}'")
    # An exception on any rank ends the whole job, and the steps before it are kept.
    with sw.open(args.dataset, "w", comm=MPI.COMM_WORLD, config=args.config) as out:
        for file in files:
            write_image(out, file, args.size)


if __name__ == "__main__":
    main()
