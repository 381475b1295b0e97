/* Mode SW_REPLACE over a dataset, which stays whole until the new one has something to show.
 *
 * The new dataset grows beside it, in files with a prefix and under `header.new`. Renaming that to
 * `header` replaces the dataset in one stroke. The other files then take their plain names, and
 * until the header says that they all have, readers look for each under both. */
#ifndef SWI_REPLACEMENT_H
#define SWI_REPLACEMENT_H

#include "native/write/journal.h"

/* Turns the journal, whose header has the new identity, to the new files. */
sw_status swi_replacement_begin(swi_journal *journal, sw_error *error);

/* Once all that the new header vouches for is synced. */
sw_status swi_replacement_commit(swi_journal *journal, sw_error *error);

/* Finishes a replacement whose writer died after the stroke, and deletes any other. */
sw_status swi_replacement_tidy(swi_journal *journal, sw_error *error);

#endif
