#include "native/names/lookup.h"

#include <inttypes.h>

#include "base/interval.h"
#include "base/types.h"
#include "exec/tasks.h"
#include "native/names/scan.h"

/* Searching one streak in the catalog takes about as long as adding this many names to the tail. */
#define NAMES_PER_STREAK 8
#define FREE_STREAKS 4
#define MOST_UPPER_PAGES 128 /* that are fetched before any search needs them */

/* Brings cache->manifest up to the steps before `end`. */
static void load_index(swi_cache *cache, uint64_t end) {
    if (cache->manifest_for >= end && cache->manifest.first_step == cache->dataset->first_step)
        return;
    swi_load_manifest(cache->dataset, end, &cache->manifest);
    if (cache->manifest.checksum == cache->bad_manifest)
        swi_manifest_keep(&cache->manifest, 0);
    cache->manifest_for = end;
}

/* Called after a run could not be read. If a live writer has merged it away, the next load finds a
 * newer manifest. Otherwise the catalog answers without the index. */
static void discard_index(swi_cache *cache) {
    cache->bad_manifest = cache->manifest.checksum;
    cache->manifest_for = 0;
    swi_dataset_forget(cache->dataset, SWI_ALL_OF_MANIFEST);
    swi_name_table_clear(&cache->tail);
    swi_manifest_keep(&cache->manifest, 0);
}

typedef struct rehearsal {
    const swi_cache *of;
    sw_string name;
} rehearsal;

/* There is a task for each run, and then one for each upper page. */
static sw_status rehearse_one(void *context, size_t task, sw_error *error) {
    const rehearsal *self = context;
    const swi_manifest *manifest = &self->of->manifest;
    size_t runs = swi_run_count(manifest);
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(self->of->dataset, &cache, error));
    swi_table table = swi_run_table(cache, swi_run_at(manifest, task < runs ? task : 0));
    swi_cursor cursor;
    if (task < runs)
        return swi_table_seek(&table, self->name, &cursor, error);
    task -= runs;
    for (size_t run = 1; task >= swi_table_upper_pages(&table); run++) {
        task -= swi_table_upper_pages(&table);
        table = swi_run_table(cache, swi_run_at(manifest, run));
    }
    return swi_table_load_upper(&table, task, error);
}

/* Searches all runs at once. The first time, it also fetches their upper pages, so that a later
 * search takes one round trip. */
static void rehearse_search(swi_cache *cache, sw_string name) {
    swi_dataset *dataset = cache->dataset;
    const swi_manifest *manifest = &cache->manifest;
    uint64_t upper = 0;
    if (!dataset->shared)
        return;
    if (atomic_exchange(&dataset->warmed_manifest, manifest->checksum) != manifest->checksum)
        for (size_t i = 0; i < swi_run_count(manifest); i++) {
            swi_table table = swi_run_table(cache, swi_run_at(manifest, i));
            upper += swi_table_upper_pages(&table);
        }
    swi_rehearse(rehearse_one, &(rehearsal){cache, name},
                 swi_run_count(manifest) + swi_min(upper, MOST_UPPER_PAGES), dataset->in_flight);
}

static sw_status read_names(void *cache, uint64_t *from, uint64_t end, uint64_t allowance,
                            swi_name_visitor visit, void *context, sw_error *error) {
    return swi_visit_catalog(cache, (sw_string){"", 0}, from, end,
                             allowance * 2 * SWI_NAME_OVERHEAD, visit, context, error);
}

/* The tail is the reader's own index of the steps after the last run: the few that a live or killed
 * writer has not indexed, or all if the index is lost. */
static void update_tail(swi_cache *cache, uint64_t end) {
    swi_name_table_update(&cache->tail, swi_manifest_end(&cache->manifest), end, read_names, cache);
}

static void add_to_allowance(swi_cache *cache, uint64_t streaks) {
    cache->tail.allowance += NAMES_PER_STREAK * (streaks - swi_min(streaks, FREE_STREAKS));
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

/* Narrows *from and *end to the first range of steps whose names were lost when they were indexed.
 * If there is none, *from becomes *end. */
static sw_status find_lost(swi_cache *cache, uint64_t *from, uint64_t *end, sw_error *error) {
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

static sw_status step_contains(swi_cache *cache, uint64_t step, sw_string name, bool *found,
                               sw_error *error) {
    swi_cursor cursor;
    SW_TRY(blame(swi_find_variable(cache, step, name, &cursor, error), step, error));
    *found = cursor.valid;
    return SW_OK;
}

static sw_status visit_catalog(query *self, uint64_t end, sw_error *error) {
    uint64_t streaks = 0;
    for (swi_streak streak; self->from < end && !self->stopped;
         self->from = streak.end, streaks++) {
        bool found;
        SW_TRY(swi_next_streak(self->cache, self->from, end, &streak, error));
        if (streak.first > self->from)
            return blame(SW_E_CORRUPT, self->from, error);
        SW_TRY(step_contains(self->cache, streak.readable, self->name, &found, error));
        if (found)
            report(self, (sw_interval){streak.first, streak.end - streak.first, 1});
    }
    add_to_allowance(self->cache, streaks);
    return SW_OK;
}

/* Visits the steps that the index can answer for. The caller then searches the catalog up to step
 * *until. */
static sw_status visit_known(query *self, uint64_t *until, sw_error *error) {
    uint64_t end = self->end;
    uint64_t known = self->from;
    *until = swi_max(self->from, swi_min(end, self->cache->tail.end));
    SW_TRY(find_lost(self->cache, &known, until, error));
    if (known == *until)
        *until = end;
    self->end = known;
    sw_status status = visit_index(self, error);
    self->end = end;
    if (status == SW_OK)
        self->from = known;
    return status;
}

sw_status swi_visit_steps(void *dataset, const char *name, uint64_t from, uint64_t end,
                          sw_interval_visitor visit, void *context, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    query self = {cache, swi_string(name), from, end, visit, context, false};
    while (self.from < end && !self.stopped) {
        uint64_t until;
        load_index(cache, end);
        if (self.from < cache->manifest.first_step)
            return swi_dropped(cache->manifest.first_step, error);
        update_tail(cache, end);
        rehearse_search(cache, self.name);
        sw_status status = visit_known(&self, &until, error);
        if (status == SW_E_MEMORY)
            return status;
        if (status == SW_OK)
            SW_TRY(visit_catalog(&self, until, error));
        else
            discard_index(cache);
    }
    return SW_OK;
}

/* Most names have a few intervals, which are read in order. For a name with many, the search starts
 * again at the end of the run, and looks further and further back. */
static sw_status newest_in_run(swi_cache *cache, const swi_run *run, sw_string name, uint64_t end,
                               uint64_t *step, sw_error *error) {
    query self = {cache, name, run->first_step, swi_min(end, run->end_step), swi_note_last_step,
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
    uint64_t least = self.from;
    uint64_t early = *step;
    for (uint64_t reach = 64; *step == early && least < self.end; reach *= 8) {
        uint64_t from = self.from = self.end - swi_min(reach, self.end - least);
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

/* Searches the catalog backwards, and lowers *end past the steps that lack the name. */
static sw_status newest_in_catalog(swi_cache *cache, sw_string name, uint64_t from, uint64_t *end,
                                   uint64_t *step, sw_error *error) {
    uint64_t streaks = 0;
    *step = SW_NEWEST;
    for (; *end > from && *step == SW_NEWEST; *end = cache->step.same_since, streaks++) {
        bool found;
        SW_TRY(step_contains(cache, *end - 1, name, &found, error));
        if (found)
            *step = *end - 1;
    }
    add_to_allowance(cache, streaks);
    return SW_OK;
}

/* The index's answer is right unless a later step has lost its names. That step is then read from
 * the catalog, which usually fails and reports the damage. */
static sw_status find_newest(swi_cache *cache, sw_string name, uint64_t end, uint64_t *step,
                             sw_error *error) {
    for (uint64_t lost = SW_NEWEST;;) {
        load_index(cache, end);
        update_tail(cache, end);
        SW_TRY(newest_in_catalog(cache, name, swi_min(lost, cache->tail.end), &end, step, error));
        if (*step != SW_NEWEST)
            return SW_OK;
        lost = SW_NEWEST;
        rehearse_search(cache, name);
        sw_status status = newest_in_index(cache, name, end, step, error);
        if (status == SW_OK && has_damage(cache))
            status = newest_in_index(cache, SWI_LOST_NAMES, end, &lost, error);
        if (status == SW_E_MEMORY)
            return status;
        if (status != SW_OK) {
            lost = SW_NEWEST;
            discard_index(cache);
        } else if (lost == SW_NEWEST || (*step != SW_NEWEST && *step >= lost)) {
            return SW_OK;
        } else {
            end = lost + 1;
        }
    }
}

sw_status swi_newest_step(void *dataset, const char *name, uint64_t end, uint64_t *step,
                          sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(find_newest(cache, swi_string(name), end, step, error));
    return *step == SW_NEWEST ? SW_E_NO_VARIABLE : SW_OK;
}

/* ---- Listing all names, by a merge of the runs and of the steps that no run covers ---- */

typedef struct listing {
    swi_cache *cache;
    uint64_t end;
    bool started;
    swi_merge merge;
    swi_sorter tail;
    sw_error damage; /* to a step whose names are lost; it is reported after all the others */
    swi_run_source *runs;
    size_t run_count;
    uint64_t newest; /* the step of `last` */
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

static sw_status add_kept(listing *self, sw_error *error) {
    const swi_kept *kept = &self->cache->kept;
    SW_TRY(swi_load_kept(self->cache, error));
    for (size_t i = swi_kept_seek(kept, self->prefix); i < swi_kept_count(kept); i++) {
        const swi_kept_value *value = swi_kept_at(kept, i);
        if (swi_kept_counts(value, self->cache->kept_for) && value->step < self->end)
            SW_TRY(
                swi_sort_name(&self->tail, value->name, (sw_interval){value->step, 1, 1}, error));
    }
    return SW_OK;
}

static sw_status start_tail(listing *self, sw_error *error) {
    load_index(self->cache, self->end);
    SW_TRY(add_kept(self, error));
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
        SW_TRY(find_lost(self->cache, &from, &end, error));
        SW_TRY(swi_visit_catalog(self->cache, self->prefix, &from, end, UINT64_MAX, take_name, self,
                                 error));
    }
    return SW_OK;
}

static sw_status start_runs(listing *self, sw_error *error) {
    const swi_manifest *manifest = &self->cache->manifest;
    SW_TRY(add_lost_steps(self, error));
    rehearse_search(self->cache, self->last.size ? self->last : self->prefix);
    SW_TRY(swi_sorter_drain(&self->tail, &self->merge, error));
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
    return swi_merge_next(&self->merge, error);
}

/* The merge stays at the first record of the next name. A name counts as given only when all its
 * records are read. */
static sw_status advance(listing *self, const char **name, sw_error *error) {
    const swi_merge *merge = &self->merge;
    char found[SW_MAX_NAME];
    if (!self->started)
        SW_TRY(start_runs(self, error));
    while (merge->source && swi_compare(merge->key, self->last) <= 0)
        SW_TRY(swi_merge_next(&self->merge, error));
    *name = NULL;
    if (!merge->source || !swi_starts_with(merge->key, self->prefix) ||
        swi_equal(merge->key, SWI_LOST_NAMES))
        return SW_OK;
    if (!swi_is_name(merge->key.data, merge->key.size))
        return SWI_MALFORMED(error, "the name index");
    sw_string key = {found, merge->key.size};
    swi_put(found, merge->key.data, key.size);
    self->newest = 0;
    do {
        sw_interval steps;
        memcpy(&steps, merge->body.data, sizeof steps);
        self->newest = swi_max(self->newest, swi_interval_last(steps));
        SW_TRY(swi_merge_next(&self->merge, error));
    } while (merge->source && swi_equal(merge->key, key));
    *swi_put(self->last_bytes, found, self->last.size = key.size) = '\0';
    *name = self->last_bytes;
    return SW_OK;
}

uint64_t swi_names_step(const void *names) {
    return ((const listing *)names)->newest;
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
        discard_index(self->cache);
    }
}

void swi_names_close(void *names) {
    listing *self = names;
    stop(self);
    swi_merge_free(&self->merge);
    swi_sorter_free(&self->tail);
    swi_cache_give(&self->cache);
    swi_free(self);
}
