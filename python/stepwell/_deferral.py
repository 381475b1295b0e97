"""Lets a rank leave a step by an exception where MPI allows no second thread to finish for it.

That rank still has to make the collective call that ends the step. It cannot simply make it, since
the others may be waiting for it in a call of the program's own. Nor can it simply defer it, since
they may be waiting in that very call. So the ranks poll each other before each collective call, and
a leaving rank waits only briefly for the poll. If it has given up by the time the others arrive,
all ranks defer their calls, and make them when they next meet in Stepwell.

A poll is one non-blocking reduction of flags. Only if a rank is leaving does a second exchange
follow, in which each rank says whether it waited, and why it is leaving.
"""

from __future__ import annotations

import contextlib
import os
import time
from array import array
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

from stepwell._errors import CancelledError, Error, quote

_LEAVING, _CLOSING = 1, 2
_ANSWER_BYTES = 256
_STAYED, _GAVE_UP = b"+", b"-"

with_deferred_calls: dict[DeferredCalls, None] = {}  # an ordered set
os.register_at_fork(after_in_child=with_deferred_calls.clear)
_unfinished: list[_Call] = []  # polls after another rank's close; MPI still has their buffers


class _Call(NamedTuple):
    call: Callable[[], object]
    requests: tuple[Any, ...] = ()  # of its poll, if this rank did not wait for that to end
    flags: array[int] | None = None
    buffers: object = None  # that the requests still use


class DeferredCalls:
    """The calls that one writer has deferred. Polls end once any rank has closed."""

    grace = 1.0  # seconds that a leaving rank waits for the others

    def __init__(self, mpi: Any, comm: Any, path: str) -> None:
        self._mpi, self._path = mpi, path
        self.comm = comm.Dup()
        self._calls: deque[_Call] = deque()
        self._flags = array("i", [0])
        self._ended = False
        self.closing = False  # this rank's close is deferred
        self.fatal = False  # this rank is on its way to exit with an error

    def call_together(self, call: Callable[[], None], closing: bool) -> None:
        """Make a collective call, or raise CancelledError if a rank has left and it is deferred."""
        self.run()
        if not self._ended:
            flags = self._flags
            flags[0] = closing * _CLOSING
            self.comm.Iallreduce(self._mpi.IN_PLACE, flags, self._mpi.BOR).Wait()
            if flags[0] and (cancelled := self._conclude(flags[0], "")):
                self._defer(_Call(call), closing)
                raise cancelled
        call()

    def call_or_defer(self, call: Callable[[], None], closing: bool, reason: str) -> None:
        """Make the call if the other ranks arrive soon, and otherwise defer it."""
        if not self._ended:
            flags = array("i", [_LEAVING | closing * _CLOSING])
            request = self.comm.Iallreduce(self._mpi.IN_PLACE, flags, self._mpi.BOR)
            deadline = time.monotonic() + self.grace
            while not request.Test():
                if time.monotonic() > deadline:
                    answering, buffers = self._answer(_GAVE_UP, reason)
                    self._defer(_Call(call, (request, answering), flags, buffers), closing)
                    return
                time.sleep(0.0005)
            if self._conclude(flags[0], reason):
                self._defer(_Call(call), closing)
                return
        elif self._calls:
            self._defer(_Call(call), closing)
            return
        self.run()
        call()

    def _answer(self, mark: bytes, reason: str) -> tuple[Any, tuple[bytes, bytearray]]:
        own = (mark + reason.encode(errors="backslashreplace"))[:_ANSWER_BYTES]
        buffers = own.ljust(_ANSWER_BYTES, b"\0"), bytearray(_ANSWER_BYTES * self.comm.size)
        return self.comm.Iallgather(*buffers), buffers

    def _conclude(self, flags: int, reason: str) -> CancelledError | None:
        """Finish a poll that all ranks have begun. Return the error if a rank gave up on it."""
        cancelled = None
        if flags & _LEAVING:
            answering, (_, answers) = self._answer(_STAYED, reason)
            answering.Wait()
            if (rank := answers[::_ANSWER_BYTES].find(_GAVE_UP)) >= 0:
                text = answers[rank * _ANSWER_BYTES + 1 : (rank + 1) * _ANSWER_BYTES].rstrip(b"\0")
                cancelled = CancelledError(
                    f"dataset {quote(self._path)}, rank {rank}: the step was cancelled: "
                    f"{quote(text.decode(errors='replace'))}"
                )
                cancelled.rank = rank
        self._ended = bool(flags & _CLOSING)
        return cancelled

    def _defer(self, entry: _Call, closing: bool) -> None:
        self._calls.append(entry)
        self.closing |= closing
        with_deferred_calls[self] = None

    def __bool__(self) -> bool:
        """Tell whether a call is deferred. The step that it ends is then still open in C."""
        return bool(self._calls)

    def repeat(self, change: Callable[[], object]) -> None:
        """Repeat a change after the deferred calls, since ending their step will undo it."""
        self._calls.append(_Call(change))

    def run(self) -> None:
        """Collective. Make the deferred calls. Their failures have been reported already."""
        if not self._calls:
            return
        calls, self._calls = self._calls, deque()
        self.closing = self.fatal = False
        del with_deferred_calls[self]
        for entry in calls:
            if entry.flags is not None and self._ended:
                _unfinished.append(entry)
            elif entry.flags is not None:
                self._mpi.Request.Waitall(list(entry.requests))
                self._ended = bool(entry.flags[0] & _CLOSING)
            with contextlib.suppress(Error):
                entry.call()

    def free(self) -> None:
        """To be called once the writer is closed."""
        self._ended = True
        self.comm.Free()
