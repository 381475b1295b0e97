#include "claim.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/xattr.h>

#include "paths.h"

#define SIGNATURE "\x89HDF\r\n\x1a\n"
#define ACCESS_LIST "system.posix_acl_access"

static claim *claims;

/* The number stays taken, since HDF5 still has it. */
static void disown(int fd) {
    if (fd < 0)
        return;
    (void)close(fd);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0 && nothing != fd) {
        (void)dup3(nothing, fd, O_CLOEXEC);
        (void)close(nothing);
    }
}

/* A child that shared the descriptors would keep the locks after the writer is killed. */
static void disown_all(void) {
    for (claim *each = claims; each; each = each->next) {
        disown(each->fd);
        disown(each->replaced_fd);
        each->is_inherited = true;
    }
}

__attribute__((constructor)) static void prepare_for_fork(void) {
    (void)pthread_atfork(NULL, NULL, disown_all);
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

static int close_file(int *fd) {
    if (*fd < 0)
        return 0;
    /* Closing is not enough while a child that is just starting has the descriptor. */
    lock_drop(*fd);
    int failure = close_counted(*fd) == 0 || errno == EINTR ? 0 : errno;
    *fd = -1;
    return failure;
}

/* As far as this user and the filesystem allow. Another group gets no more than everyone had. */
static sw_status copy_permissions(int from, int to, sw_error *error) {
    struct stat old;
    char list[4 * KIB];
    if (fstat(from, &old) != 0)
        return FAIL_CALL(error, errno, "fstat");
    bool has_group =
        fchown(to, old.st_uid, old.st_gid) == 0 || fchown(to, (uid_t)-1, old.st_gid) == 0;
    ssize_t size = fgetxattr(from, ACCESS_LIST, list, sizeof list);
    if (size > 0)
        (void)fsetxattr(to, ACCESS_LIST, list, (size_t)size, 0);
    else
        (void)fremovexattr(to, ACCESS_LIST);
    mode_t mode = old.st_mode & (has_group ? 0777 : 0707 | (old.st_mode & 07) << 3);
    if (fchmod(to, mode) != 0 && errno != EPERM && !is_unsupported(errno))
        return FAIL_CALL(error, errno, "fchmod");
    return SW_OK;
}

/* Removes the new file of a writer that was killed. With no old file, its own lock tells. */
static sw_status remove_leftover(claim *self, const char *new_path, sw_error *error) {
    sw_status status = SW_OK;
    int fd = self->replaced_fd < 0 ? open_counted(new_path, O_RDWR | O_NOFOLLOW) : -1;
    if (fd >= 0)
        status = lock_take(&self->lock, fd, self->path, true, error);
    if (status == SW_OK && (fd < 0 || is_at_path(fd, new_path)) && unlink(new_path) != 0 &&
        errno != ENOENT)
        status = FAIL_OS(error, errno, "unlink failed on %s", QUOTED(new_path));
    (void)close_file(&fd);
    return status;
}

#define OVERTAKEN(error) FAIL(error, SW_E_LOCKED, "another writer has just replaced it")

static sw_status create_new_file(claim *self, sw_error *error) {
    TRY(make_folders(self->path, &self->unsynced_folders, error));
    /* Nobody may open it before it has the permissions of the old one. */
    mode_t mode = self->replaced_fd >= 0 ? 0600 : 0666;
    self->fd = open_with_mode(self->new_path, O_RDWR | O_CREAT | O_EXCL, mode);
    if (self->fd < 0 && errno == EEXIST) {
        TRY(remove_leftover(self, self->new_path, error));
        self->fd = open_with_mode(self->new_path, O_RDWR | O_CREAT | O_EXCL, mode);
    }
    if (self->fd < 0)
        return errno == EEXIST ? OVERTAKEN(error) : FAIL_CALL(error, errno, "open");
    TRY(lock_take(&self->lock, self->fd, self->path, false, error));
    if (!is_at_path(self->fd, self->new_path))
        return OVERTAKEN(error);
    return self->replaced_fd >= 0 ? copy_permissions(self->replaced_fd, self->fd, error) : SW_OK;
}

static sw_status taken(const char *why, sw_error *error) {
    sw_fail(error, SW_E_EXISTS, 0, "%s", why);
    error->os_errno = EEXIST;
    return SW_E_EXISTS;
}

/* Leaves the old file, if there is one, locked in replaced_fd. An empty file counts as none. */
static sw_status lock_existing(claim *self, sw_mode mode, sw_error *error) {
    struct stat status;
    if (stat(self->path, &status) != 0)
        return errno == ENOENT ? SW_OK : FAIL_CALL(error, errno, "stat");
    if (!S_ISREG(status.st_mode))
        return taken("the path is taken by something that is not an HDF5 file", error);
    if (mode == SW_CREATE)
        return taken("the file exists already", error);
    self->replaced_fd = open_counted(self->path, O_RDWR);
    if (self->replaced_fd < 0 || fstat(self->replaced_fd, &status) != 0)
        return FAIL_CALL(error, errno, self->replaced_fd < 0 ? "open" : "fstat");
    self->has_old = status.st_size > 0;
    bool is_hdf5;
    TRY(find_signature(self->replaced_fd, &is_hdf5, error));
    if (self->has_old && !is_hdf5)
        return taken("the path is taken by a file that is not HDF5", error);
    TRY(lock_take(&self->lock, self->replaced_fd, self->path, mode == SW_REPLACE, error));
    return is_at_path(self->replaced_fd, self->path) ? SW_OK : OVERTAKEN(error);
}

sw_status claim_take(const char *path, sw_mode mode, bool may_create, claim *self,
                     sw_error *error) {
    *self = NO_CLAIM;
    self->next = claims;
    claims = self;
    self->unsynced_folders = 1;
    self->path = path_resolve(path);
    self->new_path = self->path ? path_beside(self->path, NEW_FILE_SUFFIX) : NULL;
    if (!self->new_path)
        return NO_MEMORY(error);
    TRY(lock_existing(self, mode, error));
    if (self->has_old && mode == SW_APPEND) {
        /* A leftover that cannot be removed is not in the way of an append. */
        (void)remove_leftover(self, self->new_path, error);
        free(self->new_path);
        self->new_path = NULL;
        self->fd = self->replaced_fd;
        self->replaced_fd = -1;
        return SW_OK;
    }
    if (!may_create)
        return FAIL(error, SW_E_NO_STEP, "restart_at needs earlier steps, but there is no file");
    return create_new_file(self, error);
}

sw_status claim_check(const claim *self, sw_error *error) {
    const char *path = self->new_path ? self->new_path : self->path;
    revalidate(path);
    if (is_at_path(self->fd, path))
        return SW_OK;
    sw_fail(error, SW_E_IO, 0, "the file was deleted, moved or replaced while it was written");
    error->os_errno = ESTALE;
    return SW_E_IO;
}

static int move_unless_taken(const char *from, const char *to) {
    int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    if (result == 0 || !is_unsupported(errno))
        return result;
    if (link(from, to) == 0)
        return unlink(from);
    if (errno != EPERM && !is_unsupported(errno))
        return -1;
    /* With no hard links either, as in a virtual machine's shared folder, it takes two acts. */
    if (access(to, F_OK) != 0)
        return rename(from, to);
    errno = EEXIST;
    return -1;
}

/* Some filesystems report a full disk or quota only when a descriptor is closed. */
static sw_status check_closing(int fd, sw_error *error) {
    int copy = counted(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    if (copy < 0)
        return FAIL_CALL(error, errno, "fcntl");
    return close_counted(copy) == 0 || errno == EINTR ? SW_OK : FAIL_CALL(error, errno, "close");
}

sw_status claim_publish(claim *self, sw_error *error) {
    if (!self->new_path)
        return SW_OK;
    if (self->has_old)
        TRY(check_closing(self->fd, error));
    TRY(claim_check(self, error));
    /* Only the file that was locked may be replaced, and not one that has come since. */
    bool replaces = is_at_path(self->replaced_fd, self->path);
    if ((replaces ? rename : move_unless_taken)(self->new_path, self->path) != 0)
        return errno == EEXIST ? taken("another file has taken the path", error)
                               : FAIL_CALL(error, errno, "rename");
    free(self->new_path);
    self->new_path = NULL;
    (void)close_file(&self->replaced_fd);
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
        if ((fd < 0 || fsync(fd) != 0) && errno != EACCES && errno != EPERM && errno != EBADF &&
            !is_unsupported(errno))
            failure = errno;
        if (fd >= 0)
            (void)close_counted(fd);
    }
    free(folder);
    if (failure)
        return FAIL_OS(error, failure, "fsync failed on the file's folder");
    self->unsynced_folders = 0;
    return SW_OK;
}

int claim_release(claim *self) {
    claim **link = &claims;
    while (*link && *link != self)
        link = &(*link)->next;
    if (*link)
        *link = self->next;
    if (self->new_path && is_at_path(self->fd, self->new_path))
        (void)unlink(self->new_path);
    int failure = close_file(&self->fd);
    (void)close_file(&self->replaced_fd);
    lock_free(&self->lock, !self->is_inherited);
    free(self->new_path);
    free(self->path);
    *self = NO_CLAIM;
    return failure;
}
