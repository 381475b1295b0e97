"""One variable in one step, and its blocks."""
cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from cpython.object cimport PyObject_RichCompare
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from stepwell cimport _lib as c
from stepwell._convert cimport check, from_dims, name_text, to_dims, to_size
from stepwell._elements cimport (
    dtype_of, from_memory, from_range, holds_text, store_strings, take_attributes, to_range,
    type_named,
)
from stepwell._reader cimport Child, Reader, closer
from stepwell._selection cimport Selection, is_advanced, select

import math
from types import MappingProxyType

from stepwell import _display, _gather
from stepwell._attributes import shared
from stepwell._errors import (
    ArgumentError, BoundsError, Error, OutOfMemoryError, TypeMismatchError, UnsupportedError, quote,
)
from stepwell._sequences import Blocks

cnp.import_array()

cdef Py_ssize_t BLOCKS_AT_ONCE = 1024


cdef Array wrap(Reader reader, c.sw_array *opened, object name):
    """The caller has entered the reader."""
    cdef const c.sw_array_info *info = c.sw_array_describe(opened)
    cdef Array array = Array.__new__(Array)
    array.adopt(reader, opened, <closer>c.sw_array_close)
    array.name = info.name.decode() if name is None else name
    array.step, array.element, array.layout = info.step, info.type, info.layout
    array.ndim, array.block_count, array.values = info.ndim, info.blocks, info.range
    array.ranges_stored, array.error, array.jpeg = info.ranges_stored, info.error, info.jpeg
    if info.joined:
        array.first_row = info.first_row
    if info.shape:
        memcpy(array.dims, info.shape, info.ndim * sizeof(uint64_t))
    return array


cdef Array wrap_and_leave(Reader reader, c.sw_array *opened, object name):
    try:
        return wrap(reader, opened, name)
    finally:
        reader.release()


cdef Array open_array(Reader reader, uint64_t step, object name, bint required):
    """Gives None for a missing name, unless it is `required`."""
    cdef c.sw_error error
    cdef c.sw_array *opened = NULL
    cdef const char *text = name_text(name)
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        status = c.sw_array_open(source, step, text, &opened, &error)
    if status == c.SW_OK:
        return wrap_and_leave(reader, opened, name)
    reader.leave(status if required or status != c.SW_E_NO_VARIABLE else c.SW_OK, &error)
    return None


cdef Array open_array_at(Reader reader, uint64_t step, uint64_t index):
    cdef c.sw_error error
    cdef c.sw_array *opened = NULL
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        status = c.sw_array_open_at(source, step, index, &opened, &error)
    if status != c.SW_OK:
        reader.leave(status, &error)
    return wrap_and_leave(reader, opened, None)


cdef Array narrow(Array array, tuple fields):
    for name in fields or ():
        array = array.field(name)
    return array


cdef bint holds_name(Reader reader, uint64_t step, object name) except -1:
    """What another program stored and cannot be read is not listed, and so is not held."""
    try:
        return may_be_name(name) and open_array(reader, step, name, False) is not None
    except UnsupportedError:
        return False


cdef bint may_be_name(object name) except -1:
    """For `in`, which answers False for what is no name at all."""
    try:
        return 0 < len(name_text(name)) <= c.SW_MAX_NAME
    except Error:
        return False


cdef object as_numpy(object source, object dtype, object copy):
    if copy is False:
        raise ArgumentError("stored data cannot be had without a copy")
    result = source[...]
    return result if dtype is None else result.astype(dtype, copy=False)


def _reopen_array(Reader reader not None, tuple pin, step, name, element, layout, dims, blocks,
                  first_row, fields):
    try:
        reader.check_pin(pin)
        return narrow(open_array(reader, step, name, True), fields)
    except Error as error:
        reader = reader.failed(error)
    cdef Array array = Array.__new__(Array)
    array.reader, array.name, array.step, array.first_row = reader, name, step, first_row
    array.element, array.layout, array.block_count = type_named(element), layout, blocks
    array.ndim = to_dims(dims, array.dims, "shape")
    return array


def _remake_block(Array array not None, shape, *fields):
    cdef Block block = Block.__new__(Block)
    block.array = array
    block.index, block.rank, block.start, block.range = fields[:4]
    block.raw_bytes, block.stored_bytes, block.error, block.jpeg, block.chunk = fields[4:]
    to_dims(shape, block.dims, "shape")
    return block


@cython.final
@cython.no_gc
cdef class Array(Child):
    """One variable in one step, from `step[name]` or `Series.at`.

    Data is read only by NumPy's indexing, `read`, `np.asarray`, a comparison or a conversion to a
    number. Each read gives a new array that the caller owns.
    """

    def __reduce__(self):
        # A value that has outlived its step has no fingerprint of its own.
        pin = self.reader.pin(max(self.step, self.reader.first_step()) + 1)
        return _reopen_array, (
            self.reader, pin, self.step, self.name, self.type, <int>self.layout,
            from_dims(self.ndim, self.dims), self.block_count, self.first_row, self.fields,
        )

    def __repr__(self):
        blocks = "block" if self.block_count == 1 else "blocks"
        extent = f"in {self.block_count} local {blocks}" if self.local else self.shape
        loss = _display.loss_of(self)
        return (f"<stepwell.Array {quote(self.name)} at step {self.step}: "
                f"{_display.cell(self.type)} {extent}{loss}>")

    def _repr_html_(self):
        return _display.as_html(repr(self), _display.of_array, self)

    cdef c.sw_array *enter(self) except NULL:
        self.reader.enter()
        return <c.sw_array *>self.link.target

    # ---- Description -----------------------------------------------------------------------------

    @property
    def dtype(self):
        """The NumPy type of the values; `object` for strings."""
        return dtype_of(self.element)

    @property
    def type(self):
        """The stored type's name, such as "float64", "string" or "bytes"."""
        return c.sw_type_name(self.element).decode()

    @property
    def local(self):
        """Whether it has only blocks, and no global shape."""
        return self.layout == c.SW_LOCAL

    @property
    def joined(self):
        """Whether it was written with `join`, so that its rows are numbered from `first_row`."""
        return self.first_row is not None

    @property
    def shape(self):
        """The global shape, or None if it is local."""
        return None if self.local else from_dims(self.ndim, self.dims)

    @property
    def size(self):
        """The number of elements, or None if it is local."""
        return None if self.local else math.prod(self.shape)

    @property
    def range(self):
        """The (min, max) of the values that a read returns, or None where there is no such thing.

        It reads data only where blocks overlap, or in another program's file.
        """
        cdef c.sw_error error
        cdef c.sw_range values = self.values
        cdef c.sw_array *array
        if not values.known and c.sw_type_describe(self.element).number:
            array = self.enter()
            with nogil:
                status = c.sw_array_range(array, &values, &error)
            self.reader.leave(status, &error)
            self.values = values
        return from_range(&values, self.element)

    def _quick_range(self):
        """Return the range, unless that would take reading all of the array."""
        return self.range if self.ranges_stored or self.values.known else None

    cdef c.sw_attributes *list_attributes(self) except NULL:
        cdef c.sw_error error
        cdef c.sw_attributes *attributes = NULL
        cdef c.sw_array *array = self.enter()
        with nogil:
            status = c.sw_array_attributes(array, &attributes, &error)
        self.reader.leave(status, &error)
        return attributes

    @property
    def attrs(self):
        """The variable's attributes in this step, as a read-only mapping."""
        if self.kept_attributes is None:
            values = take_attributes(self.list_attributes(), False)
            if len(values) <= FEW_ATTRIBUTES:
                return MappingProxyType(values)
            self.kept_attributes = shared(values)
        return self.kept_attributes

    @property
    def fill(self):
        """The variable's own fill value, or None."""
        cdef const void *fill = c.sw_array_describe(self.enter()).fill
        try:
            return from_memory(self.element, 0, NULL, fill) if fill else None
        finally:
            self.reader.release()

    @property
    def covered(self):
        """Whether every element was written. Reads no data. ArgumentError if it is local."""
        cdef c.sw_error error
        cdef c.c_bool covered = False
        cdef c.sw_array *array = self.enter()
        with nogil:
            status = c.sw_array_covered(array, &covered, &error)
        self.reader.leave(status, &error)
        return covered

    def field(self, name):
        """Return one field of records as an Array, with that field's own axes last.

        "a.b" is a field of a field. In a native dataset, its reads, `range` and `find` touch no
        other field. Raises TypeMismatchError if there is no such field.
        """
        cdef c.sw_error error
        cdef c.sw_array *opened = NULL
        cdef const char *text = name_text(name)
        cdef c.sw_array *array = self.enter()
        with nogil:
            status = c.sw_array_field(array, text, &opened, &error)
        if status != c.SW_OK:
            self.reader.leave(status, &error)
        cdef Array result = wrap_and_leave(self.reader, opened, self.name)
        result.fields = (*(self.fields or ()), name)
        return result

    # ---- Blocks ----------------------------------------------------------------------------------

    @property
    def blocks(self):
        """A lazy sequence of the blocks, by rank and then in the order put."""
        return Blocks(self, self.block_count)

    def find(self, low=None, high=None):
        """Iterate over the blocks that can hold a value from `low` to `high`.

        If the fill value is such a value, a last block of rank -1 is the box around the gaps.
        """
        cdef c.sw_range values
        to_range(low, high, self.element, &values)
        return self._iterate_blocks((low, high))

    def _iterate_blocks(self, bounds=None):
        cdef c.sw_range values
        cdef uint64_t first = 0
        if bounds is not None:
            to_range(bounds[0], bounds[1], self.element, &values)
        while True:
            batch = self.list_blocks(first, NULL if bounds is None else &values, BLOCKS_AT_ONCE)
            yield from batch
            if len(batch) < BLOCKS_AT_ONCE or batch[-1].index == c.SW_GAP_BLOCK:
                return
            first = batch[-1].index + 1

    def _block(self, index):
        return self.block_at(index)

    cdef Block block_at(self, object index):
        cdef Selection position = None
        if not is_advanced((index,)):
            position = select((index,), 1, &self.block_count)
        if position is None or not position.scalar:
            raise TypeMismatchError(f"block must be an integer, not {quote(index)}")
        found = self.list_blocks(position.start[0], NULL, 1)
        if not found:
            raise BoundsError(f"variable {quote(self.name)} has no block {index}")
        return found[0]

    cdef list list_blocks(self, uint64_t first, const c.sw_range *values, Py_ssize_t limit):
        # The C iterator does not outlive this call, so no other thread or close can meet it.
        cdef c.sw_error error
        cdef c.sw_blocks *blocks = NULL
        cdef const c.sw_block_info *info = NULL
        cdef list found = []
        cdef c.sw_array *array = self.enter()
        try:
            with nogil:
                status = c.sw_blocks_open(array, first, values, &blocks, &error)
            check(status, &error)
            while len(found) < limit:
                with nogil:
                    status = c.sw_blocks_next(blocks, &info, &error)
                check(status, &error)
                if not info:
                    break
                found.append(make_block(self, info))
            return found
        finally:
            c.sw_blocks_close(blocks)
            self.reader.release()

    # ---- Data ------------------------------------------------------------------------------------

    def __getitem__(self, key):
        return self.get(key, None, None, None)

    def read(self, key=(), *, fill=None, out=None):
        """Return `self[key]`, with `fill` where nobody wrote.

        With `out`, which must have the result's shape and type, the result is stored there and
        `out` is returned; after an error its content is undefined. Raises BoundsError,
        IndexingError, GapError if a fill value is needed and there is none, or ArgumentError if the
        array is local.
        """
        return self.get(key, fill, out, None)

    def __array__(self, dtype=None, copy=None):
        return as_numpy(self, dtype, copy)

    def __richcmp__(self, other, int operation):
        # By default `step["time"] == 0.25` would be False without a word.
        return PyObject_RichCompare(self[()], other, operation)

    def __len__(self):
        if self.local or not self.ndim:
            raise TypeMismatchError(f"{self!r} has no length")
        return self.dims[0]

    def __iter__(self):
        return map(self.__getitem__, range(len(self)))

    def _item(self):
        if self.size != 1:
            raise TypeMismatchError(f"{self!r} is not a single value")
        return self[(0,) * self.ndim]

    def __bool__(self):
        # So that `if step.get(name)` asks for presence, and a stored False is still false.
        return bool(self._item()) if self.shape == () else True

    def __int__(self):
        return int(self._item())

    def __float__(self):
        return float(self._item())

    def __complex__(self):
        return complex(self._item())

    cdef object get(self, object key, object fill, object out, Block block):
        cdef c.sw_selection wanted
        cdef size_t size
        if block is None and self.layout == c.SW_LOCAL:
            raise ArgumentError(
                f"dataset {quote(self.reader.path)}, step {self.step}: variable {quote(self.name)} "
                "is local, so it has no global shape; read it by block, as in array.blocks[0][...]"
            )
        if is_advanced(key):
            return _gather.from_array(self, block, key, fill, out)
        cdef Selection selection = select(
            key, self.ndim, &self.dims[0] if block is None else &block.dims[0]
        )
        selection.describe(&wanted, 0, self.element, fill)
        if block is not None:
            wanted.in_block, wanted.block = True, block.index
        cdef cnp.ndarray target = selection.aim(&wanted, self.element, out, &size)
        self.get_into(&wanted, target, size)
        return selection.finish(target, out)

    cdef int get_into(self, const c.sw_selection *selection, cnp.ndarray target,
                      size_t size) except -1:
        if holds_text(self.element):
            return self.get_strings(selection, target)
        cdef c.sw_error error
        cdef void *data = cnp.PyArray_DATA(target)
        cdef c.sw_array *array = self.enter()
        with nogil:
            status = c.sw_get(array, selection, self.element, data, size, &error)
        return self.reader.leave(status, &error)

    cdef int get_strings(self, const c.sw_selection *selection, cnp.ndarray target) except -1:
        cdef c.sw_error error
        cdef size_t count = cnp.PyArray_SIZE(target), each = c.sw_type_describe(self.element).size
        cdef size_t size = count * each, needed = 0
        cdef char *text = NULL
        cdef c.sw_array *array = self.enter()
        cdef c.sw_string *strings = <c.sw_string *>PyMem_RawCalloc(count, each)
        try:
            if strings:
                with nogil:
                    status = c.sw_get_strings(array, selection, strings, size, NULL, 0, &needed,
                                              &error)
                check(status, &error)
                text = <char *>PyMem_RawMalloc(needed)
            if not text:
                raise OutOfMemoryError(f"out of memory for the strings of {quote(self.name)}")
            with nogil:
                status = c.sw_get_strings(array, selection, strings, size, text, needed, NULL,
                                          &error)
            check(status, &error)
            return store_strings(target, self.element, strings)
        finally:
            PyMem_RawFree(text)
            PyMem_RawFree(strings)
            self.reader.release()


cdef Block make_block(Array array, const c.sw_block_info *info):
    cdef Block block = Block.__new__(Block)
    block.array, block.index, block.rank = array, info.index, info.rank
    block.raw_bytes, block.stored_bytes = info.raw_bytes, info.stored_bytes
    block.start = None if array.layout == c.SW_LOCAL else from_dims(array.ndim, info.start)
    block.range = from_range(&info.range, array.element)
    block.error, block.jpeg = info.error, info.jpeg
    block.chunk = from_dims(array.ndim, info.chunk) if info.chunk else None
    for axis in range(array.ndim):
        block.dims[axis] = info.count[axis]
    return block


@cython.final
@cython.no_gc
cdef class Block:
    """What one put stored, from `Array.blocks`. Indices count from the block's own origin."""

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("a Block comes from Array.blocks")

    def __reduce__(self):
        fields = self.index, self.rank, self.start, self.range, self.raw_bytes, self.stored_bytes
        return _remake_block, (self.array, self.shape, *fields, self.error, self.jpeg, self.chunk)

    def __repr__(self):
        where = "" if self.start is None else f" at {self.start}"
        which = "around the gaps" if self.index == c.SW_GAP_BLOCK else self.index
        return f"<stepwell.Block {which} of {quote(self.array.name)}: {self.shape}{where}>"

    @property
    def shape(self):
        """The shape of the value that was put."""
        return from_dims(self.array.ndim, self.dims)

    @property
    def dtype(self):
        """The NumPy type of the values; `object` for strings."""
        return self.array.dtype

    def __getitem__(self, key):
        return self.array.get(key, None, None, self)

    def read(self, key=(), *, out=None):
        """Return `self[key]`, in `out` if that is given, as `Array.read` does."""
        return self.array.get(key, None, out, self)

    def read_jpeg(self, chunk=0):
        """Return the bytes of the JPEG file that is a chunk, counting those in row-major order.

        A stored `JPEG` is one chunk. Raises TypeMismatchError unless `jpeg`, or BoundsError.
        """
        cdef c.sw_error error
        cdef size_t size = 0
        cdef uint64_t number = to_size(chunk, "chunk")
        cdef char *data = NULL
        cdef c.sw_array *array = self.array.enter()
        try:
            for _ in range(2):  # first for its size
                file = PyBytes_FromStringAndSize(NULL, size)
                data = <char *>file if size else NULL
                with nogil:
                    status = c.sw_get_jpeg(array, self.index, number, data, size, &size, &error)
                check(status, &error)
            return file
        finally:
            self.array.reader.release()

    def __array__(self, dtype=None, copy=None):
        return as_numpy(self, dtype, copy)
