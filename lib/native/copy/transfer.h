/* Moves ranges of a dataset's files to another folder, on many threads. Each thread takes a unit at
 * a time, which lies within one segment of the target, and syncs it. Bytes that the source lacks
 * are passed over, since segments may be short or dropped; but not in a shard that has none. */
#ifndef SWI_TRANSFER_H
#define SWI_TRANSFER_H

#include "native/read/cache.h"

typedef struct swi_transfer {
    swi_dataset *source;
    const sw_file *folder; /* the target */
    const sw_claim *claim;
    swi_identity identity; /* the target's */
    unsigned threads;

    const swi_file_range *ranges; /* No segment may be in two. An empty one makes its file. */
    size_t count;
    bool mends; /* The target has the ranges already, but damaged. */

    /* Bytes from far away are fetched until two downloads agree. Only those of shards are not, from
     * the offset for their shard in this list on, because the caller will check them. */
    const swi_bytes *checked_from;

    /* Any of these may be NULL. `on_unit` tells how far the work has got, and how many bytes that
     * took; `on_mark` that all before an offset of some range is synced. The calls of each come in
     * turn. `beside` is other work, for one of the threads. */
    sw_status (*on_unit)(void *context, uint64_t covered, uint64_t sent, sw_error *error);
    sw_status (*on_mark)(void *context, size_t range, uint64_t offset, sw_error *error);
    sw_status (*beside)(void *context, sw_error *error);
    void *context;
} swi_transfer;

sw_status swi_transfer_run(const swi_transfer *transfer, sw_error *error);

#endif
