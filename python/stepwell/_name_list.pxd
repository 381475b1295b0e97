cimport cython

from stepwell._lib cimport sw_spool
from stepwell._reader cimport Reader


@cython.final
cdef class NameList:
    cdef sw_spool text, starts
    cdef Py_ssize_t count

    cdef int fill(self, Reader reader, prefix) except -1
    cdef str at(self, Py_ssize_t index)
