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

/* It takes the room of this many varints. */
#define SWI_REF_VARINTS 3

static inline char *swi_put_ref(char *at, swi_ref ref) {
    at = swi_put_varint(at, ref.size);
    return ref.size == 0
               ? at
               : swi_put(swi_put_varint(at, ref.offset), &ref.checksum, sizeof ref.checksum);
}

static inline void swi_add_ref(swi_bytes *bytes, swi_ref ref) {
    char *at = swi_begin_record(bytes, SWI_REF_VARINTS, 0);
    if (at)
        swi_end_record(bytes, swi_put_ref(at, ref));
}

static inline swi_ref swi_take_ref(swi_parser *parser) {
    swi_ref ref = {.size = swi_take_at_most(parser, INT64_MAX)};
    if (ref.size > 0) {
        ref.offset = swi_take_at_most(parser, INT64_MAX);
        ref.checksum = swi_take_u64(parser);
    }
    return ref;
}

#endif
