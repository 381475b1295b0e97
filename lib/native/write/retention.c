/* retain_steps. Rank 0 records where the joined rows of the old steps end, drops those steps in the
 * header, and then deletes the segments that only they used. A crash before the deletion leaves
 * files that the next drop deletes. */
#include <stdlib.h>

#include "native/read/rows.h"
#include "native/write/journal.h"

sw_status swi_load_dropped_rows(swi_journal *journal, sw_error *error) {
    swi_dropped_rows *rows = &journal->dropped_rows;
    if (!journal->header.has_dropped_rows || rows->stored)
        return SW_OK;
    return swi_dropped_rows_read(journal->folder, journal->catalog.seed, rows, error);
}

/* Damage must not stop steps from being dropped, or the disk would fill. So a damaged `rows` stays
 * as it is, and the error goes to the step that needs a row number from it. */
sw_status swi_keep_rows(swi_cache *cache, swi_journal *journal, uint64_t first, uint64_t end,
                        sw_error *error) {
    swi_dropped_rows *rows = &journal->dropped_rows;
    sw_status status = swi_load_dropped_rows(journal, error);
    if (status != SW_OK)
        return status == SW_E_CORRUPT ? SW_OK : status;
    SW_TRY(swi_count_rows(cache, first, end, rows, error));
    if (!rows->changed)
        return SW_OK;
    if (first == journal->steps)
        rows->step = swi_max(rows->step, first);
    SW_TRY(sw_claim_hold(journal->claim, error));
    SW_TRY(swi_dropped_rows_write(journal->folder, journal->catalog.seed, rows, error));
    journal->header.has_dropped_rows = true;
    return SW_OK;
}

/* Where the kept steps start in each file. */
typedef struct boundary {
    swi_journal *journal;
    uint64_t first_step, catalog;
    swi_bytes shards, first_ends; /* a uint64_t for each shard: before and after the first step */
    swi_bytes needed; /* by the values that outlive their steps, each an swi_file_range */
} boundary;

static sw_status list_ends(const swi_cache *cache, swi_bytes *list, sw_error *error) {
    for (swi_parser ends = swi_parse(cache->step.shard_ends); ends.left > 0;)
        swi_add_u64(list, swi_take_varint(&ends));
    return swi_bytes_check(list, error);
}

/* Fills *self, and keeps the row numbers and the values that outlive the steps before it. */
static sw_status prepare_drop(boundary *self, sw_error *error) {
    SWI_AUTO(swi_cache_give) swi_cache *cache = NULL;
    swi_journal *journal = self->journal;
    SW_TRY(swi_cache_take(swi_indexer_dataset(journal->indexer), &cache, error));
    SW_TRY(swi_cache_load_step(cache, self->first_step - 1, error));
    SW_TRY(list_ends(cache, &self->shards, error));
    SW_TRY(swi_cache_load_step(cache, self->first_step, error));
    SW_TRY(list_ends(cache, &self->first_ends, error));
    self->catalog = cache->step.floor;
    SW_TRY(swi_keep_rows(cache, journal, journal->header.first_step, self->first_step, error));
    return swi_choose_kept(journal, self->first_step, error);
}

static uint64_t end_in(const swi_bytes *ends, swi_file_id shard) {
    size_t at = swi_id_shard(shard) * sizeof(uint64_t);
    return at < ends->size ? swi_load_u64(ends->data + at) : 0;
}

static int compare_ranges(const void *left, const void *right) {
    const swi_file_range *a = left, *b = right;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file)
                              : (a->start > b->start) - (a->start < b->start);
}

/* Sorts what the kept values need, and raises each end to the furthest before it in its file. */
static sw_status list_needed(boundary *self, sw_error *error) {
    const swi_kept *kept = &self->journal->kept;
    for (size_t i = 0; i < swi_kept_count(kept); i++) {
        const swi_kept_value *value = swi_kept_at(kept, i);
        for (swi_parser ranges = swi_parse(value->ranges);
             ranges.left > 0 && swi_kept_counts(value, self->first_step);) {
            swi_file_range range = swi_take_range(&ranges);
            swi_add(&self->needed, &range, sizeof range);
        }
    }
    swi_file_range *all = (swi_file_range *)self->needed.data;
    size_t count = self->needed.size / sizeof *all;
    if (count > 1)
        qsort(all, count, sizeof *all, compare_ranges);
    for (size_t i = 1; i < count; i++)
        if (all[i].file == all[i - 1].file)
            all[i].end = swi_max(all[i].end, all[i - 1].end);
    return swi_bytes_check(&self->needed, error);
}

static bool is_needed(const boundary *self, swi_file_range bytes) {
    const swi_file_range *all = (const swi_file_range *)self->needed.data;
    size_t low = 0;
    for (size_t high = self->needed.size / sizeof *all; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_ranges(&all[middle], &(swi_file_range){bytes.file, bytes.end, 0}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && all[low - 1].file == bytes.file && all[low - 1].end > bytes.start;
}

/* The segment in which a file ends after the first kept step stays, since it shows where an idle
 * shard ends. The first bytes of the catalog and of the step index stay too, since they identify a
 * dataset that has lost its header. */
static sw_status delete_if_dropped(void *context, const char *name, sw_error *error) {
    const boundary *self = context;
    const swi_journal *journal = self->journal;
    swi_file_id id = swi_id_of(name);
    swi_file_kind kind = swi_id_kind(id);
    uint64_t segment_size = journal->header.identity.segment_size;
    uint64_t start = kind == SWI_SHARD   ? end_in(&self->shards, id)
                     : kind == SWI_STEPS ? self->first_step * sizeof(swi_entry)
                                         : self->catalog;
    uint64_t last = kind == SWI_SHARD ? end_in(&self->first_ends, id) : start;
    if (!swi_has_segments(id) || swi_id_segment(id) + 1 >= swi_divide_up(last, segment_size))
        return SW_OK;
    /* A step that has leapt to the next segment has left this one short. */
    uint64_t offset = swi_id_segment(id) * segment_size, size;
    SW_TRY(swi_size_of(journal->folder, name, &size, error));
    uint64_t end = offset + swi_min(size, segment_size);
    if (end > start ||
        is_needed(self, (swi_file_range){swi_id(kind, swi_id_shard(id)), offset, end}))
        return SW_OK;
    SW_TRY(sw_claim_hold(journal->claim, error));
    if (swi_id_segment(id) > 0 || kind == SWI_SHARD)
        return sw_file_remove(journal->folder, name, error);
    uint64_t identity = kind == SWI_STEPS ? sizeof(swi_entry) : sizeof(swi_preamble);
    return swi_truncate_by_name(journal->folder, name, identity, error);
}

static sw_status drop(boundary *kept, sw_error *error) {
    swi_journal *journal = kept->journal;
    swi_header *header = &journal->header;
    sw_status status = prepare_drop(kept, error);
    if (status == SW_OK)
        status = list_needed(kept, error);
    /* Neither damage nor a lack of memory may end the run. The next drop reads other steps, and
     * does this one's work too. */
    if (status != SW_OK)
        return status == SW_E_CORRUPT || status == SW_E_MEMORY ? SW_OK : status;
    if (header->settings.offset < kept->catalog) {
        SW_TRY(swi_journal_store_settings(journal, error));
        SW_TRY(swi_segmented_sync(&journal->catalog_file, journal->catalog_end, error));
        SW_TRY(sw_folder_sync(journal->folder, 0, error));
    }
    if (header->base_steps <= kept->first_step)
        header->attributes = (swi_ref){0};
    header->first_step = kept->first_step;
    SW_TRY(swi_journal_write_header(journal, true, error));
    swi_indexer_drop(journal->indexer, kept->first_step);
    return sw_folder_list(journal->folder, delete_if_dropped, kept, error);
}

sw_status swi_drop_steps(swi_journal *journal, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_CACHES);
    boundary kept = {journal, .first_step = journal->steps - journal->settings->retain_steps};
    sw_status status = drop(&kept, error);
    swi_bytes_free(&kept.shards);
    swi_bytes_free(&kept.first_ends);
    swi_bytes_free(&kept.needed);
    journal->rolled = false;
    return status == SW_OK ? SW_OK : swi_add_context(error, "cannot drop old steps");
}
