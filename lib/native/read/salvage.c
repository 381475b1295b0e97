/* Finding a dataset's steps without trusting its header or its step index. The entries that are
 * found go to a scratch file, so the dataset stays as it is. */
#include "native/read/dataset.h"

#define SCAN_BUFFER SWI_MIB

typedef struct salvage {
    swi_dataset *dataset;
    swi_file catalog, index, found;
    uint64_t catalog_size, steps;
    swi_bytes window, record;
} salvage;

static sw_status keep_entry(salvage *self, uint64_t step, swi_ref record, sw_error *error) {
    swi_entry entry = swi_entry_for(record, 0, self->dataset->seed, step);
    self->steps = swi_max(self->steps, step + 1);
    return swi_write(&self->found, step * sizeof entry,
                     (sw_string){(const char *)&entry, sizeof entry}, (sw_string){0}, error);
}

static sw_status keep_valid_entries(salvage *self, sw_error *error) {
    size_t got = SCAN_BUFFER;
    for (uint64_t step = 0; self->index.open && got == SCAN_BUFFER;) {
        SW_TRY(swi_read_some(&self->index, step * sizeof(swi_entry), self->window.data, SCAN_BUFFER,
                             &got, error));
        const swi_entry *entry = (const swi_entry *)self->window.data;
        for (size_t i = 0; i < got / sizeof *entry; i++, entry++, step++)
            if (entry->checksum == swi_entry_checksum(entry, self->dataset->seed, step))
                SW_TRY(keep_entry(self, step, swi_entry_record(entry), error));
    }
    return SW_OK;
}

static sw_status try_frame(salvage *self, uint64_t offset, const char *bytes, sw_error *error) {
    swi_frame frame;
    swi_step step;
    memcpy(&frame, bytes, sizeof frame);
    swi_ref record = {offset + sizeof frame, frame.size, frame.checksum};
    if (swi_ref_end(record) > self->catalog_size)
        return SW_OK;
    SW_TRY(swi_bytes_allot(&self->record, record.size, error));
    SW_TRY(swi_read(&self->catalog, record.offset, self->record.data, record.size, error));
    sw_string body = swi_bytes_view(&self->record);
    if (swi_hash(body, self->dataset->seed) != record.checksum || !swi_parse_step(body, &step) ||
        step.number > offset / sizeof frame)
        return SW_OK;
    return keep_entry(self, step.number, record, error);
}

static sw_status scan_catalog(salvage *self, sw_error *error) {
    const uint32_t marker = SWI_FRAME_MARKER;
    const size_t overlap = sizeof(swi_frame) - 1;
    size_t got = SCAN_BUFFER;
    for (uint64_t offset = 0; got == SCAN_BUFFER; offset += SCAN_BUFFER - overlap) {
        const char *data = self->window.data;
        SW_TRY(swi_read_some(&self->catalog, offset, self->window.data, SCAN_BUFFER, &got, error));
        for (const char *at = data;
             (at = memmem(at, (size_t)(data + got - at), &marker, sizeof marker)) &&
             (size_t)(data + got - at) > overlap;
             at++)
            SW_TRY(try_frame(self, offset + (uint64_t)(at - data), at, error));
    }
    return SW_OK;
}

static sw_status identify(salvage *self, sw_error *error) {
    swi_header header;
    sw_status status = swi_dataset_start(self->dataset, &header, error);
    self->steps = self->dataset->steps;
    if (status != SW_E_CORRUPT && status != SW_E_NO_DATASET)
        return status;
    /* Then it was only the step index. */
    if (self->dataset->seed != 0)
        return SW_OK;
    swi_uuid uuid;
    SW_TRY(swi_preamble_read(&self->catalog, &uuid, error));
    swi_dataset_identify(self->dataset, uuid);
    return SW_OK;
}

static sw_status find_steps(salvage *self, sw_error *error) {
    swi_file folder;
    SW_TRY(swi_pool_folder(&self->dataset->pool, &folder, error));
    SW_TRY(swi_open_id(&folder, swi_id(SWI_CATALOG, 0), SWI_READ, &self->catalog, error));
    SW_TRY(swi_file_size(&self->catalog, &self->catalog_size, error));
    SW_TRY(identify(self, error));
    sw_status status = swi_open_id(&folder, swi_id(SWI_STEPS, 0), SWI_READ, &self->index, error);
    if (status != SW_E_CORRUPT)
        SW_TRY(status);
    SW_TRY(swi_scratch_open(NULL, &self->found, error));
    SW_TRY(swi_bytes_allot(&self->window, SCAN_BUFFER, error));
    SW_TRY(keep_valid_entries(self, error));
    return scan_catalog(self, error);
}

sw_status swi_dataset_salvage(swi_dataset *dataset, sw_error *error) {
    salvage self = {.dataset = dataset};
    sw_status status = find_steps(&self, error);
    dataset->found_steps = self.found;
    dataset->steps = self.steps;
    swi_file_close(&self.catalog);
    swi_file_close(&self.index);
    swi_bytes_free(&self.window);
    swi_bytes_free(&self.record);
    return status;
}
