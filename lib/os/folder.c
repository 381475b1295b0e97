#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/call.h"

static sw_status failed(const char *call, const char *path, sw_error *error) {
    int cause = errno;
    sw_fail(error, SW_E_IO, cause, "%s failed on %s", call, swi_quote(path).text);
    return SW_E_IO;
}

static sw_status open_folder_at(int base, const char *path, swi_file *folder, sw_error *error) {
    *folder = (swi_file){.name = "."};
    folder->fd = swi_open_at(base, path, O_RDONLY | O_DIRECTORY);
    folder->open = folder->fd >= 0;
    return folder->open ? SW_OK : failed("open", path, error);
}

sw_status swi_folder_open(const char *path, swi_file *folder, sw_error *error) {
    return open_folder_at(AT_FDCWD, path, folder, error);
}

static mode_t mode_of(const char *path) {
    struct stat status;
    int result;
    SWI_RETRY(result, stat(path, &status));
    return result == 0 ? status.st_mode : 0;
}

bool swi_exists(const char *path) {
    return mode_of(path) != 0;
}

bool swi_is_folder(const char *path) {
    return S_ISDIR(mode_of(path));
}

bool swi_is_file(const char *path) {
    return S_ISREG(mode_of(path));
}

sw_status swi_folder_create(const char *path, int *created, sw_error *error) {
    char partial[PATH_MAX];
    size_t length = strlen(path);
    *created = 0;
    errno = ENAMETOOLONG;
    if (length >= sizeof partial)
        return failed("mkdir", path, error);
    for (size_t end = 1; end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        memcpy(partial, path, end);
        partial[end] = '\0';
        if (swi_is_folder(partial))
            continue;
        int result;
        SWI_RETRY(result, mkdir(partial, 0777));
        if (result != 0 && errno != EEXIST)
            return failed("mkdir", partial, error);
        *created += result == 0;
    }
    return SW_OK;
}

void swi_folder_uncreate(const char *path, int created) {
    char partial[PATH_MAX];
    (void)snprintf(partial, sizeof partial, "%s", path);
    for (char *left = partial; created > 0 && rmdir(left) == 0; created--)
        left = dirname(left);
}

sw_status swi_folder_sync(const swi_file *folder, int parents, sw_error *error) {
    swi_file above = {0};
    sw_status status = SW_OK;
    for (int level = 0; status == SW_OK; level++) {
        int fd = level == 0 ? folder->fd : above.fd;
        int result;
        SWI_TIMED(result, fsync(fd));
        /* Some network filesystems cannot sync a folder, and need not. */
        if (result != 0 && !swi_is_unsupported(errno))
            status = failed("fsync", level == 0 ? "." : "..", error);
        if (level == parents || status != SW_OK)
            break;
        swi_file below = above;
        status = open_folder_at(fd, "..", &above, error);
        swi_file_close(&below);
        /* A drop box may be written but not read; nothing more can be done about it. */
        if (status != SW_OK && error->os_errno == EACCES)
            return SW_OK;
    }
    swi_file_close(&above);
    return status;
}

sw_status swi_folder_list(const swi_file *folder, swi_entry_visitor visit, void *context,
                          sw_error *error) {
    swi_file own;
    SW_TRY(open_folder_at(folder->fd, ".", &own, error));
    DIR *entries = fdopendir(own.fd);
    sw_status status = entries ? SW_OK : failed("opendir", ".", error);
    if (!entries) {
        swi_file_close(&own);
        return status;
    }
    while (status == SW_OK) {
        errno = 0;
        const struct dirent *entry = readdir(entries);
        if (!entry) {
            status = errno ? failed("readdir", ".", error) : SW_OK;
            break;
        }
        const char *name = entry->d_name;
        size_t prefix = strlen(folder->prefix.text);
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (strncmp(name, folder->prefix.text, prefix) == 0)
            status = visit(context, name + prefix, error);
        else if (folder->prefix.falls_back)
            status = visit(context, name, error);
    }
    (void)closedir(entries);
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, -1);
    return status;
}

/* *status is all zero if there is no such file. */
static sw_status stat_at(const swi_file *folder, const char *name, struct stat *status,
                         sw_error *error) {
    int base = folder ? folder->fd : AT_FDCWD;
    int result;
    SWI_RETRY(result, fstatat(base, swi_prefixed(folder, name, &(swi_disk_name){0}), status, 0));
    if (result != 0 && errno == ENOENT && folder && folder->prefix.falls_back)
        SWI_RETRY(result, fstatat(base, name, status, 0));
    if (result != 0)
        *status = (struct stat){0};
    return result == 0 || errno == ENOENT ? SW_OK : failed("stat", name, error);
}

sw_status swi_size_of(const swi_file *folder, const char *name, uint64_t *size, sw_error *error) {
    struct stat status;
    sw_status result = stat_at(folder, name, &status, error);
    *size = (uint64_t)status.st_size;
    return result;
}

sw_status swi_is_named(const swi_file *folder, const char *name, const swi_file *file,
                       bool *is_named, sw_error *error) {
    struct stat named;
    struct stat opened;
    SW_TRY(stat_at(folder, name, &named, error));
    SW_TRY(swi_stat(file, &opened, error));
    *is_named = named.st_mode && named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
    return SW_OK;
}

typedef struct census {
    swi_file folder;
    uint64_t bytes;
} census;

static sw_status count_bytes(void *context, const char *name, sw_error *error) {
    census *self = context;
    uint64_t size;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    self->bytes += size;
    return SW_OK;
}

sw_status swi_disk_use(const char *path, uint64_t *bytes, sw_error *error) {
    census files = {0};
    if (!swi_is_folder(path))
        return swi_size_of(NULL, path, bytes, error);
    SW_TRY(swi_folder_open(path, &files.folder, error));
    sw_status status = swi_folder_list(&files.folder, count_bytes, &files, error);
    swi_file_close(&files.folder);
    *bytes = files.bytes;
    return status;
}

sw_status swi_remove(const swi_file *folder, const char *name, sw_error *error) {
    int result;
    SWI_RETRY(result, unlinkat(folder->fd, swi_prefixed(folder, name, &(swi_disk_name){0}), 0));
    return result == 0 || errno == ENOENT ? SW_OK : failed("unlink", name, error);
}

sw_status swi_sync_by_name(const swi_file *folder, const char *name, sw_error *error) {
    swi_file file;
    sw_status status = swi_file_open(folder, name, SWI_UPDATE, &file, error);
    if (status != SW_OK)
        return error->os_errno == ENOENT ? SW_OK : status;
    status = swi_sync(&file, error);
    swi_file_close(&file);
    return status;
}

sw_status swi_cut_back(const swi_file *folder, const char *name, uint64_t size, sw_error *error) {
    swi_file file;
    uint64_t present;
    SW_TRY(swi_size_of(folder, name, &present, error));
    if (present < size)
        return SW_OK;
    SW_TRY(swi_file_open(folder, name, SWI_UPDATE, &file, error));
    sw_status status = swi_truncate(&file, size, error);
    swi_file_close(&file);
    return status;
}

static sw_status rename_on_disk(const swi_file *folder, const char *from, const char *to,
                                sw_error *error) {
    int result;
    SWI_RETRY(result, renameat(folder->fd, from, folder->fd, to));
    return result == 0 ? SW_OK : failed("rename", from, error);
}

sw_status swi_rename(const swi_file *folder, const char *from, const char *to, sw_error *error) {
    return rename_on_disk(folder, swi_prefixed(folder, from, &(swi_disk_name){0}),
                          swi_prefixed(folder, to, &(swi_disk_name){0}), error);
}

sw_status swi_drop_prefix(const swi_file *folder, const char *name, sw_error *error) {
    return rename_on_disk(folder, swi_prefixed(folder, name, &(swi_disk_name){0}), name, error);
}

/* One slash is enough, because libraries for paths make one of two. */
sw_status swi_refuse_url(const char *path, sw_error *error) {
    size_t scheme =
        strspn(path, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.:");
    if (scheme < 2 || strncmp(path + scheme - 1, ":/", 2) != 0 || (path[0] | 0x20) < 'a')
        return SW_OK;
    return SW_FAIL(error, SW_E_UNSUPPORTED,
                   "it is a URL, and datasets are only in local or mounted folders; for a folder "
                   "of that name, put ./ in front");
}

void swi_real_path(const char *path, char real[PATH_MAX]) {
    if (!realpath(path, real))
        (void)snprintf(real, PATH_MAX, "%s", path);
}

sw_status swi_absolute_path(const char *path, char **absolute, sw_error *error) {
    char here[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(here, sizeof here))
        return failed("getcwd", ".", error);
    size_t size = strlen(here) + strlen(path) + 2;
    *absolute = malloc(size);
    if (!*absolute)
        return SW_NO_MEMORY(error);
    (void)snprintf(*absolute, size, "%s%s%s", here, path[0] == '/' ? "" : "/", path);
    return SW_OK;
}

sw_status swi_read_start(const char *path, size_t most, swi_bytes *text, sw_error *error) {
    swi_file file = {.fd = swi_open_at(AT_FDCWD, path, O_RDONLY), .open = true};
    if (file.fd < 0)
        return failed("open", path, error);
    ssize_t count = 1;
    swi_bytes_clear(text);
    while (count > 0 && text->size < most && swi_bytes_reserve(text, 4 * SWI_KIB)) {
        size_t room = swi_min(text->capacity, most) - text->size;
        SWI_RETRY(count, read(file.fd, text->data + text->size, room));
        text->size += count > 0 ? (size_t)count : 0;
    }
    sw_status status = count < 0 ? failed("read", path, error) : swi_bytes_check(text, error);
    swi_file_close(&file);
    return status;
}
