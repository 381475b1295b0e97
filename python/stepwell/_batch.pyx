"""Reads of open arrays that go to the C library in one call."""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from stepwell cimport _lib as c
from stepwell._buffer cimport Buffer, take_fill
from stepwell._elements cimport type_named
from stepwell._reader cimport Child, Reader

cnp.import_array()


@cython.final
@cython.no_gc
cdef class Batch:
    """The caller keeps alive all that an item refers to."""

    cdef void add(self, Child array, c.sw_type type, void *data, size_t size) noexcept:
        """Comes after filling `selections[count]`."""
        self.items[self.count] = c.sw_read_item(
            sizeof(c.sw_read_item), NULL, <c.sw_array *>array.link.target,
            &self.selections[self.count], type, data, size, 0, NULL,
        )
        self.count += 1

    cdef int run(self, Reader reader, uint64_t step=c.SW_NEWEST) except -1:
        """Leaves it empty. After an error, `failed` is the item that caused it."""
        cdef c.sw_error error
        cdef size_t count = self.count
        self.count = self.failed = 0
        cdef c.sw_reader *source = reader.enter()
        with nogil:
            status = c.sw_read_many(source, step, self.items, count, &self.failed, &error)
        reader.leave(status, &error)
        return PyErr_CheckSignals()


def read_boxes(list arrays, block, fill, cnp.ndarray owners, cnp.ndarray table, cnp.ndarray target,
               cnp.ndarray offsets):
    """Read boxes of numbers into a contiguous array, each at its offset in bytes.

    The contiguous `table` has four rows for each box: start, count, stride and memory strides.
    """
    cdef Batch batch = Batch.__new__(Batch)
    cdef c.sw_type element = type_named(arrays[0].type)
    cdef c.sw_selection common
    cdef c.sw_selection *selection
    cdef Buffer filling
    cdef Child array
    cdef int ndim = cnp.PyArray_DIM(table, 2)
    cdef Py_ssize_t box, boxes = len(table)
    memset(&common, 0, sizeof(common))
    common.struct_size, common.ndim = sizeof(common), ndim
    if block is not None:
        common.in_block, common.block = True, block
    if fill is not None:
        filling = take_fill(fill, element)
        common.fill, common.fill_size = filling.data, filling.size
    for box in range(boxes):
        array = arrays[(<cnp.npy_intp *>cnp.PyArray_GETPTR1(owners, box))[0]]
        selection = &batch.selections[batch.count]
        selection[0] = common
        selection.start = <const uint64_t *>cnp.PyArray_GETPTR1(table, box)
        selection.count = selection.start + ndim
        selection.stride = selection.start + 2 * ndim
        selection.memory_strides = <const int64_t *>(selection.start + 3 * ndim)
        selection.memory_offset = (<cnp.npy_intp *>cnp.PyArray_GETPTR1(offsets, box))[0]
        batch.add(array, element, cnp.PyArray_DATA(target), cnp.PyArray_NBYTES(target))
        if batch.count == BATCH_SIZE or box == boxes - 1:
            batch.run(array.reader)
