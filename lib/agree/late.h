/* Late attributes are changes to a variable's attributes that came after the last step that holds
 * it. They are kept among the dataset's attributes, `map`, in one entry for each variable. All
 * changes to the map are staged. */
#ifndef SWI_LATE_H
#define SWI_LATE_H

#include "agree/live_values.h"
#include "attributes/map.h"

/* The newest step that holds a name. */
typedef struct swi_last_step {
    uint64_t timestamp;                /* 0 if it is not known */
    const swi_live_values *attributes; /* NULL likewise */
} swi_last_step;

/* Adds those of SWI_LATE_CHANGES whose definitions described that step. If the dataset has no room,
 * *rejected_attribute names one of them. */
sw_status swi_late_add(swi_attr_map *map, sw_string variable, sw_string changes, swi_last_step last,
                       uint64_t *rejected_attribute, sw_error *error);

/* For a variable that a step holds again, or that no kept step holds. */
sw_status swi_late_clear(swi_attr_map *map, sw_string variable, sw_error *error);

#endif
