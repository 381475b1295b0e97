#include "native/names/indexer.h"

#include "base/interval.h"
#include "native/names/scan.h"

/* A new run is written when the unindexed names weigh this much. That bounds what a reader of a
 * live dataset has to scan. */
#define RUN_WEIGHT (128 * SWI_KIB)
#define FAN_IN 4
#define TIERS 32
/* Each new name adds this many records to the allowance for merging. A name is merged once in each
 * tier, and no real index has as many tiers, so merging keeps up with the new runs. */
#define ALLOWANCE_PER_NAME 16
#define LEAST_ALLOWANCE 1024 /* for which a merge is worth resuming */
/* Deleting a file takes time by its size, so merged runs are cut down bit by bit: by this many
 * bytes for each record of the allowance and each run that waits. So a backlog speeds it up. */
#define DELETED_PER_RECORD 256

/* ---- Writing one run ---- */

/* Turns a merge of (name, interval) records into a run. It must not move while it is in use. */
typedef struct run_writer {
    swi_merge merge; /* the caller adds the sources, oldest steps first */
    swi_run run;
    bool finished;
    sw_string root; /* once it is finished */

    swi_segmented file;
    swi_appender out;
    swi_table_writer table;
    swi_bytes name; /* of the interval that is still growing */
    sw_interval steps;
} run_writer;

/* Bounds the appender's buffer, of which each merge under way has one. */
#define FLUSH_SIZE (32 * SWI_KIB)

static sw_status add_entry(run_writer *writer, sw_error *error) {
    char key[SWI_MAX_KEY];
    char value[SWI_MAX_INDEX_VALUE];
    if (writer->name.size == 0)
        return SW_OK;
    SW_TRY(swi_table_add(
        &writer->table,
        swi_index_key(key, swi_bytes_view(&writer->name), swi_interval_last(writer->steps)),
        swi_index_value(value, writer->steps), error));
    return writer->out.buffer.size < FLUSH_SIZE ? SW_OK : swi_appender_flush(&writer->out, error);
}

static sw_status finish(run_writer *writer, sw_error *error) {
    SW_TRY(add_entry(writer, error));
    SW_TRY(swi_table_finish(&writer->table, &writer->root, error));
    SW_TRY(swi_appender_flush(&writer->out, error));
    SW_TRY(swi_segmented_finish(&writer->file, error));
    writer->run.entries = writer->table.count;
    writer->finished = true;
    return writer->out.offset > 0
               ? SW_OK
               : sw_file_remove(writer->file.folder, writer->file.file.name, error);
}

/* Writes up to *allowance records, and subtracts them from it. */
static sw_status write_records(run_writer *writer, uint64_t *allowance, sw_error *error) {
    const swi_merge *merge = &writer->merge;
    for (; *allowance > 0; (*allowance)--) {
        sw_interval steps;
        SW_TRY(swi_merge_next(&writer->merge, error));
        if (!merge->source)
            return finish(writer, error);
        memcpy(&steps, merge->body.data, sizeof steps);
        if (swi_equal(merge->key, swi_bytes_view(&writer->name)) &&
            steps.first > swi_interval_last(writer->steps) &&
            swi_interval_join(&writer->steps, steps))
            continue;
        SW_TRY(add_entry(writer, error));
        SW_TRY(swi_bytes_assign(&writer->name, merge->key, error));
        writer->steps = steps;
    }
    return SW_OK;
}

static void free_run_writer(run_writer *writer) {
    swi_segmented_close(&writer->file);
    swi_merge_free(&writer->merge);
    swi_table_free(&writer->table);
    swi_bytes_free(&writer->out.buffer);
    swi_bytes_free(&writer->name);
}

/* ---- The indexer ---- */

typedef struct merging {
    run_writer writer;
    swi_run_source sources[FAN_IN];
} merging;

struct swi_indexer {
    const sw_file *folder;
    swi_dataset *dataset;
    swi_cache *cache;
    swi_manifest manifest;
    merging *merges[TIERS];
    swi_bytes merged; /* the swi_file_id of each run that is still to be deleted */
    uint64_t next_id;
    uint64_t weight;       /* of the names that no run has yet */
    uint64_t allowance;    /* how many records may be merged */
    bool behind;           /* the runs end before steps that `weight` does not count */
    bool rebuilt;          /* the index was damaged and started again, which is done only once */
    uint64_t paused_until; /* the step count at which to try again after a failure */
};

static bool is_in_use(const swi_indexer *self, uint64_t id) {
    for (size_t i = 0; i < swi_run_count(&self->manifest); i++)
        if (swi_run_at(&self->manifest, i)->id == id)
            return true;
    for (size_t tier = 0; tier < TIERS; tier++)
        if (self->merges[tier] && self->merges[tier]->writer.run.id == id)
            return true;
    return false;
}

static sw_status remove_if_unlisted(void *context, const char *name, sw_error *error) {
    const swi_indexer *self = context;
    swi_file_id id = swi_id_of(name);
    bool unlisted = swi_id_kind(id) == SWI_RUN && !is_in_use(self, swi_id_number(id));
    return unlisted || swi_id_kind(id) == SWI_LEFTOVER ? sw_file_remove(self->folder, name, error)
                                                       : SW_OK;
}

static sw_status publish(swi_indexer *self, sw_error *error) {
    if (swi_run_count(&self->manifest) == 0)
        return sw_file_remove(self->folder, SWI_MANIFEST_NAME, error);
    return swi_manifest_write(self->folder, self->dataset->seed, &self->manifest, error);
}

static sw_status anchor(swi_indexer *self, swi_run *run, sw_error *error) {
    swi_entry entry;
    SW_TRY(swi_cache_entry(self->cache, run->end_step - 1, &entry, error));
    run->anchor = entry.checksum;
    return SW_OK;
}

/* After a crash, a run's file may lack pages that the manifest refers to. Reading its last leaf
 * shows that. */
static size_t count_whole_runs(swi_indexer *self) {
    size_t count = 0;
    for (; count < swi_run_count(&self->manifest); count++) {
        const swi_run *run = swi_run_at(&self->manifest, count);
        swi_table table = swi_run_table(self->cache, run);
        swi_cursor cursor;
        bool in_order = count == 0 || run->tier <= run[-1].tier;
        if (!in_order || run->tier >= TIERS ||
            swi_table_at(&table, run->entries - 1, &cursor, &(sw_error){0}) != SW_OK)
            break;
    }
    return count;
}

static sw_status take_over(swi_indexer *self, uint64_t steps, sw_error *error) {
    swi_manifest *manifest = &self->manifest;
    /* The runs will start at the header's first step, which a killed writer may not have synced. */
    if (manifest->first_step > 0)
        SW_TRY(swi_sync_by_name(self->folder, SWI_HEADER_NAME, error));
    SW_TRY(swi_cache_take(self->dataset, &self->cache, error));
    if (steps > 0)
        swi_load_manifest(self->dataset, steps, manifest);
    swi_manifest_keep(manifest, count_whole_runs(self));
    if (swi_run_count(manifest) > 0)
        SW_TRY(anchor(self, swi_run_at(manifest, swi_run_count(manifest) - 1), error));
    SW_TRY(publish(self, error));
    self->behind = swi_manifest_end(manifest) < steps;
    /* What was read ahead may be steps that are about to be taken back. */
    swi_cache_free(self->cache);
    swi_files_close_idle(&self->dataset->files);
    SW_TRY(swi_cache_take(self->dataset, &self->cache, error));
    return sw_folder_list(self->folder, remove_if_unlisted, self, error);
}

sw_status swi_indexer_open(const char *path, const sw_file *folder, const swi_header *header,
                           uint64_t steps, swi_indexer **indexer, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    swi_indexer *self = *indexer = swi_allocate_zeroed(1, sizeof *self);
    if (!self)
        return SW_NO_MEMORY(error);
    self->folder = folder;
    self->next_id = swi_random();
    SW_TRY(swi_dataset_new(path, true, &self->dataset, error));
    swi_dataset_identify(self->dataset, header->identity);
    self->dataset->first_step = self->manifest.first_step = header->first_step;
    self->dataset->epoch = UINT32_MAX;
    self->dataset->files.prefix = folder->prefix;
    SW_TRY(swi_files_share_folder(&self->dataset->files, folder, error));
    return take_over(self, steps, error);
}

static sw_status start_run(swi_indexer *self, run_writer *writer, swi_run run, sw_error *error) {
    writer->run = run;
    writer->run.id = self->next_id++ & SWI_MAX_FILE_NUMBER;
    writer->file = (swi_segmented){.folder = self->folder, .id = swi_id(SWI_RUN, writer->run.id)};
    writer->out = (swi_appender){.file = &writer->file, .seed = self->dataset->seed};
    writer->table.out = &writer->out;
    return swi_segmented_open(&writer->file, 0, SW_OPEN_CREATE, error);
}

static sw_status write_new_run(swi_indexer *self, uint64_t steps, sw_error *error) {
    SWI_AUTO(swi_sorter_free) swi_sorter names = {.folder = self->folder};
    SWI_AUTO(free_run_writer) run_writer writer = {0};
    swi_manifest *manifest = &self->manifest;
    swi_run run = {.first_step = swi_manifest_end(manifest),
                   .end_step = swi_manifest_end(manifest)};
    uint64_t allowance = UINT64_MAX;
    self->weight = 0;
    SW_TRY(swi_visit_catalog(self->cache, (sw_string){"", 0}, &run.end_step, steps, 2 * RUN_WEIGHT,
                             swi_sort_name, &names, error));
    SW_TRY(anchor(self, &run, error));
    SW_TRY(start_run(self, &writer, run, error));
    SW_TRY(swi_sorter_drain(&names, &writer.merge, error));
    SW_TRY(write_records(&writer, &allowance, error));
    /* Steps that swi_indexer_note was not told of have added nothing to the allowance yet. */
    if (self->behind)
        self->allowance += ALLOWANCE_PER_NAME * writer.run.entries;
    self->behind = run.end_step < steps;
    writer.run.after_damage = swi_manifest_has_damage(manifest) ||
                              swi_equal(swi_bytes_view(&writer.name), SWI_LOST_NAMES);
    return swi_manifest_replace(manifest, swi_run_count(manifest), 0, writer.run, writer.root,
                                error);
}

/* A run cannot end with a step whose entry is damaged, as that would be its anchor. */
static uint64_t last_anchored(swi_indexer *self, uint64_t steps) {
    while (steps > swi_manifest_end(&self->manifest) &&
           swi_cache_entry(self->cache, steps - 1, &(swi_entry){0}, &(sw_error){0}) == SW_E_CORRUPT)
        steps--;
    return steps;
}

/* Tiers never rise from older runs to newer ones, so those of one tier are neighbours. */
static size_t first_of_tier(const swi_manifest *manifest, uint64_t tier) {
    size_t first = 0;
    while (first < swi_run_count(manifest) && swi_run_at(manifest, first)->tier > tier)
        first++;
    return first;
}

static bool can_merge(const swi_manifest *manifest, uint64_t tier) {
    size_t last = first_of_tier(manifest, tier) + FAN_IN - 1;
    return last < swi_run_count(manifest) && swi_run_at(manifest, last)->tier == tier;
}

static sw_status start_merge(swi_indexer *self, uint64_t tier, sw_error *error) {
    const swi_run *runs = swi_run_at(&self->manifest, first_of_tier(&self->manifest, tier));
    merging *merge = self->merges[tier] = swi_allocate_zeroed(1, sizeof *merge);
    if (!merge)
        return SW_NO_MEMORY(error);
    for (size_t i = 0; i < FAN_IN; i++) {
        SW_TRY(swi_run_source_start(&merge->sources[i], self->cache, &runs[i], (sw_string){"", 0},
                                    error));
        SW_TRY(swi_merge_add(&merge->writer.merge, &merge->sources[i].source, error));
    }
    swi_run run = {.first_step = runs[0].first_step,
                   .end_step = runs[FAN_IN - 1].end_step,
                   .anchor = runs[FAN_IN - 1].anchor,
                   .tier = tier + 1,
                   .after_damage = runs[FAN_IN - 1].after_damage};
    return start_run(self, &merge->writer, run, error);
}

static void drop_merge(swi_indexer *self, uint64_t tier) {
    merging *merge = self->merges[tier];
    if (!merge)
        return;
    free_run_writer(&merge->writer);
    for (size_t i = 0; i < FAN_IN; i++)
        swi_run_source_free(&merge->sources[i]);
    swi_free(merge);
    self->merges[tier] = NULL;
}

static sw_status end_merge(swi_indexer *self, uint64_t tier, sw_error *error) {
    const merging *merge = self->merges[tier];
    SW_TRY(swi_manifest_replace(&self->manifest, first_of_tier(&self->manifest, tier), FAN_IN,
                                merge->writer.run, merge->writer.root, error));
    swi_manifest_start_at(&self->manifest, self->manifest.first_step);
    SW_TRY(publish(self, error));
    for (size_t i = 0; i < FAN_IN; i++)
        swi_add_u64(&self->merged, merge->sources[i].table.file);
    drop_merge(self, tier);
    swi_files_close_idle(&self->dataset->files);
    return swi_bytes_check(&self->merged, error);
}

/* Deletes up to `most` bytes of the merged runs. A reader that is still in one finds it cut short,
 * and loads the manifest again. */
static sw_status delete_merged(swi_indexer *self, uint64_t most, sw_error *error) {
    for (swi_bytes *ids = &self->merged; ids->size > 0; ids->size -= sizeof(swi_file_id)) {
        swi_file_name name = swi_name_of(swi_load_u64(ids->data + ids->size - sizeof(swi_file_id)));
        uint64_t size;
        SW_TRY(swi_size_of(self->folder, name.text, &size, error));
        if (size > most && !swi_uploads(self->folder))
            return swi_truncate_by_name(self->folder, name.text, size - most, error);
        SW_TRY(sw_file_remove(self->folder, name.text, error));
        most -= swi_min(size, most);
    }
    return SW_OK;
}

/* Lower tiers go first, so that a long merge does not let small runs pile up. */
static sw_status merge_some(swi_indexer *self, uint64_t allowance, sw_error *error) {
    uint64_t deleted_per_run = swi_min(allowance, UINT32_MAX) * DELETED_PER_RECORD;
    for (uint64_t tier = 0; tier + 1 < TIERS && allowance > 0;) {
        if (!can_merge(&self->manifest, tier)) {
            tier++;
            continue;
        }
        if (!self->merges[tier])
            SW_TRY(start_merge(self, tier, error));
        SW_TRY(write_records(&self->merges[tier]->writer, &allowance, error));
        if (self->merges[tier]->writer.finished)
            SW_TRY(end_merge(self, tier, error));
    }
    return delete_merged(self, deleted_per_run * (self->merged.size / sizeof(swi_file_id)), error);
}

static void publish_and_clean_up(swi_indexer *self) {
    sw_error ignored;
    if (publish(self, &ignored) == SW_OK)
        (void)sw_folder_list(self->folder, remove_if_unlisted, self, &ignored);
}

/* Cleans up after a failure. Damage in a run is repaired by indexing the catalog again. */
static sw_status recover(swi_indexer *self, sw_status status, bool in_merge) {
    if (status == SW_OK)
        return SW_OK;
    for (uint64_t tier = 0; tier < TIERS; tier++)
        drop_merge(self, tier);
    swi_bytes_clear(&self->merged);
    self->behind = true;
    if (status == SW_E_CORRUPT && in_merge && !self->rebuilt) {
        swi_manifest_keep(&self->manifest, 0);
        self->rebuilt = true;
        status = SW_OK;
    }
    publish_and_clean_up(self);
    return status;
}

static sw_status add_run(swi_indexer *self, uint64_t steps, sw_error *error) {
    sw_status status = write_new_run(self, steps, error);
    if (status == SW_OK)
        status = publish(self, error);
    swi_files_close_idle(&self->dataset->files);
    return recover(self, status, false);
}

void swi_indexer_note(swi_indexer *self, uint64_t steps, bool starts_streak, uint64_t names,
                      uint64_t name_bytes) {
    if (starts_streak) {
        self->weight += name_bytes + (names + 1) * SWI_NAME_OVERHEAD;
        self->allowance += ALLOWANCE_PER_NAME * (names + 1);
    }
    bool run_is_due = self->behind || self->weight >= RUN_WEIGHT;
    if ((!run_is_due && self->allowance < LEAST_ALLOWANCE) || steps < self->paused_until)
        return;
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    sw_error error;
    sw_status status = run_is_due ? add_run(self, steps, &error) : SW_OK;
    if (status == SW_OK)
        status = recover(self, merge_some(self, self->allowance, &error), true);
    self->allowance = 0;
    if (status != SW_OK)
        self->paused_until = steps + 1024 + steps / 8;
}

void swi_indexer_drop(swi_indexer *self, uint64_t first_step) {
    const swi_manifest *manifest = &self->manifest;
    size_t runs = swi_run_count(manifest);
    for (size_t i = 0; i < runs && swi_run_at(manifest, i)->end_step <= first_step; i++)
        drop_merge(self, swi_run_at(manifest, i)->tier);
    self->dataset->first_step = first_step;
    swi_manifest_start_at(&self->manifest, first_step);
    swi_files_close_idle(&self->dataset->files);
    if (swi_run_count(manifest) < runs)
        publish_and_clean_up(self);
}

swi_dataset *swi_indexer_dataset(const swi_indexer *self) {
    return self->dataset;
}

sw_status swi_indexer_finish(swi_indexer *self, uint64_t steps, bool durable, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    steps = last_anchored(self, steps);
    do {
        if (swi_manifest_end(&self->manifest) < steps)
            SW_TRY(add_run(self, steps, error));
        SW_TRY(recover(self, merge_some(self, UINT64_MAX, error), true));
    } while (swi_manifest_end(&self->manifest) < steps);
    for (size_t i = 0; durable && i < swi_run_count(&self->manifest); i++) {
        swi_file_id run = swi_id(SWI_RUN, swi_run_at(&self->manifest, i)->id);
        SW_TRY(swi_sync_by_name(self->folder, swi_name_of(run).text, error));
    }
    return durable ? swi_sync_by_name(self->folder, SWI_MANIFEST_NAME, error) : SW_OK;
}

void swi_indexer_free(swi_indexer **indexer) {
    swi_indexer *self = *indexer;
    *indexer = NULL;
    if (!self)
        return;
    for (uint64_t tier = 0; tier < TIERS; tier++)
        drop_merge(self, tier);
    swi_manifest_free(&self->manifest);
    swi_bytes_free(&self->merged);
    swi_cache_free(self->cache);
    swi_dataset_free(self->dataset);
    swi_free(self);
}
