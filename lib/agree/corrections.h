/* Rank 0's check that a correction names a variable of the dataset. A misspelt name would otherwise
 * leave the data that was to go in place, with no word. */
#ifndef SWI_AGREE_CORRECTIONS_H
#define SWI_AGREE_CORRECTIONS_H

#include "base/bytes.h"

#define SWI_RECENT_NAMES 256

/* The last names of accepted steps and of the open one, which no lookup finds before their commit.
 * All zero is empty. */
typedef struct swi_recent_names {
    uint64_t count;
    uint64_t complete_from; /* no name of this or a later step is forgotten */
    struct {
        uint64_t hash, step;
    } names[SWI_RECENT_NAMES];
} swi_recent_names;

/* As `newest_step` of sw_observer. */
typedef sw_status (*swi_step_lookup)(void *self, const char *name, uint64_t *step, sw_error *error);

void swi_note_name(swi_recent_names *recent, sw_string name, uint64_t step);

/* Checks a marker, which sorts after nearly all other names. `committed` is the number of steps
 * that `look_up` knows. Where it cannot tell, the correction passes. */
sw_status swi_check_marker(const swi_recent_names *recent, const char *marker, uint64_t committed,
                           swi_step_lookup look_up, void *self, sw_error *error);

#endif
