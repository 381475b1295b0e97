/* Preloaded into a program, this makes one folder as poor as the poorest shared folder: no mmap,
 * locks, fallocate, O_DIRECT, sync_file_range, hard links or rename flags. It reads the environment
 * at each call, so a test may change it as it goes.
 *
 *     LIMITED_FOLDER   an absolute path without links; calls on other files go through
 *     LIMITED_ERRNO    what the refusals give; by default EINVAL
 *     LIMITED_ALLOW    a call that goes through all the same
 *     LIMITED_BREAK    a call, such as pwrite, that fails with EIO
 *     LIMITED_LOG      a file that gets the name of each call that was made to fail
 */
/* NOLINTBEGIN(clang-diagnostic-reserved-macro-identifier): the C library's own switches */
#undef _FILE_OFFSET_BITS /* It would rename the functions, and both names are wanted. */
#undef _FORTIFY_SOURCE
/* NOLINTEND(clang-diagnostic-reserved-macro-identifier) */

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

/* The function that this one stands in front of. */
#define NEXT(function)                                                                             \
    __extension__({                                                                                \
        static void *_Atomic next;                                                                 \
        if (!next)                                                                                 \
            next = dlsym(RTLD_NEXT, #function);                                                    \
        (__typeof__(function) *)(void *)next;                                                      \
    })
#define ALSO_AS_64(function)                                                                       \
    extern __typeof__(function##64) function##64 __attribute__((alias(#function)))

/* With `path` NULL, the file is `fd` itself. */
static bool is_inside(int fd, const char *path) {
    const char *folder = getenv("LIMITED_FOLDER");
    char link[32] = "/proc/self/cwd";
    char base[PATH_MAX] = "";
    char full[2 * PATH_MAX];
    if (fd != AT_FDCWD)
        (void)snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (!folder || (!(path && *path == '/') && readlink(link, base, sizeof base - 1) < 0))
        return false;
    (void)snprintf(full, sizeof full, "%s%s%s", base, *base ? "/" : "", path ? path : "");
    return strncmp(full, folder, strlen(folder)) == 0 && full[strlen(folder)] == '/';
}

static bool names(const char *variable, const char *call) {
    const char *value = getenv(variable);
    return value && strcmp(value, call) == 0;
}

static bool fail(const char *call, int cause) {
    const char *path = getenv("LIMITED_LOG");
    FILE *log = path ? fopen(path, "ae") : NULL;
    if (log && (fprintf(log, "%s\n", call) < 0 || fclose(log) != 0))
        abort();
    errno = cause;
    return true;
}

static bool breaks(const char *call, int fd, const char *path) {
    return names("LIMITED_BREAK", call) && is_inside(fd, path) && fail(call, EIO);
}

static bool lacks(const char *call, int fd, const char *path) {
    const char *cause = getenv("LIMITED_ERRNO");
    return breaks(call, fd, path) || (!names("LIMITED_ALLOW", call) && is_inside(fd, path) &&
                                      fail(call, cause ? (int)strtol(cause, NULL, 10) : EINVAL));
}

/* NOLINTBEGIN(readability-redundant-declaration): the aliases are definitions. */

/* ---- What the folder lacks ---- */

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset) {
    if (!(flags & MAP_ANONYMOUS) && lacks("mmap", fd, NULL))
        return MAP_FAILED;
    return NEXT(mmap)(address, size, protection, flags, fd, offset);
}
ALSO_AS_64(mmap);

int flock(int fd, int operation) {
    return lacks("flock", fd, NULL) ? -1 : NEXT(flock)(fd, operation);
}

int fcntl(int fd, int command, ...) {
    va_list rest;
    va_start(rest, command);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    bool locks = command == F_GETLK || command == F_SETLK || command == F_SETLKW ||
                 command == F_OFD_GETLK || command == F_OFD_SETLK || command == F_OFD_SETLKW;
    return locks && lacks("fcntl", fd, NULL) ? -1 : NEXT(fcntl)(fd, command, argument);
}
ALSO_AS_64(fcntl);

int fallocate(int fd, int mode, off_t offset, off_t size) {
    return lacks("fallocate", fd, NULL) ? -1 : NEXT(fallocate)(fd, mode, offset, size);
}
ALSO_AS_64(fallocate);

int posix_fallocate(int fd, off_t offset, off_t size) {
    return lacks("fallocate", fd, NULL) ? errno : NEXT(posix_fallocate)(fd, offset, size);
}
ALSO_AS_64(posix_fallocate);

int sync_file_range(int fd, off64_t offset, off64_t size, unsigned flags) {
    return lacks("sync_file_range", fd, NULL) ? -1 : NEXT(sync_file_range)(fd, offset, size, flags);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    if (!lacks("link", to_folder, to))
        return NEXT(linkat)(from_folder, from, to_folder, to, flags);
    errno = EPERM; /* as link(2) has it */
    return -1;
}

int link(const char *from, const char *to) {
    return linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    if (!flags || !lacks("renameat2", to_folder, to))
        return NEXT(renameat2)(from_folder, from, to_folder, to, flags);
    errno = EINVAL; /* as rename(2) has it */
    return -1;
}

static int open_from(int folder, const char *path, int flags, va_list rest) {
    bool creates = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = creates ? va_arg(rest, mode_t) : 0;
    if (breaks("open", folder, path) || ((flags & O_DIRECT) && lacks("O_DIRECT", folder, path)))
        return -1;
    return NEXT(openat)(folder, path, flags, mode);
}

int openat(int folder, const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_from(folder, path, flags, rest);
    va_end(rest);
    return fd;
}
ALSO_AS_64(openat);

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int fd = open_from(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}
ALSO_AS_64(open);

/* ---- What only breaks on request ---- */

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset) {
    return breaks("pwrite", fd, NULL) ? -1 : NEXT(pwrite)(fd, data, size, offset);
}
ALSO_AS_64(pwrite);

ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset) {
    return breaks("pwrite", fd, NULL) ? -1 : NEXT(pwritev)(fd, pieces, count, offset);
}
ALSO_AS_64(pwritev);

ssize_t pread(int fd, void *data, size_t size, off_t offset) {
    return breaks("pread", fd, NULL) ? -1 : NEXT(pread)(fd, data, size, offset);
}
ALSO_AS_64(pread);

int ftruncate(int fd, off_t size) {
    return breaks("ftruncate", fd, NULL) ? -1 : NEXT(ftruncate)(fd, size);
}
ALSO_AS_64(ftruncate);

int fdatasync(int fd) {
    return breaks("fdatasync", fd, NULL) ? -1 : NEXT(fdatasync)(fd);
}

int fsync(int fd) {
    return breaks("fsync", fd, NULL) ? -1 : NEXT(fsync)(fd);
}

/* NOLINTEND(readability-redundant-declaration) */
