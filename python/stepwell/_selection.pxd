cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from stepwell._lib cimport sw_selection, sw_type

cdef enum:
    MAX_AXES = 33  # a variable's dimensions, and the step axis of a series
    MAX_RESULT_AXES = 64


@cython.final
@cython.no_gc
cdef class Selection:
    cdef int ndim
    cdef uint64_t start[MAX_AXES]
    cdef uint64_t count[MAX_AXES]
    cdef uint64_t stride[MAX_AXES]
    cdef int result_axis[MAX_AXES]  # of each axis that no integer selects from
    cdef int64_t memory_strides[MAX_AXES]
    cdef int result_ndim
    cdef uint64_t result_shape[MAX_RESULT_AXES]
    cdef uint64_t reversed_axes
    cdef bint scalar
    cdef object fill

    cdef int add_result_axis(self, uint64_t count) except -1
    cdef int add_whole(self, uint64_t length) except -1
    cdef int add_slice(self, object item, uint64_t length) except -1
    cdef int add_index(self, object item, uint64_t length) except -1
    cdef int describe(self, sw_selection *selection, int first_axis, sw_type type,
                      object fill) except -1
    cdef cnp.ndarray target(self, sw_type type, object out)
    cdef cnp.ndarray aim(self, sw_selection *selection, sw_type type, object out, size_t *size)
    cdef object finish(self, cnp.ndarray target, object out)


cpdef bint is_advanced(object key) except -1
cdef Selection select(object key, int ndim, const uint64_t *shape)
