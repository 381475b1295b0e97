"""The lifetime of a C reader, which threads share and any of them may close.

Every use lies between `enter()` and `leave()` or `release()`, which count users under the GIL.
Closing turns new users away, and the last one out frees the C objects, children first.

A pickled handle carries a pin: a number of steps, and the fingerprint of the last of them. If the
path no longer holds those steps, the handle gets a failed reader, whose every use raises.
Unpickling itself does not, because a process pool hangs when a task cannot be unpickled.
"""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport UINT64_MAX, uint64_t

from stepwell cimport _lib as c
from stepwell._convert cimport OpenArguments, check, connect, name_text

import contextlib
import copy
import numbers
import operator
import os
from time import monotonic

from stepwell._errors import (
    ArgumentError, DroppedError, Error, NoStepError, OrderError, RewoundError, TypeMismatchError,
    UnsupportedError, from_status, quote,
)

# The C library sleeps through signals, so it waits only this many seconds at a time.
cdef double WAIT_SECONDS = 0.1
cdef tuple STREAM_STAMP = ("stream",)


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

    def __cinit__(self):
        self.children.previous = self.children.next = &self.children

    def __init__(self, OpenArguments given not None, timeout, comm):
        cdef c.sw_fingerprint unused
        self.path = given.path
        self.reopen_args = given.anchored()
        self.open(given, to_seconds(timeout, 0), comm)
        # No dataset has this step, so asking costs nothing.
        if c.sw_step_fingerprint(self.reader, c.SW_NEWEST - 1, &unused, NULL) == c.SW_E_UNSUPPORTED:
            self.stamp = STREAM_STAMP if is_stream(self.reader) else stamp_of(self.reopen_args[0])

    def __dealloc__(self):
        self.close()

    def __reduce__(self):
        self.enter()
        self.release()
        if self.stamp is STREAM_STAMP:
            raise UnsupportedError(
                f"dataset {quote(self.path)} is a stream, whose steps cannot be opened again, so "
                "it cannot be pickled; pass on the values that were read"
            )
        return _reopen, self.reopen_args

    cdef int open(self, OpenArguments given, double timeout, object comm) except -1:
        cdef c.sw_error error
        cdef const char *path = given.encoded_path
        cdef c.sw_comm *ranks = connect(comm)
        # Ranks must all make the same calls, so they wait in one piece.
        cdef c.sw_options options = given.options(timeout if ranks else min(timeout, WAIT_SECONDS))
        cdef double deadline = monotonic() + timeout if timeout else 0
        while True:
            with nogil:
                status = c.sw_reader_open_on(ranks, path, &options, &self.reader, &error)
            if status != c.SW_E_TIMEOUT or ranks:
                return check(status, &error)
            PyErr_CheckSignals()
            options.timeout = min(<double>(deadline - monotonic()), WAIT_SECONDS)
            if options.timeout <= 0:
                raise timed_out(f"dataset {quote(self.path)}: it did not appear", timeout)

    cdef c.sw_reader *enter(self) except NULL:
        if self.closed:
            raise OrderError(f"the reader of {quote(self.path)} is closed")
        if self.failure is not None:
            raise copy.copy(self.failure)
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
        self.closed, self.kept_attributes = True, None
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

    cdef uint64_t step_number(self, object step, uint64_t end=UINT64_MAX) except? 0:
        """A negative step counts from the end. Steps from `end` on are not there."""
        try:
            number = operator.index(step)
        except TypeError:
            raise TypeMismatchError(f"a step must be an integer, not {quote(step)}") from None
        count = <object>min(self.step_count(), end)
        if not -count <= number < count:
            raise NoStepError(f"dataset {quote(self.path)} has {count} steps, so no step {number}")
        cdef uint64_t index = number % count
        if index < self.first_step():
            raise DroppedError(
                f"dataset {quote(self.path)}, step {index}: it was dropped; the oldest step that "
                f"is kept is {self.first_step()}"
            )
        return index

    cdef c.sw_attributes *attribute_changes(self, object name, uint64_t since,
                                            uint64_t step) except? NULL:
        """A variable's changes, or with None the dataset's. NULL if the engine cannot tell."""
        cdef c.sw_error error
        cdef c.sw_attributes *changes = NULL
        cdef const char *text = NULL if name is None else name_text(name)
        cdef c.sw_reader *reader = self.enter()
        with nogil:
            status = c.sw_attribute_changes(reader, text, since, step, &changes, &error)
        self.leave(status, &error)
        return changes

    cdef object fingerprint(self, uint64_t step):
        """Two numbers, the first for the dataset. Without fingerprints, the stamp and 0."""
        cdef c.sw_error error
        cdef c.sw_fingerprint found
        cdef c.sw_reader *reader = self.enter()
        with nogil:
            status = c.sw_step_fingerprint(reader, step, &found, &error)
        self.release()
        if status == c.SW_E_UNSUPPORTED:
            if self.stamp is None:
                self.stamp = stamp_of(self.reopen_args[0])
            return self.stamp, 0
        check(status, &error)
        return found.words[0], found.words[1]

    cdef tuple pin(self, uint64_t steps):
        """Identifies the first `steps` steps, or with none of them only the dataset."""
        if steps:
            return steps, *self.fingerprint(steps - 1)
        return 0, self.fingerprint(c.SW_NEWEST)[0], 0

    cdef int check_pin(self, tuple pin) except -1:
        cdef uint64_t steps = pin[0]
        if steps and steps <= self.first_step():
            same = self.pin(0)[1] == pin[1]  # None is left that could differ.
        else:
            same = steps <= self.step_count() and self.pin(steps) == pin
        if not same:
            raise RewoundError(
                f"dataset {quote(self.path)} was rewritten after this handle was made; open it "
                "again"
            )
        return 0

    cdef Reader pinned(self, tuple pin):
        """This reader if it has the steps of the pin, and otherwise a failed one."""
        try:
            self.check_pin(pin)
        except Error as error:
            return self.failed(error)
        return self

    cdef Reader failed(self, object failure):
        return failed_reader(self.reopen_args, failure)

    cdef bint wait(self, uint64_t step, double timeout, bint may_close,
                   uint64_t *latest=NULL) except -1:
        """Returns True once the step is there, or with `may_close` False if the writer closed.

        With `latest`, which starts as `step`, any later step will do, and it gets the newest.
        """
        cdef c.sw_error error
        cdef c.sw_reader *reader
        cdef double left = timeout
        cdef double deadline = monotonic() + timeout
        while True:
            reader = self.enter()
            with nogil:
                if latest:
                    status = c.sw_wait_latest(reader, latest, min(left, WAIT_SECONDS), &error)
                else:
                    status = c.sw_wait_step(reader, step, min(left, WAIT_SECONDS), &error)
            self.kept_attributes = None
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


cdef bint is_stream(c.sw_reader *reader) noexcept:
    """For a reader that has just opened. A stream has no step then; describing steps is costly."""
    cdef c.sw_dataset_info info
    info.struct_size = sizeof(info)
    if c.sw_first_step(reader) < c.sw_step_count(reader):
        return False
    return c.sw_reader_describe(reader, &info, NULL, NULL) == c.SW_OK and info.sequential


cdef tuple stamp_of(path):
    """Stands in for the fingerprint that an engine lacks. Any change to the files changes it."""
    if isinstance(path, tuple):
        return tuple([stamp_of(part) for part in path])
    paths = [path]
    with contextlib.suppress(OSError):
        paths += [os.path.join(path, name) for name in sorted(os.listdir(path))]
    found = []
    for each in paths:
        with contextlib.suppress(OSError):
            status = os.stat(each)
            found.append((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return tuple(found)


cdef Reader failed_reader(tuple reopen_args, object failure):
    cdef Reader reader = Reader.__new__(Reader)
    path = reopen_args[0]
    reader.path, reader.reopen_args = path[0] if isinstance(path, tuple) else path, reopen_args[:4]
    reader.failure = copy.copy(failure)  # without its traceback, which could hold the reader
    return reader


def _reopen(*reopen_args):
    try:
        return Reader(OpenArguments(*reopen_args), None, None)
    except Error as error:
        return failed_reader(reopen_args, error)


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
