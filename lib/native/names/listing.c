/* All names in order: a merge of the runs and of the steps that no run covers yet. */
#include <inttypes.h>

#include "base/utf8.h"
#include "native/names/lookup.h"
#include "native/names/scan.h"

typedef struct listing {
    swi_cache *cache;
    uint64_t end;
    bool started;
    swi_merge merge;
    swi_sorter tail;
    sw_error damage; /* to a step whose names are lost; it is reported after all the others */
    swi_run_source *runs;
    size_t run_count;
    sw_string prefix, last;
    char prefix_bytes[SW_MAX_NAME], last_bytes[SW_MAX_NAME + 1];
} listing;

sw_status swi_names_open(void *dataset, const char *prefix, uint64_t end, void **names,
                         sw_error *error) {
    listing *self = swi_allocate_zeroed(1, sizeof *self);
    if (!self)
        return SW_NO_MEMORY(error);
    sw_status status = swi_cache_take(dataset, &self->cache, error);
    if (status != SW_OK) {
        swi_free(self);
        return status;
    }
    self->end = end;
    self->prefix = (sw_string){self->prefix_bytes, strnlen(prefix, SW_MAX_NAME)};
    self->last.data = self->last_bytes;
    memcpy(self->prefix_bytes, prefix, self->prefix.size);
    *names = self;
    return SW_OK;
}

static void stop(listing *self) {
    for (size_t i = 0; i < self->run_count; i++)
        swi_run_source_free(&self->runs[i]);
    swi_free(self->runs);
    self->runs = NULL;
    self->run_count = 0;
    self->started = false;
    self->damage.status = SW_OK;
    swi_merge_clear(&self->merge);
    swi_sorter_clear(&self->tail);
}

static sw_status take_name(void *context, sw_string name, sw_interval steps, sw_error *error) {
    listing *self = context;
    if (!swi_equal(name, SWI_LOST_NAMES))
        return swi_sort_name(&self->tail, name, steps, error);
    self->damage = *error;
    swi_add_context(&self->damage, "step %" PRIu64 " may hold more names, and needs repair",
                    steps.first);
    return SW_OK;
}

static sw_status start_tail(listing *self, sw_error *error) {
    swi_consult_index(self->cache, self->end);
    uint64_t from = swi_manifest_end(&self->cache->manifest);
    return swi_visit_catalog(self->cache, self->prefix, &from, self->end, UINT64_MAX, take_name,
                             self, error);
}

/* The steps whose names the runs have lost may have been mended since. */
static sw_status add_lost_steps(listing *self, sw_error *error) {
    const swi_manifest *manifest = &self->cache->manifest;
    uint64_t covered = swi_min(swi_manifest_end(manifest), self->end);
    for (uint64_t from = manifest->first_step; from < covered;) {
        uint64_t end = covered;
        SW_TRY(swi_find_lost(self->cache, &from, &end, error));
        SW_TRY(swi_visit_catalog(self->cache, self->prefix, &from, end, UINT64_MAX, take_name, self,
                                 error));
    }
    return SW_OK;
}

static sw_status start_runs(listing *self, sw_error *error) {
    const swi_manifest *manifest = &self->cache->manifest;
    SW_TRY(add_lost_steps(self, error));
    SW_TRY(swi_sorter_drain(&self->tail, &self->merge, 0, error));
    self->runs = swi_allocate_zeroed(swi_run_count(manifest) + 1, sizeof *self->runs);
    if (!self->runs)
        return SW_NO_MEMORY(error);
    for (size_t i = 0; i < swi_run_count(manifest); i++) {
        swi_run run = *swi_run_at(manifest, i);
        run.end_step = swi_min(run.end_step, self->end);
        self->run_count++;
        SW_TRY(swi_run_source_start(&self->runs[i], self->cache, &run,
                                    self->last.size ? self->last : self->prefix, error));
        SW_TRY(swi_merge_add(&self->merge, &self->runs[i].source, error));
    }
    self->started = true;
    return SW_OK;
}

static sw_status advance(listing *self, const char **name, sw_error *error) {
    const swi_merge *merge = &self->merge;
    if (!self->started)
        SW_TRY(start_runs(self, error));
    do
        SW_TRY(swi_merge_next(&self->merge, error));
    while (merge->source && swi_compare(merge->key, self->last) <= 0);
    *name = NULL;
    if (!merge->source || !swi_starts_with(merge->key, self->prefix) ||
        swi_equal(merge->key, SWI_LOST_NAMES))
        return SW_OK;
    if (!swi_is_name(merge->key.data, merge->key.size))
        return SWI_MALFORMED(error, "the name index");
    memcpy(self->last_bytes, merge->key.data, merge->key.size);
    self->last_bytes[self->last.size = merge->key.size] = '\0';
    *name = self->last_bytes;
    return SW_OK;
}

/* When a run fails or steps are dropped, the merge starts again after the last name given. */
sw_status swi_names_next(void *names, const char **name, sw_error *error) {
    listing *self = names;
    for (;;) {
        sw_status status = self->started ? SW_OK : start_tail(self, error);
        bool uses_runs = status == SW_OK && swi_run_count(&self->cache->manifest) > 0;
        if (status == SW_OK)
            status = advance(self, name, error);
        if (status == SW_OK && !*name && self->damage.status != SW_OK) {
            *error = self->damage;
            return SW_E_CORRUPT;
        }
        if (status == SW_OK)
            return SW_OK;
        stop(self);
        if (status == SW_E_DROPPED)
            continue;
        if (!uses_runs || status == SW_E_MEMORY)
            return status;
        swi_distrust_index(self->cache);
    }
}

void swi_names_close(void *names) {
    listing *self = names;
    stop(self);
    swi_merge_free(&self->merge);
    swi_sorter_free(&self->tail);
    swi_cache_give(self->cache);
    swi_free(self);
}
