"""The calls on a C writer behind `Attributes`."""
cimport cython

from stepwell cimport _lib as c
from stepwell._channel cimport Channel
from stepwell._convert cimport from_memory, name_text, take_attributes
from stepwell._payload cimport take_attribute

from functools import partial

from stepwell._errors import Error


cdef extern from "Python.h":
    int PyGC_Disable()
    int PyGC_Enable()


@cython.final
cdef class AttributeStore:
    cdef Channel channel
    cdef object holder  # the Writer or Variable, which must stay alive
    cdef object variable  # its name, or None for the dataset
    cdef c.sw_variable handle

    cdef const c.sw_variable *owner(self) noexcept:
        return NULL if self.variable is None else &self.handle

    def snapshot(self):
        cdef c.sw_error error
        cdef c.sw_attributes *attributes = NULL
        cdef c.sw_writer *writer = self.channel.enter()
        status = c.sw_writer_attributes(writer, self.owner(), &attributes, &error)
        self.channel.leave(status, &error)
        return take_attributes(attributes, self.variable is None)

    def count(self):
        cdef c.sw_error error
        cdef size_t count = 0
        cdef c.sw_writer *writer = self.channel.enter()
        status = c.sw_writer_attribute_count(writer, self.owner(), &count, &error)
        self.channel.leave(status, &error)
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
        cdef c.sw_writer *writer = self.channel.enter()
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
            self.channel.leave(status, &error)

    def set(self, name, value):
        cdef c.sw_error error
        cdef c.sw_attribute attribute
        cdef Channel channel = self.channel
        try:
            _payload = take_attribute(name, value, &attribute)
        except Error as refusal:
            raise channel.locate(refusal, self.variable) from None
        cdef c.sw_writer *writer = channel.enter()
        channel.leave(c.sw_set_attribute(writer, self.owner(), &attribute, &error), &error)
        if channel.owes():
            channel.roll_call.repeat(partial(self.set, name, self.find(name, True)))

    def remove(self, name):
        cdef c.sw_error error
        cdef Channel channel = self.channel
        cdef const char *text = name_text(name)
        cdef c.sw_writer *writer = channel.enter()
        channel.leave(c.sw_remove_attribute(writer, self.owner(), text, &error), &error)
        if channel.owes():
            channel.roll_call.repeat(partial(self.remove, name))


cdef object open_store(Channel channel, object holder, object name, const c.sw_variable *handle):
    cdef AttributeStore store = AttributeStore.__new__(AttributeStore)
    store.channel, store.holder, store.variable = channel, holder, name
    if handle:
        store.handle = handle[0]
    return store
