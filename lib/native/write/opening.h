/* How rank 0, once it owns a dataset, works out what to keep, and only then changes it. */
#ifndef SWI_OPENING_H
#define SWI_OPENING_H

#include "native/write/journal.h"

/* What a new writer learns of the dataset, beyond what is in its journal. */
typedef struct swi_recovered {
    uint64_t lost_steps, floor;
    uint64_t last_step_end; /* in the catalog */
    bool takes_steps_back;
    swi_bytes attributes; /* the dataset's, as a set */
} swi_recovered;

/* A replacement needs no sync until it takes the old dataset's place. */
static inline bool swi_opens_durably(const swi_journal *journal) {
    return journal->settings->sync != SW_SYNC_NONE && !journal->will_replace;
}

/* Leaves the journal ready for a commit on at least `shards` shards. The caller frees the
 * recovered, also after a failure. */
sw_status swi_open_dataset(swi_journal *journal, uint64_t shards, swi_recovered *recovered,
                           sw_error *error);

/* In recovery.c. Sets the journal's header, steps, catalog_end and shard_ends for an append, and
 * readies the files for that. An append that is refused has changed none. */
sw_status swi_recover(swi_journal *journal, swi_recovered *recovered, sw_error *error);

#endif
