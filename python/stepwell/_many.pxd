from libc.stdint cimport uint64_t

from stepwell._reader cimport Reader


cdef object read_many(Reader reader, uint64_t step, names, key, keys, fill, out)
