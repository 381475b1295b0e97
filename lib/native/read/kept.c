/* Finds the values that have outlived their steps. */
#include "native/read/contents.h"

/* A writer replaces the file before it raises the first step, so the file is read after that. */
sw_status swi_load_kept(swi_cache *cache, sw_error *error) {
    swi_dataset *dataset = cache->dataset;
    uint64_t first = dataset->first_step;
    sw_file folder;
    if (cache->kept_for == first)
        return SW_OK;
    swi_kept_free(&cache->kept);
    cache->kept_for = 0;
    if (dataset->has_kept && first > 0) {
        SW_TRY(swi_files_folder(&dataset->files, &folder, error));
        SW_TRY(swi_kept_read(&folder, dataset->seed, &cache->kept, error));
    }
    cache->kept_for = first;
    return SW_OK;
}

sw_status swi_visit_kept(void *state, const char *name, sw_interval_visitor visit, void *context,
                         sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_dataset *dataset = state;
    if (!dataset->has_kept)
        return SW_OK;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(swi_load_kept(cache, error));
    const swi_kept *kept = &cache->kept;
    sw_string wanted = swi_string(name ? name : "");
    for (size_t i = swi_kept_seek(kept, wanted);
         name ? swi_kept_named(kept, i, wanted) != NULL : i < swi_kept_count(kept); i++) {
        const swi_kept_value *value = swi_kept_at(kept, i);
        if (swi_kept_counts(value, cache->kept_for) &&
            !visit(context, (sw_interval){value->step, 1, 1}))
            break;
    }
    return SW_OK;
}
