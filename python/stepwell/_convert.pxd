cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from stepwell._lib cimport (
    SW_BYTES, SW_OK, SW_STRING, sw_attributes, sw_comm, sw_error, sw_options, sw_range, sw_stats,
    sw_status, sw_string, sw_type,
)


@cython.final
cdef class OpenArguments:
    cdef readonly str path
    cdef bytes encoded_path
    cdef bytes config
    cdef bytes params
    cdef bytes io

    cdef sw_options options(self, double timeout) noexcept


cdef int fail(const sw_error *error) except -1
cdef sw_comm *connect(object comm) except? NULL
cdef const char *name_text(object name) except NULL
cdef uint64_t to_size(object number, str what) except? 0
cdef int to_dims(object sizes, uint64_t *dims, str what) except -1
cdef tuple from_dims(int ndim, const uint64_t *dims)
cdef sw_type type_of(cnp.dtype dtype) noexcept
cdef sw_type to_type(object dtype) except? SW_BYTES
cdef cnp.dtype dtype_of(sw_type type)
cdef cnp.ndarray allocate(sw_type type, int ndim, const uint64_t *dims)
cdef int store_strings(cnp.ndarray target, sw_type type, const sw_string *strings) except -1
cdef object from_memory(sw_type type, int ndim, const uint64_t *dims, const void *data)
cdef dict take_attributes(sw_attributes *attributes, bint of_dataset)
cdef object from_range(const sw_range *values)
cdef object from_stats(const sw_stats *stats)
cdef int to_range(object low, object high, sw_range *values) except -1


cdef inline int check(sw_status status, const sw_error *error) except -1:
    return 0 if status == SW_OK else fail(error)


cdef inline bint is_text(sw_type type) noexcept:
    return type == SW_STRING or type == SW_BYTES
cdef bytes compression_text(object compression)
