#include "agree/late.h"

#include "attributes/late_entry.h"
#include "attributes/list.h"
#include "attributes/set.h"

sw_status swi_late_clear(swi_attr_map *map, sw_string variable, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    swi_prefixed_name name;
    swi_prefix_name(SW_LATE_PREFIX, variable, &name);
    if (!swi_attr_map_find(map, name.text))
        return SW_OK;
    return swi_attr_map_set(map, &(sw_attribute){.name = name.text}, SWI_STAGED, 0, error);
}

/* Merges changes into the variable's entry, leaving out the values that its last step has. */
static sw_status update_entry(swi_attr_map *map, sw_string variable, sw_string changes,
                              const swi_live_values *stored, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes merged = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes after = {0};
    swi_prefixed_name name;
    sw_string owner;
    sw_string before;
    swi_prefix_name(SW_LATE_PREFIX, variable, &name);
    if (!swi_parse_late_entry(swi_attr_map_find(map, name.text), &owner, &before))
        before = (sw_string){0};
    SW_TRY(swi_set_apply(before, changes, true, &merged, error));
    for (swi_set_walk at = swi_set_start(swi_bytes_view(&merged)); !at.at_end; swi_set_advance(&at))
        if (!stored || !swi_live_has_stored(stored, at.name, at.value))
            swi_add_record(&after, at.name, at.value);
    SW_TRY(swi_bytes_check(&after, error));
    if (swi_equal(swi_bytes_view(&after), before))
        return SW_OK;
    if (after.size == 0)
        return swi_late_clear(map, variable, error);
    swi_bytes_clear(&merged);
    swi_add_record(&merged, variable, swi_bytes_view(&after));
    SW_TRY(swi_bytes_check(&merged, error));
    uint64_t size = merged.size;
    const sw_attribute *entry = &(sw_attribute){name.text, SW_UINT8, 1, &size, merged.data, size};
    SW_TRY(swi_attr_map_check_room(map, &entry, 1, error));
    SWI_SCOPE_KIND(SW_MEMORY_DEFINITIONS);
    return swi_attr_map_set(map, entry, SWI_STAGED, 0, error);
}

sw_status swi_late_add(swi_attr_map *map, sw_string variable, sw_string changes, uint64_t last_step,
                       const swi_live_values *stored, uint64_t *rejected_attribute,
                       sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes chosen = {0};
    for (swi_set_walk at = swi_set_start(changes); !at.at_end; swi_set_advance(&at)) {
        swi_parser change = swi_parse(at.value);
        if (swi_take_u64(&change) <= last_step)
            swi_add_record(&chosen, at.name, swi_take_rest(&change));
    }
    if (chosen.failed || chosen.size == 0)
        return swi_bytes_check(&chosen, error);
    sw_status status = update_entry(map, variable, swi_bytes_view(&chosen), stored, error);
    if (status != SW_E_ARGUMENT)
        return status;
    sw_string first = swi_set_start(swi_bytes_view(&chosen)).name;
    *rejected_attribute = swi_attribute_id(variable, first);
    return SW_FAIL(
        error, status,
        "variable %s: attribute %s was changed after its last step, and such changes count "
        "towards the dataset's limit of %zu bytes of attributes. Set it before the step ends",
        sw_quote(variable.data, variable.size).text, sw_quote(first.data, first.size).text,
        SW_MAX_ATTRIBUTE_BYTES);
}
