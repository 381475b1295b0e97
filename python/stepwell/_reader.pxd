cimport cython
from libc.stdint cimport uint64_t

from stepwell._convert cimport OpenArguments
from stepwell._lib cimport sw_attributes, sw_error, sw_reader, sw_status

ctypedef void (*closer)(void *) noexcept nogil

cdef struct Link:
    Link *previous
    Link *next
    void *target
    closer close


@cython.final
@cython.no_gc
cdef class Reader:
    cdef sw_reader *reader
    cdef Py_ssize_t users
    cdef bint closed
    cdef Link children
    cdef str path
    cdef tuple reopen_args
    cdef object stamp
    cdef object failure
    cdef tuple kept_attributes

    cdef int open(self, OpenArguments given, double timeout, object comm) except -1
    cdef sw_reader *enter(self) except NULL
    cdef void release(self) noexcept
    cdef int leave(self, sw_status status, const sw_error *error) except -1
    cdef void close(self) noexcept
    cdef uint64_t step_count(self) except? 0
    cdef uint64_t first_step(self) except? 0
    cdef uint64_t step_number(self, object step, uint64_t end=*) except? 0
    cdef sw_attributes *attribute_changes(self, object name, uint64_t since,
                                          uint64_t step) except? NULL
    cdef object fingerprint(self, uint64_t step)
    cdef tuple pin(self, uint64_t steps)
    cdef int check_pin(self, tuple pin) except -1
    cdef Reader pinned(self, tuple pin)
    cdef Reader failed(self, object failure)
    cdef bint wait(self, uint64_t step, double timeout, bint may_close,
                   uint64_t *latest=*) except -1


@cython.no_gc
cdef class Child:
    cdef Reader reader
    cdef Link link

    cdef void adopt(self, Reader reader, void *target, closer close) noexcept


cdef double to_seconds(object timeout, double default) except -1
