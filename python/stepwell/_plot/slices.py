"""Applying the command line's slice to a shape, and spelling it in a title."""

from __future__ import annotations

from types import EllipsisType

from stepwell._errors import BoundsError, quote

Key = tuple[int | slice | EllipsisType, ...]
# On each axis, an index or the indices of a slice.
Picks = tuple[int | range, ...]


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
