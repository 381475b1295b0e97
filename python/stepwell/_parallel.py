"""Takes mpi4py communicators, and keeps a job from hanging when one of its ranks leaves.

A rank that unwinds from an exception still has to make a collective call. But the others may be
waiting for it elsewhere, and it cannot know yet whether the exception will be caught. So it makes
the call on a background thread, and the exception travels on. If that is caught, the call ends when
the others arrive. If not, the hook below ends the job. Where MPI allows no second thread, the call
is deferred instead: see `_deferral`.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable
from types import TracebackType
from typing import Any, Protocol

from stepwell._deferral import DeferredCalls, with_deferred_calls
from stepwell._errors import ArgumentError, CommError, Error, TypeMismatchError, quote


class Guard(Protocol):
    """What owns a parallel writer."""

    def unwind(self, cause: BaseException | None, closing: bool) -> None: ...


_GRACE = DeferredCalls.grace
_LAUNCHER_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "PMI_RANK", "PMIX_RANK")

_guards: weakref.WeakKeyDictionary[Guard, None] = weakref.WeakKeyDictionary()  # in order
_background_calls: set[BackgroundCall] = set()
_running = threading.local()


def _running_mpi() -> Any:
    """Return mpi4py's MPI module, or None. It is never imported here, which would start MPI."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi and mpi.Is_initialized() and not mpi.Is_finalized() else None


def duplicate(comm: Any) -> int:
    """Collective. Return the address of an sw_comm with the ranks of an mpi4py communicator."""
    mpi: Any = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise TypeMismatchError(f"comm must be an mpi4py communicator, not {quote(comm)}")
    if not _running_mpi():
        raise CommError("MPI is not initialised, or is finalised already")
    if comm == mpi.COMM_NULL:
        raise ArgumentError("the communicator is null")
    try:
        from stepwell import _mpi
    except ImportError as error:
        raise CommError(
            "Stepwell was built without MPI, or its MPI library is gone; install MPI with its "
            f"headers, then reinstall Stepwell ({error})"
        ) from None
    if not _mpi.is_running_as(mpi._handleof(mpi.COMM_WORLD)):
        vendor, version = mpi.get_vendor()
        raise CommError(
            f"mpi4py runs on another MPI library ({vendor} {version[0]}.{version[1]}) than the one "
            f"that Stepwell was built with ({_mpi.library}); build both with the same mpicc"
        )
    # The open may need the lock of a writer whose close is deferred.
    for deferred in list(with_deferred_calls):
        if deferred.closing and comm.Compare(deferred.comm) != mpi.UNEQUAL:
            deferred.run()
    if mpi.COMM_WORLD.size > 1:
        end_job_on_exception()
        _finish_before_finalize()
    return _mpi.duplicate(comm.py2f())


def deferred_calls_for(comm: Any, path: str) -> DeferredCalls | None:
    """Collective. Return None if every rank can make background calls."""
    mpi = _running_mpi()
    if comm.allreduce(mpi.Query_thread(), min) == mpi.THREAD_MULTIPLE:
        return None
    return DeferredCalls(mpi, comm, path)


def is_fatal(cause: BaseException | None) -> bool:
    """Tell whether it asks for an exit with an error, for which Python calls no hook."""
    return isinstance(cause, SystemExit) and cause.code not in (None, 0)


class BackgroundCall:
    """A collective call on its own thread, after the `previous` one of the same writer."""

    def __init__(
        self, job: Callable[[], None], previous: BackgroundCall | None, cause: BaseException | None
    ) -> None:
        self._job: Callable[[], None] | None = job
        self._previous = previous
        self._done = threading.Event()
        self.fatal = is_fatal(cause)

    def launch(self) -> None:
        """Start, and wait a little. Where Python allows no thread, wait to the end."""
        _background_calls.add(self)
        if _running_mpi():
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._run, name="stepwell", daemon=True).start()
                self._done.wait(_GRACE)
                return
        self._run()

    def _run(self) -> None:
        job, self._job = self._job, None
        previous, self._previous = self._previous, None
        try:
            if previous:
                previous._done.wait()
            _running.background = True
            if job:
                job()
        finally:
            _running.background = False
            _background_calls.discard(self)
            self._done.set()

    def wait(self, timeout: float | None = None) -> bool:
        """Tell whether it ended in time. A background call never waits for itself."""
        return not getattr(_running, "background", False) and self._done.wait(timeout)


def close_before_finalize(guard: Guard) -> None:
    """Have a parallel writer closed while MPI still runs, should the program not do it."""
    _guards[guard] = None


def _finish() -> None:
    for call in list(_background_calls):
        if call.fatal and not call.wait(_GRACE):
            _abort()
    if any(deferred.fatal for deferred in with_deferred_calls):
        _abort()
    for deferred in list(with_deferred_calls):
        deferred.run()
    DeferredCalls.grace = math.inf  # This rank has nowhere else to go.
    for guard in list(_guards):
        guard.unwind(None, True)
    for call in list(_background_calls):
        call.wait()


def _abort() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    if mpi := _running_mpi():
        mpi.COMM_WORLD.Abort(1)


@functools.cache
def _finish_before_finalize() -> None:
    atexit.register(_finish)
    os.register_at_fork(after_in_child=_background_calls.clear)
    # MPI_Finalize starts by deleting the attributes of COMM_SELF.
    mpi = _running_mpi()
    mpi.COMM_SELF.Set_attr(mpi.Comm.Create_keyval(delete_fn=lambda *_: _finish()), True)


class _JobEnder:
    """A sys.excepthook. Without it, a dying rank would wait for the others in MPI_Finalize."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._previous = sys.excepthook

    def __call__(
        self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        try:
            self._previous(kind, error, traceback)
        finally:
            interactive = sys.flags.inspect or hasattr(sys, "ps1")
            mpi = _running_mpi() if os.getpid() == self._process and not interactive else None
            if mpi and mpi.COMM_WORLD.size > 1:
                if isinstance(error, Error):
                    time.sleep(_GRACE)  # It may echo another rank's error, which must print too.
                _abort()


def is_launched() -> bool:
    """Tell whether an MPI launcher, such as mpirun or srun, started this process."""
    return any(name in os.environ for name in _LAUNCHER_VARIABLES)


def end_job_on_exception() -> None:
    """In what may be a parallel job, make an uncaught exception end all ranks."""
    in_job = "mpi4py.MPI" in sys.modules or is_launched()
    if in_job and not isinstance(sys.excepthook, _JobEnder):
        sys.excepthook = _JobEnder()
