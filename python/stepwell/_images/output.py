"""The dataset that pack writes: a patch in each step, whose blocks are dealt to the ranks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import stepwell as sw
from stepwell._images import layout
from stepwell._images.cutting import Share
from stepwell._images.planes import Outline
from stepwell._images.settings import LABELS, Settings
from stepwell._images.team import Team


class DamagedTileError(Exception):
    """libjpeg found fault with a tile that was to be kept."""


class Output:
    """Every method is collective. `reopen` appends from the step that it is given."""

    def __init__(
        self, writer: sw.Writer, reopen: Callable[[int], sw.Writer], team: Team, settings: Settings
    ) -> None:
        self.writer, self._reopen, self._team, self._settings = writer, reopen, team, settings
        self._is_lossy = writer.params.get("compression", {}).get("codec") == "jpeg"
        self._mark()

    def _mark(self) -> None:
        if self.writer.step_index == 0:
            self.writer.attrs.pop(LABELS, None)  # An earlier job may have stored no patch.
            self.writer.attrs.update(self._settings.attrs())

    def take_back(self, first_step: int) -> None:
        if first_step < self.writer.step_index:
            self.writer.close()
            self.writer = self._reopen(first_step)
            self._mark()

    def _put(self, name: str, outline: Outline, share: Share, attrs: dict[str, Any] | None) -> None:
        size, channels = self._settings.size, outline.shape[2:]
        for top, left, value, spare, is_exact in share:
            is_exact |= self._is_lossy and layout.PALETTE in outline.attrs
            options: dict[str, Any] = {
                "shape": (size, size, *channels),
                "start": (top, left, 0)[: len(outline.shape)],
                "fill": outline.dtype.type(0),
                "attrs": attrs,
                "compression": "zstd" if is_exact else None,
            }
            try:
                self.writer.write(name, value, **options)
            except sw.ArgumentError as error:
                if not isinstance(value, sw.JPEG):
                    raise
                if spare is None:
                    raise DamagedTileError(str(error)) from None
                self.writer.write(name, spare, **options)

    def write(
        self, name: str, outline: Outline, attrs: dict[str, Any], shares: list[Share], dealer: int
    ) -> None:
        """Only the dealer has the `shares`. A ragged patch reads as padded with zeros."""
        team = self._team
        hands: list[list[Share]] = [[] for _ in range(team.size)]
        for number, share in enumerate(shares):
            hands[(dealer + number) % team.size].append(share)
        hand = team.scatter(hands, dealer)
        with self.writer.step():
            failure = None
            try:
                for number, share in enumerate(hand):
                    is_first = team.rank == dealer and number == 0
                    self._put(name, outline, share, attrs if is_first else None)
            except (DamagedTileError, sw.Error) as error:
                failure = error
            if failure := next(filter(None, team.allgather(failure)), None):
                raise failure
