#include "native/copy/snapshot.h"

#include <stdlib.h>

#define ATTEMPTS 100

void swi_raise_offset(swi_bytes *offsets, size_t slot, uint64_t offset) {
    while (swi_slot_count(offsets) <= slot && !offsets->failed)
        swi_add_u64(offsets, 0);
    if (!offsets->failed)
        ((uint64_t *)offsets->data)[slot] = swi_max(swi_offset_at(offsets, slot), offset);
}

sw_status swi_raise_to_ends(swi_dataset *dataset, uint64_t steps, swi_bytes *offsets,
                            sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_entry entry;
    if (steps == 0)
        return SW_OK;
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(swi_cache_entry(cache, steps - 1, &entry, error));
    SW_TRY(swi_cache_load_step(cache, steps - 1, error));
    swi_raise_offset(offsets, swi_slot_of(SWI_STEPS_ID), steps * sizeof entry);
    swi_raise_offset(offsets, swi_slot_of(SWI_CATALOG_ID), entry.offset + entry.size);
    swi_parser ends = swi_parse(cache->step.shard_ends);
    for (size_t shard = 0; ends.left > 0; shard++) {
        swi_raise_offset(offsets, SWI_FIRST_SHARD_SLOT + shard, swi_take_at_most(&ends, INT64_MAX));
        if (ends.failed || shard == SWI_MAX_SHARDS)
            return SWI_MALFORMED(error, "the step's record in file \"catalog\"");
    }
    return swi_bytes_check(offsets, error);
}

sw_status swi_anchor_of(swi_dataset *dataset, uint64_t steps, uint64_t *anchor, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_entry entry = {0};
    SW_TRY(swi_cache_take(dataset, &cache, error));
    SW_TRY(steps > 0 ? swi_cache_entry(cache, steps - 1, &entry, error) : SW_OK);
    *anchor = entry.checksum;
    return SW_OK;
}

static bool is_garbled(sw_status status, const sw_file *folder, int attempt, sw_error *error) {
    return status == SW_E_CORRUPT && error->os_errno != ENOENT && attempt < SWI_FAR_ATTEMPTS &&
           folder->storage->requests_in_flight > 0;
}

sw_status swi_fetch_small_file(const sw_file *folder, const char *name, uint64_t seed,
                               swi_bytes *contents, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    sw_string found;
    sw_status status;
    int attempt = 0;
    do
        status = swi_small_file_read(folder, name, seed, &bytes, &found, error);
    while (is_garbled(status, folder, ++attempt, error));
    return status == SW_OK ? swi_bytes_assign(contents, found, error) : status;
}

/* ---- Taking it ---- */

/* Readers do without an index that is damaged, and so can the copy. */
static sw_status read_manifest(swi_snapshot *self, const sw_file *folder, sw_error *error) {
    sw_status status;
    int attempt = 0;
    do
        status = swi_manifest_read(folder, self->dataset->seed, &self->manifest, error);
    while (is_garbled(status, folder, ++attempt, error));
    return status == SW_E_CORRUPT ? SW_OK : status;
}

/* The record that tells where a shard's kept steps start may have gone with the dropped ones. They
 * then start in the earliest of the segments that lead up to the first one's end. */
static sw_status find_shard_starts(swi_snapshot *self, const sw_file *folder, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes before = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes after = {0};
    uint64_t first = self->header.first_step;
    uint64_t segment_size = self->header.identity.segment_size;
    sw_status status = swi_raise_to_ends(self->dataset, first, &before, error);
    if (status != SW_E_CORRUPT && status != SW_E_DROPPED)
        SW_TRY(status);
    SW_TRY(swi_raise_to_ends(self->dataset, first + 1, &after, error));
    for (size_t slot = SWI_FIRST_SHARD_SLOT; slot < swi_slot_count(&after); slot++) {
        uint64_t end = swi_offset_at(&after, slot);
        uint64_t start = end - (end > 0); /* An append looks for an idle shard's last byte. */
        if (status == SW_OK)
            start = swi_min(start, swi_offset_at(&before, slot));
        for (sw_file_info info; status != SW_OK && start >= segment_size; start -= segment_size) {
            swi_place place =
                swi_locate(segment_size, swi_file_in_slot(slot), start - segment_size);
            SW_TRY(sw_file_describe(folder, swi_name_of(place.file).text, &info, error));
            if (info.kind == SW_MISSING)
                break;
        }
        swi_raise_offset(&self->starts, slot, start - start % segment_size);
    }
    return SW_OK;
}

static sw_status find_starts(swi_snapshot *self, const sw_file *folder, sw_error *error) {
    uint64_t first = self->header.first_step;
    swi_step step;
    if (first == 0)
        return SW_OK;
    SW_TRY(swi_read_step(self->dataset, first, &step, error));
    swi_raise_offset(&self->starts, swi_slot_of(SWI_STEPS_ID), first * sizeof(swi_entry));
    swi_raise_offset(&self->starts, swi_slot_of(SWI_CATALOG_ID), step.floor);
    SW_TRY(find_shard_starts(self, folder, error));
    return swi_bytes_check(&self->starts, error);
}

static sw_status find_ends(swi_snapshot *self, sw_error *error) {
    swi_header *header = &self->header;
    uint64_t steps = self->dataset->steps;
    size_t catalog = swi_slot_of(SWI_CATALOG_ID);
    if (header->base_steps != steps) {
        swi_step last;
        SW_TRY(swi_read_step(self->dataset, steps - 1, &last, error));
        header->attributes = last.attributes;
    }
    self->was_closed = header->closed;
    header->closed = header->is_copy = true;
    header->replacing = false;
    header->base_steps = header->durable_steps = steps;
    SW_TRY(swi_anchor_of(self->dataset, steps, &self->anchor, error));
    SW_TRY(swi_raise_to_ends(self->dataset, steps, &self->ends, error));
    self->last_record_end = swi_offset_at(&self->ends, catalog);
    swi_raise_offset(&self->ends, catalog, sizeof(swi_preamble));
    swi_raise_offset(&self->ends, catalog, swi_ref_end(header->attributes));
    swi_raise_offset(&self->ends, catalog, swi_ref_end(header->settings));
    return swi_bytes_check(&self->ends, error);
}

/* The manifest holds only for a header that is read after it, and `kept` and `rows` only for one
 * that is read before. So the headers before and after must have the same first step. */
static sw_status take(swi_snapshot *self, const char *path, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes kept = {0};
    swi_header *header = &self->header;
    sw_file folder;
    SW_TRY(swi_dataset_new(path, false, &self->dataset, error));
    sw_status status = swi_files_folder(&self->dataset->files, &folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED,
                       "it is not a native dataset; `stepwell convert` copies other formats");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(self->dataset, header, error));
    if (header->epoch == 0)
        return SW_FAIL(error, SW_E_NO_DATASET, "it is a copy that is not yet whole");
    uint64_t seed = self->dataset->seed;
    SW_TRY(swi_files_folder(&self->dataset->files, &folder, error));
    SW_TRY(header->replacing ? SW_OK : read_manifest(self, &folder, error));
    /* A live writer's index may reach past the steps that were counted. */
    SW_TRY(header->closed ? SW_OK : swi_dataset_start(self->dataset, header, error));
    if (self->dataset->seed != seed)
        return SW_FAIL(error, SW_E_REWOUND, "a writer keeps replacing it");
    swi_manifest_start_at(&self->manifest, header->first_step);
    if (header->has_kept) {
        SW_TRY(swi_fetch_small_file(&folder, SWI_KEPT_NAME, seed, &kept, error));
        SW_TRY(swi_kept_take(&self->kept, &kept, error));
    }
    if (header->has_dropped_rows)
        SW_TRY(swi_fetch_small_file(&folder, SWI_ROWS_NAME, seed, &self->rows, error));
    SW_TRY(find_ends(self, error));
    SW_TRY(find_starts(self, &folder, error));
    swi_header now;
    SW_TRY(swi_dataset_header(self->dataset, &now, error));
    header->features |= now.features; /* The newest steps may have brought one. */
    return now.first_step == header->first_step
               ? SW_OK
               : SW_FAIL(error, SW_E_DROPPED, "its writer drops steps too often");
}

sw_status swi_snapshot_take(swi_snapshot *self, const char *path, sw_error *error) {
    for (int attempt = 1;; attempt++) {
        swi_snapshot_free(self);
        sw_status status = take(self, path, error);
        if ((status != SW_E_DROPPED && status != SW_E_REWOUND) || attempt == ATTEMPTS)
            return status;
    }
}

void swi_snapshot_free(swi_snapshot *self) {
    swi_dataset_free(self->dataset);
    swi_bytes_free(&self->starts);
    swi_bytes_free(&self->ends);
    swi_manifest_free(&self->manifest);
    swi_kept_free(&self->kept);
    swi_bytes_free(&self->rows);
    *self = (swi_snapshot){0};
}

/* ---- Using it ---- */

sw_status swi_snapshot_is_stale(const swi_snapshot *self, uint64_t step, bool *is_stale,
                                sw_error *error) {
    swi_header now;
    sw_status status = swi_dataset_header(self->dataset, &now, error);
    *is_stale = status == SW_E_REWOUND ||
                (status == SW_OK && (now.epoch != self->header.epoch ||
                                     now.first_step > swi_max(step, self->header.first_step)));
    return *is_stale ? SW_OK : status;
}

sw_status swi_snapshot_holds(const swi_snapshot *self, swi_ref ref, bool *holds, sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes bytes = {0};
    swi_dataset *dataset = self->dataset;
    *holds = ref.size == 0;
    if (swi_ref_end(ref) > swi_offset_at(&self->ends, swi_slot_of(SWI_CATALOG_ID)))
        return SW_OK;
    for (int left = swi_dataset_is_far(dataset) ? SWI_FAR_ATTEMPTS : 1; left && !*holds; left--) {
        SW_TRY(swi_bytes_resize(&bytes, ref.size, error));
        SW_TRY(swi_dataset_read(dataset, SWI_CATALOG_ID, ref.offset, bytes.data, ref.size,
                                &bytes.size, error));
        *holds = swi_hash(swi_bytes_view(&bytes), dataset->seed) == ref.checksum;
    }
    return SW_OK;
}

int swi_compare_ranges(const void *left, const void *right) {
    const swi_file_range *a = left, *b = right;
    size_t one = swi_slot_of(a->file), other = swi_slot_of(b->file);
    return one != other ? (one < other) - (one > other)
                        : (a->start > b->start) - (a->start < b->start);
}

/* A writer keeps whole segments, and so does a copy. */
static void add_segments(const swi_snapshot *self, uint64_t segment_size, swi_file_range range,
                         swi_bytes *ranges) {
    uint64_t end = swi_offset_at(&self->ends, swi_slot_of(range.file));
    range.end = swi_min(range.end, end);
    range.start = segment_size ? range.start - range.start % segment_size : 0;
    range.end =
        segment_size ? swi_min(swi_divide_up(range.end, segment_size) * segment_size, end) : end;
    if (range.start <= range.end)
        swi_add(ranges, &range, sizeof range);
}

static void merge_ranges(swi_bytes *ranges) {
    swi_file_range *all = (swi_file_range *)ranges->data;
    size_t count = ranges->size / sizeof *all, last = 0;
    qsort(all, count, sizeof *all, swi_compare_ranges);
    for (size_t i = 1; i < count; i++) {
        if (all[i].file == all[last].file && all[i].start <= all[last].end)
            all[last].end = swi_max(all[last].end, all[i].end);
        else
            all[++last] = all[i];
    }
    ranges->size = (last + 1) * sizeof *all;
}

sw_status swi_snapshot_ranges(const swi_snapshot *self, uint64_t segment_size, swi_bytes *ranges,
                              sw_error *error) {
    swi_ref settings = self->header.settings;
    const swi_file_range identity[] = {
        {SWI_CATALOG_ID, 0, sizeof(swi_preamble)},
        {SWI_STEPS_ID, 0, self->header.base_steps > 0 ? sizeof(swi_entry) : 0}};
    swi_add(ranges, identity, sizeof identity);
    for (size_t slot = 0; slot < swi_slot_count(&self->ends); slot++)
        add_segments(self, segment_size,
                     (swi_file_range){swi_file_in_slot(slot), swi_offset_at(&self->starts, slot),
                                      UINT64_MAX},
                     ranges);
    if (settings.size > 0)
        add_segments(self, segment_size,
                     (swi_file_range){SWI_CATALOG_ID, settings.offset, swi_ref_end(settings)},
                     ranges);
    for (size_t i = 0; i < swi_kept_count(&self->kept); i++) {
        const swi_kept_value *value = swi_kept_at(&self->kept, i);
        for (swi_parser list = swi_parse(value->ranges);
             list.left > 0 && swi_kept_counts(value, self->header.first_step);) {
            swi_file_range range = swi_take_range(&list);
            if (list.failed || range.file != swi_file_in_slot(swi_slot_of(range.file)))
                return SWI_MALFORMED(error, "file \"" SWI_KEPT_NAME "\"");
            add_segments(self, segment_size, range, ranges);
        }
    }
    SW_TRY(swi_bytes_check(ranges, error));
    merge_ranges(ranges);
    return SW_OK;
}
