/* Rank 0's count of the rows of joined variables. It remembers those of recent steps, and finds any
 * other again on disk, so that names used once cost no memory. */
#ifndef SWI_TALLY_H
#define SWI_TALLY_H

#include "base/map.h"
#include "native/write/journal.h"

#define SWI_KNOWN_DAMAGE 64

/* All zero is empty. */
typedef struct swi_tally {
    swi_journal *journal; /* NULL if nothing is stored */
    swi_map counts;
    size_t weight, kept_weight; /* now, and after the last sweep */

    uint64_t unreadable[SWI_KNOWN_DAMAGE]; /* steps that searches met, each plus one; or 0 */

    /* The step that is being made. */
    uint64_t step, committed_steps;
    uint32_t names;
    swi_bytes first_rows; /* a record for each name, with a uint64_t as its body */
    struct swi_row_count *touched;
} swi_tally;

void swi_tally_begin(swi_tally *tally, uint64_t step, uint64_t committed_steps);

/* Numbers the step's rows of one name, which ends in a NUL, from *first_row on or later. */
sw_status swi_tally_add(swi_tally *tally, sw_string name, uint64_t rows, uint64_t *first_row,
                        sw_error *error);

/* Keeps or undoes what was added since the last such call. */
void swi_tally_conclude(swi_tally *tally, bool accepted);

void swi_tally_free(swi_tally *tally);

#endif
