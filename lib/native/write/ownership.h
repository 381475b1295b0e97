/* How rank 0 becomes a dataset's one writer, makes sure that it still is, and stops being it. */
#ifndef SWI_OWNERSHIP_H
#define SWI_OWNERSHIP_H

#include "native/write/journal.h"

/* Opens the journal's folder and header, creating them if need be, and takes the lock and the
 * claim. It changes nothing that a reader would see. */
sw_status swi_take_ownership(swi_journal *journal, sw_error *error);

/* Fails unless the path still leads to the journal's files, and no other writer has been at them.
 */
sw_status swi_check_ownership(swi_journal *journal, bool closing, sw_error *error);

/* Also after a failure. It deletes what never became the dataset: a replacement that did not take
 * the old one's place, or all that a failed open has created. */
void swi_release_ownership(swi_journal *journal);

#endif
