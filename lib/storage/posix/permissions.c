/* Giving a new file the permissions of an old one. It never ends up more open than the old. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "storage/posix/posix.h"

#define SAME_OWNER ((uid_t)-1)

static bool set_group(int fd, gid_t group) {
    struct stat now;
    return fchown(fd, SAME_OWNER, group) == 0 || (fstat(fd, &now) == 0 && now.st_gid == group);
}

/* What the old group was allowed is not for another group, which gets no more than everyone has. */
static int set_mode(int fd, mode_t mode, bool is_same_group) {
    mode_t as_for_others = (mode & S_IRWXO) << 3;
    return fchmod(fd, is_same_group ? mode : mode & (~(mode_t)S_IRWXG | as_for_others));
}

void swi_posix_permit(int fd, sw_permissions wanted) {
    (void)set_mode(fd, wanted.mode, set_group(fd, wanted.group));
}

static bool has_no_list(void) {
    return errno == ENODATA || swi_is_unsupported(errno);
}

/* With an access list, a mode's bits for the group are the most that anybody on the list may do. */
static bool copy_list(int fd, const char *model, const char *key) {
    char *list = malloc(XATTR_SIZE_MAX);
    if (!list)
        return false;
    ssize_t size = getxattr(model, key, list, XATTR_SIZE_MAX);
    bool is_copied = size >= 0 ? fsetxattr(fd, key, list, (size_t)size, 0) == 0
                               : has_no_list() && (fremovexattr(fd, key) == 0 || has_no_list());
    free(list);
    return is_copied;
}

sw_status swi_posix_copy_permissions(sw_file *file, const char *model, uint32_t mode,
                                     sw_error *error) {
    const swi_posix_file *self = swi_posix(file);
    struct stat old;
    if (stat(model, &old) != 0)
        return swi_call_failed_on(model, "stat", error);
    bool has_group =
        fchown(self->fd, old.st_uid, old.st_gid) == 0 || set_group(self->fd, old.st_gid);
    bool has_lists = copy_list(self->fd, model, "system.posix_acl_access") &&
                     (!self->is_folder || copy_list(self->fd, model, "system.posix_acl_default"));
    if (self->is_folder && S_ISDIR(old.st_mode))
        mode |= old.st_mode & (S_ISGID | S_ISVTX);
    return set_mode(self->fd, mode, has_group && has_lists) == 0 || swi_is_unsupported(errno)
               ? SW_OK
               : swi_call_failed(file, "fchmod", error);
}
