"""Cut a folder of images into patches, and store each under its own name, one per step.

    mpirun -n 4 python write_images.py slides/ patches.sw [io.json]

The ranks take turns to decode a file. The one that did deals out the rows of each patch, and every
rank writes its share. An unreadable file is reported and skipped; the exit status is then 1.
"""

import argparse
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from mpi4py import MPI
from tqdm import tqdm

import stepwell as sw
from image_files import Pixels, UnreadableError, decode, find_images, report

Source = TypeVar("Source")


class Share(NamedTuple):
    """One rank's rows of a patch."""

    name: str
    first_row: int
    rows: Pixels
    box: tuple[int, int, int, int]  # the patch's top, left, height and width in its image


def cut(images: dict[str, Pixels], size: int, ranks: int) -> Iterator[list[Share]]:
    """Yield each patch, as a share for each rank."""
    for image, pixels in images.items():
        for top in range(0, pixels.shape[0], size):
            for left in range(0, pixels.shape[1], size):
                patch = pixels[top : top + size, left : left + size].copy()  # dense, to send fast
                name, box = f"{image}/{top}_{left}", (top, left, len(patch), patch.shape[1])
                splits = (sw.split(len(patch), ranks, rank) for rank in range(ranks))
                yield [Share(name, lo, patch[lo : lo + n], box) for lo, n in splits]


def deal(patches: Iterator[list[Share]], comm: MPI.Comm, dealer: int) -> Iterator[Share]:
    """Collective. Yield this rank's share of each of the dealer's patches."""
    end = [None] * comm.size
    while share := comm.scatter(next(patches, end) if comm.rank == dealer else None, dealer):
        yield share


def write_patch(out: sw.Writer, share: Share, size: int) -> None:
    """Collective. A patch at a ragged edge is stored as it is, and reads as padded with zeros."""
    with out.step():
        # write() defines the name, puts the rows, and forgets the name: nothing piles up.
        out.write(
            share.name,
            share.rows,
            shape=(size, size, 3),
            start=(share.first_row, 0, 0),
            fill=share.rows.dtype.type(0),
            attrs={"box": share.box} if out.rank == 0 else None,
        )


def write_images(
    out: sw.Writer,
    comm: MPI.Comm,
    sources: Sequence[Source],
    load: Callable[[Source], dict[str, Pixels]],
    size: int,
    on_image: Callable[[], object],
) -> int:
    """Collective. Store the sources in order, and return how many could not be read."""
    skipped = 0
    for first in range(0, len(sources), comm.size):
        batch = sources[first : first + comm.size]
        try:
            patches = cut(load(batch[comm.rank]) if comm.rank < len(batch) else {}, size, comm.size)
        except UnreadableError as error:
            report(f"skipped {error}")
            patches = iter(())
            skipped += 1
        for dealer in range(len(batch)):
            for share in deal(patches, comm, dealer):
                write_patch(out, share, size)
            on_image()
    return int(comm.allreduce(skipped))


def agree_on_files(folder: Path, comm: MPI.Comm) -> list[str]:
    """Collective. Only rank 0 lists the folder; if it has no images, all ranks raise."""
    found: list[str] | OSError = []
    if comm.rank == 0:
        try:
            found = find_images(folder) or OSError(f"no PNG, JPEG or TIFF file in '{folder}'")
        except OSError as error:
            found = error
    agreed: list[str] | OSError = comm.bcast(found)
    if isinstance(agreed, OSError):
        raise agreed
    return agreed


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="PNG, JPEG and TIFF files, also in subfolders")
    parser.add_argument("dataset", help="created, or replaced")
    parser.add_argument("config", nargs="?", help="a parameter file")
    parser.add_argument("--size", type=int, default=512, help="a patch's side (default: 512)")
    args = parser.parse_args()
    if args.size < 1:
        parser.error("--size must be at least 1")
    return args


def main() -> int:
    args, comm = parse_arguments(), MPI.COMM_WORLD
    try:
        files = agree_on_files(args.folder, comm)
        with (
            sw.open(args.dataset, "w", comm=comm, config=args.config) as out,
            tqdm(total=len(files), unit=" images", disable=comm.rank > 0) as bar,
        ):
            load = functools.partial(decode, args.folder)
            skipped = write_images(out, comm, files, load, args.size, bar.update)
            patches = out.step_index
    except (OSError, sw.Error) as error:
        # Every rank gets here: those that did not fail themselves are told who did, and why.
        if comm.rank == 0:
            print(f"write_images: {error}", file=sys.stderr)
        return 1
    if comm.rank == 0:
        print(f"{patches} patches from {len(files) - skipped} files; {skipped} unreadable")
    return 1 if skipped else 0


if __name__ == "__main__":
    sys.exit(main())
