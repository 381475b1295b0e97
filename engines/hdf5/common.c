#include "common.h"

#include <time.h>
#include <unistd.h>

sw_status buffer_resize(buffer *self, size_t size, sw_error *error) {
    if (size > self->capacity || !self->data) {
        size_t capacity = greatest(size, self->capacity + self->capacity / 2 + 256);
        TRY(sw_set_charge(&self->charge, SW_MEMORY_BUFFERS, capacity, error));
        char *data = size <= PTRDIFF_MAX ? realloc(self->data, capacity) : NULL;
        if (!data) {
            (void)sw_set_charge(&self->charge, SW_MEMORY_BUFFERS, self->capacity, NULL);
            return NO_MEMORY(error);
        }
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
    (void)sw_set_charge(&self->charge, SW_MEMORY_BUFFERS, 0, NULL);
    *self = (buffer){0};
}

int counted(int fd) {
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, fd >= 0);
    return fd;
}

int close_counted(int fd) {
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -(fd >= 0));
    return close(fd);
}

static int64_t nanoseconds(void) {
    struct timespec now = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void count_io_since(const int64_t *start) {
    sw_add_to_counter(SW_COUNT_IO_NANOSECONDS, nanoseconds() - *start);
}

#define TIMED_IO SCOPED(count_io_since) __attribute__((unused)) int64_t start_ = nanoseconds()

int sync_data(int fd) {
    TIMED_IO;
    return fdatasync(fd);
}

int read_at(int fd, uint64_t offset, void *data, size_t size, size_t *got) {
    TIMED_IO;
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
    TIMED_IO;
    for (size_t done = 0; done < size;) {
        ssize_t moved = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return moved == 0 ? EIO : errno;
    }
    return 0;
}
