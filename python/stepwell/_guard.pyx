"""A guard owns a C writer: it admits one thread at a time, and ends the writer safely.

Every use is `enter()`, one C call without the GIL, `leave()`. No Python code runs in between, so
neither a destructor nor a signal handler can come back into the writer.
"""
cimport cython
from cpython.pythread cimport (
    NOWAIT_LOCK, WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock,
)

from stepwell cimport _lib as c
from stepwell._convert cimport OpenArguments, check, connect

import _signal
import os
import sys
import threading
import weakref
from functools import partial

from stepwell._errors import (
    CancelledError, Error, MismatchError, OrderError, OutOfMemoryError, quote,
)

cdef extern from "Python.h":
    int PyOS_InterruptOccurred()
    void PyErr_SetInterrupt()
    int Py_IsInitialized() nogil
    unsigned long PyThread_get_thread_ident() nogil

cdef extern from "stepwell_engine.h":
    void sw_set_interrupt_check(c.c_bool (*check)() noexcept nogil)

cdef object guards = weakref.WeakSet()
cdef unsigned long main_thread = threading.main_thread().ident


cdef c.c_bool is_interrupted() noexcept nogil:
    """Whether a KeyboardInterrupt is due. It stays so, to be raised once the C call is over."""
    if PyThread_get_thread_ident() != main_thread or not Py_IsInitialized():
        return False
    with gil:
        # Unlike signal.getsignal, this runs no Python code, and so no handler.
        if _signal.getsignal(_signal.SIGINT) is not _signal.default_int_handler:
            return False
        if not PyOS_InterruptOccurred():
            return False
        PyErr_SetInterrupt()
        return True


sw_set_interrupt_check(is_interrupted)


@cython.final
cdef class Guard:
    def __cinit__(self):
        self.dropped = []
        self.mutex = PyThread_allocate_lock()
        if not self.mutex:
            raise OutOfMemoryError("out of memory for a lock")

    def __dealloc__(self):
        if self.writer:
            c.sw_writer_abandon(self.writer)
        if self.mutex:
            PyThread_free_lock(self.mutex)

    cdef int open(self, OpenArguments given, c.sw_mode mode, object comm) except -1:
        cdef c.sw_error error
        cdef c.sw_options options = given.options(0)
        cdef const char *path = given.encoded_path
        cdef c.sw_comm *ranks = connect(comm)
        with nogil:
            status = c.sw_writer_open_on(ranks, path, mode, &options, &self.writer, &error)
        check(status, &error)
        self.info = c.sw_writer_describe(self.writer)[0]
        self.path, self.replaces = given.path, mode == c.SW_REPLACE
        self.handled_at_open = id(current_failure())
        self.params = self.info.params.decode()
        guards.add(self)
        if self.info.ranks > 1:
            from stepwell._parallel import close_before_finalize, deferred_calls_for
            self.deferred = deferred_calls_for(comm, self.path)
            close_before_finalize(self)
        return 0

    # ---- Calls -----------------------------------------------------------------------------------

    cdef void lock(self) noexcept:
        if not PyThread_acquire_lock(self.mutex, NOWAIT_LOCK):
            with nogil:
                PyThread_acquire_lock(self.mutex, WAIT_LOCK)

    cdef c.sw_writer *enter(self) except NULL:
        if self.background is not None:
            self.await_background()
        if self.writer and (self.deferred is None or not self.deferred.closing):
            self.lock()
            if self.writer:
                if self.dropped:
                    self.undefine_dropped()
                return self.writer
            PyThread_release_lock(self.mutex)
        why = "belongs to the process that opened it" if self.inherited else "is closed"
        raise OrderError(f"the writer of {quote(self.path)} {why}")

    cdef int leave(self, c.sw_status status, const c.sw_error *error) except -1:
        self.info = c.sw_writer_describe(self.writer)[0]
        PyThread_release_lock(self.mutex)
        return check(status, error)

    cdef int call(self, plain_call function) except -1:
        cdef c.sw_error error
        cdef c.sw_writer *writer = self.enter()
        with nogil:
            status = function(writer, &error)
        return self.leave(status, &error)

    cdef bint step_is_deferred(self) except -1:
        """Whether the program has left a step whose end is deferred."""
        return self.deferred is not None and bool(self.deferred)

    cdef int end_step(self) except -1:
        if self.deferred is None:
            return self.call(c.sw_end_step)
        self.deferred.call_together(self._end_step, False)
        return 0

    def _end_step(self):
        self.call(c.sw_end_step)

    def sync(self):
        if self.deferred is None:
            self._sync()
        else:
            self.deferred.call_together(self._sync, False)

    def _sync(self):
        self.call(c.sw_sync)

    cdef int cancel(self, bytes reason) except -1:
        if self.deferred is None:
            self._cancel(reason)
            return 0
        try:
            self.deferred.call_together(partial(self._cancel, reason), False)
        except CancelledError:
            pass
        return 0

    def _cancel(self, bytes reason):
        cdef c.sw_error error
        cdef const char *text = NULL
        if reason:
            text = reason
        cdef c.sw_writer *writer = self.enter()
        with nogil:
            status = c.sw_cancel_step(writer, text, &error)
        self.leave(status, &error)

    cdef object locate(self, refusal, name):
        """Adds the dataset, step, rank and name to an error, as the C library does."""
        cdef const c.sw_writer_info *info = &self.info
        where = f"dataset {quote(self.path)}"
        if info.in_step:
            where += f", step {info.step}"
        if info.ranks > 1:
            where += f", rank {info.rank}"
            refusal.rank = info.rank
        if name is not None:
            where += f", variable {quote(name)}"
        refusal.args = (f"{where}: {refusal}",)
        return refusal

    cdef int drop(self, c.sw_variable variable) except -1:
        """Undefines without waiting, for a destructor. If need be, the next call does it."""
        if self.writer:
            self.dropped.append((variable.slot, variable.generation))
            if PyThread_acquire_lock(self.mutex, NOWAIT_LOCK):
                self.undefine_dropped()
                PyThread_release_lock(self.mutex)
        return 0

    cdef int undefine_dropped(self) except -1:
        cdef c.sw_variable variable
        while self.dropped:
            variable.slot, variable.generation = self.dropped.pop()
            # A failure here fails the open step, whose end reports it.
            c.sw_undefine(self.writer, variable, NULL)
        return 0

    # ---- Ending ----------------------------------------------------------------------------------

    def close(self):
        cause = current_failure()
        # As in a `finally` or at exit: the program has failed before it had anything to show.
        if (cause is not None and id(cause) != self.handled_at_open and self.replaces
                and self.info.step == 0 and not self.info.in_step and not self.ending):
            self.unwind(cause, True)
        elif self.deferred is None:
            self._close()
        else:
            self.ending = True
            self.deferred.call_together(self._close, True)

    def _close(self):
        cdef c.sw_error error
        if self.background is not None:
            self.await_background()
        if not self.writer:
            return
        self.lock()
        cdef c.sw_writer *writer = self.writer
        self.writer = NULL
        self.info.in_step = False
        with nogil:
            status = c.sw_writer_close(writer, &error) if writer else c.SW_OK
        PyThread_release_lock(self.mutex)
        deferred, self.deferred = self.deferred, None
        if deferred is not None:
            deferred.free()
        check(status, &error)

    def unwind(self, cause, bint closing):
        """Cancel the open step because of an exception, or None, and then perhaps close.

        The other ranks may be anywhere, waiting for this one in a call of the program's own, so in
        parallel this is a background call, which the caller does not wait long for.
        """
        if not self.writer or self.ending:
            return
        self.ending = closing
        if self.info.ranks == 1:
            self._unwind(cause, closing)
            return
        from stepwell._parallel import BackgroundCall, is_fatal
        if self.deferred is not None:
            self.deferred.fatal |= is_fatal(cause)
            self._unwind(cause, closing)
            return
        job = partial(self._unwind, cause, closing)
        self.background = BackgroundCall(job, self.background, cause)
        self.background.launch()

    def _call_or_defer(self, call, bint closing, str reason):
        if self.deferred is None:
            call()
        else:
            self.deferred.call_or_defer(call, closing, reason)

    def _unwind(self, cause, bint closing):
        reason = describe(cause)
        try:
            try:
                # A clean close would replace the old dataset with an empty one. A close after
                # only a cancelled step keeps the old one, so a step is begun to be cancelled.
                if closing and self.replaces and self.info.step == 0 and not self.info.in_step:
                    self.call(c.sw_begin_step)
                if self.info.in_step and not self.step_is_deferred():
                    self._call_or_defer(partial(self._cancel, reason_text(reason)), False, reason)
            finally:
                if closing:
                    self._call_or_defer(self._close, True, reason)
        except (MismatchError, OrderError):
            pass  # The other ranks did not end here too, and have been told.
        except Error as error:
            if cause is None:
                raise
            cause.__notes__ = [*getattr(cause, "__notes__", ()), f"Then, in Stepwell: {error}"]

    cdef int await_background(self) except -1:
        background = self.background
        if background.wait() and self.background is background:
            self.background = None
        return 0

    def _disown(self):
        """In a forked child, lets go of the parent's files."""
        # If another thread was in a call, the writer is in no state to be freed. The library
        # itself sees to it that the lock is not inherited.
        if self.writer and PyThread_acquire_lock(self.mutex, NOWAIT_LOCK):
            c.sw_writer_abandon(self.writer)
            PyThread_release_lock(self.mutex)
        self.inherited = True
        self.writer = NULL
        self.background = self.deferred = None
        self.info.in_step = False


cdef object current_failure():
    """The exception that is being handled, or that is ending the program."""
    handled = sys.exc_info()[1]
    if handled is not None or hasattr(sys, "ps1"):
        return handled
    return getattr(sys, "last_value", None)


def describe(cause):
    if cause is None:
        return "the writer was never closed"
    try:
        return f"{type(cause).__name__}: {cause}"
    except Exception:  # A broken __str__ must not keep this rank from the collective call.
        return type(cause).__name__


cdef bytes reason_text(str reason):
    return reason[:1000].replace("\0", " ").encode(errors="backslashreplace")


def _disown_all():
    for guard in list(guards):
        guard._disown()


os.register_at_fork(after_in_child=_disown_all)
