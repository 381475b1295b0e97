/* What an aggregator adds to its shard in a round, with one write: its ranks' inline data, and
 * their long lists of blocks. All its ranks are in the round by then, so the end of the shard is
 * its own.
 *
 * A variable's blocks in one shard are listed as items. A short list goes into the catalog as it
 * is. A long one goes into the shard in pages, each summed up by an item of the next level, until a
 * short list is left. */
#ifndef SWI_AGGREGATOR_H
#define SWI_AGGREGATOR_H

#include "native/write/shard.h"

/* All zero but `shard` and `tail`, which appends to it, and `accepted_end`. */
typedef struct swi_aggregator {
    swi_shard *shard;
    swi_appender tail;
    uint64_t accepted_end;            /* of the shard, after the last step that was accepted */
    uint64_t last_end, small_commits; /* of the shard; and how many in a row added little to it */

    unsigned height; /* the highest level that has items */
    uint64_t top_count;
    swi_bytes levels[SWI_MAX_ITEM_LEVEL + 1];
} swi_aggregator;

/* These are the calls of swi_participant on an aggregator. */
sw_status swi_aggregator_begin(swi_aggregator *self, swi_commit_plan plan, sw_error *error);
sw_status swi_aggregator_add_block(swi_aggregator *self, sw_string description, uint64_t rank,
                                   bool first, const swi_block_record *block, sw_error *error);
sw_status swi_aggregator_end_blocks(swi_aggregator *self, sw_string description, sw_string *items,
                                    sw_error *error);
sw_status swi_aggregator_write(swi_aggregator *self, swi_commit_plan plan, uint64_t *end,
                               sw_error *error);

/* Keeps the step's space, or gives it back. For the latter, no rank of the shard may be writing. */
/* Places a rank's inline data. */
sw_status swi_aggregator_add_inline(swi_aggregator *self, sw_string data, uint64_t *offset,
                                    sw_error *error);

/* Under retain_steps, makes the next step start a new segment if this one has grown enough to be
 * worth deleting by itself. `step_size` is what a step adds to the shard. */
void swi_aggregator_plan_leap(swi_aggregator *self, uint64_t step_size);

static inline bool swi_aggregator_will_leap(const swi_aggregator *self) {
    return *self->shard->leap_from == swi_appender_end(&self->tail);
}

/* After swi_aggregator_write: whether another step like this one would start a new segment. */
static inline bool swi_aggregator_will_roll(const swi_aggregator *self) {
    const swi_segmented *file = self->tail.file;
    uint64_t added = swi_appender_end(&self->tail) - self->accepted_end;
    return file->bulk->retain_steps > 0 && added > 0 &&
           (swi_aggregator_will_leap(self) || added >= file->segment_size);
}

void swi_aggregator_accept(swi_aggregator *self);
void swi_aggregator_roll_back(swi_aggregator *self);

void swi_aggregator_free(swi_aggregator *self);

#endif
