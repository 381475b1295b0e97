"""Slices as the command line spells them."""

from __future__ import annotations

import re
from types import EllipsisType

from stepwell._commands import UsageError
from stepwell._errors import BoundsError, quote

Key = tuple[int | slice | EllipsisType, ...]
# On each axis, an index or the indices of a slice.
Picks = tuple[int | range, ...]

_NUMBER = r"\s*(-?[0-9]{1,19})?\s*"
_ITEM = re.compile(f"{_NUMBER}(?::{_NUMBER}(?::{_NUMBER})?)?")


def _parse_item(text: str) -> int | slice | None:
    match = _ITEM.fullmatch(text)
    if not match:
        return None
    start, stop, stride = (None if part is None else int(part) for part in match.groups())
    if ":" not in text:
        return start
    return None if stride == 0 else slice(start, stop, stride)


def parse_key(text: str) -> Key:
    bare = text.strip()
    if bare.startswith("[") and bare.endswith("]"):
        bare = bare[1:-1]
    items = [... if part.strip() == "..." else _parse_item(part) for part in bare.split(",")]
    if None in items or items.count(...) > 1:
        raise UsageError(
            f"{quote(text)} is not a list of numbers and START:STOP:STRIDE ranges, such as "
            "5,10:20:2, with at most one ..."
        )
    return tuple(item for item in items if item is not None)


def parse_steps(text: str) -> int | slice:
    item = _parse_item(text)
    if item is None or (isinstance(item, slice) and (item.step or 1) < 0):
        raise UsageError(f"--step takes a number or a forward range, not {quote(text)}")
    return item


def resolve(key: Key, shape: tuple[int, ...], name: str) -> Picks:
    """Return what `key` picks on each axis of `shape`, as NumPy would."""
    split = key.index(...) if ... in key else len(key)
    items = [item for item in key if not isinstance(item, EllipsisType)]
    refusal = BoundsError(f"the slice does not fit {quote(name)}, whose shape is {shape}")
    if len(items) > len(shape):
        raise refusal
    items[split:split] = [slice(None)] * (len(shape) - len(items))
    try:
        return tuple(range(length)[item] for item, length in zip(items, shape, strict=True))
    except IndexError:
        raise refusal from None


def as_key(picks: Picks) -> tuple[int | slice, ...]:
    return tuple(
        pick
        if isinstance(pick, int)
        else slice(pick.start, pick.stop if pick.stop >= 0 else None, pick.step)
        for pick in picks
    )


def spell(key: Key) -> str:
    """Return "[5, 10:20]", or nothing for an empty key."""

    def spell_item(item: int | slice | EllipsisType) -> str:
        if not isinstance(item, slice):
            return "..." if item is ... else str(item)
        parts = (item.start, item.stop, item.step)
        return ":".join("" if part is None else str(part) for part in parts).removesuffix(":")

    return f"[{', '.join(map(spell_item, key))}]" if key else ""
