"""Converts arguments for the compiled layer that holds ADIOS2's semantics; see stepwell.adios2.

An IO and all that comes from it take one thread at a time. Short calls keep the GIL, and a long one
marks the IO as busy. No Python code runs between `own()` and the call that it is for.
"""
cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.number cimport PyNumber_Index
from cpython.ref cimport Py_INCREF
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libcpp.map cimport map
from libcpp.memory cimport shared_ptr, unique_ptr
from libcpp.optional cimport optional
from libcpp.string cimport string
from libcpp.vector cimport vector

from stepwell cimport _adios2_core as core
from stepwell cimport _lib as c
from stepwell._adios2_core cimport Dims, Params
from stepwell._buffer cimport Buffer, take
from stepwell._convert cimport OpenArguments, connect, from_dims, name_text
from stepwell._elements cimport allocate, dtype_of, from_memory, holds_text, store_strings, to_type
from stepwell._guard cimport reason_text

import time

from stepwell._errors import (
    ArgumentError,
    BoundsError,
    Error,
    OrderError,
    StaleError,
    TimedOutError,
    TypeMismatchError,
    quote,
)

cnp.import_array()

# The library sleeps through signals, so it waits only this many seconds at a time.
cdef double WAIT_SECONDS = 0.1
cdef int NOT_READY = 1
cdef tuple READING = (2, 4)  # of the modes
cdef c.sw_type CHAR = core.char_type()


# ---- Conversions ---------------------------------------------------------------------------------

cdef string to_text(text) except *:
    return string(name_text(text))


cdef str from_text(const string &text):
    return PyUnicode_DecodeUTF8(text.data(), text.size(), "surrogateescape")


cdef Params to_params(given) except *:
    cdef Params params
    for key, value in given.items():
        params[to_text(key)] = to_text(str(value))
    return params


cdef dict from_params(Params params):
    return {from_text(item.first): from_text(item.second) for item in params}


cdef dict from_listing(map[string, Params] &listing):
    return {from_text(item.first): from_params(item.second) for item in listing}


cdef core.Operation to_operation(kind, parameters) except *:
    cdef core.Operation operation
    operation.type, operation.parameters = to_text(kind), to_params(parameters)
    return operation


cdef Dims to_dims(numbers, str what) except *:
    cdef Dims dims
    try:
        for number in numbers:
            dims.push_back(PyNumber_Index(number))
    except TypeError:
        raise TypeMismatchError(f"{what} must list integers, not {quote(numbers)}") from None
    except OverflowError:
        raise BoundsError(f"{what} cannot be negative or huge, as in {quote(numbers)}") from None
    return dims


cdef optional[uint64_t] to_step(step) except *:
    cdef optional[uint64_t] result
    if step is not None:
        result = to_dims((step,), "step")[0]
    return result


cdef tuple spell(const Dims &dims):
    return from_dims(dims.size(), dims.data())


def to_sizes(numbers, str what):
    return spell(to_dims(numbers, what))


cdef c.sw_type in_numpy(c.sw_type type) noexcept:
    """ADIOS2 shows its char as int8."""
    return c.SW_INT8 if type == CHAR else type


cdef tuple from_extremes(core.Extremes &extremes, c.sw_type type):
    """Empty for a type that has no order."""
    if type > c.SW_FLOAT64:
        return ()
    return (from_memory(type, 0, NULL, extremes.min.bytes),
            from_memory(type, 0, NULL, extremes.max.bytes))


cdef int store_texts(cnp.ndarray target, c.sw_type type, const vector[string] &texts) except -1:
    cdef vector[c.sw_string] strings
    for i in range(texts.size()):
        strings.push_back(c.sw_string(texts[i].data(), texts[i].size()))
    strings.resize(cnp.PyArray_SIZE(target))
    return store_strings(target, type, strings.data())


cdef tuple from_attribute(core.Attribute attribute):
    cdef string name = attribute.name()
    cdef core.Value value = attribute.value()
    cdef uint64_t size = value.size()
    if holds_text(value.type):
        array = allocate(value.type, 1, &size)
        store_texts(array, value.type, value.texts)
    else:
        array = from_memory(in_numpy(value.type), 1, &size, value.bytes.data())
    kind = from_text(core.type_name(value.type))
    return from_text(name), kind, array.reshape(()) if value.single else array


cdef Dims squeezed(const Dims &dims) except *:
    cdef Dims result
    for axis in range(dims.size()):
        if dims[axis] != 1:
            result.push_back(dims[axis])
    return result


cdef Dims selected(core.Variable variable) except *:
    """The shape of the selection, with an axis for the steps in front."""
    cdef Dims dims = variable.box().count
    if dims.empty() and variable.kind() == core.Kind.GlobalArray:
        dims = variable.shape(optional[uint64_t]())
    dims.insert(dims.begin(), variable.selection().steps)
    return dims


cdef bint fits(int ndim, const uint64_t *shape, core.Variable variable) except -1:
    """Whether a buffer can stand for the selection. A flat one may be longer."""
    cdef uint64_t size = variable.size(), held = 1
    for axis in range(ndim):
        held *= shape[axis]
    if ndim <= 1 or held != size or size == 0:
        return held >= size if ndim == 1 else held == size
    cdef Dims given, wanted = squeezed(selected(variable))
    given.assign(shape, shape + ndim)
    given = squeezed(given)
    # With as many axes but of other lengths, the elements would be scrambled.
    return given == wanted or given.size() != wanted.size()


# ---- Objects -------------------------------------------------------------------------------------

cdef class Owner:
    """Keeps the layer's objects alive, and has threads take turns with them."""

    cdef bint busy, awaited

    cdef int take_turn(self) except -1:
        while self.busy:
            self.awaited = True
            time.sleep(0.0001)
        return 0

    cdef int give_way(self) except -1:
        """Between two long calls."""
        if self.awaited:
            self.awaited = False
            time.sleep(0.001)
        return PyErr_CheckSignals()


@cython.final
cdef class Operator:
    cdef Owner owner
    cdef core.Operator handle

    def describe(self):
        self.owner.take_turn()
        cdef core.Operation operation = self.handle.operation()
        return from_text(operation.type), from_params(operation.parameters)

    def set_parameter(self, key, value):
        cdef string name = to_text(key), text = to_text(str(value))
        self.owner.take_turn()
        self.handle.operation().parameters[name] = text


cdef Operator make_operator(Owner owner, core.Operator handle):
    if not handle.number:
        return None
    cdef Operator made = Operator.__new__(Operator)
    made.owner, made.handle = owner, handle
    return made


@cython.final
cdef class Variable:
    cdef Owner owner
    cdef core.Variable handle
    cdef readonly object name

    cdef core.Variable *own(self) except NULL:
        if not self.is_live():
            raise StaleError(f"variable {quote(self.name)}: it was removed from its IO")
        return &self.handle

    cpdef bint is_live(self) except -1:
        self.owner.take_turn()
        return self.handle.is_live()

    def is_stored(self):
        return self.own().is_stored()

    def type(self):
        return from_text(core.type_name(self.own().type()))

    def dtype(self):
        return dtype_of(in_numpy(self.own().type()))

    def kind(self):
        return <int>self.own().kind()

    def shape(self, step=None):
        cdef optional[uint64_t] position = to_step(step)
        return spell(self.own().shape(position))

    def box(self):
        cdef core.Box box = self.own().box()
        return spell(box.start), spell(box.count)

    def size(self):
        return self.own().size()

    def block(self):
        return self.own().selection().block.value_or(0)

    def steps(self):
        return self.own().steps()

    def extremes(self, step):
        cdef optional[uint64_t] position = to_step(step)
        cdef core.Extremes extremes = self.own().extremes(position)
        return from_extremes(extremes, in_numpy(self.handle.type()))

    def set_shape(self, shape):
        cdef Dims dims = to_dims(shape, "shape")
        self.own().set_shape(dims)

    def select_box(self, start, count):
        cdef core.Box box
        box.start, box.count = to_dims(start, "start"), to_dims(count, "count")
        self.own().select_box(box)

    def select_block(self, block):
        cdef uint64_t number = to_dims((block,), "block_id")[0]
        self.own().select_block(number)

    def select_steps(self, first, count):
        cdef Dims steps = to_dims((first, count), "step_selection")
        self.own().select_steps(steps[0], steps[1])

    def select_all(self):
        cdef core.Selection everything
        self.own().select(everything)

    def add_operation(self, kind, parameters):
        cdef core.Operation operation = to_operation(kind, parameters)
        return self.own().add_operation(operation)

    def operations(self):
        cdef vector[core.Operator] handles = self.own().operations()
        return [make_operator(self.owner, handle) for handle in handles]

    def remove_operations(self):
        self.own().remove_operations()


cdef Variable make_variable(Owner owner, name, core.Variable handle):
    if not handle.number:
        return None
    cdef Variable made = Variable.__new__(Variable)
    made.owner, made.name, made.handle = owner, name, handle
    return made


cdef enum Call:
    END_STEP, CANCEL_STEP, FLUSH, CLOSE


@cython.final
cdef class Engine:
    cdef Owner owner
    cdef core.Engine handle
    cdef readonly str path
    cdef readonly str ended  # why it cannot be used, or None
    cdef object rank  # None unless there are several

    cdef core.Engine *own(self) except NULL:
        self.owner.take_turn()
        if self.ended is not None:
            raise OrderError(f"the engine of {quote(self.path)} {self.ended}")
        return &self.handle

    cdef object locate(self, refusal, Variable variable):
        """Adds the dataset, step, rank and name to an error, as the C library does."""
        where = f"dataset {quote(self.path)}, step {self.current_step()}"
        if self.rank is not None:
            where += f", rank {self.rank}"
            refusal.rank = self.rank
        refusal.args = (f"{where}, variable {quote(variable.name)}: {refusal}",)
        return refusal

    cdef int call(self, Call which, const char *reason=NULL) except -1:
        self.own()
        if which == CLOSE:
            self.ended = "is closed"
        self.owner.busy = True
        try:
            with nogil:
                if which == END_STEP:
                    self.handle.end_step()
                elif which == CANCEL_STEP:
                    self.handle.cancel_step(string(reason))
                elif which == FLUSH:
                    self.handle.flush()
                else:
                    self.handle.close()
        finally:
            self.owner.busy = False
        return 0

    def end_step(self):
        self.call(END_STEP)

    def cancel_step(self, str reason):
        text = reason_text(reason)
        self.call(CANCEL_STEP, text)

    def flush(self):
        self.call(FLUSH)

    def close(self):
        if self.ended is None:
            self.call(CLOSE)

    def disown(self):
        """In a forked child, sees to it that the parent's writer is neither used nor ended."""
        self.ended = "belongs to the process that opened it"
        Py_INCREF(self)

    def begin_step(self, double timeout):
        """Waits in slices. They are counted, not timed, so that all ranks make the same calls."""
        cdef double left = INFINITY if timeout < 0 else timeout
        cdef int status
        while True:
            self.own()
            self.owner.busy = True
            try:
                with nogil:
                    status = <int>self.handle.begin_step(min(left, WAIT_SECONDS))
            finally:
                self.owner.busy = False
            left -= WAIT_SECONDS
            if status != NOT_READY or not left > 0:
                return status
            self.owner.give_way()

    def type(self):
        return from_text(self.own().type())

    def in_step(self):
        return self.ended is None and self.own().in_step()

    def current_step(self):
        return self.own().current_step()

    def steps(self):
        return self.own().steps()

    def lost_steps(self):
        return self.own().lost_steps()

    def put(self, Variable variable not None, content, bint whole=False):
        """With `whole`, not even a flat buffer may be longer than the selection."""
        cdef c.sw_type type = in_numpy(variable.own().type())
        cdef Buffer buffer
        try:
            buffer = take(content, type, True)
        except Error as refusal:
            raise self.locate(refusal, variable) from None
        self.own()
        if not fits(buffer.ndim, buffer.count, variable.handle) or (
            whole and buffer.ndim == 1 and buffer.count[0] != variable.handle.size()
        ):
            count = spell(selected(variable.handle))[1:]
            shape = from_dims(buffer.ndim, buffer.count)
            refusal = ArgumentError(f"count is {count}, but the value has shape {shape}")
            raise self.locate(refusal, variable)
        self.owner.busy = True
        try:
            with nogil:
                self.handle.put(variable.handle, buffer.data, core.Mode.Sync)
        finally:
            self.owner.busy = False

    cdef int fill(self, Variable variable, cnp.ndarray target) except -1:
        """The target is contiguous, and has the variable's type."""
        cdef c.sw_type type = variable.own().type()
        cdef bint is_text = holds_text(type)
        cdef vector[string] texts
        cdef void *data = cnp.PyArray_DATA(target)
        self.own()
        if <uint64_t>cnp.PyArray_SIZE(target) < variable.handle.size():
            raise self.locate(OrderError("another thread has changed the selection"), variable)
        self.owner.busy = True
        try:
            with nogil:
                if is_text:
                    texts = self.handle.get_texts(variable.handle)
                else:
                    self.handle.get(variable.handle, data, core.Mode.Sync)
        finally:
            self.owner.busy = False
        return store_texts(target, type, texts) if is_text else 0

    def read(self, Variable variable not None):
        """Return the selection, with an axis for the steps in front."""
        self.own()
        variable.own().size()  # It refuses a selection out of reach, before that is allocated.
        cdef Dims dims = selected(variable.handle)
        values = allocate(in_numpy(variable.handle.type()), dims.size(), dims.data())
        self.fill(variable, values)
        return values

    def read_into(self, Variable variable not None, cnp.ndarray buffer not None):
        given, dtype = (<object>buffer).shape, variable.dtype()
        cdef Dims shape = to_dims(given, "shape")
        self.own()
        if buffer.descr != dtype:
            refusal = TypeMismatchError(f"it needs an array of {dtype}, not {buffer.descr}")
        elif not cnp.PyArray_ISWRITEABLE(buffer):
            refusal = ArgumentError("the buffer is read-only")
        elif not fits(shape.size(), shape.data(), variable.own()[0]):
            steps, *count = spell(selected(variable.handle))
            refusal = ArgumentError(
                f"{steps} steps of count {tuple(count)} do not match a buffer of shape {given}"
            )
        elif cnp.PyArray_ISCARRAY(buffer) and not dtype.hasobject:
            self.fill(variable, buffer)
            return
        else:
            values = self.read(variable)
            buffer.flat[:values.size] = values.ravel()
            return
        raise self.locate(refusal, variable)

    def blocks(self, Variable variable not None, step):
        cdef uint64_t number = to_dims((step,), "step")[0]
        cdef vector[core.BlockInfo] blocks = self.own().blocks(variable.handle, number)
        cdef c.sw_type type = c.SW_STRING if blocks.empty() else in_numpy(variable.handle.type())
        return [
            (block.id, block.writer, block.is_value, spell(block.start), spell(block.count),
             from_extremes(block.extremes, type))
            for block in blocks
        ]


@cython.final
cdef class Io(Owner):
    cdef core.Io handle
    cdef shared_ptr[void] kept

    cdef core.Io *own(self) except NULL:
        self.take_turn()
        return &self.handle

    def set_engine(self, name):
        cdef string text = to_text(name)
        self.own().set_engine(text)

    def engine_type(self):
        return from_text(self.own().engine_type())

    def set_parameter(self, key, value):
        cdef string name = to_text(key), text = to_text(str(value))
        cdef Params *parameters = &self.own().parameters()
        parameters[0][name] = text

    def parameters(self):
        return from_params(self.own().parameters())

    def add_transport(self, kind, parameters):
        cdef core.Operation given = to_operation(kind, parameters)
        return self.own().add_transport(given.type, given.parameters)

    def open(self, OpenArguments given not None, int mode, comm):
        cdef string path = given.encoded_path
        cdef Engine engine = Engine.__new__(Engine)
        cdef c.sw_comm *ranks = connect(comm)
        engine.owner, engine.path = self, given.path
        engine.rank = comm.rank if comm is not None and comm.size > 1 else None
        # Ranks must all make the same calls, so they wait in one piece.
        cdef double left = self.own().open_timeout(path) if not ranks and mode in READING else 0
        while True:
            self.own()
            self.busy = True
            try:
                with nogil:
                    engine.handle = self.handle.open(
                        path, <core.Mode>mode, core.Comm(ranks), min(left, WAIT_SECONDS)
                    )
                return engine
            except TimedOutError:
                left -= WAIT_SECONDS
                if left <= 0:
                    raise
            finally:
                self.busy = False
            self.give_way()

    def define_variable(self, name, dtype, shape, start, count, bint constant):
        cdef string text = to_text(name)
        cdef c.sw_type type = to_type(dtype)
        cdef Dims whole = to_dims(shape, "shape")
        cdef core.Box box
        box.start, box.count = to_dims(start, "start"), to_dims(count, "count")
        handle = self.own().define_variable(text, type, whole, box.start, box.count, constant)
        return make_variable(self, name, handle)

    def inquire_variable(self, name):
        cdef string text = to_text(name)
        return make_variable(self, name, self.own().inquire_variable(text))

    def defined_variable(self, name):
        cdef string text = to_text(name)
        return make_variable(self, name, self.own().defined_variable(text))

    def available_variables(self):
        cdef map[string, Params] listing = self.own().available_variables(False)
        return from_listing(listing)

    def remove_variable(self, name):
        cdef string text = to_text(name)
        return self.own().remove_variable(text)

    def remove_all_variables(self):
        self.own().remove_all_variables()

    def define_attribute(self, name, content, variable, separator):
        cdef string key = to_text(name), owner = to_text(variable), joint = to_text(separator)
        cdef Buffer buffer = take(content, <c.sw_type>0, True)
        cdef core.Value value
        value.type, value.single = buffer.type, buffer.ndim == 0
        if buffer.strings:
            for i in range(buffer.size // sizeof(c.sw_string)):
                value.texts.push_back(string(buffer.strings[i].data, buffer.strings[i].size))
        else:
            value.bytes = string(buffer.data, buffer.size)
        return from_attribute(self.own().define_attribute(key, value, owner, joint, False))

    def inquire_attribute(self, name, variable, separator):
        cdef string key = to_text(name), owner = to_text(variable), joint = to_text(separator)
        cdef core.Attribute found = self.own().inquire_attribute(key, owner, joint)
        return from_attribute(found) if found.number else None

    def available_attributes(self, variable, separator):
        cdef string owner = to_text(variable), joint = to_text(separator)
        cdef map[string, Params] listing = self.own().available_attributes(owner, joint, False)
        return from_listing(listing)

    def remove_attribute(self, name):
        cdef string text = to_text(name)
        return self.own().remove_attribute(text)

    def remove_all_attributes(self):
        self.own().remove_all_attributes()


cdef Io make_io(core.Io handle):
    cdef Io made = Io.__new__(Io)
    made.handle, made.kept = handle, handle.keep()
    return made


@cython.final
cdef class Adios(Owner):
    """It has no communicator: each open brings its own."""

    cdef unique_ptr[core.Adios] adios

    def __cinit__(self, config):
        cdef OpenArguments given = OpenArguments(config or "", None, {})
        self.adios.reset(new core.Adios(given.encoded_path, core.Comm(), False, True))
        if given.filters is not None:
            self.adios.get().set_filters(given.filters)

    def declare_io(self, name):
        return make_io(self.adios.get().declare_io(to_text(name)))

    def remove_io(self, name):
        return self.adios.get().remove_io(to_text(name))

    def define_operator(self, name, kind, parameters):
        cdef core.Operation operation = to_operation(kind, parameters)
        return make_operator(self, self.adios.get().define_operator(to_text(name), operation))

    def inquire_operator(self, name):
        return make_operator(self, self.adios.get().inquire_operator(to_text(name)))
