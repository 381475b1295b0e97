/* Finding a dataset's steps without trusting its header or its step index. The entries that are
 * found go to a scratch file, so the dataset stays as it is. */
#include <inttypes.h>

#include "native/read/contents.h"
#include "native/read/frames.h"

#define SCAN_BUFFER SWI_MIB
#define STEPS_PER_BYTE 4
#define MOST_STEPS_MISSING (16 * SWI_KIB)
#define MOST_SHARDS SWI_MIB /* a file with a higher number is not believed */

typedef struct salvage {
    swi_dataset *dataset;
    sw_file folder, found;
    swi_file_kind scanning;
    uint64_t steps, lowest_record, scanned_bytes;
    swi_bytes window;
    swi_frames frames;
    bool takes_set_aside; /* this pass takes only the records that were set aside */

    /* Only the header records the first step. Without it, missing oldest segments are taken to have
     * been dropped, together with the steps that refer to them. */
    bool infers_drops, catalog_was_truncated;
    uint64_t catalog_start;
    swi_bytes shard_starts; /* a uint64_t each, or UINT64_MAX if it has no file at all */
    uint64_t first_step;
    uint64_t doubtful; /* the last step that follows one whose end is in a missing segment, or 0 */
} salvage;

static bool segment_start(const salvage *self, swi_file_id id, uint64_t *start) {
    uint64_t segment_size = self->dataset->identity.segment_size;
    return (segment_size > 0 || swi_id_segment(id) == 0) &&
           !__builtin_mul_overflow(swi_id_segment(id), segment_size, start) &&
           *start <= INT64_MAX / 2;
}

static sw_status note_start(void *context, const char *name, sw_error *error) {
    salvage *self = context;
    swi_file_id id = swi_id_of(name);
    uint64_t start;
    if (!swi_has_segments(id) || !segment_start(self, id, &start))
        return SW_OK;
    if (swi_id_kind(id) == SWI_CATALOG && start > 0)
        self->catalog_start = swi_min(self->catalog_start, start);
    if (swi_id_kind(id) != SWI_SHARD || swi_id_shard(id) >= MOST_SHARDS)
        return SW_OK;
    while (self->shard_starts.size <= swi_id_shard(id) * sizeof start) {
        swi_add_u64(&self->shard_starts, UINT64_MAX);
        SW_TRY(swi_bytes_check(&self->shard_starts, error));
    }
    uint64_t *lowest = (uint64_t *)self->shard_starts.data + swi_id_shard(id);
    *lowest = swi_min(*lowest, start);
    return SW_OK;
}

/* Whether the step after one with these shard sizes may start in a missing segment. */
static bool ends_too_early(const salvage *self, sw_string shard_ends) {
    const uint64_t *starts = (const uint64_t *)self->shard_starts.data;
    swi_parser ends = swi_parse(shard_ends);
    for (size_t i = 0; i < self->shard_starts.size / sizeof *starts; i++)
        if ((ends.left > 0 ? swi_take_varint(&ends) : 0) < starts[i] && starts[i] != UINT64_MAX)
            return true;
    return false;
}

static void note_drops(salvage *self, const swi_step *step) {
    self->lowest_record = swi_min(self->lowest_record, step->number);
    if (self->catalog_was_truncated && step->floor < self->catalog_start)
        self->first_step = swi_max(self->first_step, step->number + 1);
    if (ends_too_early(self, step->shard_ends))
        self->doubtful = swi_max(self->doubtful, step->number + 1);
}

/* No record tells where the data of the oldest step starts, nor whether a step leapt to a new
 * segment, so that step is read to find out. */
static uint64_t infer_first_step(const salvage *self) {
    uint64_t oldest = self->catalog_was_truncated ? self->lowest_record : 0;
    uint64_t first = swi_max(self->first_step, self->doubtful);
    first = oldest < self->steps ? swi_max(first, oldest) : first;
    if (first < self->steps && (first == self->doubtful || first == oldest)) {
        self->dataset->first_step = first;
        first += ends_too_early(self, (sw_string){"", 0}) &&
                 swi_verify_contents(self->dataset, first, &(sw_error){0}) == SW_E_CORRUPT;
    }
    return swi_min(first, self->steps - 1);
}

static sw_status keep_entry(salvage *self, uint64_t step, swi_ref record, sw_error *error) {
    swi_entry entry = swi_entry_for(record, 0, self->dataset->seed, step);
    self->steps = swi_max(self->steps, step + 1);
    return sw_file_write(&self->found, step * sizeof entry, SWI_BYTES_OF(entry), (sw_string){0},
                         error);
}

static sw_status keep_valid_entries(salvage *self, uint64_t offset, sw_string bytes,
                                    sw_error *error) {
    const swi_entry *entry = (const swi_entry *)bytes.data;
    uint64_t step = offset / sizeof *entry;
    for (size_t i = 0; i < bytes.size / sizeof *entry; i++, entry++, step++)
        if (entry->checksum == swi_entry_checksum(entry, self->dataset->seed, step))
            SW_TRY(keep_entry(self, step, swi_entry_record(entry), error));
    return SW_OK;
}

static sw_status scan_entries(salvage *self, uint64_t start, uint64_t size, sw_error *error) {
    for (uint64_t done = 0; done < size; done += SCAN_BUFFER) {
        sw_string bytes = {self->window.data, 0};
        SW_TRY(swi_dataset_read(self->dataset, SWI_STEPS_ID, start + done, self->window.data,
                                swi_min(size - done, SCAN_BUFFER), &bytes.size, error));
        SW_TRY(keep_valid_entries(self, start + done, bytes, error));
    }
    return SW_OK;
}

static sw_status scan_frames(salvage *self, uint64_t start, uint64_t size, sw_error *error) {
    swi_frames *frames = &self->frames;
    frames->offset = start;
    frames->end = start + size;
    for (;;) {
        SW_TRY(swi_frames_next(frames, error));
        if (!frames->found)
            return SW_OK;
        if (frames->set_aside != self->takes_set_aside)
            continue;
        if (self->infers_drops && !frames->set_aside)
            note_drops(self, &frames->step);
        SW_TRY(keep_entry(self, frames->step.number, frames->record, error));
    }
}

static sw_status scan_segment(void *context, const char *name, sw_error *error) {
    salvage *self = context;
    swi_file_id id = swi_id_of(name);
    uint64_t start;
    uint64_t size;
    if (swi_id_kind(id) != self->scanning || !segment_start(self, id, &start))
        return SW_OK;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    self->scanned_bytes += size;
    return (self->scanning == SWI_STEPS ? scan_entries : scan_frames)(self, start, size, error);
}

static sw_status identify_by(salvage *self, const sw_file *catalog, sw_error *error) {
    swi_identity identity;
    uint64_t size;
    SW_TRY(swi_preamble_read(catalog, &identity, error));
    SW_TRY(sw_file_size(catalog, &size, error));
    swi_dataset_identify(self->dataset, identity);
    self->infers_drops = identity.segment_size > 0;
    self->catalog_was_truncated = size == sizeof(swi_preamble);
    return self->infers_drops ? sw_folder_list(&self->folder, note_start, self, error) : SW_OK;
}

static sw_status identify(salvage *self, sw_error *error) {
    swi_header header;
    sw_status status = swi_dataset_start(self->dataset, &header, error);
    self->steps = self->dataset->steps;
    if (status != SW_E_CORRUPT && status != SW_E_NO_DATASET)
        return status;
    /* The header was read, so only the step index is damaged. */
    if (self->dataset->seed != 0)
        return SW_OK;
    swi_loan catalog;
    SW_TRY(swi_files_borrow(&self->dataset->files, SWI_CATALOG_ID, &catalog, error));
    status = identify_by(self, catalog.file, error);
    swi_files_return(&catalog);
    return status;
}

static sw_status find_steps(salvage *self, bool set_aside, sw_error *error) {
    SW_TRY(swi_files_folder(&self->dataset->files, &self->folder, error));
    SW_TRY(identify(self, error));
    self->folder.prefix = self->dataset->files.prefix;
    SW_TRY(sw_scratch_open(NULL, &self->found, error));
    SW_TRY(swi_bytes_resize(&self->window, SCAN_BUFFER, error));
    self->scanning = SWI_STEPS;
    SW_TRY(sw_folder_list(&self->folder, scan_segment, self, error));
    self->scanning = SWI_CATALOG;
    SW_TRY(sw_folder_list(&self->folder, scan_segment, self, error));
    self->takes_set_aside = true;
    return set_aside ? sw_folder_list(&self->folder, scan_segment, self, error) : SW_OK;
}

/* Callers loop over the steps, and a segment's name alone can put its entries any distance away. */
static sw_status check_span(const salvage *self, sw_error *error) {
    uint64_t span = self->steps - swi_min(self->steps, self->dataset->first_step);
    if (span <= MOST_STEPS_MISSING + STEPS_PER_BYTE * self->scanned_bytes)
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT,
                   "files \"steps\" and \"catalog\" lack nearly all of %" PRIu64
                   " steps; their last segments do not belong with the rest",
                   span);
}

sw_status swi_dataset_salvage(swi_dataset *dataset, bool set_aside, sw_error *error) {
    salvage self = {.dataset = dataset,
                    .frames.dataset = dataset,
                    .lowest_record = UINT64_MAX,
                    .catalog_start = UINT64_MAX};
    sw_status status = find_steps(&self, set_aside, error);
    dataset->salvaged_index = self.found;
    dataset->steps = self.steps;
    if (status == SW_OK && self.infers_drops && self.steps > 0)
        dataset->first_step = infer_first_step(&self);
    swi_bytes_free(&self.shard_starts);
    swi_bytes_free(&self.window);
    swi_frames_free(&self.frames);
    return status == SW_OK ? check_span(&self, error) : status;
}
