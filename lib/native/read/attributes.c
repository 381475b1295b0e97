#include "native/read/attributes.h"

#include "native/format/attribute_set.h"
#include "sort/sorter.h"

/* Newest first. Each record lies before the one that points to it, so the chain ends. */
static sw_status gather(swi_cache *cache, swi_ref ref, swi_bytes *record, swi_sorter *changes,
                        sw_error *error) {
    while (ref.size > 0) {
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
    return SW_OK;
}

static sw_status keep_newest(swi_sorter *changes, swi_merge *merge, swi_bytes *name, swi_bytes *set,
                             sw_error *error) {
    swi_bytes_clear(name);
    SW_TRY(swi_sorter_drain(changes, merge, 0, error));
    for (;;) {
        SW_TRY(swi_merge_next(merge, error));
        if (!merge->source)
            return swi_bytes_check(set, error);
        if (swi_equal(merge->key, swi_bytes_view(name)))
            continue;
        SW_TRY(swi_bytes_assign(name, merge->key, error));
        if (merge->body.size > 0)
            swi_add_record(set, merge->key, merge->body);
    }
}

sw_status swi_load_attributes(swi_cache *cache, swi_ref ref, swi_bytes *set, sw_error *error) {
    swi_bytes scratch = {0};
    swi_sorter changes = {0};
    swi_merge merge = {0};
    swi_bytes_clear(set);
    sw_status status = gather(cache, ref, &scratch, &changes, error);
    if (status == SW_OK)
        status = keep_newest(&changes, &merge, &scratch, set, error);
    swi_merge_free(&merge);
    swi_sorter_free(&changes);
    swi_bytes_free(&scratch);
    return status;
}

sw_status swi_visit_attributes(swi_dataset *dataset, uint64_t step, swi_ref ref,
                               sw_attribute_visitor visit, void *context, sw_error *error) {
    if (ref.size == 0)
        return SW_OK;
    swi_cache *cache;
    swi_bytes set = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    cache->for_step = step;
    sw_status status = swi_load_attributes(cache, ref, &set, error);
    swi_cache_give(cache);
    if (status == SW_OK)
        status = swi_set_visit(swi_bytes_view(&set), visit, context, error);
    swi_bytes_free(&set);
    return status;
}
