/* Finds the values that have outlived their steps. */
#include "native/read/contents.h"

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
