/* Syncs are taped and may fail, but are not passed on: no test here cuts real power. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "seam.h"
#include "tape.h"

#define LOOKS (CAN(IO_ERROR) | CAN(INTERRUPTION))
#define CHANGES (LOOKS | CAN(NO_SPACE) | CAN(KILL))

static char names[KIB][FILE_NAME_SIZE]; /* of the descriptors that the library has open */
static size_t descriptor_count;

size_t open_descriptors(void) {
    return descriptor_count;
}

static void copy_name(char *target, const char *path) {
    const char *slash = strrchr(path, '/');
    print_to(target, FILE_NAME_SIZE, "%.*s", FILE_NAME_SIZE - 1,
             slash && slash[1] ? slash + 1 : path);
}

static bool sets_errno(fault_kind kind) {
    static const int codes[NO_FAULT + 1] = {
        [NO_SPACE] = ENOSPC, [IO_ERROR] = EIO, [INTERRUPTION] = EINTR, [NO_LOCKS] = ENOLCK};
    if (kind == KILL)
        die();
    if (codes[kind])
        errno = codes[kind];
    return codes[kind] != 0;
}

static bool fails(unsigned ways, const char *call, const char *file) {
    return sets_errno(consult(ways, call, file));
}

WRAP(int, fstat64, (int fd, struct stat *status)) {
    return fails(LOOKS, "fstat", names[fd]) ? -1 : real_fstat64(fd, status);
}

WRAP(int, stat64, (const char *path, struct stat *status)) {
    return fails(LOOKS, "stat", path) ? -1 : real_stat64(path, status);
}

WRAP(int, fstatat64, (int folder, const char *name, struct stat *status, int flags)) {
    return fails(LOOKS, "fstatat", name) ? -1 : real_fstatat64(folder, name, status, flags);
}

static uint64_t inode_of(int fd) {
    struct stat status = {0};
    REQUIRE(!is_taping() || real_fstat64(fd, &status) == 0);
    return status.st_ino;
}

static void tape_names(struct event event, const char *name, const char *new_name) {
    copy_name(event.name, name);
    copy_name(event.new_name, new_name);
    tape(event, NULL);
}

int real_openat64(int folder, const char *name, int flags, ...) __asm__("__real_openat64");

/* O_DIRECT is dropped, so that those writes happen on any filesystem and can be cut anywhere. */
static int open_in_turn(int folder, const char *name, int flags) {
    bool creates = (flags & O_CREAT) && faccessat(folder, name, F_OK, 0) != 0;
    int fd = fails(creates ? CHANGES : LOOKS, "open", name)
                 ? -1
                 : real_openat64(folder, name, flags & ~O_DIRECT, 0666);
    if (fd < 0)
        return fd;
    REQUIRE((size_t)fd < LENGTH(names));
    copy_name(names[fd], flags & O_DIRECT ? "direct" : name);
    descriptor_count++;
    if (creates)
        tape_names((struct event){.kind = CREATED, .inode = inode_of(fd)}, name, "");
    return fd;
}

/* Its descriptor is closed like any other. */
WRAP(int, shm_open, (const char *name, int flags, mode_t mode)) {
    int fd = real_shm_open(name, flags, mode);
    REQUIRE(fd >= 0 && (size_t)fd < LENGTH(names));
    copy_name(names[fd], "shared memory");
    descriptor_count++;
    return fd;
}

/* The ranks of a shard race to create its next segment, and only one of them does. */
WRAP(int, openat64, (int folder, const char *name, int flags, ...)) {
    take_turn();
    int fd = open_in_turn(folder, name, flags);
    int cause = errno;
    end_turn();
    errno = cause;
    return fd;
}

static void note_close(int fd) {
    if (!names[fd][0])
        give_up("descriptor %d is closed twice", fd);
    take_turn();
    names[fd][0] = '\0';
    descriptor_count--;
    end_turn();
}

/* Linux frees the descriptor even when it reports an error. */
WRAP(int, close, (int fd)) {
    bool failed = fails(LOOKS | CAN(NO_SPACE), "close", names[fd]);
    int cause = errno;
    note_close(fd);
    REQUIRE(real_close(fd) == 0);
    errno = cause;
    return failed ? -1 : 0;
}

WRAP(DIR *, fdopendir, (int fd)) {
    return fails(CAN(IO_ERROR), "fdopendir", "") ? NULL : real_fdopendir(fd);
}

WRAP(struct dirent *, readdir64, (DIR * entries)) {
    return fails(CAN(IO_ERROR), "readdir", "") ? NULL : real_readdir64(entries);
}

WRAP(int, closedir, (DIR * entries)) {
    note_close(dirfd(entries));
    return real_closedir(entries);
}

WRAP(ssize_t, pread64, (int fd, void *data, size_t size, off_t offset)) {
    fault_kind kind = consult(LOOKS | CAN(SHORT_TRANSFER), "pread", names[fd]);
    if (sets_errno(kind))
        return -1;
    return real_pread64(fd, data, kind == SHORT_TRANSFER ? size / 2 + 1 : size, offset);
}

ssize_t real_pwrite64(int fd, const void *data, size_t size,
                      off_t offset) __asm__("__real_pwrite64");

/* A kill comes before the write, in the middle of it or just after it. */
WRAP(ssize_t, pwritev64, (int fd, const struct iovec *pieces, int count, off_t offset)) {
    fault_kind kind = consult(CHANGES | CAN(SHORT_TRANSFER), "pwrite", names[fd]);
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += pieces[i].iov_len;
    if (kind == KILL)
        size = size * (mix((uint64_t)offset, size) % 3) / 2;
    else if (kind == SHORT_TRANSFER)
        size = (size + 1) / 2;
    else if (sets_errno(kind))
        return -1;
    for (size_t done = 0; done < size; pieces++) {
        size_t part = pieces->iov_len < size - done ? pieces->iov_len : size - done;
        uint64_t at = (uint64_t)offset + done;
        REQUIRE(real_pwrite64(fd, pieces->iov_base, part, (off_t)at) == (ssize_t)part);
        tape((struct event){.kind = WROTE, .inode = inode_of(fd), .offset = at, .size = part},
             pieces->iov_base);
        done += part;
    }
    return sets_errno(kind) ? -1 : (ssize_t)size;
}

WRAP(ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t offset)) {
    return wrap_pwritev64(fd, &(struct iovec){(void *)data, size}, 1, offset);
}

WRAP(int, ftruncate64, (int fd, off_t size)) {
    if (fails(CHANGES, "ftruncate", names[fd]) || real_ftruncate64(fd, size) != 0)
        return -1;
    tape((struct event){.kind = TRUNCATED, .inode = inode_of(fd), .offset = (uint64_t)size}, NULL);
    return 0;
}

WRAP(int, fdatasync, (int fd)) {
    if (fails(CHANGES, "sync", names[fd]))
        return -1;
    tape((struct event){.kind = SYNCED, .inode = inode_of(fd)}, NULL);
    return 0;
}

static bool is_at(int fd, const char *path) {
    struct stat status;
    return real_stat64(path, &status) == 0 && status.st_ino == inode_of(fd);
}

WRAP(int, fsync, (int fd)) {
    if (fails(CHANGES, "sync", names[fd]))
        return -1;
    event_kind kind = is_at(fd, DATASET) ? SYNCED_FOLDER : is_at(fd, ".") ? SYNCED_PARENT : SYNCED;
    tape((struct event){.kind = kind, .inode = inode_of(fd)}, NULL);
    return 0;
}

WRAP(int, sync_file_range, (int fd, off_t offset, off_t size, unsigned flags)) {
    (void)offset, (void)size, (void)flags;
    return fails(CHANGES, "sync", names[fd]) ? -1 : 0;
}

WRAP(int, mkdir, (const char *path, mode_t mode)) {
    if (fails(CHANGES, "mkdir", path) || real_mkdir(path, mode) != 0)
        return -1;
    tape((struct event){.kind = MADE_FOLDER}, NULL);
    return 0;
}

WRAP(int, unlinkat, (int folder, const char *name, int flags)) {
    if (fails(CHANGES, "unlink", name) || real_unlinkat(folder, name, flags) != 0)
        return -1;
    tape_names((struct event){.kind = REMOVED}, name, "");
    return 0;
}

WRAP(int, renameat, (int folder, const char *name, int new_folder, const char *new_name)) {
    if (fails(CHANGES, "rename", name) || real_renameat(folder, name, new_folder, new_name) != 0)
        return -1;
    tape_names((struct event){.kind = RENAMED}, name, new_name);
    return 0;
}

/* The library uses it only for locks. */
WRAP(int, fcntl64, (int fd, int command, ...)) {
    va_list arguments;
    va_start(arguments, command);
    struct flock *lock = va_arg(arguments, struct flock *);
    va_end(arguments);
    return fails(LOOKS | CAN(NO_LOCKS), "lock", names[fd]) ? -1 : real_fcntl64(fd, command, lock);
}
