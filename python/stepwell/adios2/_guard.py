"""Ends a writer safely when the program does not: after an exception, at exit, or in a fork."""

from __future__ import annotations

import functools
import os
import warnings
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING

import stepwell as sw
from stepwell import _adios2
from stepwell._errors import quote
from stepwell._guard import describe

if TYPE_CHECKING:
    from mpi4py.MPI import Comm

    from stepwell._deferral import DeferredCalls

_guards: weakref.WeakSet[WriterGuard] = weakref.WeakSet()


class WriterGuard:
    """Makes a writer's collective calls. An IO holds it until the engine is closed.

    A rank that leaves by an exception must not wait for the others, and an IO admits no second
    thread. So in parallel, the calls always go through `DeferredCalls`.
    """

    def __init__(self, handle: _adios2.Engine, comm: Comm | None) -> None:
        self.handle = handle
        self.ending = False
        self._deferred: DeferredCalls | None = None
        _guards.add(self)
        if comm is not None and comm.size > 1:
            from mpi4py import MPI

            from stepwell import _deferral, _parallel

            self._deferred = _deferral.DeferredCalls(MPI, comm, handle.path)
            _parallel.close_before_finalize(self)

    def __del__(self) -> None:
        if not self.ending:
            self.unwind(None, True)
            warnings.warn(f"unclosed writer of {quote(self.handle.path)}", ResourceWarning, 1)

    def resume(self) -> None:
        """Before a step, end the one that another rank has left."""
        if self._deferred:
            self._deferred.run()

    def end_step(self) -> None:
        if self._deferred is None:
            self.handle.end_step()
        else:
            self._deferred.call_together(self.handle.end_step, False)

    def close(self) -> None:
        self.ending = True
        if self._deferred is None:
            self.handle.close()
        else:
            self._deferred.call_together(self._close, True)

    def _close(self) -> None:
        deferred, self._deferred = self._deferred, None
        try:
            self.handle.close()
        finally:
            if deferred is not None:
                deferred.free()

    def unwind(self, cause: BaseException | None, closing: bool) -> None:
        """Drop the unfinished step because of an exception, or None, and close."""
        if self.ending:
            return
        self.ending = True
        if self._deferred is not None:
            from stepwell._parallel import is_fatal

            self._deferred.fatal |= is_fatal(cause)
        reason = describe(cause)
        try:
            try:
                self._leave(functools.partial(self.handle.cancel_step, reason), False, reason)
            finally:
                self._leave(self._close, True, reason)
        except (sw.MismatchError, sw.OrderError):
            pass  # The other ranks did not end here too, and have been told.
        except sw.Error as error:
            if cause is None:
                raise
            cause.__notes__ = [*getattr(cause, "__notes__", ()), f"Then, in Stepwell: {error}"]

    def _leave(self, call: Callable[[], None], closing: bool, reason: str) -> None:
        if self._deferred is None:
            call()
        else:
            self._deferred.call_or_defer(call, closing, reason)

    def disown(self) -> None:
        self.ending, self._deferred = True, None
        self.handle.disown()


def _disown_all() -> None:
    for guard in list(_guards):
        if guard.handle.ended is None:
            guard.disown()


os.register_at_fork(after_in_child=_disown_all)
