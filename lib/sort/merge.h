/* Streams of (key, body) records in key order, and their merge.
 *
 * A source shows only its next key. A body is read when its record's turn comes, so a merge holds
 * one large record at a time however many sources it has. */
#ifndef SWI_MERGE_H
#define SWI_MERGE_H

#include "base/bytes.h"

typedef struct swi_source swi_source;
struct swi_source {
    /* Sets `window` to more bytes, or leaves it empty at the end. */
    sw_status (*refill)(swi_source *source, sw_error *error);
    sw_string window;
    uint64_t tag; /* not used by the merge */

    sw_string key;
    uint64_t body_size;
    swi_bytes key_copy;
    size_t order;
};

/* Reads raw bytes that come before the records. */
sw_status swi_source_read(swi_source *source, void *target, size_t size, sw_error *error);

/* All zero is empty. Equal keys come in the order in which their sources were added. */
typedef struct swi_merge {
    /* The current record, valid until the next call; `source` is NULL at the end. */
    swi_source *source;
    sw_string key, body;

    swi_bytes heap, body_copy;
    size_t added;
} swi_merge;

void swi_merge_clear(swi_merge *merge);
sw_status swi_merge_add(swi_merge *merge, swi_source *source, sw_error *error);

/* Moves to the first or the next record. */
sw_status swi_merge_next(swi_merge *merge, sw_error *error);

void swi_merge_free(swi_merge *merge);

#endif
