/* Strings as other programs find them, in HDF5's global heap. It has no checksums, and HDF5 can
 * crash or hang on a damaged one. So HDF5 is asked only where a string is, and this reads it. */
#ifndef HDF5_HEAP_H
#define HDF5_HEAP_H

#include "driver.h"

typedef struct __attribute__((packed)) heap_reference {
    uint32_t size;
    uint64_t collection;
    uint32_t index;
} heap_reference;

typedef struct heap {
    const journaled_file *bytes;
    uint64_t base;        /* of HDF5's addresses */
    hid_t reference_type; /* reads a variable-length element as a heap_reference */
    buffer window;        /* the first bytes of the collection that was used last */
    uint64_t start, end;  /* of that collection */
    uint64_t cursor;      /* the object found last */
    uint64_t at, left;    /* what of the string is yet to be matched */
} heap;

/* Only one may be open at a time. It needs closing also after a failure. */
sw_status heap_open(const hdf5_file *file, heap *self, sw_error *error);
void heap_close(heap *self);

/* These two clear *is_same if the string is not there, or does not go on with `text`. A string has
 * been matched to its end when `left` is 0. */
sw_status heap_seek(heap *self, heap_reference string, bool *is_same, sw_error *error);
sw_status heap_match(heap *self, sw_type type, sw_string text, bool *is_same, sw_error *error);

#endif
