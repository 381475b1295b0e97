#include "write/files.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

/* Meant to stay inside the kernel, but some network filesystems let it out. */
#define KERNEL_ENOTSUPP 524

sw_status join_path(const char *folder, const char *name, char **path, sw_error *error) {
    if (asprintf(path, "%s/%s", strcmp(folder, "/") == 0 ? "" : folder, name) >= 0)
        return SW_OK;
    *path = NULL;
    return NO_MEMORY(error);
}

sw_status visit_folder(const char *folder, entry_visitor visit, void *context, sw_error *error) {
    DIR *entries = opendir(folder);
    if (!entries)
        return FAIL_OS(error, errno, "cannot read %s", QUOTED(folder));
    sw_status status = SW_OK;
    while (status == SW_OK) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            status = errno ? FAIL_OS(error, errno, "cannot read %s", QUOTED(folder)) : SW_OK;
            break;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
            continue;
        char *path = NULL;
        status = join_path(folder, entry->d_name, &path, error);
        if (status == SW_OK)
            status = visit(context, path, entry->d_name, error);
        free(path);
    }
    (void)closedir(entries);
    return status;
}

bool is_unsupported(int cause) {
    return cause == ENOSYS || cause == EOPNOTSUPP || cause == KERNEL_ENOTSUPP || cause == EINVAL ||
           cause == EPERM || cause == ENOLCK;
}
