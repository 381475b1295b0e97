"""One variable across the steps that hold it."""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject_RichCompare
from libc.stdint cimport UINT64_MAX, uint64_t
from libc.string cimport memcmp

from stepwell cimport _lib as c
from stepwell._array cimport Array, as_numpy, holds_name, narrow, open_array
from stepwell._convert cimport check, name_text, to_size
from stepwell._elements cimport (
    dtype_of, from_range, holds_text, is_record, take_attributes, to_range, to_type,
)
from stepwell._reader cimport Child, Reader, closer
from stepwell._selection cimport MAX_AXES, Selection, is_advanced, select

import numpy as np

from stepwell import _display, _gather
from stepwell._attributes import shared
from stepwell._casting import cast
from stepwell._errors import (
    ArgumentError, DroppedError, Error, MismatchError, TypeMismatchError, quote,
)
from stepwell._picks import Picks, leading_index
from stepwell._records import Range
from stepwell._rows import Rows
from stepwell._sequences import StepNumbers
from stepwell._types import common_dtype

cnp.import_array()


cdef object open_series(Reader reader, object name):
    cdef c.sw_error error
    cdef c.sw_series *opened = NULL
    cdef const char *text = name_text(name)
    cdef Series series = Series.__new__(Series)
    series.name, series.end = name, UINT64_MAX
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        status = c.sw_series_open(source, text, &opened, &error)
    series.adopt(reader, opened, <closer>c.sw_series_close)
    if opened:
        series.length = c.sw_series_length(opened)
    reader.leave(status, &error)
    return series


def _reopen_series(Reader reader not None, tuple pin, name, first, length, dict attributes,
                   fields):
    cdef Series series
    try:
        reader.check_pin(pin)
        # Positions count from the oldest step that is kept, so they have all moved.
        is_gone = first < reader.first_step() and not holds_name(reader, c.SW_NEWEST, name)
        series = None if is_gone else open_series(reader, name)
        if series is None or series._step(0) != first:
            raise DroppedError(
                f"dataset {quote(reader.path)}: steps of {quote(name)} were dropped after this "
                "series was made; ask the dataset for it again"
            )
        for field in fields or ():
            series = series.field(field)
    except Error as error:
        series = Series.__new__(Series)
        series.reader, series.name = reader.failed(error), name
    series.length, series.end, series.known_attributes = length, pin[0], shared(attributes)
    return series


cdef bint is_same_form(Array one, Array other) noexcept:
    return (one.element == other.element and one.layout == other.layout and one.ndim == other.ndim
            and memcmp(one.dims, other.dims, one.ndim * sizeof(uint64_t)) == 0)


@cython.final
@cython.no_gc
cdef class Series(Child):
    """One variable across the steps that hold it, from `ds[name]`, as of that moment.

    It is read like an Array with a step axis in front, which counts only those steps.
    """

    cdef readonly object name
    """The variable's name."""
    cdef uint64_t length  # The C series of an unpickled one may be longer.
    cdef uint64_t end  # of the steps that the dataset had when it was pickled
    cdef object known_attributes
    cdef c.sw_type known_type
    cdef tuple known_shape
    cdef tuple fields  # that lead to it from the variable, or None

    def __reduce__(self):
        pin = self.reader.pin(min(self.reader.step_count(), self.end))
        return _reopen_series, (
            self.reader, pin, self.name, self._step(0), self.length, dict(self.attrs), self.fields
        )

    def __repr__(self):
        return _display.as_text(self.heading(), _display.of_series, self)

    def _repr_html_(self):
        return _display.as_html(self.heading(), _display.of_series, self)

    cdef str heading(self):
        return f"<stepwell.Series {quote(self.name)} in {self.length} steps>"

    def __len__(self):
        return self.length

    cdef c.sw_series *enter(self) except NULL:
        self.reader.enter()
        return <c.sw_series *>self.link.target

    def field(self, name):
        """Return the same steps of one field of records, as with `Array.field`."""
        cdef c.sw_error error
        cdef c.sw_series *opened = NULL
        cdef const char *text = name_text(name)
        cdef Series result = Series.__new__(Series)
        result.name, result.length, result.end = self.name, self.length, self.end
        result.fields, result.known_attributes = (*(self.fields or ()), name), self.known_attributes
        status = c.sw_series_field(self.enter(), text, &opened, &error)
        result.adopt(self.reader, opened, <closer>c.sw_series_close)
        self.reader.leave(status, &error)
        return result

    cdef Array open(self, uint64_t step):
        return narrow(open_array(self.reader, step, self.name, True), self.fields)

    # ---- Steps -----------------------------------------------------------------------------------

    @property
    def steps(self):
        """A lazy sequence of the numbers of the steps that hold the variable."""
        return StepNumbers(self, range(self.length))

    def at(self, step):
        """Return its Array in the step with this number. Raises NoVariableError or NoStepError."""
        try:
            return self.open(self.reader.step_number(step, self.end))
        except DroppedError:
            if step != self._step(0):  # Only that one can have outlived its step.
                raise
        return self.array_at(0)

    cpdef uint64_t _step(self, uint64_t position) except? 0:
        cdef c.sw_error error
        cdef uint64_t step = 0
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_series_step(series, position, &step, &error)
        self.reader.leave(status, &error)
        return step

    def position(self, step):
        """Return the first position whose step is `step` or later, or the length if none is."""
        cdef c.sw_error error
        cdef uint64_t number = to_size(step, "step"), position = 0
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_series_position(series, number, &position, &error)
        self.reader.leave(status, &error)
        return min(position, self.length)

    cdef Array array_at(self, uint64_t position):
        return self.open(self._step(position))

    cdef bint has_grown(self) except -1:
        cdef uint64_t length = c.sw_series_length(self.enter())
        self.reader.release()
        return length > self.length

    def _changes(self, steps):
        """Yield each Array that may differ from the one before in type, shape or attributes.

        With it come the attributes that may differ, in which None stands for a removed one.
        """
        cdef Array array, earlier = None
        cdef c.sw_attributes *changes
        before = None
        for step in steps:
            PyErr_CheckSignals()
            array = self.open(step)
            if earlier is not None:
                changes = self.reader.attribute_changes(self.name, earlier.step, array.step)
                if changes:
                    changed, before = take_attributes(changes, False), None
                else:
                    changed = dict.fromkeys(earlier.attrs if before is None else before)
                    changed.update(before := array.attrs)
                if changed or not is_same_form(earlier, array):
                    yield array, changed
            earlier = array

    # ---- Rows ------------------------------------------------------------------------------------

    @property
    def rows(self):
        """The rows of a joined variable in all steps. MismatchError if it is not joined."""
        cdef c.sw_error error
        cdef uint64_t first = 0, end = 0
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_series_rows(series, &first, &end, &error)
        self.reader.leave(status, &error)
        if self.has_grown():
            last = self.array_at(self.length - 1)
            if not last.joined:
                raise MismatchError(f"{self.where()} is not joined in step {last.step}")
            end = last.first_row + last.dims[0]
        return Rows(self, first, end)

    def _array_with_row(self, uint64_t row):
        cdef c.sw_error error
        cdef uint64_t position = 0
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_series_find_row(series, row, &position, &error)
        self.reader.leave(status, &error)
        return self.array_at(position)

    # ---- Description -----------------------------------------------------------------------------

    @property
    def attrs(self):
        """The attributes in the newest step, with the changes that were made after it."""
        cdef Array array
        cdef uint64_t last
        if self.known_attributes is None:
            last = self._step(self.length - 1)
            array = open_array(self.reader, c.SW_NEWEST, self.name, False)
            if array is None or array.step != last:  # The reader has been refreshed since.
                array = self.array_at(self.length - 1)
            self.known_attributes = shared(take_attributes(array.list_attributes(), False))
        return self.known_attributes

    @property
    def dtype(self):
        """The type that holds the values of all steps. The first use looks at every step."""
        if not self.known_type:
            self.known_type = self.common_type(0, self.length, 1)
        return dtype_of(self.known_type)

    @property
    def shape(self):
        """The length, and then the shape that all steps share, or else MismatchError.

        The first use looks at every step.
        """
        cdef Array first
        cdef uint64_t position
        if self.known_shape is None:
            first = self.array_at(0)
            for position in range(self.length):
                self.check_shape(first, self.array_at(position))
            self.known_shape = (self.length, *first.shape)
        return self.known_shape

    @property
    def ndim(self):
        """The number of axes, counting the step axis. The first use looks at every step."""
        return len(self.shape)

    @property
    def range(self):
        """The (min, max) over all steps, or None where there is no such thing."""
        cdef c.sw_error error
        cdef c.sw_range values
        if self.has_grown():
            return self.range_by_step()
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_series_range(series, &values, &error)
        self.reader.leave(status, &error)
        return from_range(&values, self.array_at(self.length - 1).element)

    @property
    def error(self):
        """The greatest of its arrays' error bounds, or 0.0. It looks at every step."""
        cdef uint64_t position
        greatest = 0.0
        for position in range(self.length):
            greatest = max(greatest, self.array_at(position).error)
        return greatest

    cdef object range_by_step(self):
        cdef uint64_t position
        whole = None
        for position in range(self.length):
            part = self.array_at(position).range
            if whole is None or part is None:
                whole = whole or part
            else:
                whole = Range(min(whole.min, part.min), max(whole.max, part.max))
        return whole

    def find(self, low=None, high=None):
        """Iterate over the numbers of the steps that can hold a value from `low` to `high`."""
        cdef c.sw_range values
        cdef c.sw_type newest = self.array_at(self.length - 1).element
        to_range(low, high, newest, &values)
        if c.sw_type_describe(newest).unit:  # Each step may have its own unit.
            arrays = map(self.at, self.steps)
            return (array.step for array in arrays if any(array.find(low, high)))
        return self._find(low, high)

    def _find(self, low, high):
        cdef c.sw_error error
        cdef c.sw_range values
        cdef c.sw_series *series
        cdef uint64_t position = 0
        to_range(low, high, c.SW_FLOAT64, &values)
        while position < self.length:
            series = self.enter()
            with nogil:
                status = c.sw_series_find(series, position, &values, &position, &error)
            self.reader.leave(status, &error)
            if position < self.length:
                yield self._step(position)
            position += 1

    cdef str where(self):
        return f"dataset {quote(self.reader.path)}: variable {quote(self.name)}"

    cdef int check_shape(self, Array first, Array other) except -1:
        if other.layout == c.SW_LOCAL:
            raise ArgumentError(
                f"{self.where()} is local in step {other.step}, so it has no global shape; read it "
                f"by block, as in series.at({other.step}).blocks[0][...]"
            )
        cdef size_t size = first.ndim * sizeof(uint64_t)
        if other.ndim != first.ndim or memcmp(other.dims, first.dims, size) != 0:
            raise MismatchError(
                f"{self.where()} has shape {first.shape} in step {first.step} but {other.shape} in "
                f"step {other.step}; read those steps separately"
            )
        return 0

    cdef c.sw_type common_type(self, uint64_t first, uint64_t count,
                               uint64_t stride) except? c.SW_BYTES:
        cdef Array array, leader = self.array_at(first)
        cdef c.sw_type common = leader.element
        cdef uint64_t i
        for i in range(1, count):
            array = self.array_at(first + i * stride)
            if array.element == common:
                continue
            wider = common_dtype(dtype_of(common), array.dtype)
            if wider is None:
                raise TypeMismatchError(
                    f"{self.where()} is {leader.type} in step {leader.step} but {array.type} in "
                    f"step {array.step}; read those steps separately"
                )
            common = to_type(wider)
        return common

    # ---- Data ------------------------------------------------------------------------------------

    def __getitem__(self, key):
        return self.read(key)

    def __array__(self, dtype=None, copy=None):
        return as_numpy(self, dtype, copy)

    def __richcmp__(self, other, int operation):
        return PyObject_RichCompare(self[()], other, operation)

    def __iter__(self):
        cdef uint64_t position
        for position in range(self.length):
            yield self.array_at(position).get((), None, None, None)

    def read(self, key=(), *, fill=None, out=None):
        """Return `self[key]`, with `fill` and `out` as in `Array.read`.

        The selected steps must have one shape, or it raises MismatchError. If their types differ,
        the result has one that holds all of their values, or it raises TypeMismatchError.
        """
        if is_advanced(key):
            return self._read_picked(key, fill, out)
        cdef uint64_t position = self.guess_position(key)
        cdef Array first = self.array_at(position)
        cdef Selection selection = self.select_from(key, first)
        if selection.start[0] != position:
            first = self.array_at(selection.start[0])
            selection = self.select_from(key, first)
        # The C library would take the first step's fields out of records that have more.
        if selection.count[0] < 2 or holds_text(first.element) or is_record(first.element):
            return self.read_by_step(selection, first, fill, out)
        try:
            return self.read_at_once(selection, first.element, fill, out)
        except TypeMismatchError:
            pass
        return self.read_by_step(selection, first, fill, out)

    def _read_picked(self, key, fill, out):
        cdef Array leader = self.array_at(leading_index(key, self.length, 0, 0))

        def locate(position):
            cdef Array array = self.array_at(position)
            self.check_shape(leader, array)
            return array, range(position, position + 1)

        self.check_shape(leader, leader)
        picks = Picks(key, (self.length, *leader.shape), 0)
        if picks.count:
            # As for a slice, the types are promoted from the earliest selected step on.
            leader = locate(picks.lowest(0))[0]
        return _gather.from_arrays(picks, leader, locate, fill, out)

    cdef uint64_t guess_position(self, key) except? 0:
        """The first selected position, unless an ellipsis hides which item is the step axis's."""
        for item in key if isinstance(key, tuple) else (key,):
            if item is not None:
                return select((item,), 1, &self.length).start[0]
        return 0

    cdef Selection select_from(self, key, Array first):
        cdef uint64_t shape[MAX_AXES]
        self.check_shape(first, first)
        shape[0] = self.length
        for axis in range(first.ndim):
            shape[axis + 1] = first.dims[axis]
        return select(key, first.ndim + 1, shape)

    cdef object read_at_once(self, Selection selection, c.sw_type element, fill, out):
        cdef c.sw_error error
        cdef c.sw_selection wanted
        selection.describe(&wanted, 1, element, fill)
        cdef cnp.ndarray target = selection.target(element, out)
        cdef void *data = cnp.PyArray_DATA(target)
        cdef size_t size = cnp.PyArray_NBYTES(target)
        cdef c.sw_series *series = self.enter()
        with nogil:
            status = c.sw_get_series(series, selection.start[0], selection.count[0],
                                     selection.stride[0], &wanted, element, data, size, &error)
        self.reader.release()
        check(status, &error)
        return selection.finish(target, out)

    cdef object read_by_step(self, Selection selection, Array first, fill, out):
        cdef c.sw_selection wanted
        cdef Array array
        cdef uint64_t i, start = selection.start[0], count = selection.count[0]
        cdef uint64_t stride = selection.stride[0]
        cdef c.sw_type element = first.element
        if count > 1:
            element = self.common_type(start, count, stride)
        cdef cnp.ndarray target = selection.target(element, out)
        rows = target.reshape(count, target.size // count if count else 0)
        for i in range(count):
            array = self.array_at(start + i * stride) if i else first
            self.check_shape(first, array)
            selection.describe(&wanted, 1, array.element, fill)
            if array.element == element:
                array.get_into(&wanted, rows[i], rows[i].nbytes)
                continue
            row = np.empty(rows.shape[1], array.dtype)
            array.get_into(&wanted, row, row.nbytes)
            try:
                rows[i] = cast(row, rows.dtype, False)
            except TypeMismatchError:
                raise TypeMismatchError(
                    f"{self.where()} changes type, and {rows.dtype} cannot hold its values in step "
                    f"{array.step}; read those steps separately"
                ) from None
        return selection.finish(target, out)
