/* The values that the ranks' live definitions of one variable have for its attributes.
 *
 * Each value counts the definitions that have it and ends with the last of them, so no attribute
 * outlives the definitions that set it. Of a name's values, the one that was set last is in force.
 * All changes are staged until the round is concluded, and cost the same however many names there
 * are. */
#ifndef SWI_LIVE_VALUES_H
#define SWI_LIVE_VALUES_H

#include "base/map.h"

/* How many more definitions have the value with this digest. Sums wrap, so it may be negative. */
typedef struct swi_value_count {
    uint64_t name_hash, digest, added;
} swi_value_count;

/* These add to a list of counts: one more for each value in a set of changes, and one less for each
 * in a set of digests. */
void swi_count_set(swi_bytes *counts, sw_string changes);
void swi_count_released(swi_bytes *counts, sw_string digests);

/* Shortens a list of counts by summing those of one value. */
void swi_sum_counts(swi_bytes *counts);

/* All zero is empty. Each name is in one of the two lists. */
typedef struct swi_live_values {
    swi_map names;
    struct swi_live_name *stored;  /* the value in force is that of the variable's newest step */
    struct swi_live_name *changed; /* the others; those that this round has touched come first */
} swi_live_values;

/* A changed value comes into force, for this round even if no definition has it, and a removal
 * hides all values of its name. */
sw_status swi_live_update(swi_live_values *values, sw_string changes, sw_string counts,
                          sw_error *error);

/* For a step that holds the variable: notes that it stores the values in force. Adds their growth
 * to *set_size, and returns the size of the changes since the step that held it before. */
size_t swi_live_store(swi_live_values *values, size_t *set_size);

/* After that, replaces *set by all attributes of the step, or by only those changes. */
sw_status swi_live_encode(const swi_live_values *values, bool only_changes, swi_bytes *scratch,
                          swi_bytes *set, sw_error *error);

/* Whether the newest committed step has this value. An empty one stands for none. */
bool swi_live_has_stored(const swi_live_values *values, sw_string name, sw_string value);

/* Keeps or undoes what is staged. */
void swi_live_conclude(swi_live_values *values, bool committed);

void swi_live_free(swi_live_values *values);

#endif
