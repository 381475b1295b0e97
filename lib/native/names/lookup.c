#include "native/names/lookup.h"

#include "base/interval.h"
#include "native/names/scan.h"

void swi_consult_index(swi_cache *cache, uint64_t end) {
    if (cache->manifest_for >= end && cache->manifest.first_step == cache->dataset->first_step)
        return;
    swi_load_manifest(cache->dataset, end, &cache->manifest);
    if (cache->manifest.checksum == cache->distrusted_manifest)
        swi_manifest_keep(&cache->manifest, 0);
    cache->manifest_for = end;
}

void swi_distrust_index(swi_cache *cache) {
    cache->distrusted_manifest = cache->manifest.checksum;
    cache->manifest_for = 0;
    swi_manifest_keep(&cache->manifest, 0);
}

typedef struct query {
    swi_cache *cache;
    sw_string name;
    uint64_t from, end; /* the steps still to search */
    sw_interval_visitor visit;
    void *context;
    bool stopped;
} query;

static void report(query *self, sw_interval steps) {
    self->from = swi_interval_last(steps) + 1;
    self->stopped = !self->visit(self->context, steps);
}

static sw_status visit_run(query *self, const swi_run *run, sw_error *error) {
    uint64_t end = swi_min(self->end, run->end_step);
    self->from = swi_max(self->from, run->first_step);
    if (self->from >= end)
        return SW_OK;
    char key[SWI_MAX_KEY];
    swi_table table = swi_run_table(self->cache, run);
    swi_cursor cursor;
    SW_TRY(swi_table_seek(&table, swi_index_key(key, self->name, self->from), &cursor, error));
    while (cursor.valid && swi_starts_with(cursor.key, (sw_string){key, self->name.size + 1})) {
        sw_string name;
        sw_interval steps;
        SW_TRY(swi_run_entry(&cursor, self->from, end, &name, &steps, error));
        if (steps.count == 0)
            break;
        report(self, steps);
        if (self->stopped)
            break;
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

static sw_status step_holds(swi_cache *cache, uint64_t step, sw_string name, bool *holds,
                            sw_error *error) {
    SW_TRY(swi_cache_load_step(cache, step, error));
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(swi_table_seek(&table, name, &cursor, error));
    *holds = cursor.valid && swi_equal(cursor.key, name);
    return SW_OK;
}

static sw_status visit_catalog(query *self, sw_error *error) {
    for (uint64_t next; self->from < self->end && !self->stopped; self->from = next) {
        bool holds;
        SW_TRY(step_holds(self->cache, self->from, self->name, &holds, error));
        SW_TRY(swi_streak_end(self->cache, self->from, self->end, &next, error));
        if (holds)
            report(self, (sw_interval){self->from, next - self->from, 1});
    }
    return SW_OK;
}

static sw_status visit_all(query *self, sw_error *error) {
    const swi_manifest *manifest = &self->cache->manifest;
    for (sw_status status = SW_E_CORRUPT; status != SW_OK;) {
        swi_consult_index(self->cache, self->end);
        if (self->from < manifest->first_step)
            return swi_dropped(manifest->first_step, error);
        status = SW_OK;
        for (size_t i = 0; i < swi_run_count(manifest) && status == SW_OK && !self->stopped; i++)
            status = visit_run(self, swi_run_at(manifest, i), error);
        if (status == SW_E_MEMORY)
            return status;
        if (status != SW_OK)
            swi_distrust_index(self->cache);
    }
    self->from = swi_max(self->from, swi_manifest_end(manifest));
    if (!self->stopped)
        self->end = swi_tail_end(self->cache, self->name, self->end);
    return visit_catalog(self, error);
}

sw_status swi_visit_steps(void *dataset, const char *name, uint64_t from, uint64_t end,
                          sw_interval_visitor visit, void *context, sw_error *error) {
    query self = {NULL, swi_string(name), from, end, visit, context, false};
    SW_TRY(swi_cache_take(dataset, &self.cache, error));
    sw_status status = visit_all(&self, error);
    swi_cache_give(self.cache);
    return status;
}

static bool note_last(void *last, sw_interval steps) {
    *(uint64_t *)last = swi_interval_last(steps);
    return true;
}

/* Most names have a few intervals. For one with many, the search turns to the run's end and widens
 * from there. */
static sw_status newest_in_run(swi_cache *cache, const swi_run *run, sw_string name, uint64_t end,
                               uint64_t *step, sw_error *error) {
    query self = {cache, name, run->first_step, swi_min(end, run->end_step), note_last,
                  step,  false};
    char key[SWI_MAX_KEY];
    swi_table table = swi_run_table(cache, run);
    swi_cursor cursor;
    SW_TRY(swi_table_seek(&table, swi_index_key(key, name, 0), &cursor, error));
    for (int seen = 0; seen < 8; seen++) {
        sw_string found;
        sw_interval steps;
        if (!cursor.valid || !swi_starts_with(cursor.key, (sw_string){key, name.size + 1}))
            return SW_OK;
        SW_TRY(swi_run_entry(&cursor, self.from, self.end, &found, &steps, error));
        if (steps.count > 0)
            report(&self, steps);
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    uint64_t floor = self.from;
    uint64_t early = *step;
    for (uint64_t reach = 64; *step == early && floor < self.end; reach *= 8) {
        uint64_t from = self.from = self.end - swi_min(reach, self.end - floor);
        SW_TRY(visit_run(&self, run, error));
        self.end = from;
    }
    return SW_OK;
}

static sw_status newest_in_catalog(swi_cache *cache, sw_string name, uint64_t from, uint64_t *end,
                                   uint64_t *step, sw_error *error) {
    for (; *end > from && *step == SW_NEWEST; *end = cache->step.same_since) {
        bool holds;
        SW_TRY(step_holds(cache, *end - 1, name, &holds, error));
        if (holds)
            *step = *end - 1;
    }
    return SW_OK;
}

static sw_status find_newest(swi_cache *cache, sw_string name, uint64_t end, uint64_t *step,
                             sw_error *error) {
    const swi_manifest *manifest = &cache->manifest;
    for (;;) {
        *step = SW_NEWEST;
        swi_consult_index(cache, end);
        end = swi_tail_end(cache, name, end);
        SW_TRY(newest_in_catalog(cache, name, swi_manifest_end(manifest), &end, step, error));
        sw_status status = SW_OK;
        for (size_t i = swi_run_count(manifest); i > 0 && status == SW_OK && *step == SW_NEWEST;
             i--)
            status = newest_in_run(cache, swi_run_at(manifest, i - 1), name, end, step, error);
        if (status == SW_OK || status == SW_E_MEMORY)
            return status;
        swi_distrust_index(cache);
    }
}

sw_status swi_newest_step(void *dataset, const char *name, uint64_t end, uint64_t *step,
                          sw_error *error) {
    swi_cache *cache;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    sw_status status = find_newest(cache, swi_string(name), end, step, error);
    swi_cache_give(cache);
    return status == SW_OK && *step == SW_NEWEST ? SW_E_NO_VARIABLE : status;
}
