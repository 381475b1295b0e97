#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/call.h"

#define PRIVATE 0600
#define AS_UMASK_ALLOWS 0666

static int open_with_mode(int folder, const char *path, int flags, mode_t mode) {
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

int swi_open_at(int folder, const char *path, int flags) {
    return open_with_mode(folder, path, flags, 0);
}

static sw_status open_file(int folder, const char *path, const char *name, int flags, mode_t mode,
                           swi_file *file, sw_error *error) {
    *file = (swi_file){0};
    memcpy(file->name, name, swi_min(strlen(name), sizeof file->name - 1));
    /* A pipe in the file's place must not hang the open. But a lease, as file servers take for
     * their clients, has to be waited for. */
    file->fd = open_with_mode(folder, path, flags | O_NONBLOCK, mode);
    if (file->fd < 0 && errno == EWOULDBLOCK)
        file->fd = open_with_mode(folder, path, flags, mode);
    file->open = file->fd >= 0;
    return file->open ? SW_OK : swi_call_failed(file, "open", errno, error);
}

/* Where that is refused the file stays private, or at least closed to the wrong group. */
static void permit(const swi_file *file, swi_permissions wanted) {
    bool has_group = fchown(file->fd, (uid_t)-1, wanted.group) == 0;
    mode_t as_for_others = (wanted.mode & S_IRWXO) << 3;
    (void)fchmod(file->fd,
                 has_group ? wanted.mode : wanted.mode & (~(mode_t)S_IRWXG | as_for_others));
}

sw_status swi_file_open(const swi_file *folder, const char *name, swi_access access, swi_file *file,
                        sw_error *error) {
    static const int flags[] = {[SWI_READ] = O_RDONLY,
                                [SWI_UPDATE] = O_RDWR,
                                [SWI_CREATE] = O_RDWR | O_CREAT,
                                [SWI_CREATE_NEW] = O_RDWR | O_CREAT | O_EXCL};
    swi_disk_name room;
    const char *path = swi_prefixed(folder, name, &room);
    int base = folder ? folder->fd : AT_FDCWD;
    if (folder && folder->permissions.mode && (flags[access] & O_CREAT)) {
        sw_status status = open_file(base, path, name, flags[SWI_CREATE_NEW], PRIVATE, file, error);
        if (status == SW_OK)
            permit(file, folder->permissions);
        if (status == SW_OK || error->os_errno != EEXIST)
            return status;
    }
    sw_status status = open_file(base, path, name, flags[access], AS_UMASK_ALLOWS, file, error);
    if (status != SW_OK && error->os_errno == ENOENT && folder && folder->prefix.falls_back)
        return open_file(base, name, name, flags[access], AS_UMASK_ALLOWS, file, error);
    return status;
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
                     O_RDWR | O_CREAT | O_EXCL, PRIVATE, file, error));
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

sw_status swi_stat(const swi_file *file, struct stat *status, sw_error *error) {
    int result;
    SWI_RETRY(result, fstat(file->fd, status));
    return result == 0 ? SW_OK : swi_call_failed(file, "fstat", errno, error);
}

sw_status swi_file_size(const swi_file *file, uint64_t *size, sw_error *error) {
    struct stat status;
    SW_TRY(swi_stat(file, &status, error));
    *size = (uint64_t)status.st_size;
    return SW_OK;
}

sw_status swi_file_permissions(const swi_file *file, swi_permissions *permissions,
                               sw_error *error) {
    struct stat status;
    SW_TRY(swi_stat(file, &status, error));
    *permissions = (swi_permissions){status.st_mode & ACCESSPERMS, status.st_gid};
    return SW_OK;
}

/* Only advice: the call that needs the size reports any failure. */
void swi_revalidate(const swi_file *file) {
    struct statx status;
    (void)statx(file->fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status);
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
