/* Keeps the name index up to date with a writer, by reading the catalog back.
 *
 * The index is log-structured. Once enough new names are committed, they are sorted into a new run.
 * Four runs of one tier are merged into one of the next, a little with each commit, so that no step
 * waits for a whole merge. The index may be behind but is never wrong, so a failure here only costs
 * readers time. Steps that are too damaged to give their names are listed under SWI_LOST_NAMES, so
 * that lookups try them again. */
#ifndef SWI_INDEXER_H
#define SWI_INDEXER_H

#include "native/read/cache.h"

typedef struct swi_indexer swi_indexer;

/* Takes over the index of the first `steps` steps, and removes what it says of later ones. It
 * borrows `path` and `folder`. */
sw_status swi_indexer_open(const char *path, const sw_file *folder, const swi_header *header,
                           uint64_t steps, swi_indexer **indexer, sw_error *error);

/* Does the work that is due after a commit. `names` and `name_bytes` describe the step, and count
 * only if it starts a streak. */
void swi_indexer_note(swi_indexer *indexer, uint64_t steps, bool starts_streak, uint64_t names,
                      uint64_t name_bytes);

/* Forgets the steps before `first_step`, once the header has dropped them. */
void swi_indexer_drop(swi_indexer *indexer, uint64_t first_step);

/* The indexer's reader, which the writer also uses for its other reads of committed steps. */
swi_dataset *swi_indexer_dataset(const swi_indexer *indexer);

/* Covers the first `steps` steps and ends all merges. */
sw_status swi_indexer_finish(swi_indexer *indexer, uint64_t steps, bool durable, sw_error *error);

void swi_indexer_free(swi_indexer **indexer);

#endif
