#include "history.h"

#include "attributes.h"
#include "changes.h"
#include "names.h"

/* What it costs to open a step, measured in the bytes of attributes that take as long to read. */
#define STEP_COST (2 * KIB)

sw_status history_changes(uint64_t since, uint64_t changed_step, step_opener open, void *context,
                          buffer *changes, bool *are_all, sw_error *error) {
    SCOPED(buffer_free) buffer earlier = {0};
    SCOPED(stored_step_close) stored_step step = {0};
    uint64_t number = changed_step;
    for (; number != NONE && number != since; number = step.record.previous_step) {
        TRY(open(context, number, &step, error));
        uint64_t at = step.contents.size - sizeof step.record - step.record.changes_size;
        TRY(table_read_buffer(&step.contents, &at, step.record.changes_size, &earlier, error));
        TRY(changes_merge(&earlier, changes, true, changes, error));
    }
    *are_all = number == NONE;
    return SW_OK;
}

sw_status history_extend(step_record *record, uint64_t number, const buffer **changes,
                         attribute_set *attributes, sw_error *error) {
    record->step = number;
    record->changes_size = 0;
    if ((*changes)->size == 0)
        return SW_OK;
    record->chain_cost += (*changes)->size + STEP_COST;
    record->previous_step = record->changed_step;
    record->changed_step = number;
    if (record->chain_cost >= attributes->merged.size) {
        TRY(attribute_set_merge(attributes, error));
        record->chain_cost = 0;
        record->previous_step = NONE;
        *changes = &attributes->merged;
    }
    record->changes_size = (*changes)->size;
    return SW_OK;
}

static sw_status hide(void *file, const sw_attribute *attribute, sw_error *error) {
    escaped_name name;
    root_attribute_name(attribute->name, &name);
    return attribute_remove(*(hid_t *)file, name.text, error);
}

static sw_status show(void *file, const sw_attribute *attribute, sw_error *error) {
    escaped_name name;
    root_attribute_name(attribute->name, &name);
    TRY(hide(file, attribute, error));
    return attribute->type ? attribute_write(*(hid_t *)file, name.text, attribute, error) : SW_OK;
}

sw_status history_write_to_root(hid_t file, const buffer *changes, sw_error *error) {
    return changes_visit(changes, show, &file, error);
}

sw_status history_remove_from_root(hid_t file, const buffer *attributes, sw_error *error) {
    return changes_visit(attributes, hide, &file, error);
}
