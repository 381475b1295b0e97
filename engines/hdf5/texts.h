/* Strings and sequences on their way to and from HDF5, alone or in records. */
#ifndef HDF5_TEXTS_H
#define HDF5_TEXTS_H

#include "types.h"

/* HDF5 ends a string at a NUL, so a NUL is stored as C0 80, which UTF-8 never holds. */
#define ESCAPED_NUL "\xc0\x80"

/* HDF5 keeps a length in 32 bits, and escapes can double it. */
#define MAX_TEXT_BYTES (((size_t)1 << 31) - 1)

/* Fills `packed` with what HDF5 writes for elements that hold text. It may point into theirs. */
sw_status texts_pack(const element_type *element, const void *elements, size_t count,
                     buffer *packed, sw_error *error);

/* Elements that HDF5 has read. All zero is empty. */
typedef struct texts {
    const element_type *element;
    size_t count;
    buffer raw;      /* for HDF5 to read into */
    buffer unpacked; /* the same elements as the library has them, after texts_unpack */
    bool is_utf8;    /* then, whether all of SW_STRING are */
} texts;

/* Drops what was there and makes room. */
sw_status texts_prepare(texts *self, const element_type *element, size_t count, sw_error *error);

/* For elements that hold text. It undoes escapes in place, so it is called once after a read. */
sw_status texts_unpack(texts *self, sw_error *error);

void texts_free(texts *self);

#endif
