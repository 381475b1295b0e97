cimport cython
from libc.stdint cimport uint64_t

from stepwell._lib cimport sw_error, sw_spool, sw_status
from stepwell._reader cimport Reader


@cython.final
cdef class NameList:
    cdef sw_spool text, starts
    cdef Py_ssize_t count

    cdef int fill(self, Reader reader, prefix) except -1
    cdef str at(self, Py_ssize_t index)


ctypedef sw_status (*name_visitor)(void *context, const char *name, uint64_t step,
                                   sw_error *error) noexcept nogil

cdef int visit_names(Reader reader, prefix, name_visitor visit, void *context) except -1
