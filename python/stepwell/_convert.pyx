"""Conversions between Python's objects and the C library's errors, names, sizes and types."""
cimport cython
cimport numpy as cnp
from cpython.number cimport PyNumber_Index
from cpython.sequence cimport PySequence_Check
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport INT64_MAX, uint64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset, strlen, strncmp

from stepwell cimport _lib as c

import json
import math
import numbers
import os
import re
from collections.abc import Mapping

import numpy as np

from stepwell._errors import (
    ArgumentError, BoundsError, OutOfMemoryError, ParameterError, TypeMismatchError, from_status,
    quote,
)
from stepwell._records import Held, Range, Stats

cnp.import_array()

# By sw_type. The metadata tells the two kinds of string apart, in the way that h5py does.
cdef tuple DTYPES = (
    None,
    *[np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 c8 c16".split()],
    np.dtype(object, metadata={"vlen": str}),
    np.dtype(object, metadata={"vlen": bytes}),
)
cdef c.sw_type NO_TYPE = <c.sw_type>0
cdef object SCHEME = rb"^([A-Za-z][A-Za-z0-9+.-]+:)"
cdef object URL = re.compile(SCHEME + b"//"), SHORTENED_URL = re.compile(SCHEME + b"/(?!/)")

version = c.sw_version().decode()


cdef int fail(const c.sw_error *error) except -1:
    message = PyUnicode_DecodeUTF8(error.message, strlen(error.message), "backslashreplace")
    raise from_status(error.status, message, error.os_errno, error.rank)


# ---- Opening -------------------------------------------------------------------------------------

cdef bytes path_bytes(object path):
    try:
        encoded = os.fsencode(path)
    except (TypeError, UnicodeError):
        raise TypeMismatchError(f"{quote(path)} is not a path") from None
    if b"\0" in encoded:
        raise ArgumentError(f"the path {quote(path)} holds a NUL")
    if encoded.startswith(b"~"):
        return os.path.expanduser(bytes(encoded))
    # pathlib and normpath turn "s3://b" into "s3:/b", but a storage needs the URL as it was.
    return SHORTENED_URL.sub(rb"\1//", encoded) if b":/" in encoded else bytes(encoded)


def _plain(value):
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, np.generic):
        return value.item()
    return os.fsdecode(value)


cdef bytes params_text(dict params):
    for key, value in params.items():
        try:
            json.dumps(value, default=_plain, allow_nan=False)
        except (TypeError, ValueError, RecursionError):
            raise ParameterError(f"parameter {quote(key)} cannot be {quote(value)}") from None
    return json.dumps(params, default=_plain).encode()


cdef bytes compression_text(object compression):
    """As sw_definition takes it."""
    if type(compression) is bytes and b"\0" not in compression:
        return compression
    if type(compression) is str and compression.isascii() and compression.isprintable():
        return compression.encode()
    try:
        text = json.dumps(compression, default=_plain, allow_nan=False)
    except (TypeError, ValueError, RecursionError):
        text = ""
    if not text.startswith(("{", '"')):
        raise ParameterError(f"compression cannot be {quote(compression)}")
    return text.encode()


@cython.final
cdef class OpenArguments:
    """The arguments of an open, checked and encoded before any rank communicates."""

    def __init__(self, path, config, dict params, io=None):
        self.encoded_path = path_bytes(path)
        self.path = os.fsdecode(path)
        self.config = None if config is None else path_bytes(config)
        if io is not None and (not isinstance(io, str) or "\0" in io):
            raise ArgumentError(f"io must be the name of an IO, not {quote(io)}")
        self.io = None if io is None else io.encode(errors="backslashreplace")
        params = {key: value for key, value in params.items() if value is not None}
        self.params = params_text(params) if params else None

    cdef c.sw_options options(self, double timeout) noexcept:
        cdef c.sw_options options
        memset(&options, 0, sizeof(options))
        options.struct_size, options.timeout = sizeof(options), timeout
        if self.config is not None:
            options.config = self.config
        if self.params is not None:
            options.params = self.params
        if self.io is not None:
            options.io = self.io
        return options

    def resolve(self):
        """Return the parameters that a writer would get."""
        cdef c.sw_error error
        cdef c.sw_options options = self.options(0)
        cdef char *text = NULL
        check(c.sw_resolve_params(self.encoded_path, &options, &text, &error), &error)
        try:
            return json.loads(<bytes>text)
        finally:
            free(text)

    def anchored(self):
        """Return equal arguments that no change of the working folder can affect."""
        config = self.config and anchor(self.config)
        io = None if self.io is None else self.io.decode()
        return anchor(self.encoded_path), config, json.loads(self.params or "{}"), io


cdef str anchor(bytes path):
    # Not abspath, which would resolve ".." without regard to symbolic links.
    is_anchored = os.path.isabs(path) or URL.match(path)
    return os.fsdecode(path if is_anchored else os.path.join(os.getcwdb(), path))


def absolute(path):
    """Return the path that `open` would use, in a form that no change of folder can affect."""
    return anchor(path_bytes(path))


cdef c.sw_comm *connect(object comm) except? NULL:
    """Collective. The result is for sw_writer_open_on or sw_reader_open_on, which own it."""
    if comm is None:
        return NULL
    from stepwell._parallel import duplicate
    return <c.sw_comm *><uintptr_t>duplicate(comm)


# ---- Names and sizes -----------------------------------------------------------------------------

cdef const char *name_text(object name) except NULL:
    """The result lives as long as `name`."""
    cdef Py_ssize_t size
    cdef const char *text
    if not isinstance(name, str):
        raise TypeMismatchError(f"a name must be a str, not {quote(name)}")
    try:
        text = PyUnicode_AsUTF8AndSize(name, &size)
    except UnicodeError:
        raise ArgumentError(f"the name {quote(name)} is not valid Unicode") from None
    if strlen(text) != <size_t>size:
        raise ArgumentError(f"the name {quote(name)} holds a NUL")
    return text


cdef uint64_t to_size(object number, str what) except? 0:
    cdef long long size
    try:
        size = PyNumber_Index(number)
    except TypeError:
        raise TypeMismatchError(f"{what} takes integers, not {quote(number)}") from None
    except OverflowError:
        size = -1
    if size < 0:
        raise BoundsError(f"{what} takes 0 to 2**63 - 1, not {quote(number)}")
    return size


cdef int to_dims(object sizes, uint64_t *dims, str what) except -1:
    """Fills up to SW_MAX_DIMS `dims` from a sequence or one integer, and returns how many."""
    cdef Py_ssize_t axis, ndim = -1
    if PySequence_Check(sizes):  # A set has a length too, but no order.
        try:
            ndim = len(sizes)
        except TypeError:  # An array with no axes is one integer.
            pass
    if ndim < 0:
        dims[0] = to_size(sizes, what)
        return 1
    if ndim > c.SW_MAX_DIMS:
        raise ArgumentError(f"{what} has {ndim} dimensions; the limit is {c.SW_MAX_DIMS}")
    cdef tuple items = tuple(sizes)
    for axis in range(ndim):
        dims[axis] = to_size(items[axis], what)
    return ndim


cdef tuple from_dims(int ndim, const uint64_t *dims):
    return tuple([dims[axis] for axis in range(ndim)])


# ---- Types and values ----------------------------------------------------------------------------

cdef c.sw_type type_of(cnp.dtype dtype) noexcept:
    """The numeric type of a dtype of either byte order, or 0."""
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


cdef c.sw_type to_type(object dtype) except? c.SW_BYTES:
    if isinstance(dtype, str) and dtype == "string":
        return c.SW_STRING
    try:
        parsed = np.dtype(dtype) if dtype is not None else np.dtype("V")
    except (TypeError, ValueError, SyntaxError):
        raise TypeMismatchError(f"{quote(dtype)} is not a data type") from None
    held = (parsed.metadata or {}).get("vlen")
    if parsed.kind in "UT" or held is str:
        return c.SW_STRING
    if parsed.kind == "S" or held is bytes:
        return c.SW_BYTES
    if type_of(parsed) == NO_TYPE:
        raise TypeMismatchError(
            f"the type {quote(dtype)} cannot be stored; use bool, an integer, float or complex "
            "type, str or bytes"
        )
    return type_of(parsed)


cdef cnp.dtype dtype_of(c.sw_type type):
    return DTYPES[type]


cdef cnp.ndarray allocate(c.sw_type type, int ndim, const uint64_t *dims):
    """An array of at most 64 dimensions."""
    cdef cnp.npy_intp shape[64]
    for axis in range(ndim):
        shape[axis] = min(dims[axis], <uint64_t>INT64_MAX)
    try:
        if is_text(type):
            return np.empty(from_dims(ndim, dims), DTYPES[type])
        return cnp.PyArray_EMPTY(ndim, shape, dtype_of(type).type_num, False)
    except (MemoryError, ValueError) as error:
        raise OutOfMemoryError(
            f"cannot make an array of shape {from_dims(ndim, dims)}; select less ({error})"
        ) from None


cdef int store_strings(cnp.ndarray target, c.sw_type type, const c.sw_string *strings) except -1:
    cdef Py_ssize_t i
    flat = target.reshape(-1)
    for i in range(cnp.PyArray_SIZE(target)):
        if type == c.SW_STRING:
            # Other programs' HDF5 files may hold any bytes; this keeps them.
            flat[i] = PyUnicode_DecodeUTF8(strings[i].data, strings[i].size, "surrogateescape")
        else:
            flat[i] = strings[i].data[:strings[i].size]
    return 0


cdef object from_memory(c.sw_type type, int ndim, const uint64_t *dims, const void *data):
    """A copy of some elements: an array, or with no dimensions a scalar."""
    cdef cnp.ndarray array = allocate(type, ndim, dims)
    if is_text(type):
        store_strings(array, type, <const c.sw_string *>data)
    elif cnp.PyArray_SIZE(array):
        memcpy(cnp.PyArray_DATA(array), data, cnp.PyArray_NBYTES(array))
    return array if ndim else array[()]


cdef dict take_attributes(c.sw_attributes *attributes, bint of_dataset):
    """Copies the list and frees it. Late attributes are shown on their variables instead."""
    cdef const c.sw_attribute *item
    cdef size_t prefix = strlen(c.SW_LATE_PREFIX)
    cdef dict result = {}
    try:
        for i in range(c.sw_attributes_count(attributes)):
            item = c.sw_attributes_at(attributes, i)
            if of_dataset and strncmp(item.name, c.SW_LATE_PREFIX, prefix) == 0:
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


cdef object from_stats(const c.sw_stats *stats):
    return Stats(
        memory=Held(**stats.memory), buffers=Held(**stats.buffers),
        definitions=Held(**stats.definitions), step_metadata=Held(**stats.step_metadata),
        caches=Held(**stats.caches), queue=Held(**stats.queue), variables=stats.variables,
        descriptors=stats.descriptors, disk_bytes=stats.disk_bytes,
        discarded_steps=stats.discarded_steps, io_seconds=stats.io_seconds,
        wait_seconds=stats.wait_seconds,
    )


cdef object from_range(const c.sw_range *values):
    return Range(from_number(&values.min), from_number(&values.max)) if values.known else None


cdef int to_number(object value, c.sw_number *number) except -1:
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


cdef int to_range(object low, object high, c.sw_range *values) except -1:
    values.known = True
    to_number(-math.inf if low is None else low, &values.min)
    return to_number(math.inf if high is None else high, &values.max)


# ---- Functions that need no open dataset ---------------------------------------------------------

def split(length, parts, index):
    """Return (start, count) of part `index` of `length` cut evenly into `parts`.

    The parts are in order and leave no gap. Raises ArgumentError unless index < parts.
    """
    cdef uint64_t start = 0, count = 0
    cdef c.sw_error error
    check(
        c.sw_split(to_size(length, "length"), to_size(parts, "parts"), to_size(index, "index"),
                   &start, &count, &error),
        &error,
    )
    return start, count


def glob_matches(bytes pattern not None, bytes name not None):
    """Return whether a whole name matches a pattern. Both are UTF-8, and no name holds a NUL."""
    return b"\0" not in pattern and c.sw_glob_matches(pattern, name)


def jpeg_shape(bytes file):
    cdef c.sw_error error
    cdef int ndim = 0
    cdef uint64_t shape[3]
    check(c.sw_jpeg_shape(<const char *>file, len(file), &ndim, shape, &error), &error)
    return from_dims(ndim, shape)


def reindex(path):
    """Rebuild the name index of a native dataset. Reads are right without one, but slower.

    Raises NoDatasetError, or LockedError while a writer has it open.
    """
    cdef bytes encoded = path_bytes(path)
    cdef const char *text = encoded
    cdef c.sw_error error
    with nogil:
        status = c.sw_reindex(text, &error)
    check(status, &error)
