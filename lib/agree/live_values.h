/* Rank 0's record of the attribute values that the live definitions of one variable have, on all
 * ranks together.
 *
 * Each value is reference-counted by those definitions, so no attribute outlives the definitions
 * that set it. If a name has several values, the one that was set last is current. A round's
 * changes are staged until swi_live_conclude, and cost the same however many names there are. */
#ifndef SWI_LIVE_VALUES_H
#define SWI_LIVE_VALUES_H

#include <sys/queue.h>

#include "base/map.h"

/* A change to the reference count of the value with this digest. `added` wraps around, so it can
 * stand for a negative number. */
typedef struct swi_value_count {
    uint64_t name_hash, digest, added;
} swi_value_count;

/* These append to an array of swi_value_count: +1 for each value in a set of changes, and -1 for
 * each in a set of digests. */
void swi_count_set(swi_bytes *counts, sw_string changes);
void swi_count_released(swi_bytes *counts, sw_string digests);

/* Shortens such an array by summing the counts of each value. */
void swi_sum_counts(swi_bytes *counts);

/* All zero is empty. Each name is in one of the two lists. */
typedef struct swi_live_values {
    swi_map names;
    LIST_HEAD(, swi_live_name) stored;  /* the variable's newest step has their current value */
    LIST_HEAD(, swi_live_name) changed; /* the others, led by those that this round has touched */
} swi_live_values;

/* Applies a set of changes, and then an array of counts. A changed value becomes current, and stays
 * so for this round even if no definition refers to it. A removal hides all values of its name. */
sw_status swi_live_update(swi_live_values *values, sw_string changes, sw_string counts,
                          sw_error *error);

/* Notes that the open step contains the variable, and so stores the current values. Updates
 * *set_size, the encoded size of all of them, and returns the encoded size of the changes since the
 * last step that contained the variable. */
size_t swi_live_store(swi_live_values *values, size_t *set_size);

/* Encodes into *set what swi_live_store noted: all attributes, or only the changes. */
sw_status swi_live_encode(const swi_live_values *values, bool only_changes, swi_bytes *scratch,
                          swi_bytes *set, sw_error *error);

/* Whether the newest committed step gives the name this value. An empty value asks whether that
 * step lacks the name. */
bool swi_live_has_stored(const swi_live_values *values, sw_string name, sw_string value);

/* Keeps or undoes what is staged. */
void swi_live_conclude(swi_live_values *values, bool committed);

void swi_live_free(swi_live_values *values);

#endif
