cimport cython
cimport numpy as cnp
from libc.stdint cimport uint64_t

from stepwell._lib cimport (
    SW_MAX_DIMS, sw_array, sw_attributes, sw_layout, sw_range, sw_selection, sw_type,
)
from stepwell._reader cimport Child, Reader

cdef enum:
    FEW_ATTRIBUTES = 16  # A longer list is kept, so that a look-up does not cost its length.


@cython.final
@cython.no_gc
cdef class Array(Child):
    # Copied from the C array, so that they outlive the reader.
    cdef readonly object name
    """The variable's name."""
    cdef readonly uint64_t step
    """The number of its step."""
    cdef readonly int ndim
    """The number of axes."""
    cdef readonly object first_row
    """The number of its first row if it was written with `join`, and otherwise None."""
    cdef readonly double error
    """The error bound: no value is further from what was put. It is 0.0 if none was rounded."""
    cdef readonly bint jpeg
    """Whether any block is stored as JPEG, which has no such bound."""
    cdef sw_type element
    cdef sw_layout layout
    cdef uint64_t dims[SW_MAX_DIMS]
    cdef uint64_t block_count
    cdef sw_range values
    cdef bint ranges_stored
    cdef object kept_attributes
    cdef tuple fields  # that lead to it from the variable, or None

    cdef sw_array *enter(self) except NULL
    cdef sw_attributes *list_attributes(self) except NULL
    cdef object get(self, object key, object fill, object out, Block block)
    cdef int get_into(self, const sw_selection *selection, cnp.ndarray target,
                      size_t size) except -1
    cdef int get_strings(self, const sw_selection *selection, cnp.ndarray target) except -1
    cdef Block block_at(self, object index)
    cdef list list_blocks(self, uint64_t first, const sw_range *values, Py_ssize_t limit)


@cython.final
@cython.no_gc
cdef class Block:
    cdef Array array
    cdef uint64_t dims[SW_MAX_DIMS]
    cdef readonly uint64_t index
    """Its position in `Array.blocks`; 2**63 - 1 for the box of gaps that `find` may give."""
    cdef readonly int rank
    """The rank that put it; -1 for that box."""
    cdef readonly tuple start
    """Its place in the array, or None if that is local."""
    cdef readonly object range
    """Its (min, max), or None where there is no such thing."""
    cdef readonly uint64_t raw_bytes
    """Its size before compression."""
    cdef readonly uint64_t stored_bytes
    """Its size after compression."""
    cdef readonly double error
    """Its own error bound, as in `Array.error`."""
    cdef readonly bint jpeg
    """Whether its chunks are JPEG files."""
    cdef readonly tuple chunk
    """The shape of the boxes that are each decoded whole; None if its chunks are no such boxes."""


cdef Array wrap(Reader reader, sw_array *opened, object name)
cdef Array open_array(Reader reader, uint64_t step, object name, bint required)
cdef Array open_array_at(Reader reader, uint64_t step, uint64_t index)
cdef Array narrow(Array array, tuple fields)
cdef bint holds_name(Reader reader, uint64_t step, object name) except -1
cdef bint may_be_name(object name) except -1
cdef object as_numpy(object source, object dtype, object copy)
