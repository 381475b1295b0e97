"""Writing: the writer, its variables and its steps."""
cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memset, strlen

from stepwell cimport _lib as c
from stepwell._attribute_store cimport open_store
from stepwell._buffer cimport Buffer, Placement, add_extras, place, take, take_jpeg
from stepwell._convert cimport (
    OpenArguments, compression_text, from_dims, from_stats, name_text, to_dims, to_size,
)
from stepwell._elements cimport dtype_of, from_memory, to_type
from stepwell._guard cimport Guard, reason_text

import json
import warnings

import numpy as np

from stepwell._attributes import Attributes
from stepwell._dims import with_dims
from stepwell._display import cell
from stepwell._errors import (
    ArgumentError, Error, OrderError, StaleError, TypeMismatchError, quote,
)
from stepwell._fields import leaves_of
from stepwell._jpeg import JPEG

cdef object JPEG_TYPE = JPEG
cdef dict MODES = {"w": c.SW_REPLACE, "x": c.SW_CREATE, "a": c.SW_APPEND}


@cython.final
@cython.no_gc
cdef class _Definition:
    """What a put must know of a defined variable. The writer finds it by name."""

    cdef object name
    cdef c.sw_variable handle
    cdef c.sw_type type
    cdef int ndim
    cdef c.sw_layout layout
    cdef tuple shape  # None unless it is global
    cdef tuple row_shape  # None unless it is joined
    cdef object fill
    cdef bytes compression
    cdef uint64_t step  # the open or next one when it was made
    cdef bint live, used


cdef inline bint is_empty_list(value):
    """An empty list means no rows, though it has neither their type nor their shape."""
    return isinstance(value, (list, tuple)) and not value


cdef Buffer take_block(value, c.sw_type wanted, _Definition definition, shape, bint join):
    """A JPEG file is one image of an array that may hold many."""
    if type(value) is not JPEG_TYPE:
        return take(value, wanted, False)
    if shape is not None:
        return take_jpeg(value, wanted, np.size(shape))
    if definition is not None:
        return take_jpeg(value, wanted, definition.ndim)
    return take_jpeg(value, wanted, len(value.shape) + join)


cdef int start_definition(c.sw_definition *definition, name, bint local, bint join) except -1:
    memset(definition, 0, sizeof(c.sw_definition))
    definition.struct_size = sizeof(c.sw_definition)
    definition.name = name_text(name)
    if local and join:
        raise ArgumentError("a variable cannot be both local and joined")
    definition.layout = c.SW_LOCAL if local else c.SW_JOINED if join else c.SW_GLOBAL
    return 0


@cython.final
@cython.no_gc
cdef class Variable:
    """A definition on one rank, from `Writer.define`.

    Dropping it after a put undefines the variable. Dropped before any, it stays for `write`.
    """

    cdef Writer writer
    cdef _Definition definition

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("a Variable comes from Writer.define")

    def __dealloc__(self):
        if self.definition is not None and self.definition.live:
            self.writer.release(self.definition)

    def __repr__(self):
        extent = "local" if self.local else "joined" if self.joined else self.shape
        state = "" if self.definition.live else ", undefined"
        return f"<stepwell.Variable {quote(self.name)}: {cell(self.type)} {extent}{state}>"

    @property
    def name(self):
        """The name under which puts are stored."""
        return self.definition.name

    @property
    def dtype(self):
        """The NumPy type of the values; `object` for strings."""
        return dtype_of(self.definition.type)

    @property
    def type(self):
        """The stored type's name, such as "float64", "string" or "bytes"."""
        return c.sw_type_name(self.definition.type).decode()

    @property
    def ndim(self):
        """The number of axes."""
        return self.definition.ndim

    @property
    def shape(self):
        """The global shape, or None for a local or joined variable."""
        return self.definition.shape

    @property
    def local(self):
        """Whether it has only blocks, and no global shape."""
        return self.definition.layout == c.SW_LOCAL

    @property
    def joined(self):
        """Whether its blocks are rows that the commit lays end to end."""
        return self.definition.layout == c.SW_JOINED

    @property
    def attrs(self):
        """The variable's attributes, as a mutable mapping."""
        return Attributes(open_store(self.writer.guard, self, self.name, &self.definition.handle))


@cython.final
@cython.freelist(2)
cdef class StepScope:
    """The context manager that `Writer.step` returns."""

    cdef Writer writer

    def __init__(self):
        raise TypeMismatchError("a StepScope comes from Writer.step")

    def __enter__(self):
        self.writer.begin()
        return self.writer

    def __exit__(self, kind, exception, traceback):
        cdef Guard guard = self.writer.guard
        if kind is not None:
            guard.unwind(exception, False)
        elif guard.info.in_step and not guard.step_is_deferred() or not guard.writer:
            guard.end_step()  # unless the body has cancelled the step


@cython.final
@cython.no_gc
cdef class Writer:
    """A dataset open for writing, from `stepwell.open`. Close it, best by `with`.

    A call is local to its rank unless it says that it is collective. A local call that is refused
    for its arguments changes nothing and may be retried; StorageError or OutOfMemoryError inside a
    step fails that step. A collective call raises the same error on every rank, MismatchError if
    they make different calls. After `close`, calls raise OrderError. Threads take turns.
    """

    cdef Guard guard
    cdef dict defined
    cdef dict orphan_names  # of definitions that were dropped unused, oldest first
    cdef set due_names  # of those among them to spill before the next step, unless written by then
    cdef object orphans
    cdef object __weakref__

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("a Writer comes from stepwell.open")

    def __dealloc__(self):
        if self.guard is not None and self.guard.writer and not self.guard.ending:
            try:
                self.guard.unwind(None, True)
            finally:
                if warnings is not None:
                    warnings.warn(f"unclosed writer of {quote(self.guard.path)}", ResourceWarning)

    def __enter__(self):
        return self

    def __exit__(self, kind, exception, traceback):
        if kind is None:
            self.guard.close()
        else:
            self.guard.unwind(exception, True)

    def __reduce__(self):
        raise TypeMismatchError("a writer cannot be pickled or copied")

    def __repr__(self):
        state = "closed" if self.closed else f"at step {self.step_index}"
        return f"<stepwell.Writer {quote(self.path)}, {state}>"

    @property
    def path(self):
        """The path, as it was given to `open`."""
        return self.guard.path

    @property
    def params(self):
        """The settings in effect, as a dict."""
        return json.loads(self.guard.params)

    @property
    def rank(self):
        """This rank's number in the communicator; 0 without one."""
        return self.guard.info.rank

    @property
    def ranks(self):
        """The size of the communicator; 1 without one."""
        return self.guard.info.ranks

    @property
    def step_index(self):
        """The number of the open step, or else of the next one."""
        return self.guard.info.step

    @property
    def in_step(self):
        """Whether a step is open."""
        cdef Guard guard = self.guard
        return guard.info.in_step and guard.background is None and not guard.step_is_deferred()

    @property
    def lost_steps(self):
        """How many trailing steps, damaged and never synced, an append has set aside."""
        return self.guard.info.lost_steps

    @property
    def closed(self):
        """Whether this writer is closed."""
        return self.guard.ending or not self.guard.writer

    @property
    def attrs(self):
        """The dataset's attributes, as a mutable mapping."""
        return Attributes(open_store(self.guard, self, None, NULL))

    def stats(self):
        """Return what the writer takes on this rank: memory by kind, files, disk and time.

        It looks at the size of every file, so it is not for every small step.
        """
        cdef c.sw_error error
        cdef c.sw_stats stats
        stats.struct_size = sizeof(stats)
        self.spill_due()
        cdef c.sw_writer *writer = self.guard.enter()
        with nogil:
            status = c.sw_writer_stats(writer, &stats, &error)
        self.guard.leave(status, &error)
        return from_stats(&stats)

    # ---- Steps -----------------------------------------------------------------------------------

    def step(self):
        """Collective. Return a context manager that begins a step and ends it.

        An exception that leaves it cancels the step on all ranks. Raises as `end_step` does.
        """
        cdef StepScope scope = StepScope.__new__(StepScope)
        scope.writer = self
        return scope

    def begin_step(self):
        """Collective, though it waits for no rank. Open the next step; OrderError inside one."""
        self.begin()

    cdef int begin(self) except -1:
        if self.guard.deferred is not None:
            self.guard.deferred.run()
        self.spill_due()
        return self.guard.call(c.sw_begin_step)

    def end_step(self):
        """Collective. Commit the open step: readers see all of it, and it survives a killed job.

        Under the parameters async and commit_every, that comes with a later collective call. Raises
        any rank's failure in the step, MismatchError if ranks disagree on a variable or an
        attribute, or CancelledError. The step is then not stored, and unless the commit itself
        failed, the next may be tried.
        """
        self.guard.end_step()

    def cancel_step(self, reason=None):
        """Collective, in place of `end_step`. End the step on all ranks without storing it.

        Ranks that call `end_step` get CancelledError, with `reason`. OrderError outside a step.
        """
        self.guard.cancel(None if reason is None else reason_text(str(reason)))

    def flush(self):
        """Hand this rank's buffered data to the system now. It commits nothing.

        It does nothing outside a step, on `hold` or on a stream.
        """
        self.guard.call(c.sw_flush)

    def sync(self):
        """Collective. Make every committed step survive the loss of power or of a node.

        After a StorageError from it, the writer can only be closed.
        """
        self.guard.sync()

    def close(self):
        """Collective. Store the last attributes, sync unless told not to, and free the writer.

        The writer is closed even if this raises, and closing again does nothing. Inside a step it
        raises OrderError and does not store that step, but keeps the attributes set before it.
        """
        self.guard.close()

    # ---- Variables -------------------------------------------------------------------------------

    def define(self, name, dtype, shape=None, *, bint local=False, bint join=False, ndim=None,
               fill=None, attrs=None, dims=None, compression=None):
        """Define a variable on this rank, until `undefine` or until the result is used and dropped.

        With no `shape` it is a scalar. A `local` variable has blocks of `ndim` dimensions (1 unless
        given) and no global shape. With `join`, `shape` is that of one row. Readers get `fill`
        where nobody wrote. `dims` names the axes. `fill` and `attrs` are copied. `compression`
        takes what that parameter does, and overrides the parameters.

        Raises ArgumentError if the name is defined, ParameterError for a bad `compression`, and
        TypeMismatchError for a `dtype` that cannot be stored.
        """
        if self.orphans is None and not self.orphan_names or not isinstance(name, str):
            return self._define(name, dtype, shape, local, join, ndim, fill, attrs, dims,
                                compression)
        arguments = dict(dtype=dtype, shape=shape, local=local, join=join, ndim=ndim, fill=fill,
                         attrs=attrs, dims=dims, compression=compression)
        return self.load_orphans().define(self, name, arguments)

    def _define(self, name, dtype, shape, bint local, bint join, ndim, fill, attrs, dims,
                compression):
        cdef c.sw_definition wanted
        cdef uint64_t sizes[c.SW_MAX_DIMS + 1]
        cdef c.sw_error error
        cdef _Definition definition = _Definition()
        try:
            start_definition(&wanted, name, local, join)
            wanted.type = to_type(dtype)
            if local and shape is not None or not local and ndim is not None:
                raise ArgumentError("a local variable takes ndim, and any other takes a shape")
            if local:
                wanted.ndim = 1 if ndim is None else min(to_size(ndim, "ndim"), <uint64_t>1 << 30)
            elif join:
                wanted.ndim = 1 + (0 if shape is None else to_dims(shape, &sizes[1], "shape"))
                sizes[0], wanted.shape = 0, sizes
                definition.row_shape = from_dims(wanted.ndim - 1, &sizes[1])
            else:
                wanted.ndim = 0 if shape is None else to_dims(shape, sizes, "shape")
                wanted.shape = sizes
                definition.shape = from_dims(wanted.ndim, sizes)
            if dims is not None:
                attrs = with_dims(attrs, dims, wanted.ndim)
            _extras = add_extras(&wanted, fill, attrs)
            if compression is not None:
                definition.compression = compression_text(compression)
                wanted.compression = definition.compression
        except Error as refusal:
            raise self.guard.locate(refusal, name) from None

        cdef Variable variable = Variable.__new__(Variable)
        variable.writer, variable.definition = self, definition
        definition.name, definition.type, definition.ndim = name, wanted.type, wanted.ndim
        definition.layout, definition.step = wanted.layout, self.guard.info.step
        if fill is not None:
            definition.fill = from_memory(wanted.type, 0, NULL, wanted.fill)
        cdef c.sw_writer *writer = self.guard.enter()
        self.guard.leave(c.sw_define(writer, &wanted, &definition.handle, &error), &error)
        definition.live = True
        self.defined[name] = definition
        return variable

    def undefine(self, variable):
        """Free a definition and its attributes; what was put stays. StaleError a second time."""
        self.end_definition(self.definition_of(variable))

    cdef int end_definition(self, _Definition definition) except -1:
        cdef c.sw_error error
        cdef c.sw_writer *writer = self.guard.enter()
        with nogil:
            status = c.sw_undefine(writer, definition.handle, &error)
        try:
            return self.guard.leave(status, &error)
        finally:
            self.forget(definition)

    def put(self, variable, value, *, shape=None, start=None, count=None):
        """Add `value` to the open step as a block at `start`. It may be reused on return.

        `shape` reshapes the variable from this put on. `count`, if given, must be the value's
        shape. The value is cast to the variable's type only if no element can change. It may be a
        `JPEG`.

        Raises OrderError outside a step, StaleError, TypeMismatchError, BoundsError, MismatchError
        for a second shape in one step, or FullError if the engine's buffer is full.
        """
        self.put_block(self.definition_of(variable), value, shape, start, count)

    def write(self, name, value, *, shape=None, start=None, count=None, bint local=False,
              bint join=False, fill=None, attrs=None, dims=None, compression=None):
        """Define, put and undefine in one call. `value` may be reused on return.

        `shape` defaults to the value's. With `join`, the value is rows that go after those of lower
        ranks and earlier puts. If the name is defined, this is a put to it, which also sets `attrs`
        and `dims`, and has its own `compression` if that is given. Raises as `put` and `define` do.

        A dict stores each value under its path, as in "name/key/key", and takes none of `shape`,
        `start`, `count`, `fill` and `dims`.
        """
        if isinstance(value, dict):
            if any([each is not None for each in (shape, start, count, fill, dims)]):
                refusal = ArgumentError("a dict takes none of shape, start, count, fill and dims")
                raise self.guard.locate(refusal, name)
            for path, leaf in self.checked_leaves(name, value, join).items():
                self.write(path, leaf, local=local, join=join, attrs=attrs, compression=compression)
            return
        if self.orphans is None and not self.orphan_names or not isinstance(name, str):
            self.write_block(name, value, shape, start, count, local, join, fill, attrs, dims,
                             compression)
            return
        orphans = self.load_orphans()
        with orphans.lock:
            orphans.restore(self, name)
            self.write_block(name, value, shape, start, count, local, join, fill, attrs, dims,
                             compression)

    def remove(self, name, *, bint missing_ok=False):
        """From this step on, reads by name lack it, until it is written again.

        Earlier steps keep its data; `stepwell convert --newest` makes a copy without. One rank is
        enough. If the dataset lacks the name, ending the step raises NoVariableError, unless
        `missing_ok`.
        """
        self.correct(name, True, None, missing_ok)

    def set_attrs(self, name, attrs, *, bint missing_ok=False):
        """From this step on, reads by name show these attributes in place of the stored ones.

        Its other attributes stay, and its data is not rewritten. A later write of the name starts
        afresh. One rank is enough, and `missing_ok` is as in `remove`.
        """
        self.correct(name, False, () if attrs is None else attrs, missing_ok)

    cdef int correct(self, name, bint remove, attrs, bint missing_ok) except -1:
        cdef c.sw_definition holder
        cdef c.sw_correction correction
        cdef c.sw_error error
        try:
            start_definition(&holder, name, False, False)
            _extras = add_extras(&holder, None, attrs)
        except Error as refusal:
            raise self.guard.locate(refusal, name) from None
        memset(&correction, 0, sizeof(correction))
        correction.struct_size, correction.name = sizeof(correction), holder.name
        correction.remove, correction.missing_ok = remove, missing_ok
        correction.attributes = holder.attributes
        correction.attribute_count = holder.attribute_count
        cdef c.sw_writer *writer = self.enter_step()
        with nogil:
            status = c.sw_correct(writer, &correction, &error)
        return self.guard.leave(status, &error)

    cdef dict checked_leaves(self, name, tree, bint join):
        """So that a value that cannot be stored keeps all the others out too."""
        cdef _Definition definition
        path = name
        try:
            name_text(name)
            leaves = leaves_of(name, tree)
            for path, leaf in leaves.items():
                if strlen(name_text(path)) > c.SW_MAX_NAME:
                    raise ArgumentError(f"a name has at most {c.SW_MAX_NAME} bytes")
                definition = self.defined.get(path)
                wanted = <c.sw_type>0 if definition is None else definition.type
                if not wanted and self.orphans is not None:
                    spilled = self.orphans.type_of(path)
                    wanted = wanted if spilled is None else to_type(spilled)
                if take_block(leaf, wanted, definition, None, join).ndim == 0 and join:
                    raise ArgumentError("a scalar has no rows to join")
        except Error as refusal:
            raise self.guard.locate(refusal, path) from None
        return leaves

    cdef int write_block(self, name, value, shape, start, count, bint local, bint join, fill, attrs,
                         dims, compression) except -1:
        cdef c.sw_definition wanted
        cdef Placement placement
        cdef c.sw_error error
        cdef Buffer buffer
        cdef _Definition definition = None
        cdef bint is_untyped = False
        cdef bytes text
        try:
            start_definition(&wanted, name, local, join)
            if self.defined:
                definition = self.defined.get(name)
            if definition is not None:
                wanted.type = definition.type
                if wanted.layout == c.SW_GLOBAL:
                    wanted.layout = definition.layout
                    shape = definition.shape if shape is None else shape
            if wanted.layout != c.SW_GLOBAL and shape is not None:
                raise ArgumentError("a local or joined variable has no shape")
            if wanted.layout == c.SW_JOINED and is_empty_list(value):
                if definition is not None and definition.layout == c.SW_JOINED:
                    value = np.empty((0, *definition.row_shape))
                is_untyped = definition is None and self.in_step
            buffer = take_block(value, wanted.type, definition, shape, join)
            place(&placement, buffer, shape, start, count)
            wanted.type, wanted.ndim = buffer.type, buffer.ndim
            if wanted.layout != c.SW_LOCAL:
                wanted.shape = &buffer.count[0] if shape is None else &placement.shape[0]
            placement.block.shape = NULL
            if dims is not None:
                attrs = with_dims(attrs, dims, np.size(dims) if is_untyped else wanted.ndim)
            if fill is not None or attrs is not None:
                _extras = add_extras(&wanted, fill, attrs)
            if compression is not None:
                text = compression_text(compression)
                wanted.compression = text
        except Error as refusal:
            raise self.guard.locate(refusal, name) from None

        if is_untyped:
            # Only a put shows its type to the other ranks, but the attributes count without one.
            self.undefine(self.define(name, np.uint8, join=True, fill=fill, attrs=attrs))
            return 0
        cdef c.sw_writer *writer = self.enter_step()
        with nogil:
            status = c.sw_write(writer, &wanted, &placement.block, buffer.data, buffer.size,
                                &error)
        self.guard.leave(status, &error)
        if definition is not None:
            definition.used = True
            if definition.shape is not None:
                definition.shape = from_dims(wanted.ndim, wanted.shape)
                definition.ndim = wanted.ndim
        return 0

    def first_row(self, name):
        """After a step, return the number of this rank's first row of a joined variable in it.

        Raises NoVariableError if no rank put the variable or the step failed, and OrderError inside
        a step.
        """
        cdef c.sw_error error
        cdef uint64_t row = 0
        cdef const char *text = name_text(name)
        cdef c.sw_writer *writer = self.guard.enter()
        self.guard.leave(c.sw_first_row(writer, text, &row, &error), &error)
        return row

    cdef int put_block(self, _Definition definition, value, shape, start, count) except -1:
        cdef Placement placement
        cdef c.sw_error error
        cdef Buffer buffer
        if definition.layout == c.SW_JOINED and is_empty_list(value):
            value = np.empty((0, *definition.row_shape))
        try:
            buffer = take_block(value, definition.type, definition, shape, False)
            place(&placement, buffer, shape, start, count)
        except Error as refusal:
            raise self.guard.locate(refusal, definition.name) from None

        cdef c.sw_writer *writer = self.enter_step()
        with nogil:
            status = c.sw_put(writer, definition.handle, &placement.block, buffer.type,
                              buffer.data, buffer.size, &error)
        self.guard.leave(status, &error)
        definition.used = True
        if shape is not None:
            definition.shape = from_dims(buffer.ndim, placement.shape)
            definition.ndim = buffer.ndim
        return 0

    cdef c.sw_writer *enter_step(self) except NULL:
        if self.guard.step_is_deferred():
            refusal = OrderError("a put outside a step; begin_step comes first")
            raise self.guard.locate(refusal, None)
        return self.guard.enter()

    cdef _Definition definition_of(self, variable):
        if type(variable) is not Variable:
            refusal = TypeMismatchError("expected the result of define; to go by name, use write")
            raise self.guard.locate(refusal, variable)
        cdef _Definition definition = (<Variable>variable).definition
        if (<Variable>variable).writer is not self:
            refusal = StaleError("it belongs to another writer")
        elif not definition.live:
            refusal = StaleError("the handle is stale: it was undefined")
        else:
            return definition
        raise self.guard.locate(refusal, definition.name)

    cdef int forget(self, _Definition definition) except -1:
        if definition.live:
            definition.live = False
            del self.defined[definition.name]
            if self.orphan_names:
                self.orphan_names.pop(definition.name, None)
                self.due_names.discard(definition.name)
        return 0

    # ---- Orphans: see _orphans.py ----------------------------------------------------------------

    cdef int release(self, _Definition definition) except -1:
        """Handles a dropped `Variable`. A destructor calls it, so it neither waits nor imports."""
        cdef const c.sw_writer_info *info = &self.guard.info
        if definition.used:
            self.forget(definition)
            return self.guard.drop(definition.handle)
        # While it is defined, its attributes also apply to other ranks' puts. That suits a rank
        # that defines ahead of its steps, but not one that is done with the name.
        if info.ranks == 1 or info.in_step or info.step != definition.step:
            self.due_names.add(definition.name)
        self.orphan_names[definition.name] = None
        return 0

    cdef int spill_due(self) except -1:
        if self.due_names:
            self.load_orphans().spill_due(self)
        return 0

    cdef object load_orphans(self):
        if self.orphans is None:
            from stepwell._orphans import Orphans  # Few programs need it, or its SQLite.
            if self.orphans is None:  # Another thread may have run during the import.
                self.orphans = Orphans(self.orphan_names, self.due_names)
        return self.orphans

    def _arguments_of(self, name):
        """Return the arguments with which `_define` would make the same definition again."""
        cdef _Definition definition = self.defined[name]
        local, join = definition.layout == c.SW_LOCAL, definition.layout == c.SW_JOINED
        return dict(
            dtype=c.sw_type_name(definition.type).decode(), local=local, join=join, dims=None,
            shape=definition.row_shape if join else definition.shape, fill=definition.fill,
            ndim=definition.ndim if local else None, compression=definition.compression,
            attrs=open_store(self.guard, self, name, &definition.handle).snapshot(True),
        )

    def _oldest_orphan(self):
        return next(iter(self.orphan_names))  # In Python, a destructor could come in between.

    def _undefine_name(self, name):
        self.end_definition(self.defined[name])


def open_writer(OpenArguments given not None, mode, comm):
    cdef Writer writer = Writer.__new__(Writer)
    writer.defined, writer.guard = {}, Guard()
    writer.orphan_names, writer.due_names = {}, set()
    writer.guard.open(given, MODES[mode], comm)
    return writer
