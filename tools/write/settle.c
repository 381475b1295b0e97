#include "write/settle.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "write/files.h"

#define ACCESS_LIST "system.posix_acl_access"
#define DEFAULT_LIST "system.posix_acl_default"
#define MAY_READ 0444U
#define MAY_SEARCH 0111U

/* The permissions to give. */
typedef struct model {
    const char *path; /* whose access lists to copy */
    struct stat status;
} model;

/* With such a list, a mode's bits for the group are the most that anybody on the list may do. */
static bool copy_list(int descriptor, const char *from, const char *key) {
    static char list[XATTR_SIZE_MAX];
    ssize_t size = getxattr(from, key, list, sizeof list);
    if (size >= 0)
        return fsetxattr(descriptor, key, list, (size_t)size, 0) == 0;
    return (errno == ENODATA || is_unsupported(errno)) &&
           (fremovexattr(descriptor, key) == 0 || errno == ENODATA || is_unsupported(errno));
}

/* Returns an errno. What the old group was allowed is not for another group. */
static int imitate(int descriptor, bool is_folder, const model *old) {
    mode_t mode = old->status.st_mode & 07777;
    bool same_group = fchown(descriptor, old->status.st_uid, old->status.st_gid) == 0 ||
                      fchown(descriptor, (uid_t)-1, old->status.st_gid) == 0;
    struct stat now;
    if (fstat(descriptor, &now) != 0)
        return errno;
    bool same_lists = copy_list(descriptor, old->path, ACCESS_LIST) &&
                      (!is_folder || copy_list(descriptor, old->path, DEFAULT_LIST));
    if (!same_lists || (!same_group && now.st_gid != old->status.st_gid))
        mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
    return fchmod(descriptor, mode) == 0 || is_unsupported(errno) ? 0 : errno;
}

static sw_status settle_one(const char *path, bool is_folder, const model *old, sw_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return is_folder && !old && errno == EACCES
                   ? SW_OK
                   : FAIL_OS(error, errno, "cannot open %s", QUOTED(path));
    const char *call = "set the permissions of";
    int cause = old ? imitate(descriptor, is_folder, old) : 0;
    if (cause == 0)
        call = "sync";
    if (cause == 0 && fsync(descriptor) != 0 && !is_unsupported(errno))
        cause = errno;
    if (close(descriptor) != 0 && errno != EINTR && cause == 0)
        cause = errno;
    return cause ? FAIL_OS(error, cause, "cannot %s %s", call, QUOTED(path)) : SW_OK;
}

sw_status sync_folder(const char *path, sw_error *error) {
    return settle_one(path, true, NULL, error);
}

typedef struct settling {
    const char *old_folder; /* NULL unless the old output is one */
    char *strictest;        /* the old file that allows the least, or NULL */
    model file;             /* for a new file that has no old one of its name */
} settling;

static sw_status note_old_file(void *context, const char *path, const char *name, sw_error *error) {
    (void)name;
    settling *self = context;
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT ? SW_OK : FAIL_OS(error, errno, "cannot use %s", QUOTED(path));
    if (self->strictest && (self->file.status.st_mode & ~status.st_mode & 0777) == 0)
        return SW_OK;
    if (self->strictest)
        status.st_mode &= self->file.status.st_mode;
    free(self->strictest);
    self->strictest = strdup(path);
    self->file = (model){self->strictest, status};
    return self->strictest ? SW_OK : NO_MEMORY(error);
}

static sw_status settle_file(void *context, const char *path, const char *name, sw_error *error) {
    const settling *self = context;
    char *old_path = NULL;
    if (self->old_folder)
        TRY(join_path(self->old_folder, name, &old_path, error));
    model own = {.path = old_path};
    bool has_own = old_path && stat(old_path, &own.status) == 0;
    sw_status status = settle_one(path, false,
                                  has_own           ? &own
                                  : self->file.path ? &self->file
                                                    : NULL,
                                  error);
    free(old_path);
    return status;
}

/* Between a file and a folder, whoever may read the one may search the other. */
static sw_status settle_like(settling *self, const char *path, bool is_folder, model *old,
                             sw_error *error) {
    mode_t *mode = &old->status.st_mode;
    self->file = *old;
    if (S_ISDIR(*mode)) {
        self->old_folder = old->path;
        self->file.status.st_mode &= 0666;
        TRY(visit_folder(old->path, note_old_file, self, error));
    } else {
        *mode = (*mode & 0666) | (*mode & MAY_READ) >> 2 | S_IWUSR;
    }
    if (!is_folder) {
        self->file.status.st_mode &= self->old_folder ? (*mode & MAY_SEARCH) * 7 : 07777;
        return settle_one(path, false, &self->file, error);
    }
    TRY(visit_folder(path, settle_file, self, error));
    return settle_one(path, true, old, error);
}

sw_status settle_output(const char *path, const char *old, sw_error *error) {
    struct stat made;
    settling self = {0};
    model like = {.path = old};
    if (stat(path, &made) != 0)
        return FAIL_OS(error, errno, "cannot use %s", QUOTED(path));
    bool is_folder = S_ISDIR(made.st_mode);
    if (!old) {
        if (is_folder)
            TRY(visit_folder(path, settle_file, &self, error));
        return settle_one(path, is_folder, NULL, error);
    }
    if (stat(old, &like.status) != 0)
        return FAIL_OS(error, errno, "cannot use %s", QUOTED(old));
    sw_status status = settle_like(&self, path, is_folder, &like, error);
    free(self.strictest);
    return status;
}
