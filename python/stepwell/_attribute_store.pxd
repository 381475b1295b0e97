from stepwell._guard cimport Guard
from stepwell._lib cimport sw_variable


cdef object open_store(Guard guard, object holder, object name, const sw_variable *handle)
