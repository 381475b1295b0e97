/* retain_steps: rank 0 notes where the joined rows of old steps end, drops those steps in the
 * header, and then deletes the segments that only they used. A crash before that leaves files that
 * the next drop deletes. */
#ifndef SWI_RETENTION_H
#define SWI_RETENTION_H

#include "native/write/journal.h"

bool swi_has_steps_to_drop(const swi_journal *journal);

/* A drop costs a sync, so it waits until some file has gone on to a new segment. */
static inline bool swi_drop_is_due(const swi_journal *journal) {
    return journal->rolled && swi_has_steps_to_drop(journal);
}

/* All steps must be committed and synced. */
sw_status swi_drop_steps(swi_journal *journal, sw_error *error);

/* Fills journal->dropped_rows, unless that is done. */
sw_status swi_load_dropped_rows(swi_journal *journal, sw_error *error);

/* Keeps the row numbers of some steps from being given again: of the oldest, which are about to be
 * dropped, or of those after the journal's last. The header has yet to be written. */
sw_status swi_keep_rows(swi_cache *cache, swi_journal *journal, uint64_t first, uint64_t end,
                        sw_error *error);

#endif
