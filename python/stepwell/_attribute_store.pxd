from stepwell._channel cimport Channel
from stepwell._lib cimport sw_variable


cdef object open_store(Channel channel, object holder, object name, const sw_variable *handle)
