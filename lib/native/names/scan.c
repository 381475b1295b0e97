#include "native/names/scan.h"

#include "base/interval.h"
#include "base/types.h"

/* A step knows only where its streak began, so the end is found by doubling and then halving. A
 * damaged step ends it too. */
static sw_status find_streak_end(swi_cache *cache, swi_streak *streak, sw_error *error) {
    uint64_t inside = streak->readable;
    for (uint64_t leap = 1; inside + 1 < streak->end;) {
        uint64_t probe = inside + swi_min(leap, (streak->end - inside) / 2);
        sw_error cause;
        sw_status status = swi_cache_load_step(cache, probe, &cause);
        if (status != SW_OK && status != SW_E_CORRUPT) {
            *error = cause;
            return status;
        }
        if (status == SW_OK && cache->step.same_since <= streak->readable) {
            inside = probe;
            leap = swi_min(2 * leap, streak->end);
        } else {
            streak->end = probe;
        }
    }
    return SW_OK;
}

/* The first readable step after damaged ones may record that they had the same names. */
sw_status swi_next_streak(swi_cache *cache, uint64_t from, uint64_t end, swi_streak *streak,
                          sw_error *error) {
    sw_error later;
    *streak = (swi_streak){end, end, from};
    for (; streak->readable < swi_max(end, cache->dataset->steps); streak->readable++) {
        sw_error *cause = streak->readable == from ? error : &later;
        sw_status status = swi_cache_load_step(cache, streak->readable, cause);
        if (status == SW_OK) {
            streak->first = swi_min(swi_max(from, cache->step.same_since), end);
            return find_streak_end(cache, streak, error);
        }
        if (status != SW_E_CORRUPT) {
            *error = *cause;
            return status;
        }
    }
    return SW_OK;
}

sw_status swi_sort_name(void *sorter, sw_string name, sw_interval steps, sw_error *error) {
    return swi_sorter_add(sorter, name, SWI_BYTES_OF(steps), error);
}

typedef struct scan {
    swi_cache *cache;
    sw_string prefix;
    swi_name_visitor visit;
    void *context;
    uint64_t weight;
    uint64_t next_name; /* the ordinal after the streak's last name that was visited; or 0 */
} scan;

static sw_status visit_table(scan *self, uint64_t step, sw_interval steps, sw_error *error) {
    SW_TRY(swi_cache_load_step(self->cache, step, error));
    swi_table table = swi_step_table(self->cache);
    swi_cursor cursor;
    SW_TRY(self->next_name ? swi_table_at(&table, self->next_name, &cursor, error)
                           : swi_table_seek(&table, self->prefix, &cursor, error));
    while (cursor.valid && swi_starts_with(cursor.key, self->prefix)) {
        if (!swi_is_name(cursor.key.data, cursor.key.size))
            return SWI_MALFORMED(error, "a name in file \"catalog\"");
        SW_TRY(self->visit(self->context, cursor.key, steps, error));
        self->weight += cursor.key.size + SWI_NAME_OVERHEAD;
        self->next_name = cursor.ordinal + 1;
        SW_TRY(swi_table_next(&table, &cursor, error));
    }
    return SW_OK;
}

/* If a step's table is damaged, the next step of the streak gives the remaining names. */
static sw_status visit_streak(scan *self, swi_streak streak, sw_error *error) {
    sw_interval steps = {streak.first, streak.end - streak.first, 1};
    sw_status status;
    self->weight += SWI_NAME_OVERHEAD;
    self->next_name = 0;
    do
        status = visit_table(self, streak.readable, steps, error);
    while (status == SW_E_CORRUPT && ++streak.readable < streak.end);
    return status == SW_E_CORRUPT ? self->visit(self->context, SWI_LOST_NAMES, steps, error)
                                  : status;
}

sw_status swi_visit_catalog(swi_cache *cache, sw_string prefix, uint64_t *from, uint64_t end,
                            uint64_t most_weight, swi_name_visitor visit, void *context,
                            sw_error *error) {
    scan self = {cache, prefix, visit, context, 0, 0};
    for (swi_streak streak; *from < end && self.weight < most_weight; *from = streak.end) {
        SW_TRY(swi_next_streak(cache, *from, end, &streak, error));
        if (streak.first > *from)
            SW_TRY(visit(context, SWI_LOST_NAMES, (sw_interval){*from, streak.first - *from, 1},
                         error));
        if (streak.first < streak.end)
            SW_TRY(visit_streak(&self, streak, error));
    }
    return SW_OK;
}

static bool read_entry(swi_dataset *dataset, uint64_t step, swi_entry *entry) {
    bool valid;
    return swi_dataset_entry(dataset, step, entry, &valid, &(sw_error){0}) == SW_OK && valid;
}

/* Whether the run was made from the steps that are on disk, and the steps before `end` are still
 * those of the reader's snapshot. */
static bool is_anchored(swi_dataset *dataset, const swi_run *run, uint64_t end) {
    swi_entry entry;
    bool valid;
    if (swi_known_entry(dataset, run->end_step - 1, &entry, &valid, &(sw_error){0}) != SW_OK)
        return false;
    return valid && entry.checksum == run->anchor &&
           (run->end_step <= end || read_entry(dataset, end - 1, &entry)) &&
           entry.epoch <= dataset->epoch;
}

static sw_status read_shared_manifest(swi_dataset *dataset, swi_manifest *manifest,
                                      sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    for (int attempt = 1;; attempt++) {
        SW_TRY(swi_shared_manifest(dataset, &bytes, error));
        sw_status status =
            swi_manifest_parse(swi_bytes_view(&bytes), dataset->seed, manifest, error);
        if (status != SW_E_CORRUPT || bytes.size == 0 || attempt == SWI_FAR_ATTEMPTS)
            return bytes.size == 0 ? SW_OK : status;
        swi_dataset_forget(dataset, SWI_ALL_OF_MANIFEST);
        bytes.size = 0;
    }
}

/* The index forgets a step only after the header has dropped it. So a header that is read after the
 * manifest tells where the runs start at the latest. */
static sw_status read_manifest(swi_dataset *dataset, swi_manifest *manifest, sw_error *error) {
    sw_file folder;
    swi_header header;
    SW_TRY(swi_files_folder(&dataset->files, &folder, error));
    SW_TRY(dataset->shared ? read_shared_manifest(dataset, manifest, error)
                           : swi_manifest_read(&folder, dataset->seed, manifest, error));
    bool may_drop = dataset->identity.segment_size > 0 && !dataset->for_writer;
    if (!may_drop || (dataset->shared && dataset->vouched_manifest == manifest->checksum))
        return SW_OK;
    SW_TRY(swi_dataset_header(dataset, &header, error));
    dataset->vouched_manifest = manifest->checksum;
    return SW_OK;
}

void swi_load_manifest(swi_dataset *dataset, uint64_t end, swi_manifest *manifest) {
    if (read_manifest(dataset, manifest, &(sw_error){0}) != SW_OK)
        swi_manifest_keep(manifest, 0);
    swi_manifest_start_at(manifest, dataset->first_step);
    size_t count = swi_run_count(manifest);
    while (count > 0 && (swi_run_at(manifest, count - 1)->first_step >= end ||
                         !is_anchored(dataset, swi_run_at(manifest, count - 1), end)))
        count--;
    swi_manifest_keep(manifest, count);
    if (count > 0 && swi_manifest_end(manifest) > end)
        swi_run_at(manifest, count - 1)->end_step = end;
}

sw_status swi_run_entry(const swi_cursor *cursor, uint64_t from, uint64_t end, sw_string *name,
                        sw_interval *steps, sw_error *error) {
    if (!swi_parse_index_entry(cursor->key, cursor->value, name, steps))
        return SWI_MALFORMED(error, "the name index");
    *steps = swi_interval_clip(*steps, from, end);
    return SW_OK;
}

/* Gives what is left of one leaf. */
static sw_status refill(swi_source *source, sw_error *error) {
    swi_run_source *self = (swi_run_source *)source;
    swi_cursor cursor;
    swi_bytes_clear(&self->records);
    SW_TRY(swi_table_at(&self->table, self->next, &cursor, error));
    while (cursor.valid) {
        sw_string name;
        sw_interval steps;
        SW_TRY(swi_run_entry(&cursor, self->first_step, self->end_step, &name, &steps, error));
        if (steps.count > 0)
            swi_add_record(&self->records, name, SWI_BYTES_OF(steps));
        self->next = cursor.ordinal + 1;
        if (self->records.size > 0 &&
            (cursor.left_in_page == 0 || self->records.size > 8 * SWI_KIB))
            break;
        SW_TRY(swi_table_next(&self->table, &cursor, error));
    }
    SW_TRY(swi_bytes_check(&self->records, error));
    source->window = swi_bytes_view(&self->records);
    return SW_OK;
}

sw_status swi_run_source_start(swi_run_source *source, swi_cache *cache, const swi_run *run,
                               sw_string from, sw_error *error) {
    swi_cursor cursor;
    source->source.refill = refill;
    source->source.window = (sw_string){0};
    source->table = swi_run_table(cache, run);
    source->first_step = run->first_step;
    source->end_step = run->end_step;
    SW_TRY(swi_table_seek(&source->table, from, &cursor, error));
    source->next = cursor.valid ? cursor.ordinal : run->entries;
    return SW_OK;
}

void swi_run_source_free(swi_run_source *source) {
    swi_bytes_free(&source->records);
    swi_bytes_free(&source->source.key_copy);
}
