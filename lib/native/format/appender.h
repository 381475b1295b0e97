/* Adds to the end of a file through a buffer, so that a small step costs one write. */
#ifndef SWI_APPENDER_H
#define SWI_APPENDER_H

#include "chunk/ref.h"
#include "native/format/segmented.h"

typedef struct swi_appender {
    swi_segmented *file;
    uint64_t seed;
    uint64_t offset; /* where the buffer goes */
    swi_bytes buffer;
} swi_appender;

static inline uint64_t swi_appender_end(const swi_appender *appender) {
    return appender->offset + appender->buffer.size;
}

/* `ref` may be NULL. */
sw_status swi_append(swi_appender *appender, sw_string bytes, swi_ref *ref, sw_error *error);

sw_status swi_appender_flush(swi_appender *appender, sw_error *error);

/* Goes on at `offset`. Buffered bytes before it stay if they lead up to it; all others are dropped.
 */
void swi_appender_restart(swi_appender *appender, uint64_t offset);

#endif
