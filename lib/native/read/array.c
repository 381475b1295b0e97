/* Opens one variable of one step. */
#include "base/types.h"
#include "native/read/contents.h"
#include "native/read/table.h"

static sw_status copy_entry(const swi_cache *cache, const swi_cursor *entry, void **result,
                            sw_array_info *info, sw_error *error) {
    if (!swi_is_name(entry->key.data, entry->key.size))
        return SWI_MALFORMED(error, "a name in file \"catalog\"");
    swi_parser parser = swi_parse(entry->value);
    sw_string description = swi_take_blob(&parser);
    size_t fill_size =
        swi_may_have_long_fill(description) ? swi_min(description.size, SW_MAX_FILL) : 0;
    swi_array *array =
        swi_allocate(sizeof *array + fill_size + entry->key.size + 1 + entry->value.size);
    if (!array)
        return SW_NO_MEMORY(error);
    char *name = array->bytes + fill_size, *value = name + entry->key.size + 1;
    array->dataset = cache->dataset;
    array->step = cache->step.number;
    memcpy(name, entry->key.data, entry->key.size);
    name[entry->key.size] = '\0';
    memcpy(value, entry->value.data, entry->value.size);
    sw_status status =
        swi_parse_variable((sw_string){value, entry->value.size}, &array->variable, info, error);
    if (status != SW_OK) {
        swi_free(array);
        return status;
    }
    if (swi_has_long_fill(&array->variable.description))
        info->fill = memcpy(array->bytes, info->fill, array->variable.description.element_size);
    info->name = name;
    *result = array;
    return SW_OK;
}

sw_status swi_array_open(void *dataset, uint64_t step, const char *name, uint64_t index,
                         void **array, sw_array_info *info, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_cursor entry;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    if (name) {
        SW_TRY(swi_find_variable(cache, step, swi_string(name), &entry, error));
    } else {
        SW_TRY(swi_cache_load_step(cache, step, error));
        swi_table table = swi_step_table(cache);
        SW_TRY(swi_table_at(&table, index, &entry, error));
    }
    if (!entry.valid)
        return SW_FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable");
    sw_status status = copy_entry(cache, &entry, array, info, error);
    info->step = step;
    return status;
}
