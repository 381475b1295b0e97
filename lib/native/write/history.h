/* What rank 0 asks of the steps that are already stored, so that it need not remember them. */
#ifndef SWI_HISTORY_H
#define SWI_HISTORY_H

#include "attributes/map.h"
#include "native/write/journal.h"

#define SWI_KNOWN_DAMAGE 64

/* All zero but `journal` is ready. */
typedef struct swi_history {
    swi_journal *journal;
    uint64_t unreadable[SWI_KNOWN_DAMAGE]; /* steps that searches met, each plus one; or 0 */
    uint64_t late_checked_at;              /* the step at which late attributes were last dropped */
} swi_history;

/* Where the joined rows of a name, which ends in a NUL, end in the first `steps` steps. */
sw_status swi_find_rows(swi_history *history, uint64_t steps, sw_string name, uint64_t *rows,
                        sw_error *error);

/* Removes from the dataset's attributes the late ones of variables that no kept step holds. All
 * steps must be committed. */
sw_status swi_drop_late_attributes(swi_history *history, swi_attr_map *map, sw_error *error);

/* The newest of the first `steps` steps in which a name can still be read, or SW_E_NO_VARIABLE. */
sw_status swi_find_step(swi_history *history, uint64_t steps, const char *name, uint64_t *step,
                        sw_error *error);

#endif
