#include "native/names/lookup.h"

#include <inttypes.h>

#include "base/interval.h"
#include "native/names/scan.h"

/* Going through one streak takes about as long as adding this many names to the tail. */
#define NAMES_PER_STREAK 8
#define FREE_STREAKS 4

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
    swi_name_table_clear(&cache->tail);
    swi_manifest_keep(&cache->manifest, 0);
}

static sw_status read_names(void *cache, uint64_t *from, uint64_t end, uint64_t credit,
                            swi_name_visitor visit, void *context, sw_error *error) {
    return swi_visit_catalog(cache, (sw_string){"", 0}, from, end, credit * 2 * SWI_NAME_OVERHEAD,
                             visit, context, error);
}

/* The tail is the few steps that a live or killed writer has not indexed, or all if the index is
 * lost. */
static void update_tail(swi_cache *cache, uint64_t end) {
    swi_name_table_update(&cache->tail, swi_manifest_end(&cache->manifest), end, read_names, cache);
}

static void credit_tail(swi_cache *cache, uint64_t streaks) {
    cache->tail.credit += NAMES_PER_STREAK * (streaks - swi_min(streaks, FREE_STREAKS));
}

typedef struct query {
    swi_cache *cache;
    sw_string name;
    uint64_t from, end; /* the steps still to search */
    sw_interval_visitor visit;
    void *context;
    bool stopped;
} query;

static bool report(void *context, sw_interval steps) {
    query *self = context;
    self->from = swi_interval_last(steps) + 1;
    self->stopped = !self->visit(self->context, steps);
    return !self->stopped;
}

static sw_status visit_run(query *self, const swi_run *run, sw_error *error) {
    uint64_t end = swi_min(self->end, run->end_step);
    if (swi_max(self->from, run->first_step) >= end)
        return SW_OK;
    self->from = swi_max(self->from, run->first_step);
    char key[SWI_MAX_KEY];
    swi_table table = swi_run_table(self->cache, run);
    swi_cursor cursor;
    SW_TRY(swi_table_seek(&table, swi_index_key(key, self->name, self->from), &cursor, error));
    while (cursor.valid && swi_starts_with(cursor.key, (sw_string){key, self->name.size + 1})) {
        sw_string name;
        sw_interval steps;
        SW_TRY(swi_run_entry(&cursor, self->from, end, &name, &steps, error));
        if (steps.count == 0 || !report(self, steps))
            break;
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* The runs, and then the tail. */
static sw_status visit_index(query *self, sw_error *error) {
    const swi_manifest *manifest = &self->cache->manifest;
    for (size_t i = 0; i < swi_run_count(manifest) && !self->stopped; i++)
        SW_TRY(visit_run(self, swi_run_at(manifest, i), error));
    return self->stopped ? SW_OK
                         : swi_name_table_visit(&self->cache->tail, self->name, self->from,
                                                self->end, report, self, error);
}

static bool has_damage(const swi_cache *cache) {
    return swi_manifest_has_damage(&cache->manifest) || cache->tail.has_damage;
}

static bool note_first(void *first, sw_interval steps) {
    *(sw_interval *)first = steps;
    return false;
}

sw_status swi_find_lost(swi_cache *cache, uint64_t *from, uint64_t *end, sw_error *error) {
    sw_interval lost = {*end, 0, 1};
    if (has_damage(cache))
        SW_TRY(visit_index(&(query){cache, SWI_LOST_NAMES, *from, *end, note_first, &lost, false},
                           error));
    *from = lost.first;
    *end = lost.first + (lost.stride == 1 ? lost.count : 1);
    return SW_OK;
}

static sw_status blame(sw_status status, uint64_t step, sw_error *error) {
    return status == SW_E_CORRUPT
               ? swi_add_context(error, "step %" PRIu64 " may hold it, and needs repair", step)
               : status;
}

static sw_status step_holds(swi_cache *cache, uint64_t step, sw_string name, bool *holds,
                            sw_error *error) {
    SW_TRY(blame(swi_cache_load_step(cache, step, error), step, error));
    swi_table table = swi_step_table(cache);
    swi_cursor cursor;
    SW_TRY(blame(swi_table_seek(&table, name, &cursor, error), step, error));
    *holds = cursor.valid && swi_equal(cursor.key, name);
    return SW_OK;
}

static sw_status visit_catalog(query *self, uint64_t end, sw_error *error) {
    uint64_t streaks = 0;
    for (swi_streak streak; self->from < end && !self->stopped;
         self->from = streak.end, streaks++) {
        bool holds;
        SW_TRY(swi_next_streak(self->cache, self->from, end, &streak, error));
        if (streak.first > self->from)
            return blame(SW_E_CORRUPT, self->from, error);
        SW_TRY(step_holds(self->cache, streak.readable, self->name, &holds, error));
        if (holds)
            report(self, (sw_interval){streak.first, streak.end - streak.first, 1});
    }
    credit_tail(self->cache, streaks);
    return SW_OK;
}

/* Visits what the index can tell from here on. The catalog must then tell up to step *until. */
static sw_status visit_known(query *self, uint64_t *until, sw_error *error) {
    uint64_t end = self->end;
    uint64_t known = self->from;
    *until = swi_max(self->from, swi_min(end, self->cache->tail.end));
    SW_TRY(swi_find_lost(self->cache, &known, until, error));
    if (known == *until)
        *until = end;
    self->end = known;
    sw_status status = visit_index(self, error);
    self->end = end;
    if (status == SW_OK)
        self->from = known;
    return status;
}

static sw_status visit_all(query *self, sw_error *error) {
    swi_cache *cache = self->cache;
    while (self->from < self->end && !self->stopped) {
        uint64_t until;
        swi_consult_index(cache, self->end);
        if (self->from < cache->manifest.first_step)
            return swi_dropped(cache->manifest.first_step, error);
        update_tail(cache, self->end);
        sw_status status = visit_known(self, &until, error);
        if (status == SW_E_MEMORY)
            return status;
        if (status == SW_OK)
            SW_TRY(visit_catalog(self, until, error));
        else
            swi_distrust_index(cache);
    }
    return SW_OK;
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

/* This and the next leave *step as SW_NEWEST if they find none. */
static sw_status newest_in_index(swi_cache *cache, sw_string name, uint64_t end, uint64_t *step,
                                 sw_error *error) {
    const swi_manifest *manifest = &cache->manifest;
    *step = SW_NEWEST;
    if (cache->tail.end > cache->tail.from)
        SW_TRY(swi_name_table_newest(&cache->tail, name, end, step, error));
    for (size_t i = swi_run_count(manifest); i > 0 && *step == SW_NEWEST; i--)
        SW_TRY(newest_in_run(cache, swi_run_at(manifest, i - 1), name, end, step, error));
    return SW_OK;
}

/* Lowers *end past the steps that do not hold the name. */
static sw_status newest_in_catalog(swi_cache *cache, sw_string name, uint64_t from, uint64_t *end,
                                   uint64_t *step, sw_error *error) {
    uint64_t streaks = 0;
    *step = SW_NEWEST;
    for (; *end > from && *step == SW_NEWEST; *end = cache->step.same_since, streaks++) {
        bool holds;
        SW_TRY(step_holds(cache, *end - 1, name, &holds, error));
        if (holds)
            *step = *end - 1;
    }
    credit_tail(cache, streaks);
    return SW_OK;
}

/* The index's answer stands unless a later step has lost its names. The catalog is then asked about
 * that step, which as a rule fails. */
static sw_status find_newest(swi_cache *cache, sw_string name, uint64_t end, uint64_t *step,
                             sw_error *error) {
    for (uint64_t lost = SW_NEWEST;;) {
        swi_consult_index(cache, end);
        update_tail(cache, end);
        SW_TRY(newest_in_catalog(cache, name, swi_min(lost, cache->tail.end), &end, step, error));
        if (*step != SW_NEWEST)
            return SW_OK;
        lost = SW_NEWEST;
        sw_status status = newest_in_index(cache, name, end, step, error);
        if (status == SW_OK && has_damage(cache))
            status = newest_in_index(cache, SWI_LOST_NAMES, end, &lost, error);
        if (status == SW_E_MEMORY)
            return status;
        if (status != SW_OK) {
            lost = SW_NEWEST;
            swi_distrust_index(cache);
        } else if (lost == SW_NEWEST || (*step != SW_NEWEST && *step >= lost)) {
            return SW_OK;
        } else {
            end = lost + 1;
        }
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
