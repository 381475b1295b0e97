#include "agree/attributes.h"

#include "agree/late.h"
#include "attributes/list.h"
#include "attributes/set.h"

static sw_status check_size(size_t size, sw_error *error) {
    if (size <= SW_MAX_ATTRIBUTE_BYTES)
        return SW_OK;
    return SW_FAIL(error, SW_E_ARGUMENT, "the ranks' attributes together exceed %zu bytes",
                   SW_MAX_ATTRIBUTE_BYTES);
}

/* ---- The dataset ---- */

static sw_status inherit(void *map, const sw_attribute *attribute, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_attr_map_set(map, attribute, SWI_COMMITTED, 0, error);
}

sw_status swi_tracker_inherit(swi_attribute_tracker *tracker, sw_string set, sw_error *error) {
    return swi_set_visit(set, inherit, &tracker->dataset, error);
}

static sw_status change_dataset(void *context, const sw_attribute *change, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    swi_attribute_tracker *tracker = context;
    const sw_attribute *old = swi_attr_map_find(&tracker->dataset, change->name);
    bool changes_nothing = old ? swi_attribute_digest(old) == swi_attribute_digest(change)
                               : change->type == 0 && !tracker->is_incomplete;
    return changes_nothing ? SW_OK
                           : swi_attr_map_set(&tracker->dataset, change, SWI_STAGED, 0, error);
}

sw_status swi_track_dataset(swi_attribute_tracker *tracker, sw_string changes, sw_error *error) {
    size_t before = tracker->dataset.weight;
    SW_TRY(swi_set_visit(changes, change_dataset, tracker, error));
    return tracker->dataset.weight > before ? check_size(tracker->dataset.weight, error) : SW_OK;
}

sw_status swi_encode_dataset(swi_attribute_tracker *tracker, bool only_changes, sw_string *set,
                             sw_error *error) {
    SW_TRY(only_changes ? swi_attr_map_changes(&tracker->dataset, &tracker->pointers, error)
                        : swi_attr_map_values(&tracker->dataset, true, &tracker->pointers, error));
    const sw_attribute **attributes = (const sw_attribute **)tracker->pointers.data;
    swi_bytes_clear(&tracker->set);
    for (size_t i = 0; i < tracker->pointers.size / sizeof(sw_attribute *); i++)
        swi_add_attribute(&tracker->set, attributes[i]);
    *set = swi_bytes_view(&tracker->set);
    return swi_bytes_check(&tracker->set, error);
}

/* ---- Variables ---- */

typedef struct variable_state {
    uint64_t definitions; /* on all ranks */
    uint64_t
        last_step;   /* the timestamp of the newest step that holds it; 0 if none since tracking */
    size_t set_size; /* of its attributes in that step */
    uint64_t note[SWI_NOTE_SIZE / sizeof(uint64_t)];
} variable_state;

typedef struct swi_tracked_variable {
    swi_map_node node;
    swi_live_values values;
    variable_state committed, staged;
    struct swi_tracked_variable *next_touched;
} tracked;

static void free_tracked(swi_map_node *node) {
    swi_live_free(&((tracked *)node)->values);
    swi_free(node);
}

static sw_status track_late(swi_attribute_tracker *tracker, const swi_summary *agreed,
                            const tracked *found, sw_error *error) {
    swi_attr_map *dataset = &tracker->dataset;
    if (agreed->description.size > 0)
        return dataset->late_count ? swi_late_clear(dataset, agreed->name, error) : SW_OK;
    if (tracker->ignores_late)
        return SW_OK;
    uint64_t timestamp = found ? found->committed.last_step : 0;
    return swi_late_add(dataset, agreed->name, agreed->update.parts[SWI_LATE_CHANGES], timestamp,
                        timestamp ? &found->values : NULL, tracker->rejected_attribute, error);
}

sw_status swi_track_variable(swi_attribute_tracker *tracker, const swi_summary *agreed,
                             uint64_t step, swi_step_attributes *attributes, sw_error *error) {
    const swi_attribute_update *update = &agreed->update;
    const sw_string *parts = update->parts;
    bool is_in_step = agreed->description.size > 0;
    tracked *found = (tracked *)swi_map_find(&tracker->variables, agreed->name);
    *attributes = (swi_step_attributes){.tracker = tracker};
    SW_TRY(track_late(tracker, agreed, found, error));
    /* Definitions that all begin and end in the step need no tracking: their changes are all. */
    if (!found && update->definitions == 0) {
        if (!is_in_step || !update->any)
            return SW_OK;
        SW_TRY(swi_set_apply((sw_string){0}, parts[SWI_STEP_CHANGES], false, &tracker->set, error));
        return check_size(attributes->size = tracker->set.size, error);
    }
    if (!found) {
        SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
        if (!(found = swi_map_add(&tracker->variables, agreed->name, sizeof *found)))
            return SW_NO_MEMORY(error);
    }
    variable_state *staged = &found->staged;
    attributes->variable = found;
    attributes->note = staged->note;
    found->next_touched = tracker->touched;
    tracker->touched = found;
    staged->definitions += update->definitions;
    if (update->any)
        SW_TRY(swi_live_update(&found->values, parts[SWI_STEP_CHANGES], parts[SWI_COUNTS_BEFORE],
                               error));
    if (!is_in_step)
        return SW_OK;
    /* A definition that replaced a put one is not described by the step that it was made in. */
    staged->last_step = swi_timestamp(step, !update->replaced);
    if (!LIST_EMPTY(&found->values.changed))
        attributes->changes_size = swi_live_store(&found->values, &staged->set_size);
    return check_size(attributes->size = staged->set_size, error);
}

sw_status swi_track_after_step(const swi_summary *agreed, const swi_step_attributes *attributes,
                               sw_error *error) {
    const sw_string *parts = agreed->update.parts;
    if (!attributes->variable || !agreed->update.any)
        return SW_OK;
    return swi_live_update(&attributes->variable->values, parts[SWI_NEXT_CHANGES],
                           parts[SWI_COUNTS_AFTER], error);
}

sw_status swi_encode_attributes(const swi_step_attributes *attributes, bool only_changes,
                                sw_string *set, sw_error *error) {
    swi_attribute_tracker *tracker = attributes->tracker;
    if (attributes->variable)
        SW_TRY(swi_live_encode(&attributes->variable->values, only_changes, &tracker->pointers,
                               &tracker->set, error));
    *set =
        attributes->variable || attributes->size ? swi_bytes_view(&tracker->set) : (sw_string){0};
    return SW_OK;
}

bool swi_is_defined(const swi_attribute_tracker *tracker, sw_string name) {
    const tracked *found = (const tracked *)swi_map_find(&tracker->variables, name);
    return found && found->staged.definitions > 0;
}

void swi_tracker_conclude(swi_attribute_tracker *tracker, bool accepted) {
    while (tracker->touched) {
        tracked *at = tracker->touched;
        tracker->touched = at->next_touched;
        if (accepted)
            at->committed = at->staged;
        else
            at->staged = at->committed;
        if (at->committed.definitions == 0) {
            swi_map_remove(&tracker->variables, &at->node);
            free_tracked(&at->node);
        } else if (!LIST_EMPTY(&at->values.changed)) {
            swi_live_conclude(&at->values, accepted);
        }
    }
    if (accepted)
        swi_attr_map_commit(&tracker->dataset);
    else
        swi_attr_map_roll_back(&tracker->dataset, (sw_string){"", 0}, 0);
    swi_bytes_reset(&tracker->set);
    swi_bytes_reset(&tracker->pointers);
}

void swi_tracker_free(swi_attribute_tracker *tracker) {
    swi_attr_map_free(&tracker->dataset);
    swi_map_free(&tracker->variables, free_tracked);
    swi_bytes_free(&tracker->set);
    swi_bytes_free(&tracker->pointers);
}
