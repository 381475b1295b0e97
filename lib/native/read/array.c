#include "native/read/array.h"

#include "base/utf8.h"
#include "native/read/table.h"

static sw_status copy_entry(const swi_cache *cache, const swi_cursor *entry, void **result,
                            sw_array_info *info, sw_error *error) {
    if (!swi_is_name(entry->key.data, entry->key.size))
        return SWI_MALFORMED(error, "a name in file \"catalog\"");
    swi_array *array = swi_allocate(sizeof *array + entry->key.size + 1 + entry->value.size);
    if (!array)
        return SW_NO_MEMORY(error);
    char *value = array->bytes + entry->key.size + 1;
    array->dataset = cache->dataset;
    array->step = cache->step.number;
    memcpy(array->bytes, entry->key.data, entry->key.size);
    array->bytes[entry->key.size] = '\0';
    memcpy(value, entry->value.data, entry->value.size);
    sw_status status =
        swi_parse_variable((sw_string){value, entry->value.size}, &array->variable, info, error);
    if (status != SW_OK) {
        swi_free(array);
        return status;
    }
    info->name = array->bytes;
    *result = array;
    return SW_OK;
}

static sw_status find(swi_cache *cache, uint64_t step, const char *name, uint64_t index,
                      swi_cursor *entry, sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    sw_string key = name ? swi_string(name) : (sw_string){0};
    SW_TRY(name ? swi_table_seek(&table, key, entry, error)
                : swi_table_at(&table, index, entry, error));
    if (!entry->valid || (name && !swi_equal(entry->key, key)))
        return SW_FAIL(error, SW_E_NO_VARIABLE, "the step holds no such variable");
    return SW_OK;
}

sw_status swi_array_open(void *dataset, uint64_t step, const char *name, uint64_t index,
                         void **array, sw_array_info *info, sw_error *error) {
    swi_cache *cache;
    swi_cursor entry;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = find(cache, step, name, index, &entry, error);
    if (status == SW_OK)
        status = copy_entry(cache, &entry, array, info, error);
    swi_cache_give(cache);
    info->step = step;
    return status;
}
