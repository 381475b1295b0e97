/* Strings and byte strings on their way to and from HDF5.
 *
 * HDF5 ends a string at a NUL, so a NUL is stored as C0 80, which UTF-8 never holds. */
#ifndef HDF5_TEXTS_H
#define HDF5_TEXTS_H

#include "types.h"

#define ESCAPED_NUL "\xc0\x80"

/* HDF5 keeps a length in 32 bits, and escapes can double it. */
#define MAX_TEXT_BYTES (((size_t)1 << 31) - 1)

/* Fills `packed` with what HDF5 writes, which may point into the strings. */
sw_status texts_pack(sw_type type, const sw_string *strings, size_t count, buffer *packed,
                     sw_error *error);

/* Elements that HDF5 has read. All zero is empty. */
typedef struct texts {
    const element_type *element;
    size_t count;
    buffer raw; /* for HDF5 to read into */
} texts;

/* Drops what was there and makes room. */
sw_status texts_prepare(texts *self, const element_type *element, size_t count, sw_error *error);

/* Undoes escapes in place, so it is called once for each element. */
sw_string texts_take(texts *self, size_t index);

void texts_free(texts *self);

#endif
