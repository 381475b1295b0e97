cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from stepwell._lib cimport SW_MAX_DIMS, sw_attribute, sw_block, sw_definition, sw_string, sw_type


cdef struct Placement:
    sw_block block
    uint64_t start[SW_MAX_DIMS]
    uint64_t shape[SW_MAX_DIMS]


@cython.final
@cython.no_gc
cdef class Buffer:
    cdef sw_type type
    cdef int ndim
    cdef uint64_t count[SW_MAX_DIMS]
    cdef int64_t strides[SW_MAX_DIMS]
    cdef bint strided, jpeg
    cdef uint64_t offset
    cdef const char *data
    cdef size_t size
    cdef sw_string *strings
    cdef object owner

    cdef int point_at_numbers(self, cnp.ndarray array) except -1
    cdef int point_at_strings(self, cnp.ndarray array) except -1
    cdef int point_at_records(self, cnp.ndarray array) except -1
    cdef void describe_block(self, sw_block *block) noexcept


cdef Buffer take(object value, sw_type wanted, bint contiguous)
cdef Buffer take_jpeg(object value, sw_type wanted, int ndim)
cdef Buffer take_fill(object value, sw_type wanted)
cdef Buffer take_attribute(object name, object value, sw_attribute *attribute)
cdef object add_extras(sw_definition *definition, object fill, object attrs)
cdef int place(Placement *placement, Buffer buffer, shape, start, count) except -1
