"""Sorted names, found by their place in a few bytes each.

A name is stored as how many bytes it shares with the one before, how many follow, and those. Each
group starts afresh, and only the groups' offsets are kept. Text that outgrows its budget goes
to disk.
"""
cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport SIZE_MAX, uint8_t, uint64_t
from libc.string cimport memcpy, strlen

from stepwell cimport _lib as c
from stepwell._convert cimport check, name_text
from stepwell._reader cimport Reader

cdef enum:
    GROUP = 16
    BYTES_PER_NAME = 10
    LEAST_BUDGET = 1 << 18
    NAMES_AT_ONCE = 1 << 14  # between two looks for Ctrl-C
    MOST_PER_NAME = c.SW_MAX_NAME + 4


cdef inline uint8_t *put_size(uint8_t *at, size_t size) noexcept nogil:
    if size >= 128:
        at[0] = 128 | size >> 7
        at += 1
    at[0] = size & 127
    return at + 1


cdef inline uint8_t *take_size(uint8_t *at, size_t *size) noexcept nogil:
    size[0] = (at[0] & 127) << 7 | at[1] if at[0] & 128 else at[0]
    return at + (2 if at[0] & 128 else 1)


cdef c.sw_status add_name(NameList names, const char *name, char *last,
                          c.sw_error *error) noexcept nogil:
    cdef uint8_t record[MOST_PER_NAME]
    cdef size_t shared = 0
    cdef c.sw_status status = c.SW_OK
    if names.count % GROUP == 0:
        status = c.sw_spool_add(&names.starts, &names.text.size, sizeof(uint64_t), error)
    else:
        while name[shared] == last[shared]:
            shared += 1
    cdef size_t rest = strlen(name + shared)
    cdef uint8_t *at = put_size(put_size(record, shared), rest)
    memcpy(at, name + shared, rest)
    memcpy(last + shared, name + shared, rest + 1)
    names.count += 1
    if not names.text.spilled:
        names.text.limit = LEAST_BUDGET + BYTES_PER_NAME * names.count
    return status or c.sw_spool_add(&names.text, record, at + rest - record, error)


cdef struct Filling:
    void *names
    char last[c.SW_MAX_NAME + 1]


cdef c.sw_status fill_with(void *context, const char *name, uint64_t step,
                           c.sw_error *error) noexcept nogil:
    cdef Filling *filling = <Filling *>context
    return add_name(<NameList>filling.names, name, filling.last, error)


cdef int visit_names(Reader reader, prefix, name_visitor visit, void *context) except -1:
    """Gives each name with its newest step, without the GIL."""
    cdef c.sw_error error
    cdef c.sw_names *listing = NULL
    cdef const char *name = name_text(prefix)
    cdef c.sw_reader *source = reader.enter()
    try:
        with nogil:
            status = c.sw_names_open(source, name, &listing, &error)
        while status == c.SW_OK and name:
            PyErr_CheckSignals()
            with nogil:
                for _ in range(NAMES_AT_ONCE):
                    status = c.sw_names_next(listing, &name, &error)
                    if status == c.SW_OK and name:
                        status = visit(context, name, c.sw_names_step(listing), &error)
                    if status != c.SW_OK or not name:
                        break
        return check(status, &error)
    finally:
        c.sw_names_close(listing)
        reader.release()


cdef bytes bytes_of(const c.sw_spool *spool):
    cdef c.sw_error error
    cdef bytes result = bytes(spool.size)
    check(c.sw_spool_read(spool, 0, <char *>result, spool.size, &error), &error)
    return result


def _rebuild(Py_ssize_t count, bytes text, bytes starts):
    cdef c.sw_error error
    cdef NameList names = NameList.__new__(NameList)
    names.count = count
    names.text.limit = LEAST_BUDGET + BYTES_PER_NAME * count
    check(c.sw_spool_add(&names.text, <char *>text, len(text), &error), &error)
    check(c.sw_spool_add(&names.starts, <char *>starts, len(starts), &error), &error)
    return names


@cython.final
cdef class NameList:
    def __cinit__(self):
        self.starts.limit = SIZE_MAX

    def __dealloc__(self):
        c.sw_spool_free(&self.text)
        c.sw_spool_free(&self.starts)

    def __reduce__(self):
        return _rebuild, (self.count, bytes_of(&self.text), bytes_of(&self.starts))

    cdef int fill(self, Reader reader, prefix) except -1:
        cdef Filling filling
        filling.names = <void *>self
        return visit_names(reader, prefix, fill_with, &filling)

    cdef str at(self, Py_ssize_t index):
        cdef c.sw_error error
        cdef uint8_t group[GROUP * MOST_PER_NAME]
        cdef char name[c.SW_MAX_NAME]
        cdef size_t shared = 0, rest = 0
        cdef const uint64_t *start = <const uint64_t *>self.starts.memory + index // GROUP
        cdef bint is_last = index // GROUP >= (self.count - 1) // GROUP
        cdef uint64_t end = self.text.size if is_last else start[1]
        check(c.sw_spool_read(&self.text, start[0], group, end - start[0], &error), &error)
        cdef uint8_t *at = group
        for _ in range(index % GROUP + 1):
            at = take_size(take_size(at, &shared), &rest)
            memcpy(name + shared, at, rest)
            at += rest
        return name[:shared + rest].decode()
