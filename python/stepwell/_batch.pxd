cimport cython
from libc.stdint cimport uint64_t

from stepwell._lib cimport sw_read_item, sw_selection, sw_type
from stepwell._reader cimport Child, Reader

cdef enum:
    BATCH_SIZE = 512


@cython.final
@cython.no_gc
cdef class Batch:
    cdef sw_read_item items[BATCH_SIZE]
    cdef sw_selection selections[BATCH_SIZE]
    cdef size_t count, failed

    cdef void add(self, Child array, sw_type type, void *data, size_t size) noexcept
    cdef int run(self, Reader reader, uint64_t step=*) except -1
