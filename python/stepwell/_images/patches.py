"""Cuts images into patches, and stores each under its own name in its own step.

Each rank decodes a file. Then each in turn deals out the rows of its patches, so that all ranks
share the compression and the writing, and the order of the steps is the same on any number of them.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import stepwell as sw
from stepwell._errors import quote
from stepwell._images import layout
from stepwell._images.files import Decoded, Part, Pixels
from stepwell._images.team import Team

_Source = TypeVar("_Source")


class Share(NamedTuple):
    """One rank's rows of a patch."""

    name: str
    first_row: int
    rows: Pixels
    attrs: dict[str, tuple[int, ...]] | None


class Stored(NamedTuple):
    """What became of a file. It is not whole if it is unreadable, or if patches were left out."""

    patches: int
    remark: str
    is_whole: bool


def places(file: Decoded, size: int) -> Iterator[tuple[str, Part, Pixels, int, int]]:
    """Yield the name, part, page, top and left of each patch."""
    grids = {
        image: [range(0, length, size) for length in page.shape[:2]]
        for image, page in file.pages.items()
    }
    index, count = 0, sum(len(tops) * len(lefts) for tops, lefts in grids.values())
    for image, grid in grids.items():
        for top, left in itertools.product(*grid):
            yield layout.patch_name(image, top, left), (index, count), file.pages[image], top, left
            index += 1


def plan(file: Decoded, size: int) -> Stored:
    patches, blocked = 0, []
    for name, part, *_ in places(file, size):
        if name not in file.taken:
            patches += 1
        elif file.taken[name] != part:
            blocked.append(name)
    remark = file.remark
    if blocked:
        more = f" and {len(blocked) - 1} more" if len(blocked) > 1 else ""
        remark = f"left out {quote(blocked[0])}{more}: another writer's data has that name"
    return Stored(patches, remark, bool(file.pages) and not blocked)


def cut(file: Decoded, size: int, ranks: int) -> Iterator[list[Share]]:
    """Yield each patch that the dataset lacks, as a share for each rank."""
    for name, part, page, top, left in places(file, size):
        if name in file.taken:
            continue
        patch = page[top : top + size, left : left + size].copy()  # dense, to send fast
        box = (top, left, *patch.shape[:2])
        attrs: dict[str, tuple[int, ...]] = {layout.BOX: box, layout.PART: part}
        if file.stamp:
            attrs[layout.ORIGIN] = (layout.checksum(name), *file.stamp)
            if part[0] == 0:
                attrs[layout.SOURCE] = tuple(file.stamp)
        splits = (sw.split(len(patch), ranks, rank) for rank in range(ranks))
        yield [
            Share(name, lo, patch[lo : lo + n], None if rank else attrs)
            for rank, (lo, n) in enumerate(splits)
        ]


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
        results = team.allgather(plan(file, size))
        patches = cut(file, size, team.size)
        for dealer, result in enumerate(results[: len(batch)]):
            for _ in range(result.patches):
                shares = next(patches) if team.rank == dealer else None
                write_patch(out, team.scatter(shares, dealer), size)
            yield result
        del file, patches  # before the next file is decoded
