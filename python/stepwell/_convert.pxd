cimport cython
from libc.stdint cimport uint64_t

from stepwell._lib cimport SW_OK, sw_comm, sw_error, sw_options, sw_stats, sw_status


@cython.final
cdef class OpenArguments:
    cdef readonly str path
    cdef bytes encoded_path
    cdef bytes config
    cdef bytes params
    cdef bytes io
    cdef bytes filters
    cdef list parts  # after the first
    cdef bytes part_pointers
    cdef uint64_t step_limit

    cdef sw_options options(self, double timeout) noexcept


cdef int fail(const sw_error *error) except -1
cdef sw_comm *connect(object comm) except? NULL
cdef const char *name_text(object name) except NULL
cdef uint64_t to_size(object number, str what) except? 0
cdef int to_dims(object sizes, uint64_t *dims, str what) except -1
cdef tuple from_dims(int ndim, const uint64_t *dims)
cdef object from_stats(const sw_stats *stats)
cdef bytes compression_text(object compression)


cdef inline int check(sw_status status, const sw_error *error) except -1:
    return 0 if status == SW_OK else fail(error)
