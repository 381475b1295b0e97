"""Cuts images into patches, and stores each under its own name in its own step.

Each rank decodes a file. Then each in turn deals out the rows of its patches, so that all ranks
share the compression and the writing, and the order of the steps is the same on any number of them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import stepwell as sw
from stepwell._images import layout
from stepwell._images.files import Decoded, Pixels
from stepwell._images.team import Team

_Source = TypeVar("_Source")


class Share(NamedTuple):
    """One rank's rows of a patch."""

    name: str
    first_row: int
    rows: Pixels
    attrs: dict[str, tuple[int, ...]] | None


class Stored(NamedTuple):
    """What became of a file. An unreadable one has no patches."""

    patches: int
    remark: str


def count_patches(file: Decoded, size: int) -> int:
    return sum(
        -(-page.shape[0] // size) * -(-page.shape[1] // size) for page in file.pages.values()
    )


def cut(file: Decoded, size: int, ranks: int) -> Iterator[list[Share]]:
    """Yield each patch, as a share for each rank."""
    index, count = 0, count_patches(file, size)
    for image, pixels in file.pages.items():
        for top, left in itertools.product(*(range(0, n, size) for n in pixels.shape[:2])):
            patch = pixels[top : top + size, left : left + size].copy()  # dense, to send fast
            attrs = {layout.BOX: (top, left, *patch.shape[:2]), layout.PART: (index, count)}
            if index == 0 and file.stamp:
                attrs[layout.SOURCE] = tuple(file.stamp)
            name = layout.patch_name(image, top, left)
            splits = (sw.split(len(patch), ranks, rank) for rank in range(ranks))
            yield [
                Share(name, lo, patch[lo : lo + n], None if rank else attrs)
                for rank, (lo, n) in enumerate(splits)
            ]
            index += 1


def write_patch(out: sw.Writer, share: Share, size: int) -> None:
    """Collective. A patch at a ragged edge is stored as it is, and reads as padded with zeros."""
    with out.step():
        out.write(
            share.name,
            share.rows,
            shape=(size, size, 3),
            start=(share.first_row, 0, 0),
            fill=share.rows.dtype.type(0),
            attrs=share.attrs,
        )


def store_files(
    out: sw.Writer,
    team: Team,
    sources: Iterator[_Source],
    load: Callable[[_Source], Decoded],
    size: int,
) -> Iterator[Stored]:
    """Collective. Store rank 0's `sources` in order, and yield on all ranks after each."""
    while batch := team.ask_first(lambda: list(itertools.islice(sources, team.size))):
        file = load(batch[team.rank]) if team.rank < len(batch) else Decoded({})
        results = team.allgather(Stored(count_patches(file, size), file.remark))
        patches = cut(file, size, team.size)
        for dealer, result in enumerate(results[: len(batch)]):
            for _ in range(result.patches):
                shares = next(patches) if team.rank == dealer else None
                write_patch(out, team.scatter(shares, dealer), size)
            yield result
        del file, patches  # before the next file is decoded
