#include "agree/late.h"

#include "attributes/late_entry.h"
#include "attributes/list.h"
#include "attributes/set.h"

static sw_status remove_entry(swi_attr_map *map, const char *name, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_attr_map_find(map, name)
               ? swi_attr_map_set(map, &(sw_attribute){.name = name}, SWI_STAGED, 0, error)
               : SW_OK;
}

static sw_status choose_changes(sw_string changes, uint64_t timestamp, swi_bytes *chosen,
                                sw_error *error) {
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at)) {
        swi_parser change = swi_parse(at.value);
        if (swi_take_u64(&change) <= timestamp)
            swi_add_record(chosen, at.name, swi_take_rest(&change));
    }
    return swi_bytes_check(chosen, error);
}

static sw_status drop_unchanged(sw_string changes, const swi_live_values *attributes,
                                swi_bytes *result, sw_error *error) {
    if (!attributes)
        return swi_bytes_assign(result, changes, error);
    swi_bytes_clear(result);
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at))
        if (!swi_live_has_stored(attributes, at.name, at.value))
            swi_add_record(result, at.name, at.value);
    return swi_bytes_check(result, error);
}

typedef struct scratch {
    swi_bytes chosen, merged, changes;
} scratch;

static sw_status add_chosen(swi_attr_map *map, sw_string variable, swi_last_step last,
                            scratch *work, sw_error *error) {
    swi_late_name name;
    sw_string owner;
    sw_string before;
    swi_name_late_entry(variable, &name);
    if (!swi_parse_late_entry(swi_attr_map_find(map, name.text), &owner, &before))
        before = (sw_string){0};
    SW_TRY(swi_set_apply(before, swi_bytes_view(&work->chosen), true, &work->merged, error));
    SW_TRY(drop_unchanged(swi_bytes_view(&work->merged), last.attributes, &work->changes, error));
    if (swi_equal(swi_bytes_view(&work->changes), before))
        return SW_OK;
    if (work->changes.size == 0)
        return remove_entry(map, name.text, error);
    SW_TRY(swi_encode_late_entry(variable, swi_bytes_view(&work->changes), &work->merged, error));
    uint64_t size = work->merged.size;
    const sw_attribute *entry =
        &(sw_attribute){name.text, SW_UINT8, 1, &size, work->merged.data, size};
    SW_TRY(swi_attr_map_check_room(map, &entry, 1, error));
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_attr_map_set(map, entry, SWI_STAGED, 0, error);
}

sw_status swi_late_add(swi_attr_map *map, sw_string variable, sw_string changes, swi_last_step last,
                       uint64_t *rejected_attribute, sw_error *error) {
    scratch work = {0};
    sw_status status = choose_changes(changes, last.timestamp, &work.chosen, error);
    if (status == SW_OK && work.chosen.size > 0)
        status = add_chosen(map, variable, last, &work, error);
    if (status == SW_E_ARGUMENT) {
        sw_string first = swi_set_start(swi_bytes_view(&work.chosen)).name;
        *rejected_attribute = swi_attribute_id(variable, first);
        sw_fail(
            error, status, 0,
            "variable %s: attribute %s was changed after its last step, and such changes count "
            "towards the dataset's limit of %zu bytes of attributes. Set it before the step ends",
            sw_quote(variable.data, variable.size).text, sw_quote(first.data, first.size).text,
            SW_MAX_ATTRIBUTE_BYTES);
    }
    swi_bytes_free(&work.chosen);
    swi_bytes_free(&work.merged);
    swi_bytes_free(&work.changes);
    return status;
}

sw_status swi_late_clear(swi_attr_map *map, sw_string variable, sw_error *error) {
    swi_late_name name;
    swi_name_late_entry(variable, &name);
    return remove_entry(map, name.text, error);
}
