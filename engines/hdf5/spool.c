#include "spool.h"

#include <libgen.h>
#include <stdio.h>

void spool_clear(spool *self) {
    sw_file_close(&self->scratch);
    self->spilled = self->tail.size = 0;
}

void spool_free(spool *self) {
    spool_clear(self);
    buffer_free(&self->tail);
}

uint64_t spool_size(const spool *self) {
    return self->spilled + self->tail.size;
}

/* If the folder may be written but not read, the file goes to TMPDIR. */
static sw_status open_scratch(spool *self, sw_error *error) {
    char path[SW_PATH_SIZE];
    SCOPED(sw_file_close) sw_file folder = {0};
    (void)snprintf(path, sizeof path, "%s", self->beside);
    sw_status status = sw_file_open(NULL, dirname(path), SW_OPEN_FOLDER, &folder, error);
    if (status != SW_OK && error->os_errno != EACCES)
        return status;
    return sw_scratch_open(&folder, &self->scratch, error);
}

static sw_status write_scratch(spool *self, uint64_t offset, const void *data, size_t size,
                               sw_error *error) {
    if (size > 0 && !self->scratch.storage)
        TRY(open_scratch(self, error));
    return write_at(&self->scratch, offset, data, size, error);
}

sw_status spool_spill(spool *self, sw_error *error) {
    TRY(write_scratch(self, self->spilled, self->tail.data, self->tail.size, error));
    self->spilled += self->tail.size;
    self->tail.size = 0;
    return SW_OK;
}

sw_status spool_append(spool *self, const void *data, size_t size, sw_error *error) {
    if (size > self->limit - self->tail.size)
        TRY(spool_spill(self, error));
    if (size <= self->limit)
        return buffer_append(&self->tail, data, size, error);
    TRY(write_scratch(self, self->spilled, data, size, error));
    self->spilled += size;
    return SW_OK;
}

static size_t part_in_file(const spool *self, uint64_t offset, size_t size) {
    return offset < self->spilled ? least(size, self->spilled - offset) : 0;
}

sw_status spool_read(const spool *self, uint64_t offset, void *data, size_t size, sw_error *error) {
    size_t in_file = part_in_file(self, offset, size);
    if (in_file > 0)
        TRY(sw_file_read(&self->scratch, offset, data, in_file, error));
    if (in_file < size)
        memcpy((char *)data + in_file, self->tail.data + (offset + in_file - self->spilled),
               size - in_file);
    return SW_OK;
}

sw_status spool_overwrite(spool *self, uint64_t offset, const void *data, size_t size,
                          sw_error *error) {
    size_t in_file = part_in_file(self, offset, size);
    if (in_file < size)
        memcpy(self->tail.data + (offset + in_file - self->spilled), (const char *)data + in_file,
               size - in_file);
    return write_scratch(self, offset, data, in_file, error);
}
