#include "spool.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

spool spool_make(const char *folder, size_t limit) {
    return (spool){.folder = folder, .limit = limit, .fd = -1};
}

void spool_clear(spool *self) {
    if (self->fd >= 0)
        (void)close_counted(self->fd);
    self->fd = -1;
    self->spilled = self->tail.size = 0;
}

void spool_free(spool *self) {
    spool_clear(self);
    buffer_free(&self->tail);
}

uint64_t spool_size(const spool *self) {
    return self->spilled + self->tail.size;
}

static sw_status open_scratch(spool *self, sw_error *error) {
    char *path;
    if (asprintf(&path, "%s/.stepwell-XXXXXX", self->folder) < 0)
        return NO_MEMORY(error);
    self->fd = counted(mkostemp(path, O_CLOEXEC));
    const char *call = self->fd < 0 ? "open" : "unlink";
    int failure = self->fd < 0 || unlink(path) != 0 ? errno : 0;
    free(path);
    return failure ? FAIL_OS(error, failure, "%s failed on a scratch file in %s", call,
                             QUOTED(self->folder))
                   : SW_OK;
}

static sw_status write_scratch(spool *self, uint64_t offset, const void *data, size_t size,
                               sw_error *error) {
    if (size > 0 && self->fd < 0)
        TRY(open_scratch(self, error));
    int failure = write_at(self->fd, offset, data, size);
    return failure ? FAIL_OS(error, failure, "pwrite failed on a scratch file in %s",
                             QUOTED(self->folder))
                   : SW_OK;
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
    size_t got;
    int failure = read_at(self->fd, offset, data, in_file, &got);
    if (failure || got < in_file)
        return FAIL_OS(error, failure ? failure : EIO, "pread failed on a scratch file in %s",
                       QUOTED(self->folder));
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
