"""Gathers the attributes of many names into columns, with no Python object for each value."""
cimport cython
cimport numpy as cnp
from libc.stdint cimport SIZE_MAX, int64_t, uint64_t
from libc.string cimport memcmp, memcpy, strcmp, strlen, strncmp

from stepwell cimport _lib as c
from stepwell._convert cimport check, name_text
from stepwell._elements cimport from_memory
from stepwell._name_list cimport visit_names
from stepwell._reader cimport Reader

import functools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from stepwell._errors import ArgumentError

cnp.import_array()

cdef enum:
    MOST_COLUMNS = 1024
    MOST_THREADS = 4
    ROWS_PER_THREAD = 1 << 14  # the least that is worth one


@cython.final
cdef class Column:
    """The values of one attribute in the order found, and for each row the place of its value.

    It keeps them only while they have one plain type and shape, or are all single strings.
    """

    cdef c.sw_spool data, ends
    cdef c.sw_type type
    cdef int ndim
    cdef uint64_t shape[c.SW_MAX_DIMS + 1]  # the number of values comes first
    cdef int64_t *place_of
    cdef readonly object places
    cdef readonly bint is_uniform

    def __cinit__(self, Py_ssize_t rows):
        cdef c.sw_error error
        cdef int64_t start = 0
        self.data.limit = self.ends.limit = SIZE_MAX
        self.places = np.full(rows, -1, np.int64)
        self.place_of = <int64_t *>cnp.PyArray_DATA(self.places)
        self.is_uniform = True
        check(c.sw_spool_add(&self.ends, &start, sizeof(start), &error), &error)

    def __dealloc__(self):
        c.sw_spool_free(&self.data)
        c.sw_spool_free(&self.ends)

    cdef c.sw_status add(self, Py_ssize_t row, const c.sw_attribute *value,
                         c.sw_error *error) noexcept nogil:
        cdef const c.sw_string *text = <const c.sw_string *>value.data
        cdef size_t axes = value.ndim * sizeof(uint64_t)
        self.place_of[row] = self.shape[0] if value.type else -1
        if not value.type or not self.is_uniform:
            return c.SW_OK
        if not self.type:
            self.type, self.ndim = value.type, value.ndim
            memcpy(&self.shape[1], value.shape, axes)
        self.shape[0] += 1
        self.is_uniform = (
            value.type == self.type and value.ndim == self.ndim
            and memcmp(&self.shape[1], value.shape, axes) == 0
            and (value.type < c.SW_STRING or value.type <= c.SW_BYTES and value.ndim == 0)
        )
        if not self.is_uniform:
            return c.SW_OK
        if value.type < c.SW_STRING:
            return c.sw_spool_add(&self.data, value.data, value.size, error)
        return (c.sw_spool_add(&self.data, text.data, text.size, error)
                or c.sw_spool_add(&self.ends, &self.data.size, sizeof(uint64_t), error))

    @property
    def type_name(self):
        return c.sw_type_name(self.type).decode() if self.type else None

    def numbers(self):
        return from_memory(self.type, self.ndim + 1, self.shape, self.data.memory)

    def strings(self):
        """Return where each starts and the last ends, and their bytes."""
        return (
            from_memory(c.SW_INT64, 1, [self.shape[0] + 1], self.ends.memory),
            from_memory(c.SW_UINT8, 1, &self.data.size, self.data.memory),
        )


@cython.final
cdef class Gathering:
    cdef const char *keys[MOST_COLUMNS]
    cdef void *targets[MOST_COLUMNS]
    cdef Py_ssize_t count, next, row, rows
    cdef bint finds_columns
    cdef dict columns
    cdef object failure

    cdef int add_column(self, key) except -1:
        if self.count == MOST_COLUMNS:
            raise ArgumentError(f"a table has at most {MOST_COLUMNS} attributes; name fewer")
        self.keys[self.count] = name_text(key)
        column = self.columns[key] = Column(self.rows)
        self.targets[self.count] = <void *>column
        self.count += 1
        return 0

    cdef bint discover(self, const char *key) noexcept with gil:
        try:
            self.add_column(key.decode())
        except BaseException as failure:
            self.failure = failure
        return self.failure is None


cdef c.sw_status take_value(void *context, const c.sw_attribute *value,
                            c.sw_error *error) noexcept nogil:
    cdef Py_ssize_t at = (<Gathering>context).next, count = (<Gathering>context).count
    # Most names have the same attributes, so the search goes on where the last one ended.
    for _ in range(count):
        at = at if at < count else 0
        if strcmp((<Gathering>context).keys[at], value.name) == 0:
            break
        at += 1
    else:
        if not (<Gathering>context).finds_columns or strncmp(value.name, "stepwell.", 9) == 0:
            return c.SW_OK
        if not (<Gathering>context).discover(value.name):
            return c.sw_fail(error, c.SW_E_UNSUPPORTED, 0, "")
        at = count
    (<Gathering>context).next = at + 1
    return (<Column>(<Gathering>context).targets[at]).add((<Gathering>context).row, value, error)


cdef c.sw_status list_name(Column names, Column steps, const char *name, uint64_t step,
                           c.sw_error *error) noexcept nogil:
    steps.shape[0] = names.shape[0] = names.shape[0] + 1
    return (
        c.sw_spool_add(&names.data, name, strlen(name), error)
        or c.sw_spool_add(&names.ends, &names.data.size, sizeof(step), error)
        or c.sw_spool_add(&steps.data, &step, sizeof(step), error)
    )


cdef c.sw_status take_name(void *both, const char *name, uint64_t step,
                           c.sw_error *error) noexcept nogil:
    return list_name(<Column>(<void **>both)[0], <Column>(<void **>both)[1], name, step, error)


cdef Column list_names(Reader reader, prefix, Column steps):
    cdef Column names = Column(0)
    cdef void *both[2]
    both[0], both[1] = <void *>names, <void *>steps
    names.type, steps.type = c.SW_STRING, c.SW_UINT64
    visit_names(reader, prefix, take_name, both)
    return names


def _gather_share(Reader reader, Column names, Column steps, keys, cnp.ndarray share):
    cdef c.sw_error error
    cdef char name[c.SW_MAX_NAME + 1]
    cdef Gathering job = Gathering.__new__(Gathering)
    job.rows, job.finds_columns, job.columns = names.shape[0], keys is None, {}
    for key in keys or ():
        job.add_column(key)
    cdef const cnp.npy_intp *rows = <const cnp.npy_intp *>cnp.PyArray_DATA(share)
    cdef const uint64_t *step_of = <const uint64_t *>steps.data.memory
    cdef const uint64_t *starts = <const uint64_t *>names.ends.memory
    cdef Py_ssize_t i, size, count = len(share)
    cdef c.sw_status status = c.SW_OK
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        for i in range(count):
            job.row = rows[i]
            size = starts[job.row + 1] - starts[job.row]
            memcpy(name, names.data.memory + starts[job.row], size)
            name[size] = 0
            status = c.sw_visit_attributes(source, step_of[job.row], name, take_value, <void *>job,
                                           &error)
            if status != c.SW_OK:
                break
    reader.release()
    if job.failure is not None:
        raise job.failure
    check(status, &error)
    return job.columns


def gather(Reader reader not None, prefix, keys):
    """Return a Column of the names, and for each share of them a dict of Columns.

    The dicts have these keys, or with None all that they find.
    """
    cdef Column steps = Column(0)
    cdef Column names = list_names(reader, prefix, steps)
    if keys is not None and not keys:
        return names, []
    threads = min(c.sw_batch_threads(reader.enter()), len(os.sched_getaffinity(0)), MOST_THREADS)
    reader.release()
    # In the order of the steps, reading the catalog takes few calls.
    order = np.argsort(steps.numbers(), kind="stable")
    shares = np.array_split(order, min(threads, len(order) // ROWS_PER_THREAD + 1))
    work = functools.partial(_gather_share, reader, names, steps, keys)
    if len(shares) == 1:
        return names, [work(order)]
    with ThreadPoolExecutor(len(shares)) as pool:
        return names, list(pool.map(work, shares))
