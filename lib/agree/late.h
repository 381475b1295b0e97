/* Late attributes are changes to a variable's attributes that were made after the last step that
 * contains it. No step stores them, so they are kept in `map`, the dataset's attributes, as one
 * entry for each variable (attributes/late_entry.h). Both calls stage their changes to the map. */
#ifndef SWI_LATE_H
#define SWI_LATE_H

#include "agree/live_values.h"
#include "attributes/map.h"

/* Adds SWI_LATE_CHANGES to the variable's entry. `last_step` is the timestamp of the newest step
 * that contains the variable, and `stored` has that step's attributes; they are 0 and NULL if
 * unknown. A change counts only if that step used the definition that made it. If the dataset has
 * no room, *rejected_attribute identifies one of the changes. */
sw_status swi_late_add(swi_attr_map *map, sw_string variable, sw_string changes, uint64_t last_step,
                       const swi_live_values *stored, uint64_t *rejected_attribute,
                       sw_error *error);

/* Removes the entry of a variable that a step contains again, or that no kept step contains. */
sw_status swi_late_clear(swi_attr_map *map, sw_string variable, sw_error *error);

#endif
