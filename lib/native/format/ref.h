/* A reference to stored bytes. It carries their checksum, so a parent vouches for its child. */
#ifndef SWI_REF_H
#define SWI_REF_H

#include "base/bytes.h"

/* A size of 0 refers to nothing. */
typedef struct swi_ref {
    uint64_t offset, size, checksum;
} swi_ref;

static inline uint64_t swi_ref_end(swi_ref ref) {
    return ref.offset + ref.size;
}

static inline void swi_add_ref(swi_bytes *bytes, swi_ref ref) {
    swi_add_varint(bytes, ref.size);
    if (ref.size > 0) {
        swi_add_varint(bytes, ref.offset);
        swi_add_u64(bytes, ref.checksum);
    }
}

static inline swi_ref swi_take_ref(swi_parser *parser) {
    swi_ref ref = {.size = swi_take_at_most(parser, INT64_MAX)};
    if (ref.size > 0) {
        ref.offset = swi_take_at_most(parser, INT64_MAX);
        ref.checksum = swi_take_u64(parser);
    }
    return ref;
}

/* For bytes that passed their checksum and still make no sense. */
#define SWI_MALFORMED(error, what) SW_FAIL(error, SW_E_CORRUPT, "%s is malformed", what)

#endif
