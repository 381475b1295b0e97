"""The calls on a C writer behind `Attributes`."""
cimport cython

from stepwell cimport _lib as c
from stepwell._guard cimport Guard
from stepwell._convert cimport name_text
from stepwell._elements cimport from_memory, take_attributes
from stepwell._buffer cimport take_attribute

from functools import partial

from stepwell._errors import Error


cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()


@cython.final
cdef class AttributeStore:
    cdef Guard guard
    cdef object holder  # the Writer or Variable, which must stay alive
    cdef object variable  # its name, or None for the dataset
    cdef c.sw_variable handle

    cdef const c.sw_variable *owner(self) noexcept:
        return NULL if self.variable is None else &self.handle

    def snapshot(self, bint typed=False):
        cdef c.sw_error error
        cdef c.sw_attributes *attributes = NULL
        cdef c.sw_writer *writer = self.guard.enter()
        status = c.sw_writer_attributes(writer, self.owner(), &attributes, &error)
        self.guard.leave(status, &error)
        return take_attributes(attributes, self.variable is None, typed)

    def count(self):
        cdef c.sw_error error
        cdef size_t count = 0
        cdef c.sw_writer *writer = self.guard.enter()
        status = c.sw_writer_attribute_count(writer, self.owner(), &count, &error)
        self.guard.leave(status, &error)
        return count

    def find(self, name, bint wants_value):
        """Return the value, or only True, or None if there is no such attribute."""
        cdef c.sw_error error
        cdef const c.sw_attribute *item = NULL
        cdef const char *text
        try:
            text = name_text(name)
        except Error:
            return None
        cdef c.sw_writer *writer = self.guard.enter()
        status = c.sw_writer_attribute(writer, self.owner(), text, &item, &error)
        # The value must be copied before leaving, and no destructor may call the writer meanwhile.
        cdef bint was_collecting = PyGC_Disable()
        try:
            if not item:
                return None
            return from_memory(item.type, item.ndim, item.shape, item.data) if wants_value else True
        finally:
            if was_collecting:
                PyGC_Enable()
            self.guard.leave(status, &error)

    def set(self, name, value):
        cdef c.sw_error error
        cdef c.sw_attribute attribute
        cdef Guard guard = self.guard
        try:
            _owner = take_attribute(name, value, &attribute)
        except Error as refusal:
            raise guard.locate(refusal, self.variable) from None
        cdef c.sw_writer *writer = guard.enter()
        guard.leave(c.sw_set_attribute(writer, self.owner(), &attribute, &error), &error)
        if guard.step_is_deferred():
            guard.deferred.repeat(partial(self.set, name, self.find(name, True)))

    def remove(self, name):
        cdef c.sw_error error
        cdef Guard guard = self.guard
        cdef const char *text = name_text(name)
        cdef c.sw_writer *writer = guard.enter()
        guard.leave(c.sw_remove_attribute(writer, self.owner(), text, &error), &error)
        if guard.step_is_deferred():
            guard.deferred.repeat(partial(self.remove, name))


cdef object open_store(Guard guard, object holder, object name, const c.sw_variable *handle):
    cdef AttributeStore store = AttributeStore.__new__(AttributeStore)
    store.guard, store.holder, store.variable = guard, holder, name
    if handle:
        store.handle = handle[0]
    return store
