"""A user's value, its place and its attributes, as memory that C can read without the GIL."""
cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_AsStringAndSize
from cpython.mem cimport PyMem_Calloc, PyMem_Free
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcmp, memset

from stepwell cimport _lib as c
from stepwell._convert cimport from_dims, name_text, to_dims
from stepwell._elements cimport (
    bytes_at, dtype_of, field_size, holds_text, is_basic, is_record, type_named, type_of,
)

from collections.abc import Mapping

import numpy as np

from stepwell._casting import as_array, as_sequences, cast
from stepwell._errors import ArgumentError, Error, OutOfMemoryError, TypeMismatchError, quote
from stepwell._fields import as_records
from stepwell._types import name_of

cnp.import_array()

cdef c.sw_type ANY_TYPE = <c.sw_type>0


@cython.final
@cython.no_gc
@cython.freelist(4)
cdef class Buffer:
    def __dealloc__(self):
        PyMem_Free(self.strings)

    cdef int point_at_numbers(self, cnp.ndarray array) except -1:
        cdef int64_t reach
        self.owner = array
        self.data = cnp.PyArray_BYTES(array)
        self.strided = not cnp.PyArray_IS_C_CONTIGUOUS(array)
        if not self.strided:
            self.size = cnp.PyArray_NBYTES(array)
            return 0
        # The buffer runs from the lowest element to the highest, whichever way the axes point.
        self.size = cnp.PyArray_ITEMSIZE(array)
        for axis in range(self.ndim):
            self.strides[axis] = cnp.PyArray_STRIDE(array, axis)
            reach = self.strides[axis] * (cnp.PyArray_DIM(array, axis) - 1)
            self.size += reach if reach > 0 else -reach
            self.offset += 0 if reach > 0 else -reach
        self.data -= self.offset
        return 0

    cdef int point_at_strings(self, cnp.ndarray array) except -1:
        cdef Py_ssize_t i, size = 0
        cdef char *data = NULL
        cdef Buffer sequence
        # Our own list keeps the strings alive, whatever another thread does to the array.
        cdef list items = array.ravel().tolist()
        self.owner = items
        self.strings = <c.sw_string *>PyMem_Calloc(len(items) + 1, sizeof(c.sw_string))
        if not self.strings:
            raise OutOfMemoryError(f"out of memory for {len(items)} strings")
        self.data = <const char *>self.strings
        self.size = len(items) * sizeof(c.sw_string)
        for i, item in enumerate(items):
            if self.type == c.SW_BYTES and isinstance(item, bytes):
                PyBytes_AsStringAndSize(item, &data, &size)
            elif self.type == c.SW_STRING and isinstance(item, str):
                try:
                    data = <char *>PyUnicode_AsUTF8AndSize(item, &size)
                except UnicodeError:
                    raise ArgumentError(f"{quote(item)} is not valid Unicode") from None
            elif self.type > c.SW_BYTES:
                items[i] = sequence = take_items(item, c.sw_type_describe(self.type).fields)
                data, size = <char *>sequence.data, sequence.size
            else:
                wanted = "bytes" if self.type == c.SW_BYTES else "str"
                raise TypeMismatchError(f"expected {wanted}, not {quote(item)}")
            self.strings[i] = c.sw_string(data, size)
        return 0

    cdef int point_at_records(self, cnp.ndarray array) except -1:
        """Lays the fields out anew, and takes each as a value of its own."""
        cdef const c.sw_type_info *info = c.sw_type_describe(self.type)
        cdef const c.sw_field *field
        cdef Buffer part
        cdef size_t i, size, count = array.size
        cdef cnp.ndarray rows = np.zeros((count, info.size), np.uint8)
        self.owner = [rows]
        self.data, self.size = cnp.PyArray_BYTES(rows), rows.size
        flat = array.reshape(-1)
        for i in range(info.field_count if count else 0):
            field = &info.fields[i]
            name, size = field.name.decode(), field_size(field)
            column = flat[name]
            if column.dtype == object and c.sw_type_describe(field.type).kind != c.SW_KIND_SEQUENCE:
                column = column.tolist()
            try:
                part = take_items(column, field)
            except Error as error:
                raise type(error)(f"field {quote(name)}: {error}") from None
            rows[:, field.offset:field.offset + size] = bytes_at(part.data, count, size)
            self.owner.append(part.owner if holds_text(field.type) else None)
        return 0

    cdef void describe_block(self, c.sw_block *block) noexcept:
        memset(block, 0, sizeof(c.sw_block))
        block.struct_size = sizeof(c.sw_block)
        block.ndim = self.ndim
        block.count = self.count
        block.jpeg = self.jpeg
        if self.strided:
            block.memory_strides = self.strides
            block.memory_offset = self.offset


cdef bint is_laid_out(cnp.ndarray array, c.sw_type type, bint is_own) except -1:
    """NumPy's == overlooks the labels of an enum, so any type but its own is compared by name."""
    if holds_text(type) or array.descr != dtype_of(type):
        return False
    return is_own or type_named(name_of(array.descr)) == type


cdef int check_labels(cnp.ndarray array, c.sw_type type) except -1:
    given, wanted = array.descr.metadata["enum"], (dtype_of(type).metadata or {}).get("enum")
    if wanted is not None and not given.items() <= wanted.items():
        raise TypeMismatchError(f"the labels are {quote(wanted)}, not {quote(given)}")
    return 0


cdef Buffer take_items(object value, const c.sw_field *field):
    """A row of the values of a field, or of the items of a sequence."""
    cdef Buffer buffer = take(value, field.type, True)
    shape, wanted = from_dims(buffer.ndim, buffer.count), from_dims(field.ndim, field.shape)
    if shape != (0,) and (not shape or shape[1:] != wanted):
        raise TypeMismatchError(
            f"expected a row of items of shape {wanted}, but the value has shape {shape}"
        )
    return buffer


cdef Buffer take(object value, c.sw_type wanted, bint contiguous):
    """`wanted` is 0 for the value's own type. Numbers are copied only to change their type."""
    cdef cnp.ndarray array
    if is_record(wanted):
        array = as_records(value, dtype_of(wanted))
    elif wanted > c.SW_BYTES and c.sw_type_describe(wanted).kind == c.SW_KIND_SEQUENCE:
        array = as_sequences(value)
    elif cnp.PyArray_CheckExact(value):
        array = value
    elif type(value) is float or type(value) is int:
        array = cnp.PyArray_FROM_O(value)
    else:
        array = as_array(value)

    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.ndim = cnp.PyArray_NDIM(array)
    if buffer.ndim > c.SW_MAX_DIMS:
        raise ArgumentError(
            f"the value has {buffer.ndim} dimensions; the limit is {c.SW_MAX_DIMS}"
        )
    for axis in range(buffer.ndim):
        buffer.count[axis] = cnp.PyArray_DIM(array, axis)

    cdef c.sw_type found = type_of(array.descr)
    buffer.type = found if wanted == ANY_TYPE else wanted
    if wanted == ANY_TYPE and (found == ANY_TYPE or array.descr.metadata is not None):
        buffer.type = c.SW_STRING if type(value) is str else type_named(name_of(array.descr, array))
    if is_record(buffer.type) and not is_laid_out(array, buffer.type, wanted == ANY_TYPE):
        buffer.point_at_records(array)
        return buffer
    if wanted > c.SW_BYTES and array.descr.metadata and "enum" in array.descr.metadata:
        check_labels(array, wanted)
    if holds_text(buffer.type):
        buffer.point_at_strings(array)
        return buffer
    if (found != buffer.type or not cnp.PyArray_ISNOTSWAPPED(array) if is_basic(buffer.type)
            else array.descr != dtype_of(buffer.type)):
        literal = type(value) in (float, complex, list, tuple)
        array = cast(array, dtype_of(buffer.type), literal)
    if not cnp.PyArray_ISALIGNED(array) or contiguous and not cnp.PyArray_IS_C_CONTIGUOUS(array):
        array = np.array(array, order="C")
    buffer.point_at_numbers(array)
    return buffer


cdef Buffer take_jpeg(object value, c.sw_type wanted, int ndim):
    """The image gets axes of length 1 in front, up to `ndim`."""
    cdef Buffer buffer = Buffer.__new__(Buffer)
    cdef bytes file = value.data
    buffer.ndim = to_dims((1,) * (ndim - len(value.shape)) + value.shape, buffer.count, "shape")
    buffer.type = c.SW_UINT8 if wanted == ANY_TYPE else wanted
    buffer.owner, buffer.jpeg = file, True
    buffer.data, buffer.size = file, len(file)
    return buffer


cdef Buffer take_fill(object value, c.sw_type wanted):
    cdef Buffer buffer
    try:
        buffer = take(value, wanted, True)
    except Error as error:
        raise type(error)(f"fill: {error}") from None
    if buffer.ndim:
        raise ArgumentError(f"fill must be one element, not {quote(value)}")
    return buffer


cdef Buffer take_attribute(object name, object value, c.sw_attribute *attribute):
    """Fills *attribute, which lives as long as `name` and the result."""
    cdef Buffer buffer
    cdef const char *text = name_text(name)
    try:
        buffer = take(value, ANY_TYPE, True)
    except Error as error:
        raise type(error)(f"attribute {quote(name)}: {error}") from None
    attribute[0] = c.sw_attribute(
        text, buffer.type, buffer.ndim, &buffer.count[0], buffer.data, buffer.size
    )
    return buffer


@cython.final
cdef class _Extras:
    cdef list owners
    cdef c.sw_attribute *attributes

    def __dealloc__(self):
        PyMem_Free(self.attributes)


cdef object add_extras(c.sw_definition *definition, object fill, object attrs):
    """Points *definition at its fill value and attributes, which live as long as the result."""
    cdef _Extras extras = _Extras()
    cdef Buffer buffer
    cdef Py_ssize_t i
    extras.owners = []
    if fill is not None:
        buffer = take_fill(fill, definition.type)
        extras.owners.append(buffer)
        definition.fill, definition.fill_size = buffer.data, buffer.size
    if attrs is None:
        return extras
    if not isinstance(attrs, Mapping):
        raise TypeMismatchError(f"attrs must be a mapping, not {quote(attrs)}")
    cdef list items = list(attrs.items())
    extras.attributes = <c.sw_attribute *>PyMem_Calloc(len(items) + 1, sizeof(c.sw_attribute))
    if not extras.attributes:
        raise OutOfMemoryError(f"out of memory for {len(items)} attributes")
    for i, (name, value) in enumerate(items):
        extras.owners.append((name, take_attribute(name, value, &extras.attributes[i])))
    definition.attributes, definition.attribute_count = extras.attributes, len(items)
    return extras


cdef int to_axes(Buffer buffer, numbers, uint64_t *dims, str what) except -1:
    if to_dims(numbers, dims, what) != buffer.ndim:
        raise ArgumentError(
            f"{what} {quote(numbers)} does not have the dimensions of the value, whose shape is "
            f"{from_dims(buffer.ndim, buffer.count)}"
        )
    return 0


cdef int place(Placement *placement, Buffer buffer, shape, start, count) except -1:
    cdef uint64_t expected[c.SW_MAX_DIMS]
    buffer.describe_block(&placement.block)
    if start is not None:
        to_axes(buffer, start, placement.start, "start")
        placement.block.start = placement.start
    if shape is not None:
        to_axes(buffer, shape, placement.shape, "shape")
        placement.block.shape = placement.shape
    if count is not None:
        to_axes(buffer, count, expected, "count")
        if memcmp(expected, buffer.count, buffer.ndim * sizeof(uint64_t)) != 0:
            raise ArgumentError(
                f"count is {from_dims(buffer.ndim, expected)}, but the value has shape "
                f"{from_dims(buffer.ndim, buffer.count)}"
            )
    return 0
