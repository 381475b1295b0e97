#include "paths.h"

#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#define MAX_LINKS 40

/* Leaves room for a suffix within the 143 bytes of the most limited filesystems. */
#define MAX_KEPT_NAME 100

char *folder_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash > path ? strndup(path, (size_t)(slash - path)) : strdup("/");
}

static int folder_size(const char *path) {
    return (int)(strrchr(path, '/') - path);
}

char *path_resolve(const char *path) {
    char *resolved = strdup(path);
    for (int i = 0; resolved && i < MAX_LINKS; i++) {
        char target[PATH_MAX];
        ssize_t size = readlink(resolved, target, sizeof target);
        if (size <= 0)
            break;
        char *link = resolved;
        int kept = target[0] == '/' ? 0 : folder_size(link) + 1;
        if (asprintf(&resolved, "%.*s%.*s", kept, link, (int)size, target) < 0)
            resolved = NULL;
        free(link);
    }
    /* A link to a folder on the way may be pointed elsewhere while the file is open. */
    char *real = resolved ? realpath(resolved, NULL) : NULL;
    if (!real)
        return resolved;
    free(resolved);
    return real;
}

char *path_beside(const char *path, const char *suffix) {
    char hash[20], *result;
    const char *name = path + folder_size(path) + 1;
    if (strlen(name) > MAX_KEPT_NAME) {
        (void)snprintf(hash, sizeof hash, "%016" PRIx64, XXH3_64bits(name, strlen(name)));
        name = hash;
    }
    int size = asprintf(&result, "%.*s/.%s.stepwell-%s", folder_size(path), path, name, suffix);
    return size < 0 ? NULL : result;
}

void revalidate(const char *path) {
    /* NFS does so on opening, and FUSE drops the pages then, but keeps the size unless forced. */
    int fd = open_counted(path, O_RDONLY);
    if (fd < 0)
        return;
    struct statx status;
    (void)statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
    (void)close_counted(fd);
}
