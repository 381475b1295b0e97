"""The lifetime of a C reader, which threads share and any of them may close.

Every use lies between `enter()` and `leave()` or `release()`, which count users under the GIL.
Closing turns new users away, and the last one out frees the C objects, children first.
"""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from stepwell cimport _lib as c
from stepwell._convert cimport Request, check, connect

import numbers
import operator
from time import monotonic

from stepwell._errors import (
    ArgumentError, DroppedError, NoStepError, OrderError, TypeMismatchError, from_status, quote,
)

# The C library sleeps through signals, so a wait is cut into slices of this many seconds.
cdef double SLICE = 0.1


cdef double to_seconds(object timeout, double default) except -1:
    if timeout is None:
        return default
    if not isinstance(timeout, numbers.Real):
        raise TypeMismatchError(f"timeout must be a number of seconds, not {quote(timeout)}")
    if not timeout >= 0:
        raise ArgumentError(f"timeout must be 0 or more, not {quote(timeout)}")
    return timeout if timeout < 1e18 else INFINITY


cdef void unlink(Link *link) noexcept:
    if link.target:
        link.previous.next, link.next.previous = link.next, link.previous
        link.close(link.target)
        link.target = NULL


@cython.final
@cython.no_gc
cdef class Reader:
    """It pickles as the way to open the dataset again."""

    def __cinit__(self, Request request not None, timeout, comm):
        self.children.previous = self.children.next = &self.children
        self.path = request.path
        self.recipe = request.anchored()
        self.open(request, to_seconds(timeout, 0), comm)

    def __dealloc__(self):
        self.close()

    def __reduce__(self):
        self.enter()
        self.release()
        return _reopen, self.recipe

    cdef int open(self, Request request, double timeout, object comm) except -1:
        cdef c.sw_error error
        cdef const char *path = request.encoded_path
        cdef c.sw_comm *ranks = connect(comm)
        # Ranks must all make the same calls, so they wait in one piece.
        cdef c.sw_options options = request.options(timeout if ranks else min(timeout, SLICE))
        cdef double deadline = monotonic() + timeout if timeout else 0
        while True:
            with nogil:
                status = c.sw_reader_open_on(ranks, path, &options, &self.reader, &error)
            if status != c.SW_E_TIMEOUT or ranks:
                return check(status, &error)
            PyErr_CheckSignals()
            options.timeout = min(<double>(deadline - monotonic()), SLICE)
            if options.timeout <= 0:
                raise timed_out(f"dataset {quote(self.path)}: it did not appear", timeout)

    cdef c.sw_reader *enter(self) except NULL:
        if self.closed:
            raise OrderError(f"the reader of {quote(self.path)} is closed")
        self.users += 1
        return self.reader

    cdef void release(self) noexcept:
        self.users -= 1
        if self.closed:
            self.close()

    cdef int leave(self, c.sw_status status, const c.sw_error *error) except -1:
        self.release()
        return check(status, error)

    cdef void close(self) noexcept:
        self.closed = True
        if self.users or not self.reader:
            return
        while self.children.next != &self.children:
            unlink(self.children.next)
        c.sw_reader_close(self.reader)
        self.reader = NULL

    cdef uint64_t step_count(self) except? 0:
        cdef uint64_t count = c.sw_step_count(self.enter())
        self.release()
        return count

    cdef uint64_t first_step(self) except? 0:
        cdef uint64_t first = c.sw_first_step(self.enter())
        self.release()
        return first

    cdef uint64_t step_number(self, object step) except? 0:
        """A negative step counts from the end."""
        try:
            number = operator.index(step)
        except TypeError:
            raise TypeMismatchError(f"a step must be an integer, not {quote(step)}") from None
        count = <object>self.step_count()
        if not -count <= number < count:
            raise NoStepError(f"dataset {quote(self.path)} has {count} steps, so no step {number}")
        cdef uint64_t index = number % count
        if index < self.first_step():
            raise DroppedError(
                f"dataset {quote(self.path)}, step {index}: it was dropped; the oldest step that "
                f"is kept is {self.first_step()}"
            )
        return index

    cdef bint wait(self, uint64_t step, double timeout, bint may_close) except -1:
        """Returns True once the step is there, or with `may_close` False if the writer closed."""
        cdef c.sw_error error
        cdef c.sw_reader *reader
        cdef double left = timeout
        cdef double deadline = monotonic() + timeout
        while True:
            reader = self.enter()
            with nogil:
                status = c.sw_wait_step(reader, step, min(left, SLICE), &error)
            self.release()
            if status == c.SW_E_CLOSED and may_close:
                return False
            if status != c.SW_E_TIMEOUT:
                check(status, &error)
                return True
            PyErr_CheckSignals()
            left = deadline - monotonic()
            if left <= 0:
                raise timed_out(f"dataset {quote(self.path)}: step {step} did not come", timeout)


cdef object timed_out(str what, double timeout):
    return from_status(c.SW_E_TIMEOUT, f"{what} within {timeout:g} s", 0, -1)


def _reopen(path, config, params, io):
    return Reader(Request(path, config, params, io), None, None)


@cython.no_gc
cdef class Child:
    """Owns a C object that must be closed before its reader."""

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError(f"each {type(self).__name__} comes from an open dataset")

    def __dealloc__(self):
        unlink(&self.link)

    cdef void adopt(self, Reader reader, void *target, closer close) noexcept:
        """To be called before leaving the reader. `target` is NULL if opening it failed."""
        self.reader = reader
        if target:
            self.link = Link(&reader.children, reader.children.next, target, close)
            self.link.previous.next = self.link.next.previous = &self.link
