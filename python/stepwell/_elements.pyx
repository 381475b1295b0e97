"""Stored types as NumPy's, and their elements in C's memory as NumPy's arrays and scalars."""
cimport numpy as cnp
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT64_MAX, uint64_t
from libc.string cimport memcpy, strlen, strncmp

from stepwell cimport _lib as c
from stepwell._convert cimport check, from_dims, name_text

import math
import numbers

import numpy as np

from stepwell._errors import ArgumentError, OutOfMemoryError, TypeMismatchError, quote
from stepwell._records import Range
from stepwell._times import as_bound
from stepwell._types import float_dtype, name_of

cnp.import_array()

# By sw_type. The metadata tells the two kinds of string apart, in the way that h5py does.
cdef tuple DTYPES = (
    None,
    *[np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()],
    np.dtype(object, metadata={"vlen": str}),
    np.dtype(object, metadata={"vlen": bytes}),
)
cdef c.sw_type NO_TYPE = <c.sw_type>0
cdef dict FIXED_WIDTH_CODES = {c.SW_KIND_CHAR: "S", c.SW_KIND_UCS4: "U", c.SW_KIND_OPAQUE: "V"}


# ---- Types ---------------------------------------------------------------------------------------

cdef c.sw_type type_of(cnp.dtype dtype) noexcept:
    """The type of the usual numbers, in either byte order, or else 0."""
    cdef int number = dtype.type_num
    cdef Py_ssize_t size = dtype.itemsize
    if cnp.PyTypeNum_ISINTEGER(number):
        return <c.sw_type>(
            <int>(c.SW_INT8 if cnp.PyTypeNum_ISSIGNED(number) else c.SW_UINT8)
            + (size > 1) + (size > 2) + (size > 4)
        )
    if cnp.PyTypeNum_ISFLOAT(number) and size <= 8:
        return <c.sw_type>(<int>c.SW_FLOAT16 + (size > 2) + (size > 4))
    if cnp.PyTypeNum_ISCOMPLEX(number) and size <= 16:
        return c.SW_COMPLEX64 if size == 8 else c.SW_COMPLEX128
    return c.SW_BOOL if number == cnp.NPY_BOOL else NO_TYPE


cdef c.sw_type type_named(str name) except? c.SW_BYTES:
    cdef c.sw_error error
    cdef c.sw_type found = NO_TYPE
    try:
        check(c.sw_type_named(name_text(name), &found, &error), &error)
    except ArgumentError as refusal:
        raise TypeMismatchError(f"the type cannot be stored: {refusal}") from None
    return found


cdef c.sw_type to_type(object dtype) except? c.SW_BYTES:
    """From the name of a stored type, or from what np.dtype takes."""
    cdef c.sw_type found = NO_TYPE
    if isinstance(dtype, str) and c.sw_type_named(name_text(dtype), &found, NULL) == c.SW_OK:
        return found
    try:
        parsed = None if dtype is None else np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        if isinstance(dtype, str) and dtype.rstrip().endswith(("}", ">")):
            return type_named(str(dtype))  # for the cause
        parsed = None
    if parsed is None:
        raise TypeMismatchError(f"{quote(dtype)} is not a data type")
    if parsed.kind == "O" and not parsed.metadata:
        raise TypeMismatchError("the type object cannot be stored; say str or bytes")
    found = NO_TYPE if parsed.metadata else type_of(parsed)
    return found if found else type_named(name_of(parsed))


cdef object field_dtype(const c.sw_field *field):
    return np.dtype((dtype_of(field.type), from_dims(field.ndim, field.shape)))


cdef object record_dtype(const c.sw_type_info *info):
    cdef size_t i
    names = [info.fields[i].name.decode() for i in range(info.field_count)]
    layout = dict(names=names, formats=[field_dtype(&info.fields[i]) for i in range(len(names))])
    if not info.parts.string_count:  # An object takes less room than an sw_string.
        layout.update(offsets=[info.fields[i].offset for i in range(len(names))],
                      itemsize=info.size)
    return np.dtype(layout)


cdef cnp.dtype dtype_of(c.sw_type type):
    """A record's is new each time, since a user can rename its fields in place."""
    if type <= c.SW_BYTES:
        return DTYPES[type]
    cdef const c.sw_type_info *info = c.sw_type_describe(type)
    cdef size_t i
    if info.kind == c.SW_KIND_RECORD:
        return record_dtype(info)
    if info.kind == c.SW_KIND_SEQUENCE:
        return np.dtype(object, metadata={"vlen": field_dtype(info.fields)})
    if info.kind == c.SW_KIND_ENUM:
        labels = {info.labels[i].name.decode(): from_number(&info.labels[i].value)
                  for i in range(info.label_count)}
        return np.dtype(DTYPES[info.base].str, metadata={"enum": labels})
    if info.unit:
        return np.dtype(info.name.decode())
    if code := FIXED_WIDTH_CODES.get(info.kind):
        return np.dtype(f"{code}{info.size // 4 if code == 'U' else info.size}")
    return float_dtype(info.name.decode(), info.size)


# ---- Values --------------------------------------------------------------------------------------

cdef cnp.ndarray allocate(c.sw_type type, int ndim, const uint64_t *dims):
    """An array of at most 64 dimensions. Any padding is zeros."""
    cdef cnp.npy_intp shape[64]
    for axis in range(ndim):
        shape[axis] = min(dims[axis], <uint64_t>INT64_MAX)
    cdef cnp.dtype dtype = dtype_of(type)
    try:
        if not is_basic(type):
            return np.zeros(from_dims(ndim, dims), dtype)
        return cnp.PyArray_EMPTY(ndim, shape, dtype.type_num, False)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(
            f"cannot make an array of shape {from_dims(ndim, dims)}; select less ({error})"
        ) from None


cdef cnp.ndarray bytes_at(const void *data, size_t count, size_t size):
    """Borrows memory as `count` rows of `size` bytes."""
    cdef cnp.npy_intp shape[2]
    shape[0], shape[1] = count, size
    return cnp.PyArray_SimpleNewFromData(2, shape, cnp.NPY_UINT8, <void *>data)


cdef object items_at(const c.sw_field *field, size_t count, const void *data):
    cdef uint64_t dims[c.SW_MAX_FIELD_DIMS + 1]
    dims[0] = count
    for axis in range(field.ndim):
        dims[axis + 1] = field.shape[axis]
    return from_memory(field.type, field.ndim + 1, dims, data)


cdef size_t field_size(const c.sw_field *field) noexcept:
    cdef size_t size = c.sw_type_describe(field.type).size
    for axis in range(field.ndim):
        size *= field.shape[axis]
    return size


cdef int store_strings(cnp.ndarray target, c.sw_type type, const void *data) except -1:
    """Fills a contiguous array from elements that hold text."""
    cdef const c.sw_type_info *info = c.sw_type_describe(type)
    cdef const c.sw_string *strings = <const c.sw_string *>data
    cdef const c.sw_field *field = info.fields
    cdef size_t i, count = cnp.PyArray_SIZE(target)
    cdef cnp.ndarray column
    flat = target.reshape(-1)
    if info.kind == c.SW_KIND_RECORD:
        rows = bytes_at(data, count, info.size)
        for i in range(info.field_count):
            field = &info.fields[i]
            column = rows[:, field.offset:field.offset + field_size(field)].copy()
            flat[field.name.decode()] = items_at(field, count, cnp.PyArray_DATA(column))
        return 0
    for i in range(count):
        if type == c.SW_STRING:
            # Other programs' HDF5 files may hold any bytes; this keeps them.
            flat[i] = PyUnicode_DecodeUTF8(strings[i].data, strings[i].size, "surrogateescape")
        elif type == c.SW_BYTES:
            flat[i] = strings[i].data[:strings[i].size]
        else:
            flat[i] = items_at(field, strings[i].size // field_size(field), strings[i].data)
    return 0


cdef object from_memory(c.sw_type type, int ndim, const uint64_t *dims, const void *data):
    """A copy of some elements: an array, or with no dimensions a scalar."""
    cdef cnp.ndarray array = allocate(type, ndim, dims)
    if holds_text(type):
        store_strings(array, type, data)
    elif cnp.PyArray_SIZE(array):
        memcpy(cnp.PyArray_DATA(array), data, cnp.PyArray_NBYTES(array))
    return array if ndim else array[()]


cdef dict take_attributes(c.sw_attributes *attributes, bint of_dataset, bint typed=False):
    """Copies the list and frees it. Late attributes are shown on their variables instead.

    With `typed` even a scalar is an array, since only that has the labels of an enum.
    """
    cdef uint64_t one = 1
    cdef const c.sw_attribute *item
    cdef size_t prefix = strlen(c.SW_LATE_PREFIX)
    cdef dict result = {}
    try:
        for i in range(c.sw_attributes_count(attributes)):
            item = c.sw_attributes_at(attributes, i)
            if of_dataset and strncmp(item.name, c.SW_LATE_PREFIX, prefix) == 0:
                continue
            if typed and item.ndim == 0:
                result[item.name.decode()] = from_memory(item.type, 1, &one, item.data).reshape(())
                continue
            result[item.name.decode()] = (
                from_memory(item.type, item.ndim, item.shape, item.data) if item.type else None
            )
    finally:
        c.sw_attributes_free(attributes)
    return result


# ---- Ranges of values ----------------------------------------------------------------------------

cdef object from_number(const c.sw_number *number):
    if number.type == c.SW_INT64:
        return number.int64
    if number.type == c.SW_UINT64:
        return number.uint64
    return number.float64


cdef object from_range(const c.sw_range *values, c.sw_type type):
    if not values.known:
        return None
    ends = from_number(&values.min), from_number(&values.max)
    if c.sw_type_describe(type).unit:
        ends = np.array(ends, np.int64).view(dtype_of(type))
    return Range(*ends)


cdef int to_number(object value, c.sw_number *number) except -1:
    if isinstance(value, np.timedelta64):  # NumPy takes it for an integer.
        raise TypeMismatchError(f"the bound {quote(value)} is a time, but the values are not")
    if isinstance(value, (numbers.Integral, np.bool_)):
        value = int(value)
        if -2**63 <= value < 0:
            number.type, number.int64 = c.SW_INT64, value
            return 0
        if 0 <= value < 2**64:
            number.type, number.uint64 = c.SW_UINT64, value
            return 0
    elif not isinstance(value, numbers.Real):
        raise TypeMismatchError(f"a bound must be a real number, not {quote(value)}")
    number.type = c.SW_FLOAT64
    try:
        number.float64 = float(value)
    except OverflowError:
        number.float64 = math.inf if value > 0 else -math.inf
    if math.isnan(number.float64):
        raise ArgumentError("a bound cannot be NaN")
    return 0


cdef int to_range(object low, object high, c.sw_type type, c.sw_range *values) except -1:
    """The bounds of times must be times, since a number would have no unit."""
    values.known = True
    if c.sw_type_describe(type).unit:
        low = None if low is None else as_bound(low, dtype_of(type), True)
        high = None if high is None else as_bound(high, dtype_of(type), False)
    to_number(-math.inf if low is None else low, &values.min)
    return to_number(math.inf if high is None else high, &values.max)
