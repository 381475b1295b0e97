"""The dataset that pack writes: a patch in each step, whose blocks are dealt to the ranks."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable
from typing import Any, Literal

import stepwell as sw
from stepwell._convert import absolute
from stepwell._images import layout
from stepwell._images.cutting import Share
from stepwell._images.planes import Outline
from stepwell._images.settings import LABELS, Settings
from stepwell._images.team import Team

JPEG_LOSS = "stored with loss, as JPEG"


class DamagedTileError(Exception):
    """libjpeg found fault with a tile that was to be kept."""


def loss_of(params: dict[str, Any]) -> str:
    """Say what a writer's codecs lose, if anything."""
    rules = (params, *params.get("variables", {}).values())
    codecs = [rule.get("compression", {}) for rule in rules]
    if any(codec.get("codec") == "jpeg" for codec in codecs):
        return JPEG_LOSS
    is_rounded = any(codec.get("error") or codec.get("relative_error") for codec in codecs)
    return "floats stored with loss, within an error bound" if is_rounded else ""


class Output:
    """Every method is collective. `open_writer` takes a path, a mode and a step to restart at.

    A writer stores attributes only with a step or when it closes. So that no kill leaves a dataset
    without its settings, one that has no step gets them from a writer of their own.
    """

    def __init__(
        self,
        path: str,
        open_writer: Callable[[str, Literal["w", "a"], int | None], sw.Writer],
        team: Team,
        settings: Settings,
    ) -> None:
        self._path, self._open, self._team, self._settings = path, open_writer, team, settings

    def _mark(self, writer: sw.Writer) -> None:
        if writer.step_index == 0:
            writer.attrs.pop(LABELS, None)  # An earlier job may have stored no patch.
            writer.attrs.update(self._settings.attrs())

    def _store_settings(self, path: str, mode: Literal["w", "a"]) -> None:
        with self._open(path, mode, None) as writer:
            self._mark(writer)

    def open(self, is_forced: bool, has_steps: bool) -> None:
        path = self._path
        is_url = not os.path.isabs(absolute(path))
        if not is_url and not self._team.ask_first(lambda: os.path.lexists(path)):
            folder, name = os.path.split(path.rstrip("/"))
            hidden = os.path.join(folder, f".{name}.begun")
            self._store_settings(hidden, "w")
            self._team.ask_first(lambda: os.rename(hidden, path))
        elif not is_forced and not has_steps:
            self._store_settings(path, "a")
        with contextlib.ExitStack() as on_failure:
            self.writer = on_failure.enter_context(
                self._open(path, "w" if is_forced else "a", None)
            )
            if is_forced:
                # After a cancelled step, closing keeps the old dataset unless a patch was stored.
                self.writer.begin_step()
                self.writer.cancel_step()
            self._mark(self.writer)
            self.loss = loss_of(self.writer.params)
            on_failure.pop_all()

    def take_back(self, first_step: int) -> None:
        if first_step < self.writer.step_index:
            self.writer.close()
            if first_step == 0:  # A restart there would take the settings back too.
                self._store_settings(self._path, "w")
            self.writer = self._open(self._path, "a", first_step or None)

    def _put(self, name: str, outline: Outline, share: Share, attrs: dict[str, Any] | None) -> None:
        size, channels = self._settings.size, outline.shape[2:]
        for top, left, value, spare, is_exact in share:
            is_exact |= self.loss == JPEG_LOSS and layout.PALETTE in outline.attrs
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
