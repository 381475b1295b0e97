"""Reading many names at once.

A result can be made only when its shape is known, so a batch takes two calls without the GIL: one
opens all arrays, and one reads them. Whole arrays that go into `out` take only the second.
"""
cimport numpy as cnp
from libc.stdint cimport uint64_t

from stepwell cimport _lib as c
from stepwell._array cimport Array, wrap
from stepwell._batch cimport BATCH_SIZE, Batch
from stepwell._convert cimport check, name_text
from stepwell._elements cimport holds_text, type_of
from stepwell._reader cimport Reader
from stepwell._selection cimport Selection, is_advanced, select

from stepwell._errors import ArgumentError, Error, TypeMismatchError, quote

cnp.import_array()

cdef uint64_t NO_AXES = 0
cdef Py_ssize_t FEW_ITEMS = 8  # An open array of an HDF5 file takes about 150 KB.


cdef list listed(items, str what):
    if (isinstance(items, (str, bytes)) or not hasattr(items, "__iter__")
            or cnp.PyArray_Check(items) and items.ndim == 0):
        raise TypeMismatchError(f"{what} must be a sequence, not {quote(items)}")
    return list(items)


cdef list for_each_name(items, str what, Py_ssize_t count):
    cdef list found
    if cnp.PyArray_Check(items) and items.ndim > 0 and what == "out":
        found = [items[i, ...] for i in range(len(items))]  # views, even of single numbers
    else:
        found = listed(items, what)
    if len(found) != count:
        raise ArgumentError(f"names has length {count}, but {what} has length {len(found)}")
    return found


cdef list open_arrays(Reader reader, uint64_t step, list names, size_t *item):
    cdef c.sw_error error
    cdef const char *texts[BATCH_SIZE]
    cdef c.sw_array *opened[BATCH_SIZE]
    cdef size_t i, taken = 0, count = len(names)
    cdef list arrays = []
    for i in range(count):
        item[0] = i
        texts[i] = name_text(names[i])
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        status = c.sw_array_open_many(source, step, texts, count, opened, item, &error)
    try:
        check(status, &error)
        while taken < count:
            taken += 1
            arrays.append(wrap(reader, opened[taken - 1], names[taken - 1]))
        return arrays
    finally:
        for i in range(taken, count):
            c.sw_array_close(opened[i])
        reader.release()


cdef int read_arrays(Batch batch, list arrays, list keys, fill, list results,
                     size_t *item) except -1:
    """`results` comes with each item's `out`. After an error, *item is the one that caused it."""
    cdef Array array
    cdef Selection selection
    cdef cnp.ndarray target
    cdef size_t i, size
    cdef list waiting = []
    for i in range(len(arrays)):
        item[0], array = i, arrays[i]
        if holds_text(array.element) or array.layout == c.SW_LOCAL or is_advanced(keys[i]):
            results[i] = array.get(keys[i], fill, results[i], None)
            continue
        selection = select(keys[i], array.ndim, array.dims)
        selection.describe(&batch.selections[batch.count], 0, array.element, fill)
        target = selection.aim(&batch.selections[batch.count], array.element, results[i], &size)
        batch.add(array, array.element, cnp.PyArray_DATA(target), size)
        waiting.append((i, selection, target))
    try:
        batch.run((<Array>arrays[0]).reader)
    except Error:
        item[0] = waiting[batch.failed][0] if waiting else 0
        raise
    for i, selection, target in waiting:
        results[i] = selection.finish(target, results[i])
    return 0


cdef bint read_whole_into(Batch batch, Reader reader, uint64_t step, list names,
                          list targets) except -1:
    """False if any item is not that simple, or fails. The other way then finds the cause."""
    cdef cnp.ndarray target
    cdef size_t i
    try:
        for i in range(len(names)):
            if not cnp.PyArray_CheckExact(targets[i]) or not cnp.PyArray_ISCARRAY(targets[i]):
                return False
            target = targets[i]
            batch.items[i] = c.sw_read_item(
                sizeof(c.sw_read_item), name_text(names[i]), NULL, NULL, type_of(target.descr),
                cnp.PyArray_DATA(target), cnp.PyArray_NBYTES(target), target.ndim, &NO_AXES,
            )
            if target.ndim:
                batch.items[i].shape = <const uint64_t *>cnp.PyArray_DIMS(target)
        batch.count = len(names)
        batch.run(reader, step)
    except Error:
        return False
    return True


cdef object read_many(Reader reader, uint64_t step, names, key, keys, fill, out):
    cdef list all_names = listed(names, "names")
    cdef Py_ssize_t first, end, count = len(all_names)
    cdef size_t item = 0
    cdef bint has_key = not (type(key) is tuple and not key)
    if keys is not None and has_key:
        raise ArgumentError("give either one key or a list of keys")
    cdef list all_keys = [key] * count if keys is None else for_each_name(keys, "keys", count)
    cdef list results = [None] * count if out is None else for_each_name(out, "out", count)
    cdef bint is_simple = out is not None and keys is None and not has_key and fill is None
    cdef Batch batch = Batch.__new__(Batch)
    cdef Py_ssize_t at_once = BATCH_SIZE if c.sw_batch_threads(reader.enter()) > 1 else FEW_ITEMS
    reader.release()
    for first in range(0, count, at_once):
        end = first + at_once
        part = results[first:end]
        if is_simple and read_whole_into(batch, reader, step, all_names[first:end], part):
            continue
        try:
            for item in range(0 if out is None else len(part)):
                if part[item] is None:
                    raise TypeMismatchError("out must be a NumPy array, not None")
            arrays = open_arrays(reader, step, all_names[first:end], &item)
            read_arrays(batch, arrays, all_keys[first:end], fill, part, &item)
            del arrays
        except Error as error:
            error.args = (f"item {first + item}, {quote(all_names[first + item])}: {error}",)
            raise
        results[first:end] = part
    return results if out is None else out
