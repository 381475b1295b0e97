/* The limit: a file for each rank and one system call for each step, with no metadata or checksum.
 * The settings are any of these words:
 *
 *     reserve  fallocate the whole file first
 *     behind   start writing out each full window, and drop old ones from the page cache
 *     direct   O_DIRECT; a step must be whole pages
 *     copy     only copy each step to a second buffer
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store.h"

#define WINDOW ((off_t)32 << 20)

struct store {
    int fd;
    size_t size; /* of a step */
    bool behind;
    off_t started; /* up to where writing out has begun */
    void *copy;
};

static void check(bool succeeded) {
    if (!succeeded)
        die(errno ? strerror(errno) : "short transfer");
}

static store *open_file(const job *work, int flags) {
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%zu", work->path, work->rank) >= (int)sizeof path)
        die("the path is too long");
    store *self = allocate(sizeof *self);
    self->size = work->variables * work->elements * sizeof(double);
    self->fd = open(path, flags | (strstr(work->settings, "direct") ? O_DIRECT : 0), 0666);
    check(self->fd >= 0);
    errno = 0;
    return self;
}

store *open_writer(const job *work) {
    check(mkdir(work->path, 0777) == 0 || errno == EEXIST);
    store *self = open_file(work, O_WRONLY | O_CREAT | O_EXCL);
    self->behind = strstr(work->settings, "behind") != NULL;
    if (strstr(work->settings, "reserve"))
        check(fallocate(self->fd, 0, 0, (off_t)(work->steps * self->size)) == 0);
    if (strstr(work->settings, "copy"))
        self->copy = allocate(self->size);
    return self;
}

static void write_behind(store *self, off_t end) {
    const unsigned finish =
        SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE | SYNC_FILE_RANGE_WAIT_AFTER;
    for (; self->started + WINDOW <= end; self->started += WINDOW) {
        check(sync_file_range(self->fd, self->started, WINDOW, SYNC_FILE_RANGE_WRITE) == 0);
        off_t old = self->started - 2 * WINDOW;
        if (old >= 0) {
            check(sync_file_range(self->fd, old, WINDOW, finish) == 0);
            (void)posix_fadvise(self->fd, old, WINDOW, POSIX_FADV_DONTNEED);
        }
    }
}

void write_step(store *self, size_t step, const double *blocks) {
    if (self->copy) {
        memcpy(self->copy, blocks, self->size);
        return;
    }
    off_t offset = (off_t)(step * self->size);
    check(pwrite(self->fd, blocks, self->size, offset) == (ssize_t)self->size);
    if (self->behind)
        write_behind(self, offset + (off_t)self->size);
}

store *open_reader(const job *work) {
    return open_file(work, O_RDONLY);
}

void read_step(store *self, size_t step, double *blocks) {
    check(pread(self->fd, blocks, self->size, (off_t)(step * self->size)) == (ssize_t)self->size);
}

void close_store(store *self) {
    check(close(self->fd) == 0);
    free(self->copy);
    free(self);
}
