cimport cython
from cpython.pythread cimport PyThread_type_lock

from stepwell._convert cimport OpenArguments
from stepwell._lib cimport sw_error, sw_mode, sw_status, sw_variable, sw_writer, sw_writer_info

ctypedef sw_status (*plain_call)(sw_writer *, sw_error *) noexcept nogil


@cython.final
cdef class Guard:
    cdef sw_writer *writer
    cdef sw_writer_info info
    cdef PyThread_type_lock mutex
    cdef list dropped
    cdef object background
    cdef object deferred
    cdef bint inherited
    cdef bint ending
    cdef bint replaces
    cdef size_t handled_at_open  # the id of the exception that was being handled
    cdef readonly str path
    cdef str params
    cdef object __weakref__

    cdef int open(self, OpenArguments given, sw_mode mode, object comm) except -1
    cdef void lock(self) noexcept
    cdef sw_writer *enter(self) except NULL
    cdef int leave(self, sw_status status, const sw_error *error) except -1
    cdef int call(self, plain_call function) except -1
    cdef int end_step(self) except -1
    cdef int cancel(self, bytes reason) except -1
    cdef bint step_is_deferred(self) except -1
    cdef object locate(self, object refusal, object name)
    cdef int drop(self, sw_variable variable) except -1
    cdef int undefine_dropped(self) except -1
    cdef int await_background(self) except -1


cdef bytes reason_text(str reason)
