/* Keeps the name index up with a writer, by reading back the catalog.
 *
 * When enough new names have been committed it cuts a run from them. Four runs of one tier merge
 * into one of the next, a slice with each commit, so that no step waits for a whole merge. The
 * index is only ever behind, never wrong: a failure here costs readers time and nothing else. Steps
 * that are too damaged to tell their names are listed as such, for lookups to try again. */
#ifndef SWI_INDEXER_H
#define SWI_INDEXER_H

#include "native/read/dataset.h"

typedef struct swi_indexer swi_indexer;

/* Takes over the index of the first `steps` steps, and removes what it says of later ones. It
 * borrows `path` and `folder`. */
sw_status swi_indexer_open(const char *path, const sw_file *folder, const swi_header *header,
                           uint64_t steps, swi_indexer **indexer, sw_error *error);

/* After a commit. `names` and `name_bytes` are those of the step if it starts a streak. */
void swi_indexer_note(swi_indexer *indexer, uint64_t steps, bool starts_streak, uint64_t names,
                      uint64_t name_bytes);

/* Once the header has dropped the steps before `first_step`. */
void swi_indexer_drop(swi_indexer *indexer, uint64_t first_step);

/* For the writer's other looks at what it has committed. */
swi_dataset *swi_indexer_dataset(const swi_indexer *indexer);

/* Covers the first `steps` steps and ends all merges. */
sw_status swi_indexer_finish(swi_indexer *indexer, uint64_t steps, bool durable, sw_error *error);

void swi_indexer_free(swi_indexer *indexer);

#endif
