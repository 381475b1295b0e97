/* The system calls that the rest of this folder shares. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "storage/posix/posix.h"

sw_status swi_call_failed(const sw_file *file, const char *call, sw_error *error) {
    return swi_failed(file, call, errno, error);
}

sw_status swi_call_failed_on(const char *name, const char *call, sw_error *error) {
    int cause = errno;
    return sw_fail(error, SW_E_IO, cause, "%s failed on %s", call, swi_quote(name).text);
}

void swi_release_descriptor(sw_file *folder, const char *path) {
    if (strlen(path) + NAME_MAX + 2 > PATH_MAX)
        return;
    (void)swi_close(swi_posix(folder)->fd);
    swi_posix(folder)->fd = AT_FDCWD;
    swi_posix(folder)->path = path;
}

const char *swi_name_in(const sw_file *folder, const char *name, char *room) {
    if (!folder || !swi_posix(folder)->path)
        return name;
    (void)snprintf(room, PATH_MAX, "%s/%s", swi_posix(folder)->path, name);
    return room;
}

int swi_open_at(const sw_file *folder, const char *name, int flags, unsigned mode) {
    char room[PATH_MAX];
    int fd;
    name = swi_name_in(folder, name, room);
    SWI_RETRY(fd, openat(folder ? swi_posix(folder)->fd : AT_FDCWD, name,
                         flags | O_CLOEXEC | O_NOCTTY, mode));
    /* In the place of a standard stream that was closed, the file would get what is printed. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        int cause = errno;
        (void)close(low);
        errno = cause;
    }
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, fd >= 0);
    return fd;
}

/* Linux has freed the descriptor even after EINTR, so close is never retried. */
int swi_close(int fd) {
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -1);
    return close(fd) == 0 || errno == EINTR ? 0 : -1;
}

uint32_t swi_filesystem_type(const sw_file *file) {
    struct statfs status;
    int result;
    SWI_RETRY(result, fstatfs(swi_posix(file)->fd, &status));
    return result == 0 ? (uint32_t)status.f_type : 0;
}

sw_status swi_write_fully(const sw_file *file, uint64_t offset, sw_string first, sw_string second,
                          sw_error *error) {
    int fd = swi_posix(file)->fd;
    while (first.size + second.size > 0) {
        if (first.size == 0) {
            first = second;
            second = (sw_string){0};
        }
        struct iovec pieces[] = {{(void *)first.data, first.size},
                                 {(void *)second.data, second.size}};
        ssize_t count;
        SWI_RETRY(count, second.size ? pwritev(fd, pieces, 2, (off_t)offset)
                                     : pwrite(fd, first.data, first.size, (off_t)offset));
        if (count <= 0) {
            errno = count < 0 ? errno : EIO;
            return swi_call_failed(file, "pwrite", error);
        }
        size_t of_first = swi_min((size_t)count, first.size);
        size_t of_second = (size_t)count - of_first;
        first = (sw_string){first.data + of_first, first.size - of_first};
        if (of_second > 0)
            second = (sw_string){second.data + of_second, second.size - of_second};
        offset += (size_t)count;
    }
    return SW_OK;
}
