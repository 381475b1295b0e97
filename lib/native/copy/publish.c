/* Makes the bytes that a copy has sent into the dataset. */
#include "native/copy/target.h"

static sw_status write_if_changed(swi_target *self, const char *name, const swi_bytes *contents,
                                  sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes old = {0};
    uint64_t seed = swi_seed_of(self->header.identity.uuid);
    SW_TRY(swi_bytes_check(contents, error));
    if (swi_fetch_small_file(&self->folder, name, seed, &old, error) == SW_OK &&
        swi_equal(swi_bytes_view(&old), swi_bytes_view(contents)))
        return SW_OK;
    SW_TRY(sw_claim_hold(&self->claim, error));
    return swi_small_file_write(&self->folder, name, seed, contents, true, error);
}

static void add_value(swi_bytes *contents, swi_bytes *body, swi_kept_value value, uint64_t until) {
    value.until = until;
    body->size = 0;
    swi_add_kept_body(body, &value);
    swi_add_record(contents, value.name, swi_bytes_view(body));
}

/* The file comes before the header, so it keeps the old header's values until the new first step.
 */
static sw_status write_kept(swi_target *self, const swi_snapshot *source, sw_error *error) {
    SWI_AUTO(swi_kept_free) swi_kept old = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes contents = {0};
    SWI_AUTO(swi_bytes_free) swi_bytes body = {0};
    const swi_kept *new = &source->kept;
    uint64_t first = self->header.first_step;
    if (!self->replaces && self->old.has_kept && self->old.first_step < first) {
        SW_TRY(swi_fetch_small_file(&self->folder, SWI_KEPT_NAME, source->dataset->seed, &contents,
                                    error));
        SW_TRY(swi_kept_take(&old, &contents, error));
    }
    for (size_t i = 0, j = 0; i < swi_kept_count(&old) || j < swi_kept_count(new);) {
        int order = i == swi_kept_count(&old) ? 1
                    : j == swi_kept_count(new)
                        ? -1
                        : swi_compare_kept(swi_kept_at(&old, i), swi_kept_at(new, j));
        if (order >= 0 && swi_kept_counts(swi_kept_at(new, j), first))
            add_value(&contents, &body, *swi_kept_at(new, j), 0);
        else if (order <= 0 && swi_kept_counts(swi_kept_at(&old, i), self->old.first_step))
            add_value(&contents, &body, *swi_kept_at(&old, i), first);
        i += order <= 0;
        j += order >= 0;
    }
    SW_TRY(swi_bytes_check(&body, error));
    return write_if_changed(self, SWI_KEPT_NAME, &contents, error);
}

static sw_status write_manifest(swi_target *self, const swi_snapshot *source, sw_error *error) {
    SWI_AUTO(swi_manifest_free) swi_manifest old = {0};
    const swi_manifest *new = &source->manifest;
    uint64_t seed = source->dataset->seed;
    size_t count = swi_run_count(new);
    SW_TRY(sw_claim_hold(&self->claim, error));
    if (count == 0)
        return sw_file_remove(&self->folder, SWI_MANIFEST_NAME, error);
    bool is_same = swi_manifest_read(&self->folder, seed, &old, error) == SW_OK &&
                   swi_run_count(&old) == count;
    for (size_t i = 0; is_same && i < count; i++)
        is_same = swi_run_at(&old, i)->id == swi_run_at(new, i)->id &&
                  swi_run_at(&old, i)->anchor == swi_run_at(new, i)->anchor;
    SW_TRY(is_same ? SW_OK : swi_manifest_write(&self->folder, seed, new, error));
    return is_same ? SW_OK : swi_sync_by_name(&self->folder, SWI_MANIFEST_NAME, error);
}

/* ---- Deleting what is not needed ---- */

typedef struct trimming {
    swi_target *target;
    const swi_manifest *manifest;
} trimming;

static bool is_listed(const swi_manifest *manifest, uint64_t run) {
    for (size_t i = 0; i < swi_run_count(manifest); i++)
        if (swi_run_at(manifest, i)->id == run)
            return true;
    return false;
}

/* The range that has a segment's first byte, or NULL. */
static const swi_file_range *range_of(const swi_target *self, swi_file_range segment) {
    const swi_file_range *all = (const swi_file_range *)self->ranges.data;
    size_t low = 0;
    for (size_t high = self->ranges.size / sizeof *all; low < high;) {
        size_t middle = (low + high) / 2;
        if (swi_compare_ranges(&all[middle], &segment) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const swi_file_range *found = low > 0 ? &all[low - 1] : NULL;
    return found && found->file == segment.file && swi_max(found->end, 1) > segment.start ? found
                                                                                          : NULL;
}

static sw_status trim_segment(swi_target *self, const char *name, sw_error *error) {
    swi_file_id id = swi_id_of(name);
    uint64_t segment_size = self->header.identity.segment_size, start, size;
    swi_file_id whole = swi_id(swi_id_kind(id), swi_id_shard(id));
    bool is_possible = !__builtin_mul_overflow(swi_id_segment(id), segment_size, &start) &&
                       (segment_size > 0 || id == whole);
    const swi_file_range *range =
        is_possible ? range_of(self, (swi_file_range){whole, start, start}) : NULL;
    if (!range)
        return sw_file_remove(&self->folder, name, error);
    if (segment_size > 0 && range->end - start >= segment_size)
        return SW_OK;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    return size > range->end - start
               ? swi_truncate_by_name(&self->folder, name, range->end - start, error)
               : SW_OK;
}

static sw_status trim_file(void *context, const char *name, sw_error *error) {
    const trimming *self = context;
    swi_target *target = self->target;
    swi_file_id id = swi_id_of(name);
    swi_file_kind kind = swi_id_kind(id);
    SW_TRY(sw_claim_hold(&target->claim, error));
    if (swi_has_segments(id))
        return trim_segment(target, name, error);
    bool goes = kind == SWI_LEFTOVER || kind == SWI_REPLACEMENT || kind == SWI_NEW_HEADER ||
                (kind == SWI_RUN && !is_listed(self->manifest, swi_id_number(id))) ||
                (kind == SWI_KEPT && !target->header.has_kept) ||
                (kind == SWI_ROWS && !target->header.has_dropped_rows);
    return goes ? sw_file_remove(&target->folder, name, error) : SW_OK;
}

/* A manifest may be older than the header, but not newer. */
static sw_status index_and_trim(swi_target *self, const swi_snapshot *source, sw_error *error) {
    SW_TRY(write_manifest(self, source, error));
    SW_TRY(swi_change_files(&self->folder, trim_file, &(trimming){self, &source->manifest}, error));
    return sw_folder_sync(&self->folder, 0, error);
}

static sw_status replace(swi_target *self, const swi_snapshot *source, sw_error *error) {
    swi_journal *journal = &self->journal;
    SW_TRY(index_and_trim(self, source, error));
    SW_TRY(sw_file_remove(&self->claim.folder, SWI_NEW_HEADER_NAME, error));
    journal->header = self->header;
    SW_TRY(swi_replacement_begin(journal, error));
    SW_TRY(swi_journal_write_header(journal, true, error));
    SW_TRY(swi_replacement_commit(journal, error));
    return swi_remove_files(&self->folder, SWI_KIND(SWI_LEFTOVER) | SWI_KIND(SWI_REPLACEMENT),
                            &self->claim, error);
}

static sw_status update(swi_target *self, const swi_snapshot *source, sw_error *error) {
    swi_journal *journal = &self->journal;
    if (!swi_target_is_current(self)) {
        SW_TRY(sw_folder_sync(&self->folder, 0, error));
        self->header.sequence = journal->header.sequence;
        journal->header = self->header;
        SW_TRY(swi_journal_write_header(journal, true, error));
    }
    return index_and_trim(self, source, error);
}

sw_status swi_target_publish(swi_target *self, const swi_snapshot *source, sw_error *error) {
    if (self->header.has_kept && !swi_target_is_current(self))
        SW_TRY(write_kept(self, source, error));
    if (self->header.has_dropped_rows)
        SW_TRY(write_if_changed(self, SWI_ROWS_NAME, &source->rows, error));
    SW_TRY((self->replaces ? replace : update)(self, source, error));
    return sw_file_finish(&self->journal.header_file, error);
}
