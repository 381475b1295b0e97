#include "common.h"

#include <unistd.h>

sw_status buffer_resize(buffer *self, size_t size, sw_error *error) {
    if (size > self->capacity || !self->data) {
        size_t capacity = greatest(size, self->capacity + self->capacity / 2 + 256);
        char *data = size <= PTRDIFF_MAX ? realloc(self->data, capacity) : NULL;
        if (!data)
            return NO_MEMORY(error);
        self->data = data;
        self->capacity = capacity;
    }
    self->size = size;
    return SW_OK;
}

sw_status buffer_append(buffer *self, const void *data, size_t size, sw_error *error) {
    if (size > SIZE_MAX - self->size)
        return NO_MEMORY(error);
    TRY(buffer_resize(self, self->size + size, error));
    if (size > 0)
        memcpy(self->data + self->size - size, data, size);
    return SW_OK;
}

void buffer_free(buffer *self) {
    free(self->data);
    *self = (buffer){0};
}

int read_at(int fd, uint64_t offset, void *data, size_t size, size_t *got) {
    for (*got = 0; *got < size;) {
        ssize_t moved = pread(fd, (char *)data + *got, size - *got, (off_t)(offset + *got));
        if (moved == 0)
            break;
        if (moved > 0)
            *got += (size_t)moved;
        else if (errno != EINTR)
            return errno;
    }
    return 0;
}

int write_at(int fd, uint64_t offset, const void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t moved = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return moved == 0 ? EIO : errno;
    }
    return 0;
}
