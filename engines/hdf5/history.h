/* The dataset's attributes from step to step.
 *
 * The root group shows the newest. A step that changes any holds the changes and points to the last
 * such step. Once that chain costs more to read than all the attributes would, a step holds them
 * all and ends it. So neither the file nor a look-up grows with the square of the steps. */
#ifndef HDF5_HISTORY_H
#define HDF5_HISTORY_H

#include "changes.h"
#include "metadata.h"

typedef sw_status (*step_opener)(void *context, uint64_t number, stored_step *step,
                                 sw_error *error);

/* Fills the empty *changes with those after step `since` and up to `changed_step`. If the chain
 * ends without passing `since`, they are all the attributes instead. */
sw_status history_changes(uint64_t since, uint64_t changed_step, step_opener open, void *context,
                          buffer *changes, bool *are_all, sw_error *error);

/* Turns the record of the step before into that of step `number`. If the step is to hold not
 * **changes but all `attributes`, the result of them, it points *changes there. */
sw_status history_extend(step_record *record, uint64_t number, const buffer **changes,
                         attribute_set *attributes, sw_error *error);

/* Applies the changes to the root group's attributes. */
sw_status history_write_to_root(hid_t file, const buffer *changes, sw_error *error);

/* Takes the attributes off the root group. */
sw_status history_remove_from_root(hid_t file, const buffer *attributes, sw_error *error);

#endif
