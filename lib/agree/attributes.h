/* Rank 0's knowledge of the attributes in force: those of the dataset, and those of each variable
 * that some rank still has defined. Ranks therefore send only changes.
 *
 * A round's changes are staged until swi_tracker_conclude keeps or undoes them. */
#ifndef SWI_AGREE_ATTRIBUTES_H
#define SWI_AGREE_ATTRIBUTES_H

#include "agree/summary.h"
#include "attributes/map.h"

/* All zero but `rejected_attribute` is empty. */
typedef struct swi_attribute_tracker {
    uint64_t *rejected_attribute;
    bool is_incomplete; /* the engine may hold attributes of the dataset that are not here */
    bool ignores_late;  /* nothing is stored, so late attributes need not be kept */

    swi_attr_map dataset;
    swi_map variables;
    struct swi_tracked_variable *touched; /* in this round */
    swi_bytes set, pointers;
} swi_attribute_tracker;

#define SWI_NOTE_SIZE 40

/* The attributes that a variable has in a step. */
typedef struct swi_step_attributes {
    size_t size;         /* of all of them as a set */
    size_t changes_size; /* of the changes since the last step that held the variable */

    /* SWI_NOTE_SIZE bytes that start as zeros, in which a participant may note how it stored them.
     * Changes to them are kept or undone with the round. NULL if no definition outlives the step.
     */
    void *note;

    swi_attribute_tracker *tracker;
    struct swi_tracked_variable *variable;
} swi_step_attributes;

/* Starts with a set of the dataset's attributes that an earlier writer left. */
sw_status swi_tracker_inherit(swi_attribute_tracker *tracker, sw_string set, sw_error *error);

sw_status swi_track_dataset(swi_attribute_tracker *tracker, sw_string changes, sw_error *error);

/* Applies what the ranks say of a variable in `step`: first what counts in that step, and then,
 * when *attributes is no longer needed, what counts from the next. */
sw_status swi_track_variable(swi_attribute_tracker *tracker, const swi_summary *agreed,
                             uint64_t step, swi_step_attributes *attributes, sw_error *error);
sw_status swi_track_after_step(const swi_summary *agreed, const swi_step_attributes *attributes,
                               sw_error *error);

/* These give a set of all attributes, or of the changes alone. It lasts until the next such call.
 */
sw_status swi_encode_attributes(const swi_step_attributes *attributes, bool only_changes,
                                sw_string *set, sw_error *error);
sw_status swi_encode_dataset(swi_attribute_tracker *tracker, bool only_changes, sw_string *set,
                             sw_error *error);

/* Whether some rank has the variable defined after this round, as far as ranks have told. */
bool swi_is_defined(const swi_attribute_tracker *tracker, sw_string name);

void swi_tracker_conclude(swi_attribute_tracker *tracker, bool accepted);
void swi_tracker_free(swi_attribute_tracker *tracker);

#endif
