"""A dataset's names as a sequence, for training."""
cimport cython
cimport numpy as cnp

from stepwell cimport _lib as c
from stepwell._array cimport open_array
from stepwell._many cimport read_many
from stepwell._name_list cimport NameList
from stepwell._reader cimport Reader

import operator
from collections.abc import Sequence

import numpy as np

from stepwell._errors import BoundsError, IndexingError, TypeMismatchError, quote
from stepwell._reader import _reopen

cnp.import_array()


def make_samples(Reader reader not None, prefix):
    cdef Samples samples = Samples.__new__(Samples)
    samples.reader, samples.names = reader, NameList.__new__(NameList)
    samples.names.fill(reader, prefix)
    return samples


def _reopen_samples(tuple reopen_args, tuple pin, NameList names not None):
    cdef Samples samples = Samples.__new__(Samples)
    # A reader of its own, which is blind to later steps, so that all workers serve the same.
    samples.reader = (<Reader>_reopen(*reopen_args, pin[0])).pinned(pin)
    samples.names = names
    return samples


@cython.final
@cython.no_gc
@cython.collection_type("sequence")
cdef class Samples:
    """The newest value of each name, in the byte order of the names, from `Dataset.samples`.

    PyTorch's DataLoader takes it as it is. The list of names is fixed, also when the dataset is
    refreshed. A pickled one has the same names and values, whatever has been appended since.
    """

    cdef Reader reader
    cdef NameList names

    def __init__(self, *args, **kwargs):
        raise TypeMismatchError("Samples come from Dataset.samples")

    def __reduce__(self):
        pin = self.reader.pin(self.reader.step_count())
        return _reopen_samples, (self.reader.reopen_args, pin, self.names)

    def __repr__(self):
        return f"<stepwell.Samples: {self.names.count} of {quote(self.reader.path)}>"

    def __len__(self):
        return self.names.count

    def __getitem__(self, index):
        if isinstance(index, slice):
            return self.take(np.arange(*index.indices(self.names.count)))
        name = self.name(index)
        return open_array(self.reader, c.SW_NEWEST, name, True).get((), None, None, None)

    def __getitems__(self, indices):
        return self.take(indices)

    def __iter__(self):
        return map(self.__getitem__, range(self.names.count))

    def name(self, index):
        """Return the name of a sample. A negative index counts from the end."""
        try:
            number = operator.index(index)
        except TypeError:
            raise IndexingError(
                f"a sample goes by an integer, not by {quote(index)}; take() reads several"
            ) from None
        if not -self.names.count <= number < self.names.count:
            raise BoundsError(f"there are {self.names.count} samples, so none at index {number}")
        return self.names.at(number % self.names.count)

    def attrs(self, index):
        """Return the attributes of a sample, with its corrections, in a new dict.

        Unlike a read-only mapping, that can be pickled, as all that a loader's worker returns is.
        """
        return dict(open_array(self.reader, c.SW_NEWEST, self.name(index), True).attrs)

    def take(self, indices, out=None):
        """Return a list of samples, read as one batch. `indices` may also be a mask.

        With `out`, an array or a list of arrays, result i is stored in `out[i]`, and `out` is
        returned. Raises BoundsError, or as `Dataset.read_many` does.
        """
        return read_many(self.reader, c.SW_NEWEST, self.names_at(indices), (), None, None, out)

    cdef list names_at(self, indices):
        cdef Py_ssize_t count = self.names.count
        try:
            given = np.asarray(indices)
        except ValueError:  # ragged
            given = np.asarray(None)
        if given.dtype == bool and given.shape == (count,):
            given = np.flatnonzero(given)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise IndexingError(
                f"indices must be a list of integers, or a mask of {count} bools, not "
                f"{quote(indices)}"
            )
        return [
            self.names.at(<Py_ssize_t>index) if 0 <= index < count else self.name(index)
            for index in given.tolist()
        ]


Sequence.register(Samples)
