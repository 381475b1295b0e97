"""Conversions between Python's objects and the C library's errors, names and sizes."""
cimport cython
from cpython.number cimport PyNumber_Index
from cpython.sequence cimport PySequence_Check
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport uint64_t, uintptr_t
from libc.stdlib cimport free
from libc.string cimport memset, strlen

from stepwell cimport _lib as c

import functools
import importlib.machinery
import json
import os
import re
from collections.abc import Mapping

import numpy as np

from stepwell._errors import (
    ArgumentError, BoundsError, ParameterError, TypeMismatchError, from_status, quote,
)
from stepwell._records import Held, Stats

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


@functools.cache
def _filter_folder():
    """Where hdf5plugin has its filters. Importing it would load h5py, and a second HDF5."""
    package = importlib.machinery.PathFinder.find_spec("hdf5plugin")
    if package is None or package.origin is None:
        return None
    return os.fsencode(os.path.join(os.path.dirname(package.origin), "plugins"))


@cython.final
cdef class OpenArguments:
    """The arguments of an open, checked and encoded before any rank communicates."""

    def __init__(self, path, config, dict params, io=None, step_limit=0):
        paths = path if isinstance(path, (list, tuple)) else [path]
        if not paths:
            raise ArgumentError("the list of datasets is empty")
        self.encoded_path, *self.parts = map(path_bytes, paths)
        self.part_pointers = bytes(len(self.parts) * sizeof(char *))
        for i in range(len(self.parts)):
            (<const char **><char *>self.part_pointers)[i] = <bytes>self.parts[i]
        self.path = os.fsdecode(paths[0])
        self.step_limit = step_limit
        self.config = None if config is None else path_bytes(config)
        if io is not None and (not isinstance(io, str) or "\0" in io):
            raise ArgumentError(f"io must be the name of an IO, not {quote(io)}")
        self.io = None if io is None else io.encode(errors="backslashreplace")
        params = {key: value for key, value in params.items() if value is not None}
        self.params = params_text(params) if params else None
        self.filters = _filter_folder()

    cdef c.sw_options options(self, double timeout) noexcept:
        cdef c.sw_options options
        memset(&options, 0, sizeof(options))
        options.struct_size, options.timeout = sizeof(options), timeout
        options.parts = <const char *const *><char *>self.part_pointers
        options.part_count, options.step_limit = len(self.parts), self.step_limit
        if self.config is not None:
            options.config = self.config
        if self.params is not None:
            options.params = self.params
        if self.io is not None:
            options.io = self.io
        if self.filters is not None:
            options.filters = self.filters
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
        paths = tuple([anchor(path) for path in (self.encoded_path, *self.parts)])
        return paths if self.parts else paths[0], config, json.loads(self.params or "{}"), io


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


cdef object from_stats(const c.sw_stats *stats):
    return Stats(
        memory=Held(**stats.memory), buffers=Held(**stats.buffers),
        definitions=Held(**stats.definitions), step_metadata=Held(**stats.step_metadata),
        caches=Held(**stats.caches), queue=Held(**stats.queue), variables=stats.variables,
        descriptors=stats.descriptors, disk_bytes=stats.disk_bytes,
        discarded_steps=stats.discarded_steps, io_seconds=stats.io_seconds,
        wait_seconds=stats.wait_seconds, sync_seconds=stats.sync_seconds,
        copy_seconds=stats.copy_seconds, compress_seconds=stats.compress_seconds,
        metadata_seconds=stats.metadata_seconds,
    )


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
