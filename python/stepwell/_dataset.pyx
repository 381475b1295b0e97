"""Reading: the dataset, its steps and its names."""
cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from stepwell cimport _lib as c
from stepwell._array cimport (
    FEW_ATTRIBUTES, Array, holds_name, may_be_name, open_array, open_array_at,
)
from stepwell._convert cimport check, from_stats, name_text, to_size
from stepwell._elements cimport take_attributes
from stepwell._many cimport read_many
from stepwell._reader cimport Child, Reader, closer, to_seconds
from stepwell._series cimport open_series

import json
import pickle
from collections.abc import ItemsView, KeysView, Mapping, ValuesView
from types import MappingProxyType

from stepwell import _display
from stepwell._attributes import shared
from stepwell._errors import NoStepError, OrderError, TypeMismatchError, quote
from stepwell._fields import read_fields
from stepwell._records import DatasetInfo, Range
from stepwell._samples import make_samples
from stepwell._sequences import Steps


cdef object dataset_attributes(Reader reader, uint64_t step):
    cdef c.sw_error error
    cdef c.sw_attributes *attributes = NULL
    cdef tuple kept = reader.kept_attributes
    key = step, reader.step_count()
    if kept is not None and kept[0] == key:
        return kept[1]
    cdef c.sw_reader *source = reader.enter()
    with nogil:
        status = c.sw_reader_attributes(source, step, &attributes, &error)
    reader.leave(status, &error)
    cdef size_t count = c.sw_attributes_count(attributes)
    values = take_attributes(attributes, True)
    if count <= FEW_ATTRIBUTES or reader.closed:
        return MappingProxyType(values)
    reader.kept_attributes = kept = key, shared(values)
    return kept[1]


cdef dict time_ranges(const c.sw_dataset_info *info):
    cdef dict least = info.least_times, greatest = info.greatest_times
    return {key: Range(least[key], greatest[key]) for key in least} if info.has_times else None


cdef Step make_step(Reader reader, uint64_t index):
    cdef Step step = Step.__new__(Step)
    step.reader, step.index = reader, index
    return step


def _reopen_step(Reader reader not None, tuple pin):
    return make_step(reader.pinned(pin), pin[0] - 1)


def _reopen_dataset(Reader reader not None, tuple pin):
    return make_dataset(reader.pinned(pin))


@cython.final
@cython.no_gc
@cython.collection_type("mapping")
cdef class Step:
    """One step, from `Dataset.steps`: a lazy mapping from name to Array, in byte order.

    A missing name raises NoVariableError. It can stand for its number wherever one is taken.
    """

    cdef Reader reader
    cdef readonly uint64_t index
    """The number of the step."""

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("a Step comes from Dataset.steps")

    def __reduce__(self):
        return _reopen_step, (self.reader, self.reader.pin(self.index + 1))

    def __repr__(self):
        return _display.as_text(self.heading(), _display.of_step, self)

    def _repr_html_(self):
        return _display.as_html(self.heading(), _display.of_step, self)

    cdef str heading(self):
        return f"<stepwell.Step {self.index} of {quote(self.reader.path)}>"

    def __eq__(self, other):
        if type(other) is not Step:
            return NotImplemented
        return self.reader is (<Step>other).reader and self.index == (<Step>other).index

    def __hash__(self):
        return hash(self.index)

    def __index__(self):
        return self.index

    @property
    def attrs(self):
        """The dataset's attributes as of this step, as a read-only mapping."""
        return dataset_attributes(self.reader, self.index)

    def _attribute_changes(self, name, uint64_t since):
        """Return what has changed since a step in a variable's attributes, or the dataset's.

        A removed one maps to None. The result is None where only the whole list can tell.
        """
        cdef c.sw_attributes *changes = self.reader.attribute_changes(name, since, self.index)
        return take_attributes(changes, name is None) if changes else None

    def __getitem__(self, name):
        return open_array(self.reader, self.index, name, True)

    def get(self, name, default=None):
        """Return the name's Array, or `default` if this step does not hold it."""
        array = open_array(self.reader, self.index, name, False) if may_be_name(name) else None
        return default if array is None else array

    def __contains__(self, name):
        return holds_name(self.reader, self.index, name)

    def __len__(self):
        cdef c.sw_error error
        cdef uint64_t count = 0
        cdef c.sw_reader *source = self.reader.enter()
        with nogil:
            status = c.sw_variable_count(source, self.index, &count, &error)
        self.reader.leave(status, &error)
        return count

    def __iter__(self):
        for position in range(len(self)):
            yield open_array_at(self.reader, self.index, position).name

    def keys(self):
        """Return a lazy view of the names."""
        return KeysView(self)

    def values(self):
        """Return a lazy view of the arrays."""
        return ValuesView(self)

    def items(self):
        """Return a lazy view of the pairs of name and array."""
        return ItemsView(self)


Mapping.register(Step)


@cython.final
@cython.no_gc
cdef class Names(Child):
    """The iterator that `Dataset.names` returns."""

    cdef bint busy, ended

    def __iter__(self):
        return self

    def __next__(self):
        cdef c.sw_error error
        cdef const char *name = NULL
        if self.ended:
            raise StopIteration
        if self.busy:
            raise OrderError("another thread is using this iterator of names")
        self.reader.enter()
        self.busy = True
        try:
            with nogil:
                status = c.sw_names_next(<c.sw_names *>self.link.target, &name, &error)
            check(status, &error)
            if name:
                return name.decode()
        finally:
            self.busy = False
            self.reader.release()
        self.ended = True
        raise StopIteration


@cython.final
@cython.no_gc
cdef class Dataset:
    """A dataset open for reading, from `stepwell.open`. `ds[name]` is that name's Series.

    It sees the steps that were committed when it opened, until `refresh`, `wait` or `follow`. Any
    read can raise CorruptError, StorageError, DroppedError for a step that is no longer kept,
    RewoundError once a writer has taken steps back, and OrderError after `close`.

    No call is collective. Threads may share it and forked children use it. A pickled one opens the
    path again and sees appended steps too, but raises RewoundError if its own steps are not there.
    """

    cdef Reader reader
    cdef object __weakref__

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("a Dataset comes from stepwell.open")

    def __reduce__(self):
        return _reopen_dataset, (self.reader, self._pin(self.reader.step_count()))

    def __dask_tokenize__(self):
        # Attributes that a writer stores on closing belong to no step.
        attributes = pickle.dumps(dict(self.attrs))
        return self.reader.reopen_args, self._pin(len(self.steps)), self.first_step, attributes

    def _pin(self, steps):
        return self.reader.pin(steps)

    def _check_pin(self, pin):
        self.reader.check_pin(pin)

    def __repr__(self):
        return _display.as_text(self.heading(), _display.of_dataset, self)

    def _repr_html_(self):
        return _display.as_html(self.heading(), _display.of_dataset, self)

    cdef str heading(self):
        state = "closed" if self.closed else "not readable"
        if not self.closed and self.reader.failure is None:
            state = f"{self.reader.step_count()} steps"
        return f"<stepwell.Dataset {quote(self.path)}, {state}>"

    def __enter__(self):
        return self

    def __exit__(self, kind, exception, traceback):
        self.reader.close()

    def close(self):
        """Release the files. Reads under way in other threads finish first.

        Its steps, series and arrays can then read no more. Closing again does nothing.
        """
        self.reader.close()

    @property
    def path(self):
        """The path, as it was given to `open`; of a list, the first."""
        return self.reader.path

    @property
    def closed(self):
        """Whether this reader is closed. `info.closed` tells whether the writer closed."""
        return self.reader.closed

    @property
    def attrs(self):
        """The dataset's newest attributes, as a read-only mapping."""
        return dataset_attributes(self.reader, c.SW_NEWEST)

    @property
    def info(self):
        """How the dataset is stored: its engine, sizes and the last writer's settings."""
        cdef c.sw_error error
        cdef c.sw_dataset_info info
        cdef char *params = NULL
        memset(&info, 0, sizeof(info))
        info.struct_size = sizeof(info)
        cdef c.sw_reader *source = self.reader.enter()
        try:
            with nogil:
                status = c.sw_reader_describe(source, &info, &params, &error)
            check(status, &error)
            return DatasetInfo(
                engine=info.engine.decode(), format=info.format, closed=info.closed,
                steps=info.steps, durable_steps=info.durable_steps, shards=info.shards,
                data_bytes=info.data_bytes, metadata_bytes=info.metadata_bytes,
                max_shard_size=info.max_shard_size, sequential=info.sequential,
                params=json.loads(params) if params else None,
                seconds=time_ranges(&info),
            )
        finally:
            free(params)
            self.reader.release()

    def stats(self):
        """Return what the reader takes on this rank: memory by kind, files, disk and time.

        It looks at the size of every file, so it is not for every small step.
        """
        cdef c.sw_error error
        cdef c.sw_stats stats
        stats.struct_size = sizeof(stats)
        cdef c.sw_reader *source = self.reader.enter()
        with nogil:
            status = c.sw_reader_stats(source, &stats, &error)
        self.reader.leave(status, &error)
        return from_stats(&stats)

    # ---- By name ---------------------------------------------------------------------------------

    def __getitem__(self, name):
        return open_series(self.reader, name)

    def __contains__(self, name):
        return holds_name(self.reader, c.SW_NEWEST, name)

    def __iter__(self):
        return self.names()

    def names(self, prefix=""):
        """Iterate over all names that are not removed, in byte order and bounded memory."""
        cdef c.sw_error error
        cdef c.sw_names *opened = NULL
        cdef const char *text = name_text(prefix)
        cdef Names names = Names.__new__(Names)
        cdef c.sw_reader *source = self.reader.enter()
        with nogil:
            status = c.sw_names_open(source, text, &opened, &error)
        names.adopt(self.reader, opened, <closer>c.sw_names_close)
        self.reader.leave(status, &error)
        return names

    def read(self, name, *, key=(), step=None, block=None, fill=None, out=None, fields=None):
        """Return a variable's value, or `value[key]`, in `step` or else the newest that holds it.

        `block` reads within one block. Of records, `fields` reads one field, or with a list records
        that have only those. `fill` and `out` are as in `Array.read`. Raises as that does, or
        NoVariableError or NoStepError.
        """
        cdef uint64_t number = c.SW_NEWEST if step is None else self.reader.step_number(step)
        cdef Array array = open_array(self.reader, number, name, True)
        if isinstance(fields, str):
            array = array.field(fields)
        elif fields is not None:
            return read_fields(array, fields, key, block, fill, out)
        return array.get(key, fill, out, None if block is None else array.block_at(block))

    def read_many(self, names, key=(), out=None, *, keys=None, step=None, fill=None):
        """Return a list with `read(name, key=key, step=step, fill=fill)` for each name, but faster.

        `keys` gives each name a key of its own. With `out`, an array or a list of arrays, result i
        is stored in `out[i]`, and `out` is returned. An error's message starts with its item.
        """
        cdef uint64_t number = c.SW_NEWEST if step is None else self.reader.step_number(step)
        return read_many(self.reader, number, names, key, keys, fill, out)

    def samples(self, prefix=""):
        """Return the newest value of each name with this prefix, as a sequence in name order."""
        return make_samples(self.reader, prefix)

    def table(self, attrs=None, prefix=""):
        """Return a pyarrow.Table with a row for each of `samples(prefix)`: "name", and attributes.

        `attrs` names the attributes; by default all are taken but those that start with
        "stepwell.". A missing one is null. Raises TypeMismatchError if no one type holds a column.
        """
        from stepwell._arrow import make_table
        return make_table(self.reader, attrs, prefix, self._newest_attrs)

    def _newest_attrs(self, name):
        return open_array(self.reader, c.SW_NEWEST, name, True).attrs

    # ---- By step ---------------------------------------------------------------------------------

    @property
    def steps(self):
        """A lazy sequence of the steps seen so far, by number. Iterating starts at `first_step`."""
        return Steps(self, self.reader.step_count())

    @property
    def first_step(self):
        """The number of the oldest step that is kept: 0, unless a writer has dropped old ones."""
        return self.reader.first_step()

    def _step(self, index):
        return make_step(self.reader, self.reader.step_number(index))

    def _array(self, name, uint64_t step):
        return open_array(self.reader, step, name, True)

    def refresh(self):
        """Take in the steps committed since, without waiting, and return the number of steps."""
        cdef c.sw_error error
        cdef c.sw_reader *source = self.reader.enter()
        with nogil:
            status = c.sw_refresh(source, &error)
        self.reader.kept_attributes = None
        self.reader.leave(status, &error)
        return self.reader.step_count()

    def wait(self, step, timeout=None):
        """Return the step with this number once it is committed.

        `timeout` is in seconds; None waits for ever. Raises TimedOutError, ClosedError,
        WriterGoneError, RewoundError or DroppedError if the step does not come.
        """
        cdef uint64_t index = to_size(step, "step")
        self.reader.wait(index, to_seconds(timeout, INFINITY), False)
        return make_step(self.reader, index)

    def follow(self, timeout=None, *, first_step=None, latest=False):
        """Iterate over the steps as they are committed, until the writer closes.

        `first_step` defaults to the oldest that is kept. `timeout` limits the wait for each step.
        Any other end raises, as in `wait`. Steps that a stream discarded are left out. With
        `latest`, each is the newest that there is, so a reader that is behind skips ahead.
        """
        first = self.first_step if first_step is None else to_size(first_step, "first_step")
        return self._follow(first, to_seconds(timeout, INFINITY), latest)

    def _follow(self, uint64_t index, double timeout, bint latest):
        while True:
            try:
                if not self.reader.wait(index, timeout, True, &index if latest else NULL):
                    return
            except NoStepError:
                if not self.info.sequential:
                    raise
                # The queue discarded it. The step that came in its place is the newest known.
                index = max(index + 1, max(self.reader.step_count(), 1) - 1)
                continue
            yield make_step(self.reader, index)
            index += 1


def make_dataset(Reader reader not None):
    cdef Dataset dataset = Dataset.__new__(Dataset)
    dataset.reader = reader
    return dataset
