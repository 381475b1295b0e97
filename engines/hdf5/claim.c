#include "claim.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define SIGNATURE "\x89HDF\r\n\x1a\n"

char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash > path ? strndup(path, (size_t)(slash - path)) : strdup("/");
}

sw_status lock_for_reading(int fd, sw_error *error) {
    return check_lock(flock(fd, LOCK_SH | LOCK_NB), "flock", "another program that writes HDF5",
                      error);
}

static sw_status lock_for_writing(int fd, bool admits_readers, sw_error *error) {
    TRY(take_writers_lock(fd, error));
    if (admits_readers)
        return lock_for_reading(fd, error);
    return check_lock(flock(fd, LOCK_EX | LOCK_NB), "flock", "another program that uses HDF5",
                      error);
}

/* A user block may come first, so the signature is at 0, 512, 1024 or the like. */
static sw_status find_signature(int fd, bool *found, sw_error *error) {
    char bytes[sizeof SIGNATURE - 1];
    size_t got = sizeof bytes;
    *found = false;
    for (uint64_t at = 0; !*found && got == sizeof bytes; at = at ? 2 * at : 512) {
        int failure = read_at(fd, at, bytes, sizeof bytes, &got);
        if (failure)
            return FAIL_CALL(error, failure, "pread");
        *found = got == sizeof bytes && memcmp(bytes, SIGNATURE, sizeof bytes) == 0;
    }
    return SW_OK;
}

sw_status open_for_reading(const char *path, int *fd, sw_error *error) {
    struct stat status;
    *fd = open_counted(path, O_RDONLY);
    if (*fd < 0 && (errno == ENOENT || errno == ENOTDIR)) {
        sw_fail(error, SW_E_NO_DATASET, ENOENT, "open failed on the file");
        return SW_E_NO_DATASET;
    }
    if (*fd < 0 || fstat(*fd, &status) != 0)
        return FAIL_CALL(error, errno, *fd < 0 ? "open" : "fstat");
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return FAIL(error, SW_E_NO_DATASET, "it is not an HDF5 file");
    bool is_hdf5;
    TRY(find_signature(*fd, &is_hdf5, error));
    return is_hdf5 ? SW_OK : FAIL(error, SW_E_CORRUPT, "it lacks the signature of an HDF5 file");
}

static sw_status create_temporary(claim *self, sw_error *error) {
    static atomic_uint serial;
    TRY(make_folders(self->path, &self->unsynced_folders, error));
    int folder_size = (int)(strrchr(self->path, '/') - self->path);
    /* Not mkstemp, whose files ignore the umask. */
    for (int failure = EEXIST; self->fd < 0;) {
        if (failure != EEXIST)
            return FAIL_CALL(error, failure, "open");
        char *name;
        if (asprintf(&name, "%.*s/.stepwell-%ld-%u", folder_size, self->path, (long)getpid(),
                     serial++) < 0)
            return NO_MEMORY(error);
        self->fd = open_counted(name, O_RDWR | O_CREAT | O_EXCL);
        failure = errno;
        if (self->fd >= 0)
            self->temporary = name;
        else
            free(name);
    }
    return lock_for_writing(self->fd, false, error);
}

static sw_status taken(const char *why, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", why);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

/* Leaves the old file, if there is one, locked in replaced_fd. An empty file counts as none. */
static sw_status lock_existing(claim *self, sw_mode mode, bool *has_data, sw_error *error) {
    struct stat status;
    *has_data = false;
    if (stat(self->path, &status) != 0)
        return errno == ENOENT ? SW_OK : FAIL_CALL(error, errno, "stat");
    if (!S_ISREG(status.st_mode))
        return taken("the path is taken by something that is not an HDF5 file", error);
    if (mode == SW_CREATE)
        return taken("the file exists already", error);
    self->replaced_fd = open_counted(self->path, O_RDWR);
    if (self->replaced_fd < 0 || fstat(self->replaced_fd, &status) != 0)
        return FAIL_CALL(error, errno, self->replaced_fd < 0 ? "open" : "fstat");
    *has_data = status.st_size > 0;
    bool is_hdf5;
    TRY(find_signature(self->replaced_fd, &is_hdf5, error));
    if (*has_data && !is_hdf5)
        return taken("the path is taken by a file that is not HDF5", error);
    TRY(lock_for_writing(self->replaced_fd, mode == SW_REPLACE, error));
    if (!is_at_path(self->replaced_fd, self->path))
        return FAIL(error, SW_E_LOCKED, "another writer has just replaced it");
    return SW_OK;
}

sw_status claim_take(const char *path, sw_mode mode, bool may_create, claim *self,
                     sw_error *error) {
    *self = NO_CLAIM;
    self->unsynced_folders = 1;
    self->path = realpath(path, NULL);
    if (!self->path)
        self->path = strdup(path);
    if (!self->path)
        return NO_MEMORY(error);
    bool has_data;
    TRY(lock_existing(self, mode, &has_data, error));
    if (has_data && mode == SW_APPEND) {
        self->fd = self->replaced_fd;
        self->replaced_fd = -1;
        return SW_OK;
    }
    if (!may_create)
        return FAIL(error, SW_E_NO_STEP, "restart_at needs earlier steps, but there is no file");
    return create_temporary(self, error);
}

static int move_unless_taken(const char *from, const char *to) {
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result == 0 || (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP))
        return result;
    if (link(from, to) == 0)
        return unlink(from);
    if (errno != EPERM && errno != ENOSYS && errno != EOPNOTSUPP && errno != KERNEL_ENOTSUPP)
        return -1;
    /* With no hard links either, as in a virtual machine's shared folder, it takes two acts. */
    if (access(to, F_OK) != 0)
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

static void close_file(int *fd, bool unlock) {
    if (*fd < 0)
        return;
    /* Closing is not enough while a forked child has the descriptor. */
    if (unlock) {
        (void)flock(*fd, LOCK_UN);
        (void)fcntl(*fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK, .l_whence = SEEK_SET});
    }
    (void)close_counted(*fd);
    *fd = -1;
}

sw_status claim_publish(claim *self, sw_error *error) {
    if (!self->temporary)
        return SW_OK;
    if ((self->replaced_fd >= 0 ? rename : move_unless_taken)(self->temporary, self->path) != 0)
        return errno == EEXIST ? taken("the path is taken", error)
                               : FAIL_CALL(error, errno, "rename");
    free(self->temporary);
    self->temporary = NULL;
    close_file(&self->replaced_fd, true);
    return SW_OK;
}

sw_status claim_sync_name(claim *self, sw_error *error) {
    char *folder = NULL;
    int failure = 0;
    for (int i = 0; !failure && i < self->unsynced_folders; i++) {
        char *inner = folder;
        folder = folder_of(inner ? inner : self->path);
        free(inner);
        if (!folder)
            return NO_MEMORY(error);
        int fd = open_counted(folder, O_RDONLY | O_DIRECTORY);
        /* Not every folder can be read, nor every filesystem sync one. */
        if ((fd < 0 || fsync(fd) != 0) && errno != EACCES && errno != EINVAL)
            failure = errno;
        close_file(&fd, false);
    }
    free(folder);
    if (failure)
        return FAIL_OS(error, failure, "fsync failed on the file's folder");
    self->unsynced_folders = 0;
    return SW_OK;
}

void claim_release(claim *self, bool alone) {
    if (self->temporary)
        (void)unlink(self->temporary);
    close_file(&self->fd, !alone);
    close_file(&self->replaced_fd, !alone);
    free(self->temporary);
    free(self->path);
    *self = NO_CLAIM;
}
