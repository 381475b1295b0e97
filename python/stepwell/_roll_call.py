"""Lets a rank leave a step by an exception where MPI allows no second thread to finish for it.

Such a rank cannot just make the collective call that it owes: the others may be waiting for it in a
call of the program's own. Nor can it just put the call off: they may be waiting in that very call,
and it for them. So the ranks take a roll call before each collective call, which does not block a
rank that is leaving. If that rank has given up by the time the others come, all of them put their
calls off, and make them when they next meet in Stepwell.

A roll call is one reduction of flags. Only if a rank is leaving does a second exchange follow, in
which each says whether it stayed, and why it is leaving.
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

indebted: dict[RollCall, None] = {}  # those with calls that are put off, in order
os.register_at_fork(after_in_child=indebted.clear)
_unanswered: list[_Debt] = []  # roll calls after another rank's close, whose buffers MPI still has


class _Debt(NamedTuple):
    call: Callable[[], object]
    requests: tuple[Any, ...] = ()  # of its roll call, if this rank did not see the end of that
    flags: array[int] | None = None
    buffers: object = None  # that the requests still use


class RollCall:
    """Collective, on a communicator of its own. It ends with the first rank that closes."""

    patience = 1.0  # seconds that a leaving rank gives the others

    def __init__(self, mpi: Any, comm: Any, path: str) -> None:
        self._mpi, self._path = mpi, path
        self.comm = comm.Dup()
        self._debts: deque[_Debt] = deque()
        self._flags = array("i", [0])
        self._ended = False
        self.closing = False  # this rank's close is among the debts
        self.fatal = False  # this rank is on its way to exit with an error

    def attend(self, call: Callable[[], None], closing: bool) -> None:
        """Make a collective call, or raise CancelledError if a rank has left and it is put off."""
        self.settle()
        if not self._ended:
            flags = self._flags
            flags[0] = closing * _CLOSING
            self.comm.Iallreduce(self._mpi.IN_PLACE, flags, self._mpi.BOR).Wait()
            if flags[0] and (absence := self._conclude(flags[0], "")):
                self._owe(_Debt(call), closing)
                raise absence
        call()

    def leave(self, call: Callable[[], None], closing: bool, reason: str) -> None:
        """Make the call if the others come soon, and otherwise put it off."""
        if not self._ended:
            flags = array("i", [_LEAVING | closing * _CLOSING])
            request = self.comm.Iallreduce(self._mpi.IN_PLACE, flags, self._mpi.BOR)
            deadline = time.monotonic() + self.patience
            while not request.Test():
                if time.monotonic() > deadline:
                    answering, buffers = self._answer(_GAVE_UP, reason)
                    self._owe(_Debt(call, (request, answering), flags, buffers), closing)
                    return
                time.sleep(0.0005)
            if self._conclude(flags[0], reason):
                self._owe(_Debt(call), closing)
                return
        elif self._debts:
            self._owe(_Debt(call), closing)
            return
        self.settle()
        call()

    def _answer(self, mark: bytes, reason: str) -> tuple[Any, tuple[bytes, bytearray]]:
        own = (mark + reason.encode(errors="backslashreplace"))[:_ANSWER_BYTES]
        buffers = own.ljust(_ANSWER_BYTES, b"\0"), bytearray(_ANSWER_BYTES * self.comm.size)
        return self.comm.Iallgather(*buffers), buffers

    def _conclude(self, flags: int, reason: str) -> CancelledError | None:
        """Finish a roll call that all have begun. Return the error if a rank gave up on it."""
        absence = None
        if flags & _LEAVING:
            answering, (_, answers) = self._answer(_STAYED, reason)
            answering.Wait()
            if (rank := answers[::_ANSWER_BYTES].find(_GAVE_UP)) >= 0:
                text = answers[rank * _ANSWER_BYTES + 1 : (rank + 1) * _ANSWER_BYTES].rstrip(b"\0")
                absence = CancelledError(
                    f"dataset {quote(self._path)}, rank {rank}: the step was cancelled: "
                    f"{quote(text.decode(errors='replace'))}"
                )
                absence.rank = rank
        self._ended = bool(flags & _CLOSING)
        return absence

    def _owe(self, debt: _Debt, closing: bool) -> None:
        self._debts.append(debt)
        self.closing |= closing
        indebted[self] = None

    def __bool__(self) -> bool:
        """Tell whether a call is put off. The step that it ends is then still open in C."""
        return bool(self._debts)

    def repeat(self, change: Callable[[], object]) -> None:
        """Make a change again after the debts, since the end of that step will undo it."""
        self._debts.append(_Debt(change))

    def settle(self) -> None:
        """Collective. Make the calls that were put off; their failures have been reported."""
        if not self._debts:
            return
        debts, self._debts = self._debts, deque()
        self.closing = self.fatal = False
        del indebted[self]
        for debt in debts:
            if debt.flags is not None and self._ended:
                _unanswered.append(debt)
            elif debt.flags is not None:
                self._mpi.Request.Waitall(list(debt.requests))
                self._ended = bool(debt.flags[0] & _CLOSING)
            with contextlib.suppress(Error):
                debt.call()

    def free(self) -> None:
        """To be called once the writer is closed."""
        self._ended = True
        self.comm.Free()
