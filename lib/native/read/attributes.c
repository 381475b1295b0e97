#include "native/read/attributes.h"

#include "attributes/set.h"
#include "native/read/array.h"
#include "sort/sorter.h"

/* The records from one back to, but not with, an earlier one. */
typedef struct chain {
    swi_ref from;
    swi_ref until; /* none for all of them, which leaves no use for removals */
    bool arrived;
} chain;

static bool is_same_record(swi_ref a, swi_ref b) {
    return a.size == b.size && (a.size == 0 || a.offset == b.offset);
}

/* Newest first. Each record lies before the one that points to it, so the chain ends. */
static sw_status gather(swi_cache *cache, chain *records, swi_bytes *record, swi_sorter *changes,
                        sw_error *error) {
    swi_ref ref = records->from;
    while (ref.size > 0 && (records->until.size == 0 || ref.offset > records->until.offset)) {
        SW_TRY(swi_cache_fetch(cache, swi_id(SWI_CATALOG, 0), ref, record, error));
        swi_parser parser = swi_parse(swi_bytes_view(record));
        swi_ref earlier = swi_take_ref(&parser);
        swi_parser set = swi_parse(swi_take_blob(&parser));
        while (set.left > 0) {
            sw_string name = swi_take_blob(&set);
            SW_TRY(swi_sorter_add(changes, name, swi_take_blob(&set), (sw_string){0}, error));
        }
        if (parser.failed || set.failed || swi_ref_end(earlier) > ref.offset ||
            swi_sorter_size(changes) > 8 * SW_MAX_ATTRIBUTE_BYTES)
            return SWI_MALFORMED(error, "a record of attributes in file \"catalog\"");
        ref = earlier;
    }
    records->arrived = is_same_record(ref, records->until);
    return SW_OK;
}

static sw_status keep_newest(swi_sorter *changes, swi_merge *merge, swi_bytes *name,
                             bool with_removals, swi_bytes *set, sw_error *error) {
    swi_bytes_clear(name);
    SW_TRY(swi_sorter_drain(changes, merge, 0, error));
    for (;;) {
        SW_TRY(swi_merge_next(merge, error));
        if (!merge->source)
            return swi_bytes_check(set, error);
        if (swi_equal(merge->key, swi_bytes_view(name)))
            continue;
        SW_TRY(swi_bytes_assign(name, merge->key, error));
        if (merge->body.size > 0 || with_removals)
            swi_add_record(set, merge->key, merge->body);
    }
}

static sw_status load(swi_cache *cache, chain *records, swi_bytes *set, sw_error *error) {
    swi_bytes scratch = {0};
    swi_sorter changes = {0};
    swi_merge merge = {0};
    swi_bytes_clear(set);
    sw_status status = gather(cache, records, &scratch, &changes, error);
    if (status == SW_OK && records->arrived)
        status = keep_newest(&changes, &merge, &scratch, records->until.size > 0, set, error);
    swi_merge_free(&merge);
    swi_sorter_free(&changes);
    swi_bytes_free(&scratch);
    return status;
}

sw_status swi_load_attributes(swi_cache *cache, swi_ref ref, swi_bytes *set, sw_error *error) {
    return load(cache, &(chain){.from = ref}, set, error);
}

static sw_status visit_chain(swi_dataset *dataset, uint64_t step, chain *records,
                             sw_attribute_visitor visit, void *context, sw_error *error) {
    records->arrived = is_same_record(records->from, records->until);
    if (records->arrived)
        return SW_OK;
    swi_cache *cache;
    swi_bytes set = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    cache->for_step = step;
    sw_status status = load(cache, records, &set, error);
    swi_cache_give(cache);
    if (status == SW_OK)
        status = swi_set_visit(swi_bytes_view(&set), visit, context, error);
    swi_bytes_free(&set);
    return status;
}

sw_status swi_visit_attributes(swi_dataset *dataset, uint64_t step, swi_ref ref,
                               sw_attribute_visitor visit, void *context, sw_error *error) {
    return visit_chain(dataset, step, &(chain){.from = ref}, visit, context, error);
}

static sw_status find_record(swi_dataset *dataset, const char *name, uint64_t step, swi_ref *ref,
                             sw_error *error) {
    if (name) {
        void *array;
        sw_array_info info;
        SW_TRY(swi_array_open(dataset, step, name, 0, &array, &info, error));
        *ref = ((const swi_array *)array)->variable.attributes;
        swi_free(array);
        return SW_OK;
    }
    swi_cache *cache;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = swi_cache_load_step(cache, step, error);
    *ref = cache->step.attributes;
    swi_cache_give(cache);
    return status;
}

sw_status swi_attribute_changes(void *dataset, const char *name, uint64_t since, uint64_t step,
                                bool *known, sw_attribute_visitor visit, void *context,
                                sw_error *error) {
    chain records = {0};
    SW_TRY(find_record(dataset, name, since, &records.until, error));
    SW_TRY(find_record(dataset, name, step, &records.from, error));
    SW_TRY(visit_chain(dataset, step, &records, visit, context, error));
    *known = records.arrived;
    return SW_OK;
}
