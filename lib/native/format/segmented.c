#include "native/format/segmented.h"

#include "kernels/kernels.h"

static swi_place locate(const swi_segmented *self, uint64_t offset) {
    return swi_locate(self->segment_size, self->id, offset);
}

static sw_status open_segment(swi_segmented *self, swi_place place, sw_access access,
                              sw_error *error) {
    if (place.segment > SWI_MAX_SEGMENT)
        return sw_fail(error, SW_E_IO, EFBIG, "file \"%s\" has too many segments",
                       swi_name_of(self->id).text);
    int lost_errno = self->file.lost_errno;
    sw_status status = swi_open_id(self->folder, place.file, access, &self->file, error);
    self->file.lost_errno = lost_errno;
    self->segment = place.segment;
    const sw_settings *bulk = self->bulk;
    if (status == SW_OK)
        swi_will_grow(self->folder, &self->file,
                      &(sw_growth){bulk != NULL, bulk && bulk->async,
                                   bulk ? bulk->io_path : SW_IO_AUTO, self->segment_size,
                                   bulk && bulk->retain_steps});
    return status;
}

sw_status swi_segmented_open(swi_segmented *self, uint64_t offset, sw_access access,
                             sw_error *error) {
    SW_TRY(open_segment(self, locate(self, offset), access, error));
    self->synced = self->opened_at = offset;
    self->open = true;
    return SW_OK;
}

static sw_status move_to(swi_segmented *self, swi_place place, sw_error *error) {
    if (self->file.storage && self->segment == place.segment)
        return SW_OK;
    if (self->file.storage && (swi_has_grown(&self->file, error) != SW_OK ||
                               sw_file_finish(&self->file, error) != SW_OK)) {
        self->file.lost_errno = error->os_errno;
        return error->status;
    }
    return open_segment(self, place, SW_OPEN_CREATE, error);
}

static sw_string take(sw_string *bytes, uint64_t most) {
    sw_string taken = {bytes->data, swi_min(bytes->size, most)};
    if (taken.size > 0)
        *bytes = (sw_string){bytes->data + taken.size, bytes->size - taken.size};
    return taken;
}

sw_status swi_segmented_write(swi_segmented *self, uint64_t offset, sw_string first,
                              sw_string second, sw_error *error) {
    while (first.size + second.size > 0) {
        swi_place place = locate(self, offset);
        sw_string of_first = take(&first, place.room);
        sw_string of_second = take(&second, place.room - of_first.size);
        SW_TRY(sw_claim_hold(self->claim, error));
        SW_TRY(move_to(self, place, error));
        SW_TRY(sw_file_write(&self->file, place.offset, of_first, of_second, error));
        offset += of_first.size + of_second.size;
    }
    return SW_OK;
}

void swi_segmented_will_trickle(swi_segmented *self, uint64_t end) {
    swi_place place = locate(self, end);
    if (self->file.storage && self->segment == place.segment &&
        sw_claim_hold(self->claim, &(sw_error){0}) == SW_OK)
        swi_will_trickle(&self->file, place.offset);
}

/* Points *file to the open file if that is the segment, and otherwise opens the segment as *other.
 * *file is NULL if nobody has created the segment. */
static sw_status find_segment(swi_segmented *self, uint64_t segment, sw_file *other, sw_file **file,
                              sw_error *error) {
    *file = &self->file;
    if (self->file.storage && self->segment == segment)
        return SW_OK;
    sw_status status =
        sw_file_open(self->folder, swi_name_of(swi_segment_id(self->id, segment)).text,
                     SW_OPEN_UPDATE, other, error);
    *file = status == SW_OK ? other : NULL;
    return status == SW_OK || error->os_errno == ENOENT ? SW_OK : status;
}

sw_status swi_segmented_sync(swi_segmented *self, uint64_t end, sw_error *error) {
    uint64_t last = locate(self, end).segment;
    uint64_t first = locate(self, self->synced).segment;
    /* The closed segments are on their way, and asking for each would take a round trip. */
    if (swi_uploads(self->folder)) {
        SW_TRY(self->file.storage ? sw_file_sync(&self->file, error) : SW_OK);
        SW_TRY(first < last || !self->file.storage ? sw_folder_sync(self->folder, 0, error)
                                                   : SW_OK);
        self->synced = end;
        return SW_OK;
    }
    for (uint64_t segment = first; segment <= last; segment++) {
        SWI_AUTO(sw_file_close) sw_file other = {0};
        sw_file *file;
        SW_TRY(find_segment(self, segment, &other, &file, error));
        other.lost_errno = self->file.lost_errno;
        if (file && sw_file_sync(file, error) != SW_OK) {
            self->file.lost_errno = error->os_errno;
            return error->status;
        }
    }
    self->synced = end;
    return SW_OK;
}

sw_status swi_segmented_truncate(swi_segmented *self, uint64_t size, uint64_t end,
                                 sw_error *error) {
    swi_place place = locate(self, size);
    SW_TRY(sw_claim_hold(self->claim, error));
    self->synced = swi_min(self->synced, size);
    for (uint64_t last = locate(self, swi_max(size, end)).segment; place.segment <= last;
         place.segment++, place.offset = 0) {
        SWI_AUTO(sw_file_close) sw_file other = {0};
        sw_file *file;
        SW_TRY(find_segment(self, place.segment, &other, &file, error));
        if (file)
            SW_TRY(sw_file_truncate(file, place.offset, error));
    }
    return SW_OK;
}

sw_status swi_segmented_check(const swi_segmented *self, uint64_t end, bool all, sw_error *error) {
    if (swi_uploads(self->folder))
        return SW_OK; /* Each put has a condition that checks as much. */
    /* An earlier segment may have been dropped with its steps. */
    if (self->file.storage && self->segment >= locate(self, end - (end > 0)).segment)
        SW_TRY(swi_check_in_place(self->folder, self->file.name, &self->file, error));
    for (uint64_t at = swi_max(self->opened_at, all ? 0 : self->synced); at < end;) {
        swi_place place = locate(self, at);
        swi_file_name name = swi_name_of(place.file);
        uint64_t part = swi_min(end - at, place.room);
        uint64_t size;
        SW_TRY(swi_size_of(self->folder, name.text, &size, error));
        if (size == 0)
            return swi_gone(name.text, error);
        at += part;
    }
    return SW_OK;
}

sw_status swi_segmented_finish(swi_segmented *self, sw_error *error) {
    self->open = false;
    return sw_file_finish(&self->file, error);
}

void swi_segmented_close(swi_segmented *self) {
    (void)swi_segmented_finish(self, NULL);
}

/* ---- Appending ---- */

#define BUFFER_LIMIT (256 * SWI_KIB)

static sw_status write_out(swi_appender *appender, sw_string more, sw_error *error) {
    SW_TRY(swi_segmented_write(appender->file, appender->offset, swi_bytes_view(&appender->buffer),
                               more, error));
    appender->offset += appender->buffer.size + more.size;
    swi_bytes_clear(&appender->buffer);
    return SW_OK;
}

sw_status swi_append(swi_appender *appender, sw_string bytes, swi_ref *ref, sw_error *error) {
    if (ref)
        *ref = (swi_ref){swi_appender_end(appender), bytes.size, swi_hash(bytes, appender->seed)};
    if (appender->buffer.size + bytes.size > BUFFER_LIMIT && appender->file->folder)
        return write_out(appender, bytes, error);
    swi_add(&appender->buffer, bytes.data, bytes.size);
    return swi_bytes_check(&appender->buffer, error);
}

sw_status swi_appender_flush(swi_appender *appender, sw_error *error) {
    return write_out(appender, (sw_string){0}, error);
}

void swi_appender_restart(swi_appender *appender, uint64_t offset) {
    if (offset < appender->offset || offset > swi_appender_end(appender))
        appender->offset = offset;
    swi_bytes_clear(&appender->buffer);
    appender->buffer.size = offset - appender->offset;
}
