from stepwell._reader cimport Reader


cdef object open_series(Reader reader, object name)
