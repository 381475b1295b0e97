/* Preloaded by a test, to make calls of its choosing fail, or to record the calls that change
 * files.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int writes_left = -1; /* before one stops halfway */
int fault_kills;      /* or else it is a full disk */
int close_errno;      /* for closing a file that is open for writing */
int folder_sync_errno;
int tape = -1;        /* the descriptor to record on; power_cuts.py reads it */
int cached_copy = -1; /* what every read gets, until a file is opened, as on NFS */
int syncs;
int bytes_read;

static void put(const void *data, size_t size) {
    if (write(tape, data, size) != (ssize_t)size)
        abort();
}

static void record(char kind, int fd, uint64_t offset, const void *data, size_t size) {
    struct stat status = {0};
    if (tape < 0)
        return;
    (void)fstat(fd, &status);
    put((uint64_t[]){(uint64_t)kind, status.st_ino, offset, size}, 4 * sizeof(uint64_t));
    put(data, size);
}

static int record_names(long result, char kind, int fd, const char *one, const char *other) {
    char names[8192];
    if (result >= 0 && tape >= 0)
        record(kind, fd, 0, names, (size_t)snprintf(names, sizeof names, "%s\n%s", one, other));
    return (int)result;
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off_t offset) {
    if (writes_left < 0 || writes_left-- > 0) {
        record('W', fd, (uint64_t)offset, buf, n);
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    }
    (void)syscall(SYS_pwrite64, fd, buf, n / 2, offset);
    if (fault_kills)
        (void)raise(SIGKILL);
    errno = ENOSPC;
    return -1;
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off_t offset) {
    bytes_read = (int)((unsigned)bytes_read + (unsigned)nbytes);
    return syscall(SYS_pread64, cached_copy >= 0 ? cached_copy : fd, buf, nbytes, offset);
}

int ftruncate64(int fd, off_t length) {
    record('T', fd, (uint64_t)length, "", 0);
    return (int)syscall(SYS_ftruncate, fd, length);
}

/* No test needs a real sync, and thousands would be slow. */
int fdatasync(int fildes) {
    syncs++;
    record('S', fildes, 0, "", 0);
    return 0;
}

/* The engine uses it only for folders. */
int fsync(int fd) {
    record('F', fd, 0, "", 0);
    errno = folder_sync_errno;
    return folder_sync_errno ? -1 : 0;
}

int openat64(int fd, const char *file, int oflag, ...) {
    va_list rest;
    va_start(rest, oflag);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it is started just above. */
    int mode = oflag & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    cached_copy = -1;
    int opened = (int)syscall(SYS_openat, fd, file, oflag, mode);
    return oflag & O_CREAT ? record_names(opened, 'C', opened, file, "") : opened;
}

int close(int fd) {
    int fails = close_errno && (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDWR;
    int result = (int)syscall(SYS_close, fd);
    if (fails)
        errno = close_errno;
    return fails ? -1 : result;
}

int renameat2(int oldfd, const char *old, int newfd, const char *new, unsigned flags) {
    return record_names(syscall(SYS_renameat2, oldfd, old, newfd, new, flags), 'R', -1, old, new);
}

int renameat(int oldfd, const char *old, int newfd, const char *new) {
    return renameat2(oldfd, old, newfd, new, 0);
}

int unlinkat(int fd, const char *name, int flag) {
    return record_names(syscall(SYS_unlinkat, fd, name, flag), 'U', -1, name, "");
}
