"""Reads the points that index arrays select, as batches of boxes.

Points that lie near each other in storage are read as one box into a bounded buffer, and picked
out of it. Points that lie apart go straight into the result.
"""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from stepwell._batch import read_boxes
from stepwell._casting import cast
from stepwell._errors import GapError, TypeMismatchError, quote
from stepwell._picks import Indices, Picks
from stepwell._selection import check_result, new_result
from stepwell._types import common_dtype

if TYPE_CHECKING:
    from stepwell._array import Array, Block

_POINTS_AT_ONCE = 1 << 17
_ARRAYS_AT_ONCE = 256
_BUFFER_BYTES = 4 << 20
# Reading so many bytes costs about as much as a few more reads, or as decompressing one chunk.
_TILE_BYTES = 32 << 10
_COMPRESSED_TILE_BYTES = 1 << 20
_DENSE_BYTES = 512  # as quickly read as one point is listed

Locate = Callable[[int], tuple["Array", range]]
"""From an index on the first axis to the array that holds it, and all the indices that it holds."""


@dataclass(frozen=True)
class _Points:
    """Points in arrays of one type, whose shapes differ at most in the first length."""

    arrays: list[Array]
    block: Block | None
    fill: Any
    ranges: dict[int, range]
    owners: Indices  # for each point: its array, its place in the result, its index on some axes
    places: Indices
    indices: dict[int, Indices]
    chunk: tuple[int, ...] | None = None  # of a typical block

    def take(self, which: Indices | slice) -> _Points:
        indices = {axis: along[which] for axis, along in self.indices.items()}
        return replace(self, owners=self.owners[which], places=self.places[which], indices=indices)


def from_array(array: Array, block: Block | None, key: Any, fill: Any, out: Any) -> Any:
    shape = array.shape if block is None else block.shape
    is_mask = type(key) is np.ndarray and key.dtype == bool and key.size > 1
    if is_mask and key.shape == shape[: key.ndim] and block is None and out is None:
        return _by_mask(array, key, fill)
    picks = Picks(key, shape)
    values = _room_for(picks, array.type, out)
    for places, indices in _portions(picks):
        points = _Points([array], block, fill, picks.ranges, np.zeros_like(places), places, indices)
        _read_as(points, values)
    return _finish(picks, values, array.type, out)


def _by_mask(array: Array, mask: NDArray[Any], fill: Any) -> NDArray[Any]:
    """Where a mask is dense, reading a slab whole costs less than listing its points."""
    result = new_result(array.type, (int(np.count_nonzero(mask)), *array.shape[mask.ndim :]))
    cell_bytes = max(result[:1].nbytes, 1)
    may_be_dense = not array.dtype.hasobject and cell_bytes <= _DENSE_BYTES
    done = 0
    for slab in _slabs(mask.shape, _BUFFER_BYTES // min(max(cell_bytes, 8), _DENSE_BYTES)):
        part = mask[slab]
        target = result[done : done + np.count_nonzero(part)]
        done += len(target)
        if may_be_dense and len(target) * _DENSE_BYTES >= part.size * cell_bytes:
            with contextlib.suppress(GapError):  # The gap may lie between the points.
                target[...] = array.read(slab, fill=fill)[part]
                continue
        if len(target):
            key = tuple(at + axis.start for at, axis in zip(part.nonzero(), slab, strict=True))
            from_array(array, None, key, fill, target)
    return result


def _slabs(shape: tuple[int, ...], room: int) -> Iterator[tuple[slice, ...]]:
    """Boxes of at most `room` elements, which follow each other in row-major order."""
    sides = [max(room // math.prod(shape[axis + 1 :]), 1) for axis in range(len(shape))]
    starts = (range(0, length, side) for length, side in zip(shape, sides, strict=True))
    for corner in itertools.product(*starts):
        yield tuple(slice(at, at + side) for at, side in zip(corner, sides, strict=True))


def from_arrays(picks: Picks, leader: Array, locate: Locate, fill: Any, out: Any) -> Any:
    """The first axis runs across arrays like `leader`: it is one more, or else their own first."""
    kind: Any = leader.type
    dtype = leader.dtype
    while True:
        values = _room_for(picks, kind, out)
        for points in _by_arrays(picks, leader, locate, fill):
            array = points.arrays[0]
            is_alike = array.type == leader.type
            common = dtype if is_alike else common_dtype(dtype, array.dtype)
            if common is None:
                raise TypeMismatchError(
                    f"variable {quote(array.name)} is {leader.type} in step {leader.step} but "
                    f"{array.type} in step {array.step}; read those steps separately"
                )
            if common != dtype:
                kind = dtype = common
                break
            _read_as(points, values)
        else:
            return _finish(picks, values, kind, out)


def _room_for(picks: Picks, kind: Any, out: Any) -> Any:
    shape = (picks.count, *map(len, picks.ranges.values()))
    if picks.can_fill(out):
        try:
            check_result(out, kind, picks.shape)
            return out.reshape(shape)
        except TypeMismatchError:
            pass  # Later steps may yet widen the type.
    return new_result(kind, shape)


def _finish(picks: Picks, values: NDArray[Any], kind: Any, out: Any) -> Any:
    if out is None:
        return picks.arrange(values)
    result = check_result(out, kind, picks.shape)
    if not np.may_share_memory(values, result):
        np.copyto(result, picks.arrange(values))
    return result


def _portions(picks: Picks) -> Iterator[tuple[Indices, dict[int, Indices]]]:
    for start in range(0, picks.count, _POINTS_AT_ONCE):
        stop = min(start + _POINTS_AT_ONCE, picks.count)
        yield np.arange(start, stop), picks.points(start, stop)


def _by_arrays(picks: Picks, leader: Array, locate: Locate, fill: Any) -> Iterator[_Points]:
    for places, indices in _portions(picks):
        extra_axes = len(indices) + len(picks.ranges) - leader.ndim
        ranges = {axis - extra_axes: numbers for axis, numbers in picks.ranges.items()}
        order = indices[0].argsort(kind="stable")
        numbers, done = indices[0][order], 0
        while done < len(order):
            arrays, firsts, stops = _arrays_for(numbers[done:], locate)
            counts = np.diff(stops, prepend=0)
            which = order[done : done + stops[-1]]
            own = {axis - extra_axes: along[which] for axis, along in indices.items()}
            if extra_axes:
                del own[-1]
            else:
                own[0] -= np.repeat(firsts, counts)
            owners = np.repeat(np.arange(len(arrays)), counts)
            yield _Points(arrays, None, fill, ranges, owners, places[which], own)
            done += stops[-1]


def _arrays_for(numbers: Indices, locate: Locate) -> tuple[list[Array], list[int], list[int]]:
    """Some arrays of one type for sorted numbers, with each one's first, and how far it gets."""
    arrays: list[Array] = []
    firsts, stops, done = [], [], 0
    while done < len(numbers) and len(arrays) < _ARRAYS_AT_ONCE:
        array, held = locate(numbers.item(done))
        if arrays and array.type != arrays[0].type:
            break
        done = int(numbers.searchsorted(held.stop))
        arrays.append(array)
        firsts.append(held.start)
        stops.append(done)
    return arrays, firsts, stops


def _read_as(points: _Points, values: NDArray[Any]) -> None:
    array = points.arrays[0]
    if values.size == 0:
        return
    block = _typical_block(points)
    tile_bytes = _tile_bytes(points, block)
    chunk = None if block is None else block.chunk
    if chunk and math.prod(chunk) * array.dtype.itemsize <= _BUFFER_BYTES:
        points = replace(points, chunk=chunk)
    if array.dtype == values.dtype:
        _read(points, values, tile_bytes)
        return
    narrow = new_result(array.type, (len(points.places), *values.shape[1:]))
    _read(replace(points, places=np.arange(len(narrow))), narrow, tile_bytes)
    try:
        values[points.places] = cast(narrow, values.dtype, False)
    except TypeMismatchError:
        raise TypeMismatchError(
            f"variable {quote(array.name)} changes type, and {values.dtype} cannot hold its values "
            f"in step {array.step} or one like it; read those steps separately"
        ) from None


def _typical_block(points: _Points) -> Block | None:
    """The largest of a few, by which to judge how the array is stored."""
    if points.block is not None:
        return points.block
    count = len(blocks := points.arrays[0].blocks)
    samples = [blocks[i] for i in {0, count // 2, count - 1} if 0 <= i < count]
    return max(samples, key=lambda sample: sample.raw_bytes, default=None)


def _tile_bytes(points: _Points, block: Block | None) -> int:
    array = points.arrays[0]
    if block is None or block.raw_bytes == 0 or 0 in block.shape:
        return _TILE_BYTES
    has_small_chunks = array.joined or array.dtype.hasobject
    is_coarse = block.stored_bytes < block.raw_bytes and not has_small_chunks
    size = _COMPRESSED_TILE_BYTES if is_coarse else _TILE_BYTES
    if points.block is None:
        # Each box pays for all the blocks that lie side by side.
        size *= math.prod(array.shape[1:]) // math.prod(block.shape[1:])
    # A string counts with its text.
    share = min(array.dtype.itemsize * math.prod(block.shape) / block.raw_bytes, 1)
    return int(min(size, _BUFFER_BYTES) * share)


def _read(points: _Points, values: NDArray[Any], tile_bytes: int) -> None:
    """The arrays are cut into their chunks, or else tiles of so many bytes, and a box spans the
    points of one."""
    shape = (points.arrays[0] if points.block is None else points.block).shape
    tiles = {
        axis: points.chunk[axis]
        if points.chunk
        else max(tile_bytes // (values.itemsize * math.prod(shape[axis + 1 :])), 1)
        for axis in points.indices
    }
    keys = np.array([points.owners, *(points.indices[axis] // tiles[axis] for axis in tiles)])
    order = np.lexsort(keys[::-1])
    points, keys = points.take(order), keys[:, order]
    begins_box = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))
    if values.flags.c_contiguous and (begins_box.all() or max(tiles.values(), default=1) == 1):
        ones = dict.fromkeys(points.indices, np.ones_like(order))
        _Boxes(points, points.owners, points.indices, ones).read(values, points.places)
        return

    firsts = begins_box.nonzero()[0]
    boxes = _Boxes.around(points, firsts)
    room = _BUFFER_BYTES // values[:1].nbytes
    if boxes.cells.max() > room:
        _read_halves(points, values, tile_bytes)
        return
    turns = np.flatnonzero(np.diff((boxes.cells.cumsum() - 1) // room, prepend=-1))
    for start, stop in itertools.pairwise([*firsts[turns], len(order)]):
        part = points.take(slice(start, stop))
        try:
            values[part.places] = _read_and_pick(part, begins_box[start:stop], values)
            continue
        except GapError:
            if tile_bytes == 0:
                raise
        # The gap may lie between the points.
        _read(replace(part, chunk=None), values, tile_bytes // 32)


def _read_halves(points: _Points, values: NDArray[Any], tile_bytes: int) -> None:
    """Cuts the first range that can be cut."""
    position, (axis, numbers) = next(
        pair for pair in enumerate(points.ranges.items(), 1) if len(pair[1][1]) > 1
    )
    for half in slice(len(numbers) // 2), slice(len(numbers) // 2, None):
        part = replace(points, ranges=points.ranges | {axis: numbers[half]})
        _read(part, values[(*[slice(None)] * position, half)], tile_bytes)


def _read_and_pick(points: _Points, begins_box: NDArray[Any], values: NDArray[Any]) -> Any:
    boxes = _Boxes.around(points, begins_box.nonzero()[0])
    bases = boxes.cells.cumsum() - boxes.cells
    buffer = np.empty((boxes.cells.sum(), *values.shape[1:]), values.dtype)
    boxes.read(buffer, bases)
    box = begins_box.cumsum() - 1
    cells = bases[box]
    for axis, along in points.indices.items():
        cells += (along - boxes.starts[axis][box]) * boxes.strides[axis][box]
    return buffer[cells]


class _Boxes:
    """Boxes on the points' axes. Each is made of cells, and a cell is all of the ranges."""

    def __init__(
        self,
        points: _Points,
        owners: Indices,
        starts: dict[int, Indices],
        counts: dict[int, Indices],
    ) -> None:
        self.points, self.owners, self.starts, self.counts = points, owners, starts, counts
        self.strides: dict[int, Indices] = {}
        self.cells = np.ones_like(owners)
        for axis in reversed(counts):
            self.strides[axis], self.cells = self.cells, self.cells * counts[axis]

    @classmethod
    def around(cls, points: _Points, firsts: Indices) -> _Boxes:
        starts, counts = {}, {}
        for axis, along in points.indices.items():
            starts[axis] = np.minimum.reduceat(along, firsts)
            counts[axis] = np.maximum.reduceat(along, firsts) - starts[axis] + 1
        return cls(points, points.owners[firsts], starts, counts)

    def read(self, target: NDArray[Any], bases: Indices) -> None:
        """Reads each box into a contiguous array of cells, from its base on."""
        points = self.points
        # For each box and axis: the start, count and stride, and the stride in memory.
        table = np.empty((len(bases), 4, points.arrays[0].ndim), np.int64)
        stride = target.itemsize
        for axis, numbers in reversed(points.ranges.items()):
            table[:, :, axis] = numbers.start, len(numbers), numbers.step, stride
            stride *= len(numbers)
        for axis, starts in self.starts.items():
            table[:, 0, axis], table[:, 1, axis] = starts, self.counts[axis]
            table[:, 2, axis], table[:, 3, axis] = 1, self.strides[axis] * stride
        if not target.dtype.hasobject:
            block = None if points.block is None else points.block.index
            read_boxes(
                points.arrays, block, points.fill, self.owners, table, target, bases * stride
            )
            return
        for owner, box, base, cells in zip(self.owners, table, bases, self.cells, strict=True):
            target[base : base + cells] = self._read_text(points.arrays[owner], box).reshape(
                cells, *target.shape[1:]
            )

    def _read_text(self, array: Array, box: NDArray[Any]) -> NDArray[Any]:
        points = self.points
        key = (*(slice(start, start + count * step, step) for start, count, step, _ in box.T), ...)
        text = array.read(key, fill=points.fill) if points.block is None else points.block[key]
        return np.transpose(text, [*points.indices, *points.ranges])
