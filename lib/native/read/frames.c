#include "native/read/frames.h"

#define FIRST_WINDOW (4 * SWI_KIB)
#define LARGEST_WINDOW SWI_MIB
/* The two markers differ only in their last byte. */
#define COMMON_BYTES 3

static sw_status load_record(swi_frames *self, sw_string *record, sw_error *error) {
    uint64_t at = self->record.offset - self->window_start;
    bool present;
    *record = (sw_string){self->window.data + at, self->record.size};
    if (at + self->record.size <= self->window.size)
        return SW_OK;
    record->size = 0;
    SW_TRY(swi_dataset_has_bytes(self->dataset, SWI_CATALOG_ID, self->record, &present, error));
    if (!present)
        return SW_OK;
    SW_TRY(swi_bytes_resize(&self->bytes, self->record.size, error));
    record->data = self->bytes.data;
    return swi_dataset_read(self->dataset, SWI_CATALOG_ID, self->record.offset, self->bytes.data,
                            self->record.size, &record->size, error);
}

static sw_status try_frame(swi_frames *self, sw_error *error) {
    swi_frame frame;
    sw_string record;
    memcpy(&frame, self->window.data + (self->offset - self->window_start), sizeof frame);
    self->set_aside = frame.marker == SWI_ASIDE_MARKER;
    self->record = (swi_ref){self->offset + sizeof frame, frame.size, frame.checksum};
    if (frame.size == 0 || (frame.marker != SWI_FRAME_MARKER && !self->set_aside))
        return SW_OK;
    SW_TRY(load_record(self, &record, error));
    self->found = swi_hash(record, self->dataset->seed) == frame.checksum &&
                  swi_parse_step(record, &self->step) &&
                  self->step.number <= self->offset / sizeof frame;
    return SW_OK;
}

static bool window_has_frame(const swi_frames *self) {
    return self->offset >= self->window_start &&
           self->offset + sizeof(swi_frame) <= self->window_start + self->window.size;
}

/* The window grows while the search moves straight on. */
static sw_status move_window(swi_frames *self, sw_error *error) {
    bool goes_on = self->offset - self->window_start < self->window.size + FIRST_WINDOW;
    size_t size =
        swi_min(swi_max(goes_on ? 2 * self->window.size : 0, FIRST_WINDOW), LARGEST_WINDOW);
    self->window_start = self->offset;
    SW_TRY(swi_bytes_resize(&self->window, size, error));
    return swi_dataset_read(self->dataset, SWI_CATALOG_ID, self->offset, self->window.data, size,
                            &self->window.size, error);
}

typedef struct later_segment {
    uint64_t after, nearest;
} later_segment;

static sw_status note_segment(void *context, const char *name, sw_error *error) {
    later_segment *self = context;
    swi_file_id id = swi_id_of(name);
    (void)error;
    if (swi_id_kind(id) == SWI_CATALOG && swi_id_segment(id) > self->after)
        self->nearest = swi_min(self->nearest, swi_id_segment(id));
    return SW_OK;
}

/* Goes from the end of a segment to the next one that exists. A short or missing segment need not
 * be the last. */
static sw_status pass_gap(swi_frames *self, sw_error *error) {
    uint64_t size = self->dataset->identity.segment_size;
    later_segment later = {size ? self->offset / size : 0, UINT64_MAX};
    sw_file folder;
    if (size > 0 && later.after < (self->end - 1) / size) {
        SW_TRY(swi_files_folder(&self->dataset->files, &folder, error));
        /* Without a listing, the first gap is the end. */
        sw_status status = sw_folder_list(&folder, note_segment, &later, error);
        if (status != SW_E_UNSUPPORTED)
            SW_TRY(status);
    }
    self->offset = size > 0 && later.nearest <= self->end / size ? later.nearest * size : self->end;
    return SW_OK;
}

sw_status swi_frames_next(swi_frames *self, sw_error *error) {
    const uint32_t marker = SWI_FRAME_MARKER;
    for (self->found = false; !self->found && self->offset < self->end;) {
        if (!window_has_frame(self))
            SW_TRY(move_window(self, error));
        if (!window_has_frame(self)) {
            SW_TRY(pass_gap(self, error));
            continue;
        }
        const char *from = self->window.data + (self->offset - self->window_start);
        size_t left = self->window.size - (self->offset - self->window_start);
        const char *at = memmem(from, left, &marker, COMMON_BYTES);
        self->offset += at ? (uint64_t)(at - from) : left - COMMON_BYTES;
        if (!at || self->offset >= self->end || !window_has_frame(self))
            continue;
        SW_TRY(try_frame(self, error));
        self->offset = self->found ? swi_ref_end(self->record) : self->offset + 1;
    }
    return SW_OK;
}

void swi_frames_free(swi_frames *self) {
    swi_bytes_free(&self->window);
    swi_bytes_free(&self->bytes);
}

sw_status swi_find_record(swi_dataset *dataset, uint64_t offset, uint64_t end, uint64_t step,
                          swi_ref *record, sw_error *error) {
    SWI_AUTO(swi_frames_free) swi_frames frames = {.dataset = dataset};
    *record = (swi_ref){0};
    while (offset < end && record->size == 0) {
        uint64_t middle = frames.offset = offset + (end - offset) / 2;
        frames.end = end;
        SW_TRY(swi_frames_next(&frames, error));
        if (!frames.found || frames.step.number > step)
            end = middle;
        else if (frames.step.number < step)
            offset = frames.offset;
        else
            *record = frames.record;
    }
    return SW_OK;
}
