"""NumPy's basic indexing as a C selection, and the array that a read goes into.

The C library reads every axis upward. Axes with a negative step are turned round afterwards, in a
view. Keys with index arrays are left to _picks.py.
"""
cimport cython
cimport numpy as cnp
from cpython.number cimport PyIndex_Check
from cpython.slice cimport PySlice_GetIndicesEx
from libc.stdint cimport INT64_MAX, uint64_t
from libc.string cimport memcmp, memset

from stepwell cimport _lib as c
from stepwell._convert cimport from_dims
from stepwell._elements cimport (
    allocate, dtype_of, holds_text, is_basic, is_record, to_type, type_of,
)
from stepwell._buffer cimport Buffer, take_fill

import numpy as np

from stepwell._errors import (
    ArgumentError, BoundsError, IndexingError, TypeMismatchError, UnsupportedError, quote,
)
from stepwell._picks import not_an_index

cnp.import_array()


cdef extern from "Python.h":
    Py_ssize_t clamped_index "PyNumber_AsSsize_t"(object, void *) except? -1


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Selection:
    cdef int add_result_axis(self, uint64_t count) except -1:
        if self.result_ndim == MAX_RESULT_AXES:
            raise IndexingError("the key adds too many dimensions")
        self.result_shape[self.result_ndim] = count
        self.result_ndim += 1
        return 0

    cdef int add_whole(self, uint64_t length) except -1:
        self.start[self.ndim], self.count[self.ndim], self.stride[self.ndim] = 0, length, 1
        self.result_axis[self.ndim] = self.result_ndim
        self.ndim += 1
        return self.add_result_axis(length)

    cdef int add_slice(self, object item, uint64_t length) except -1:
        cdef Py_ssize_t start, stop, step, count
        try:
            PySlice_GetIndicesEx(item, length, &start, &stop, &step, &count)
        except TypeError:
            raise IndexingError(f"a slice takes integers or None, not {quote(item)}") from None
        except ValueError:
            raise ArgumentError("a slice's step cannot be zero") from None
        self.add_whole(count)
        if count > 1 and step < 0:
            self.reversed_axes |= <uint64_t>1 << (self.result_ndim - 1)
            start, step = start + (count - 1) * step, -step
        self.start[self.ndim - 1] = start if count else 0
        self.stride[self.ndim - 1] = step if count > 1 else 1
        return 0

    cdef int add_index(self, object item, uint64_t length) except -1:
        if not PyIndex_Check(item) or cnp.PyArray_Check(item) and item.dtype.kind not in "iu":
            raise not_an_index(item)
        cdef Py_ssize_t index = clamped_index(item, NULL)
        if not -<Py_ssize_t>length <= index < <Py_ssize_t>length:
            raise BoundsError(
                f"index {quote(item)} is out of bounds for axis {self.ndim} with size {length}"
            )
        self.start[self.ndim] = index + length if index < 0 else index
        self.count[self.ndim] = self.stride[self.ndim] = 1
        self.ndim += 1
        return 0

    cdef int describe(self, c.sw_selection *selection, int first_axis, c.sw_type type,
                      object fill) except -1:
        """Fills *selection, which lives as long as self, with the axes from `first_axis` on."""
        cdef Buffer buffer
        memset(selection, 0, sizeof(c.sw_selection))
        selection.struct_size = sizeof(c.sw_selection)
        selection.ndim = self.ndim - first_axis
        selection.start = &self.start[first_axis]
        selection.count = &self.count[first_axis]
        selection.stride = &self.stride[first_axis]
        if fill is not None:
            self.fill = buffer = take_fill(fill, type)
            selection.fill, selection.fill_size = buffer.data, buffer.size
        return 0

    cdef cnp.ndarray target(self, c.sw_type type, object out):
        """A contiguous array to read into: `out` itself where that is possible."""
        if out is not None:
            check_out(out, type, self.result_ndim, self.result_shape)
            if (cnp.PyArray_ISCARRAY(out) and not self.reversed_axes
                    and cnp.PyArray_CheckExact(out) and not has_padding(type)):
                return out
        return allocate(type, self.result_ndim, self.result_shape)

    cdef cnp.ndarray aim(self, c.sw_selection *selection, c.sw_type type, object out, size_t *size):
        """The same for one array, where `out` may also be a box in a larger one.

        *size gets how far the target reaches in memory.
        """
        cdef cnp.ndarray target
        if (out is None or holds_text(type) or has_padding(type) or self.reversed_axes
                or not is_box(out)):
            target = self.target(type, out)
            size[0] = cnp.PyArray_NBYTES(target)
            return target
        check_out(out, type, self.result_ndim, self.result_shape)
        size[0] = cnp.PyArray_ITEMSIZE(out)
        for axis in range(self.ndim):
            if self.count[axis] > 1:
                self.memory_strides[axis] = cnp.PyArray_STRIDE(out, self.result_axis[axis])
                size[0] += (self.count[axis] - 1) * self.memory_strides[axis]
        selection.memory_strides = self.memory_strides
        return out

    cdef object finish(self, cnp.ndarray target, object out):
        if target is out:
            return out
        result = <object>target
        if self.reversed_axes:
            result = result[tuple([
                slice(None, None, -1 if self.reversed_axes >> axis & 1 else 1)
                for axis in range(self.result_ndim)
            ])]
        if out is not None:
            np.copyto(out, result)
            return out
        return result[()] if self.scalar else result


cdef bint has_padding(c.sw_type type) noexcept:
    """A read may change padding, where a view of some fields has the others."""
    cdef const c.sw_type_info *info = c.sw_type_describe(type)
    return is_record(type) and info.parts.span_bytes < info.size


cdef bint is_box(object out) noexcept:
    """Whether it is not contiguous, but has dense rows that follow each other in memory."""
    if not cnp.PyArray_CheckExact(out) or cnp.PyArray_ISCONTIGUOUS(out):
        return False
    cdef cnp.npy_intp stride, span = cnp.PyArray_ITEMSIZE(out)
    cdef int axis, last = cnp.PyArray_NDIM(out) - 1
    for axis in range(last, -1, -1):
        stride = cnp.PyArray_STRIDE(out, axis)
        if stride < span or axis == last and stride != span:
            return False
        span += (cnp.PyArray_DIM(out, axis) - 1) * stride
    return cnp.PyArray_ISBEHAVED(out)


cdef int check_out(object out, c.sw_type type, int ndim, const uint64_t *shape) except -1:
    if not cnp.PyArray_Check(out):
        raise TypeMismatchError(f"out must be a NumPy array, not {quote(out)}")
    cdef cnp.ndarray array = out
    if type_of(array.descr) != type if is_basic(type) else array.descr != dtype_of(type):
        raise TypeMismatchError(f"out has type {out.dtype}, but the data has {dtype_of(type)}")
    if cnp.PyArray_NDIM(array) != ndim or (
        ndim and memcmp(cnp.PyArray_DIMS(array), shape, ndim * sizeof(uint64_t)) != 0
    ):
        raise ArgumentError(
            f"out has shape {out.shape}, but the selection has {from_dims(ndim, shape)}"
        )
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ArgumentError("out is read-only")
    return 0


cdef Selection of_shape(tuple shape):
    cdef Selection selection = Selection.__new__(Selection)
    for length in shape:
        selection.add_result_axis(min(length, INT64_MAX))
    return selection


def new_result(kind, tuple shape):
    cdef Selection selection = of_shape(shape)
    return allocate(to_type(kind), selection.result_ndim, selection.result_shape)


def check_result(out, kind, tuple shape):
    cdef Selection selection = of_shape(shape)
    check_out(out, to_type(kind), selection.result_ndim, selection.result_shape)
    return out


cdef bint is_index_array(object item) except -1:
    if type(item) is int or type(item) is slice or item is None or item is Ellipsis:
        return False
    if cnp.PyArray_Check(item):
        return item.ndim > 0 or item.dtype.kind == "b"
    return isinstance(item, (bool, np.bool_)) or not PyIndex_Check(item) or getattr(item, "ndim", 0)


cpdef bint is_advanced(object key) except -1:
    """Whether the key has anything but integers, slices, ... and None."""
    if not isinstance(key, tuple):
        return is_index_array(key)
    for item in key:
        if is_index_array(item):
            return True
    return False


cdef Selection select(object key, int ndim, const uint64_t *shape):
    cdef Selection selection = Selection.__new__(Selection)
    cdef tuple items = tuple(key) if isinstance(key, tuple) else (key,)
    cdef Py_ssize_t indexed = 0, ellipses = 0
    for axis in range(ndim):
        if shape[axis] > <uint64_t>INT64_MAX:
            raise UnsupportedError(f"NumPy cannot index the shape {from_dims(ndim, shape)}")
    for item in items:
        ellipses += item is Ellipsis
        indexed += item is not Ellipsis and item is not None
    if ellipses > 1:
        raise IndexingError("a key can have only one ellipsis (...)")
    if indexed > ndim:
        raise IndexingError(f"too many indices: {indexed} for the shape {from_dims(ndim, shape)}")

    for item in items:
        if item is None:
            selection.add_result_axis(1)
        elif item is Ellipsis:
            for _ in range(ndim - indexed):
                selection.add_whole(shape[selection.ndim])
        elif isinstance(item, slice):
            selection.add_slice(item, shape[selection.ndim])
        else:
            selection.add_index(item, shape[selection.ndim])
    while selection.ndim < ndim:
        selection.add_whole(shape[selection.ndim])
    selection.scalar = selection.result_ndim == 0 and not ellipses
    return selection
