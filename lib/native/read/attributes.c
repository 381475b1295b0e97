/* Reads chains of attribute records. */
#include "attributes/set.h"
#include "native/read/contents.h"
#include "sort/sorter.h"

#define SMALL_RECORD (4 * SWI_KIB)

/* The records from `from` back to, but not including, `until`. */
typedef struct chain {
    swi_ref from;
    swi_ref until; /* empty for the whole chain, whose removals are then left out */
    bool arrived;  /* the chain does lead to `until` */
} chain;

static bool is_same_record(swi_ref a, swi_ref b) {
    return a.size == b.size && (a.size == 0 || a.offset == b.offset);
}

/* Adds the changes of the records to a sorter, newest first. Each record lies before the one that
 * points to it, so the chain cannot loop. */
static sw_status sort_changes(swi_cache *cache, chain *records, swi_bytes *record,
                              swi_sorter *changes, sw_error *error) {
    swi_ref ref = records->from;
    while (ref.size > 0 && (records->until.size == 0 || ref.offset > records->until.offset)) {
        SW_TRY(swi_cache_fetch(cache, SWI_CATALOG_ID, ref, record, error));
        swi_parser parser = swi_parse(swi_bytes_view(record));
        swi_ref earlier = swi_take_ref(&parser);
        swi_parser set = swi_parse(swi_take_blob(&parser));
        while (set.left > 0) {
            sw_string name = swi_take_blob(&set);
            SW_TRY(swi_sorter_append(changes, name, swi_take_blob(&set), (sw_string){0}, error));
        }
        if (parser.failed || set.failed || swi_ref_end(earlier) > ref.offset ||
            swi_sorter_size(changes) > 8 * SW_MAX_ATTRIBUTE_BYTES)
            return SWI_MALFORMED(error, "a record of attributes in file \"catalog\"");
        ref = earlier;
    }
    records->arrived = is_same_record(ref, records->until);
    return SW_OK;
}

/* The sort is stable, so the first change to each name is the newest. */
static sw_status load(swi_cache *cache, chain *records, swi_bytes *set, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes scratch = {0};
    SWI_AUTO(swi_sorter_free) swi_sorter changes = {0};
    const swi_merge *at = &changes.merge;
    swi_bytes_clear(set);
    SW_TRY(sort_changes(cache, records, &scratch, &changes, error));
    for (swi_bytes_clear(&scratch); records->arrived;) {
        SW_TRY(swi_sorter_next(&changes, error));
        if (!at->source)
            break;
        if (swi_equal(at->key, swi_bytes_view(&scratch)))
            continue;
        SW_TRY(swi_bytes_assign(&scratch, at->key, error));
        if (at->body.size > 0 || records->until.size > 0)
            swi_add_record(set, at->key, at->body);
    }
    return swi_bytes_check(set, error);
}

sw_status swi_load_attributes(swi_cache *cache, swi_ref ref, swi_bytes *set, sw_error *error) {
    return load(cache, &(chain){.from = ref}, set, error);
}

/* Most variables have one record, which is in order as it is. Gives false for any other. */
static bool load_lone(swi_cache *cache, swi_ref ref, swi_bytes *record, sw_string *set) {
    sw_error ignored;
    if (swi_cache_fetch(cache, SWI_CATALOG_ID, ref, record, &ignored) != SW_OK)
        return false;
    swi_parser parser = swi_parse(swi_bytes_view(record));
    if (swi_take_ref(&parser).size > 0)
        return false;
    *set = swi_take_blob(&parser);
    sw_string before = {0};
    for (swi_set_walk at = swi_set_start(*set); !at.at_end; swi_set_advance(&at)) {
        if (at.value.size == 0 || swi_compare(before, at.name) >= 0)
            return false;
        before = at.name;
    }
    return !parser.failed;
}

static sw_status visit_chain(swi_dataset *dataset, uint64_t step, chain *records,
                             sw_attribute_visitor visit, void *context, sw_error *error) {
    records->arrived = is_same_record(records->from, records->until);
    if (records->arrived)
        return SW_OK;
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SWI_AUTO(swi_bytes_free) swi_bytes set = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    cache->for_step = step;
    sw_string lone;
    if (records->until.size == 0 && records->from.size <= SMALL_RECORD &&
        load_lone(cache, records->from, &cache->text, &lone)) {
        records->arrived = true;
        return swi_set_visit(lone, visit, context, error);
    }
    SW_TRY(load(cache, records, &set, error));
    return swi_set_visit(swi_bytes_view(&set), visit, context, error);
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
    swi_step record;
    SW_TRY(swi_read_step(dataset, step, &record, error));
    *ref = record.attributes;
    return SW_OK;
}

sw_status swi_visit_changes(swi_dataset *dataset, uint64_t step, swi_ref earlier, swi_ref ref,
                            bool *known, sw_attribute_visitor visit, void *context,
                            sw_error *error) {
    chain records = {.from = ref, .until = earlier};
    SW_TRY(visit_chain(dataset, step, &records, visit, context, error));
    *known = records.arrived;
    return SW_OK;
}

sw_status swi_attribute_changes(void *dataset, const char *name, uint64_t since, uint64_t step,
                                bool *known, sw_attribute_visitor visit, void *context,
                                sw_error *error) {
    swi_ref earlier, ref;
    SW_TRY(find_record(dataset, name, since, &earlier, error));
    SW_TRY(find_record(dataset, name, step, &ref, error));
    return swi_visit_changes(dataset, step, earlier, ref, known, visit, context, error);
}
