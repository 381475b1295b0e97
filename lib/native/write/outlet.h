/* A rank's way to its shard, and the buffer in front of it.
 *
 * The ranks of a shard are on one node and share a counter of its size. Advancing that reserves
 * space, so any of them can write at any time without the others.
 *
 * With a pump, the start of the buffer is on loan to it, and the buffer must not move meanwhile. */
#ifndef SWI_OUTLET_H
#define SWI_OUTLET_H

#include <stdatomic.h>

#include "native/write/pump.h"

typedef struct swi_outlet {
    swi_segmented shard; /* while it is closed, bytes are counted and dropped */
    _Atomic uint64_t *shard_end;
    swi_pump *pump; /* or NULL */

    uint64_t buffer_size;
    swi_bytes buffer;
    size_t lent;
} swi_outlet;

/* The caller has said in outlet->shard which file it is, and has set its end. */
sw_status swi_outlet_open(swi_outlet *outlet, sw_access access, sw_error *error);

/* What is in the buffer and has no place in the shard yet. */
static inline sw_string swi_outlet_pending(const swi_outlet *outlet) {
    const swi_bytes *buffer = &outlet->buffer;
    return (sw_string){buffer->data ? buffer->data + outlet->lent : "",
                       buffer->size - outlet->lent};
}

/* Comes before adding up to `size` bytes to the buffer. This is where a slow disk holds the caller
 * back. */
sw_status swi_outlet_make_room(swi_outlet *outlet, size_t size, sw_error *error);

/* Frees the part of the buffer that is not pending. */
sw_status swi_outlet_shrink(swi_outlet *outlet, sw_error *error);

/* Writes the pending bytes, or hands them to the pump, and tells where they go. */
sw_status swi_outlet_flush(swi_outlet *outlet, uint64_t *offset, sw_error *error);

/* Writes at once, past the buffer. */
sw_status swi_outlet_write(swi_outlet *outlet, sw_string first, sw_string second, uint64_t *offset,
                           sw_error *error);

/* A mark stands for all that has been flushed so far; waiting for mark 0 only asks for failures. */
static inline uint64_t swi_outlet_mark(const swi_outlet *outlet) {
    return outlet->pump ? swi_pump_count(outlet->pump) : 0;
}

static inline sw_status swi_outlet_wait(swi_outlet *outlet, uint64_t mark, sw_error *error) {
    return outlet->pump ? swi_pump_wait(outlet->pump, mark, error) : SW_OK;
}

void swi_outlet_drop_pending(swi_outlet *outlet);
void swi_outlet_free(swi_outlet *outlet);

#endif
