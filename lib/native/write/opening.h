/* How rank 0 takes a dataset over: it locks it, works out what to keep, and only then changes it.
 */
#ifndef SWI_OPENING_H
#define SWI_OPENING_H

#include "native/write/journal.h"

/* What a new writer learns of the dataset, beyond what is in its journal. */
typedef struct swi_inheritance {
    uint64_t lost_steps, floor;
    uint64_t last_step_end; /* in the catalog */
    bool takes_steps_back;
    swi_bytes attributes; /* the dataset's, as a set */
} swi_inheritance;

/* Opens `folder`, and leaves the journal ready for a commit on at least `shards` shards. The caller
 * frees all three, also after a failure. */
sw_status swi_open_dataset(const sw_engine_setup *setup, uint64_t shards, swi_file *folder,
                           swi_journal *journal, swi_inheritance *inheritance, sw_error *error);

/* In recovery.c. Sets the journal's header, steps, catalog_end and shard_ends to what an append
 * keeps, and changes no file. */
sw_status swi_recover(const sw_engine_setup *setup, swi_journal *journal,
                      swi_inheritance *inheritance, sw_error *error);

#endif
