/* Finding a dataset's steps without trusting its header or its step index. The entries that are
 * found go to a scratch file, so the dataset stays as it is. */
#include "native/read/dataset.h"

#define SCAN_BUFFER SWI_MIB
#define CATALOG swi_id(SWI_CATALOG, 0)

typedef struct salvage {
    swi_dataset *dataset;
    swi_file folder, found;
    swi_file_kind scanning;
    uint64_t steps, lowest_record;
    bool lost_first_step; /* old steps were dropped, and only the header knew how many */
    swi_bytes window, record;
} salvage;

static sw_status keep_entry(salvage *self, uint64_t step, swi_ref record, sw_error *error) {
    swi_entry entry = swi_entry_for(record, 0, self->dataset->seed, step);
    self->steps = swi_max(self->steps, step + 1);
    return swi_write(&self->found, step * sizeof entry,
                     (sw_string){(const char *)&entry, sizeof entry}, (sw_string){0}, error);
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

static sw_status try_frame(salvage *self, uint64_t offset, const char *bytes, sw_error *error) {
    swi_frame frame;
    swi_step step;
    size_t got;
    memcpy(&frame, bytes, sizeof frame);
    swi_ref record = {offset + sizeof frame, frame.size, frame.checksum};
    SW_TRY(swi_dataset_read(self->dataset, CATALOG, swi_ref_end(record) - 1, &(char){0}, 1, &got,
                            error));
    if (got == 0 || record.size == 0)
        return SW_OK;
    SW_TRY(swi_bytes_allot(&self->record, record.size, error));
    SW_TRY(swi_dataset_read(self->dataset, CATALOG, record.offset, self->record.data, record.size,
                            &self->record.size, error));
    sw_string body = swi_bytes_view(&self->record);
    if (swi_hash(body, self->dataset->seed) != record.checksum || !swi_parse_step(body, &step) ||
        step.number > offset / sizeof frame)
        return SW_OK;
    self->lowest_record = swi_min(self->lowest_record, step.number);
    return keep_entry(self, step.number, record, error);
}

static sw_status try_frames(salvage *self, uint64_t offset, sw_string bytes, sw_error *error) {
    const uint32_t marker = SWI_FRAME_MARKER;
    const char *end = bytes.data + bytes.size;
    for (const char *at = bytes.data;
         (at = memmem(at, (size_t)(end - at), &marker, sizeof marker)) &&
         (size_t)(end - at) >= sizeof(swi_frame);
         at++)
        SW_TRY(try_frame(self, offset + (uint64_t)(at - bytes.data), at, error));
    return SW_OK;
}

/* Each window reaches a little into the next, for a frame that lies across both. */
static sw_status scan_segment(void *context, const char *name, sw_error *error) {
    salvage *self = context;
    swi_file_id id = swi_id_of(name);
    uint64_t segment_size = self->dataset->identity.segment_size;
    uint64_t start;
    uint64_t size;
    if (swi_id_kind(id) != self->scanning || (segment_size == 0 && swi_id_segment(id) > 0) ||
        __builtin_mul_overflow(swi_id_segment(id), segment_size, &start) || start > INT64_MAX / 2)
        return SW_OK;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    for (uint64_t done = 0; done < size; done += SCAN_BUFFER) {
        sw_string bytes = {self->window.data, 0};
        SW_TRY(swi_dataset_read(
            self->dataset, swi_id(self->scanning, 0), start + done, self->window.data,
            swi_min(size - done, SCAN_BUFFER) + sizeof(swi_frame) - 1, &bytes.size, error));
        SW_TRY(self->scanning == SWI_STEPS ? keep_valid_entries(self, start + done, bytes, error)
                                           : try_frames(self, start + done, bytes, error));
    }
    return SW_OK;
}

static sw_status identify(salvage *self, const swi_file *catalog, sw_error *error) {
    swi_header header;
    sw_status status = swi_dataset_start(self->dataset, &header, error);
    self->steps = self->dataset->steps;
    if (status != SW_E_CORRUPT && status != SW_E_NO_DATASET)
        return status;
    /* Then it was only the step index. */
    if (self->dataset->seed != 0)
        return SW_OK;
    swi_identity identity;
    uint64_t size;
    SW_TRY(swi_preamble_read(catalog, &identity, error));
    SW_TRY(swi_file_size(catalog, &size, error));
    swi_dataset_identify(self->dataset, identity);
    self->lost_first_step = identity.segment_size > 0 && size == sizeof(swi_preamble);
    return SW_OK;
}

static sw_status find_steps(salvage *self, sw_error *error) {
    swi_loan catalog;
    SW_TRY(swi_pool_folder(&self->dataset->pool, &self->folder, error));
    SW_TRY(swi_pool_borrow(&self->dataset->pool, CATALOG, &catalog, error));
    sw_status status = identify(self, catalog.file, error);
    swi_pool_return(&catalog);
    SW_TRY(status);
    SW_TRY(swi_scratch_open(NULL, &self->found, error));
    SW_TRY(swi_bytes_allot(&self->window, SCAN_BUFFER + sizeof(swi_frame), error));
    self->scanning = SWI_STEPS;
    SW_TRY(swi_folder_list(&self->folder, scan_segment, self, error));
    self->scanning = SWI_CATALOG;
    return swi_folder_list(&self->folder, scan_segment, self, error);
}

sw_status swi_dataset_salvage(swi_dataset *dataset, sw_error *error) {
    salvage self = {.dataset = dataset, .lowest_record = UINT64_MAX};
    sw_status status = find_steps(&self, error);
    dataset->found_steps = self.found;
    dataset->steps = self.steps;
    if (self.lost_first_step && self.lowest_record < self.steps)
        dataset->first_step = self.lowest_record;
    swi_bytes_free(&self.window);
    swi_bytes_free(&self.record);
    return status;
}
