#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/call.h"

int swi_open_at(int folder, const char *path, int flags) {
    /* Only scratch files are made with O_EXCL, and other users may look into their folder. */
    mode_t mode = flags & O_EXCL ? 0600 : 0666;
    int fd;
    SWI_RETRY(fd, openat(folder, path, flags | O_CLOEXEC | O_NOCTTY, mode));
    /* In the place of a standard stream that was closed, the file would get what is printed. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        int cause = errno;
        (void)close(low);
        errno = cause;
    }
    if (fd >= 0)
        sw_add_to_counter(SW_COUNT_DESCRIPTORS, 1);
    return fd;
}

static sw_status open_file(int folder, const char *path, const char *name, int flags,
                           swi_file *file, sw_error *error) {
    *file = (swi_file){0};
    memcpy(file->name, name, swi_min(strlen(name), sizeof file->name - 1));
    /* A pipe in the file's place must not hang the open. But a lease, as file servers take for
     * their clients, has to be waited for. */
    file->fd = swi_open_at(folder, path, flags | O_NONBLOCK);
    if (file->fd < 0 && errno == EWOULDBLOCK)
        file->fd = swi_open_at(folder, path, flags);
    file->open = file->fd >= 0;
    return file->open ? SW_OK : swi_call_failed(file, "open", errno, error);
}

sw_status swi_file_open(const swi_file *folder, const char *name, swi_access access, swi_file *file,
                        sw_error *error) {
    int flags = access == SWI_READ ? O_RDONLY : access == SWI_UPDATE ? O_RDWR : O_RDWR | O_CREAT;
    return open_file(folder ? folder->fd : AT_FDCWD, name, name, flags, file, error);
}

sw_status swi_scratch_open(const swi_file *folder, swi_file *file, sw_error *error) {
    const char *place = folder ? "." : getenv("TMPDIR");
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/scratch.%016" PRIx64,
                          place && *place ? place : "/tmp", swi_random());
    if (length < 0 || (size_t)length >= sizeof path)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot make a scratch file in TMPDIR");
    int base = folder ? folder->fd : AT_FDCWD;
    SW_TRY(open_file(base, path, folder ? "scratch" : "scratch in TMPDIR",
                     O_RDWR | O_CREAT | O_EXCL, file, error));
    int result;
    SWI_RETRY(result, unlinkat(base, path, 0));
    if (result == 0)
        return SW_OK;
    int cause = errno;
    swi_file_close(file);
    return swi_call_failed(file, "unlink", cause, error);
}

sw_status swi_file_finish(swi_file *file, sw_error *error) {
    bool was_open = file->open;
    file->open = false;
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -(was_open + file->bulk.direct_open));
    /* Nothing is pending on the direct descriptor, so closing it has nothing to report. */
    if (file->bulk.direct_open)
        (void)close(file->bulk.direct_fd);
    file->bulk = (swi_bulk){0};
    /* Linux has freed the descriptor even after EINTR, so close is never retried. */
    if (was_open && close(file->fd) != 0 && errno != EINTR)
        return swi_call_failed(file, "close", errno, error);
    return SW_OK;
}

void swi_file_close(swi_file *file) {
    (void)swi_file_finish(file, NULL);
}

sw_status swi_read_some(const swi_file *file, uint64_t offset, void *data, size_t size, size_t *got,
                        sw_error *error) {
    for (*got = 0; *got < size && offset <= INT64_MAX - size;) {
        ssize_t count;
        SWI_TIMED(count, pread(file->fd, (char *)data + *got, size - *got, (off_t)(offset + *got)));
        if (count < 0)
            return swi_call_failed(file, "pread", errno, error);
        if (count == 0)
            break;
        *got += (size_t)count;
    }
    return SW_OK;
}

sw_status swi_cut_short(const char *name, uint64_t needed, sw_error *error) {
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"%s\" is cut short: it should hold at least %" PRIu64 " bytes", name,
                   needed);
}

sw_status swi_read(const swi_file *file, uint64_t offset, void *data, size_t size,
                   sw_error *error) {
    size_t got;
    SW_TRY(swi_read_some(file, offset, data, size, &got, error));
    return got == size ? SW_OK : swi_cut_short(file->name, offset + size, error);
}

sw_status swi_write(const swi_file *file, uint64_t offset, sw_string first, sw_string second,
                    sw_error *error) {
    while (first.size + second.size > 0) {
        if (first.size == 0) {
            first = second;
            second = (sw_string){0};
        }
        struct iovec pieces[] = {{(void *)first.data, first.size},
                                 {(void *)second.data, second.size}};
        ssize_t count;
        SWI_TIMED(count, second.size ? pwritev(file->fd, pieces, 2, (off_t)offset)
                                     : pwrite(file->fd, first.data, first.size, (off_t)offset));
        if (count <= 0)
            return swi_call_failed(file, "pwrite", count < 0 ? errno : EIO, error);
        size_t of_first = swi_min((size_t)count, first.size);
        size_t of_second = (size_t)count - of_first;
        first = (sw_string){first.data + of_first, first.size - of_first};
        if (of_second > 0)
            second = (sw_string){second.data + of_second, second.size - of_second};
        offset += (size_t)count;
    }
    return SW_OK;
}

sw_status swi_file_size(const swi_file *file, uint64_t *size, sw_error *error) {
    struct stat status;
    int result;
    SWI_RETRY(result, fstat(file->fd, &status));
    if (result != 0)
        return swi_call_failed(file, "fstat", errno, error);
    *size = (uint64_t)status.st_size;
    return SW_OK;
}

sw_status swi_truncate(const swi_file *file, uint64_t size, sw_error *error) {
    int result;
    SWI_RETRY(result, ftruncate(file->fd, (off_t)size));
    return result == 0 ? SW_OK : swi_call_failed(file, "ftruncate", errno, error);
}

sw_status swi_sync(swi_file *file, sw_error *error) {
    int result = 0;
    if (file->lost_errno == 0)
        SWI_TIMED(result, fdatasync(file->fd));
    if (result != 0)
        file->lost_errno = errno;
    return file->lost_errno == 0 ? SW_OK
                                 : swi_call_failed(file, "fdatasync", file->lost_errno, error);
}

/* Locks of the open file description: unlike plain fcntl locks they hold against a second open in
 * the same process, and unlike flock they can be tested without being taken. */
static int lock_call(const swi_file *file, int command, short *type) {
    struct flock lock = {.l_type = *type, .l_whence = SEEK_SET};
    int result;
    SWI_RETRY(result, fcntl(file->fd, command, &lock));
    *type = lock.l_type;
    return result;
}

sw_status swi_lock(const swi_file *file, sw_error *error) {
    short type = F_WRLCK;
    if (lock_call(file, F_OFD_SETLK, &type) == 0)
        return SW_OK;
    if (errno == EAGAIN || errno == EACCES) {
        sw_fail(error, SW_E_LOCKED, 0, "another writer has it open");
        error->os_errno = EAGAIN;
        return SW_E_LOCKED;
    }
    return swi_is_unsupported(errno) ? SW_OK : swi_call_failed(file, "fcntl lock", errno, error);
}

void swi_unlock(const swi_file *file) {
    short type = F_UNLCK;
    if (file->open)
        (void)lock_call(file, F_OFD_SETLK, &type);
}

bool swi_may_be_locked(const swi_file *file) {
    short type = F_RDLCK;
    return lock_call(file, F_OFD_GETLK, &type) != 0 || type != F_UNLCK;
}
