/* How one rank's data gets into its shard: at once, or through a buffer.
 *
 * The ranks of a shard are on one node and share a counter of its size. Advancing the counter
 * reserves space, so any of them can write at any time without the others. What is still in the
 * buffer at the end of a small step goes to the aggregator instead, as the round's inline data.
 *
 * Under `async`, a background thread writes from the start of the buffer, which must not move
 * meanwhile. */
#ifndef SWI_SHARD_H
#define SWI_SHARD_H

#include <stdatomic.h>

#include "agree/agreement.h"
#include "exec/queue.h"
#include "native/write/commit.h"
#include "native/write/encoder.h"

#define SWI_NO_LEAP UINT64_MAX

/* The caller sets the first group of members and the encoder's seed, and zeroes the rest. */
typedef struct swi_shard {
    sw_agreement *agreement;
    sw_store_policy policy;
    uint64_t buffer_size;
    swi_segmented file;
    _Atomic uint64_t *end;
    _Atomic uint64_t *leap_from; /* while the shard ends here, the next bytes start a new segment */

    swi_bytes buffer;
    size_t lent;            /* bytes at its start that the background thread has */
    uint64_t charged;       /* the pending bytes that count against buffer_size */
    bool shrunk;            /* in this step, the buffer has given back its spare memory */
    bool uses_array_codecs; /* some block of this step does */

    swi_write_queue *background;   /* or NULL */
    swi_segmented background_file; /* the shard again, for its thread */
    uint64_t accepted_writes;      /* how many of its writes belong to accepted steps */
    bool broken;                   /* data of accepted steps may be lost */

    swi_encoder encoder;
    swi_bytes extents, column, details;
} swi_shard;

/* How many threads the encoder may compress on. */
unsigned swi_write_threads(const sw_settings *settings, int node_ranks);

sw_status swi_shard_open(swi_shard *shard, sw_access access, sw_error *error);

/* Where bytes go that follow `end`. */
static inline uint64_t swi_next_offset(const swi_shard *shard, uint64_t end) {
    uint64_t size = shard->file.segment_size;
    return size && end == *shard->leap_from ? swi_divide_up(end, size) * size : end;
}

sw_status swi_shard_put(swi_shard *shard, const sw_engine_put *put, sw_error *error);

/* Writes the buffered data, or hands it to the background thread. */
sw_status swi_shard_flush(swi_shard *shard, sw_error *error);

/* These are the `limit_records` and `prepare` of swi_participant. */
sw_status swi_shard_limit_records(swi_shard *shard, sw_error *error);
sw_status swi_shard_prepare(swi_shard *shard, swi_commit_plan plan, sw_status status,
                            sw_string *inline_data, sw_error *error);

static inline bool swi_shard_is_broken(const swi_shard *shard) {
    return shard->broken || swi_segmented_has_lost_writes(&shard->file);
}

/* Waits for the background thread, whatever becomes of its writes. */
void swi_shard_drain(swi_shard *shard);

/* Empties the buffer for the next step. */
void swi_shard_end_step(swi_shard *shard, bool accepted);

void swi_shard_free(swi_shard *shard);

#endif
