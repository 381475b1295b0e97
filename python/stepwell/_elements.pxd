cimport numpy as cnp
from libc.stdint cimport uint64_t

from stepwell._lib cimport (
    SW_BYTES, SW_COMPLEX128, SW_KIND_RECORD, sw_attributes, sw_field, sw_range, sw_type,
    sw_type_describe,
)

cdef sw_type type_of(cnp.dtype dtype) noexcept
cdef sw_type type_named(str name) except? SW_BYTES
cdef sw_type to_type(object dtype) except? SW_BYTES
cdef cnp.dtype dtype_of(sw_type type)
cdef cnp.ndarray allocate(sw_type type, int ndim, const uint64_t *dims)
cdef cnp.ndarray bytes_at(const void *data, size_t count, size_t size)
cdef size_t field_size(const sw_field *field) noexcept
cdef int store_strings(cnp.ndarray target, sw_type type, const void *data) except -1
cdef object from_memory(sw_type type, int ndim, const uint64_t *dims, const void *data)
cdef dict take_attributes(sw_attributes *attributes, bint of_dataset, bint typed=*)
cdef object from_range(const sw_range *values, sw_type type)
cdef int to_range(object low, object high, sw_type type, sw_range *values) except -1


cdef inline bint is_basic(sw_type type) noexcept:
    """Whether `type_of` can give it."""
    return type <= SW_COMPLEX128


cdef inline bint is_record(sw_type type) noexcept:
    return not is_basic(type) and sw_type_describe(type).kind == SW_KIND_RECORD


cdef inline bint holds_text(sw_type type) noexcept:
    """Whether it has any sw_string, for which NumPy has an object."""
    return not is_basic(type) and sw_type_describe(type).parts.string_count > 0
