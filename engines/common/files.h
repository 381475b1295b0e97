/* Calls on files, with their descriptors and their time counted in the statistics. */
#ifndef ENGINES_FILES_H
#define ENGINES_FILES_H

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "basics.h"

#define FAIL_CALL(error, cause, call) FAIL_OS(error, cause, "%s failed on the file", call)

/* Takes the result of an open, and returns the descriptor to use, or -1 with errno. */
static inline int counted(int fd) {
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

/* A pipe in the file's place must not hang the open, but a lease has to be waited for. */
static inline int open_with_mode(const char *path, int flags, mode_t mode) {
    for (int at_once = O_NONBLOCK;;) {
        int fd = open(path, flags | O_CLOEXEC | O_NOCTTY | at_once, mode);
        if (fd < 0 && errno == EWOULDBLOCK && at_once)
            at_once = 0;
        else if (fd >= 0 || errno != EINTR)
            return counted(fd);
    }
}

static inline int open_counted(const char *path, int flags) {
    return open_with_mode(path, flags, 0666);
}

static inline int close_counted(int fd) {
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -(fd >= 0));
    return close(fd);
}

static inline void count_io_since(const int64_t *start) {
    sw_add_to_counter(SW_COUNT_IO_NANOSECONDS, nanoseconds() - *start);
}

#define TIMED_IO SCOPED(count_io_since) __attribute__((unused)) int64_t start_ = nanoseconds()

/* As fdatasync. */
static inline int sync_data(int fd) {
    TIMED_IO;
    return fdatasync(fd);
}

/* These transfer everything or give an errno, except that *got is short at the end of the file. */
static inline int read_at(int fd, uint64_t offset, void *data, size_t size, size_t *got) {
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

static inline int write_at(int fd, uint64_t offset, const void *data, size_t size) {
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

static inline bool is_at_path(int fd, const char *path) {
    struct stat opened, named;
    return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

/* Creates the missing folders above an absolute path, and adds their number to *made. */
static inline sw_status make_folders(char *path, int *made, sw_error *error) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        struct stat status;
        *slash = '\0';
        int failure = stat(path, &status) == 0 ? EEXIST : mkdir(path, 0777) == 0 ? 0 : errno;
        sw_quoted folder = sw_quote(path, strlen(path));
        *slash = '/';
        if (failure && failure != EEXIST)
            return FAIL_OS(error, failure, "mkdir failed on %s", folder.text);
        *made += !failure;
    }
    return SW_OK;
}

/* Meant to stay inside the kernel, but some network filesystems let it out. */
#define KERNEL_ENOTSUPP 524

/* Whether an errno says that the filesystem lacks the call. */
static inline bool is_unsupported(int cause) {
    return cause == EINVAL || cause == ENOSYS || cause == EOPNOTSUPP || cause == KERNEL_ENOTSUPP;
}

/* ---- Locks ---- */

/* A filesystem that has no locks is used without them. */
static inline sw_status check_lock(int result, const char *call, const char *holder,
                                   sw_error *error) {
    if (result == 0 || errno == ENOLCK || errno == EPERM || is_unsupported(errno))
        return SW_OK;
    if (errno != EAGAIN && errno != EACCES)
        return FAIL_CALL(error, errno, call);
    sw_fail(error, SW_E_LOCKED, 0, "%s has it open", holder);
    error->os_errno = EAGAIN;
    return SW_E_LOCKED;
}

/* The lock is on the open file description, so readers can test it without taking it. */
static inline sw_status take_writers_lock(int fd, sw_error *error) {
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
    return check_lock(fcntl(fd, F_OFD_SETLK, &lock), "fcntl lock", "another writer", error);
}

/* False only if it is certain that no Stepwell writer has the file. */
static inline bool may_have_writer(int fd) {
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    return fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type != F_UNLCK;
}

#endif
