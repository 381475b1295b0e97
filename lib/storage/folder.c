/* Calls on the folders of any storage, and on files by their names. */
#include <libgen.h>
#include <stdio.h>

#include "storage/storage.h"

sw_file_kind swi_kind_at(const char *path) {
    sw_file_info info;
    sw_error ignored;
    (void)sw_file_describe(NULL, path, &info, &ignored);
    return info.kind;
}

sw_status swi_size_of(const sw_file *folder, const char *name, uint64_t *size, sw_error *error) {
    sw_file_info info;
    sw_status status = sw_file_describe(folder, name, &info, error);
    *size = info.size;
    return status;
}

sw_status sw_file_is_named(const sw_file *folder, const char *name, const sw_file *file,
                           bool *is_named, sw_error *error) {
    sw_file_info named;
    sw_file_info opened;
    *is_named = false;
    SW_TRY(sw_file_describe(folder, name, &named, error));
    SW_TRY(sw_file_describe(file, NULL, &opened, error));
    *is_named = named.kind != SW_MISSING &&
                memcmp(named.identity, opened.identity, sizeof named.identity) == 0;
    return SW_OK;
}

sw_status swi_gone(const char *name, sw_error *error) {
    sw_fail(error, SW_E_IO, 0, "file \"%s\" was deleted or replaced while it was being written",
            name);
    error->os_errno = ENOENT;
    return SW_E_IO;
}

sw_status swi_check_in_place(const sw_file *folder, const char *name, const sw_file *file,
                             sw_error *error) {
    bool in_place;
    SW_TRY(sw_file_is_named(folder, name, file, &in_place, error));
    return in_place ? SW_OK : swi_gone(name, error);
}

static sw_status remove_entry(const sw_file *folder, const char *name, sw_file_kind kind,
                              sw_error *error) {
    const sw_storage *storage;
    swi_stored_name room;
    SW_TRY(swi_storage_of(folder, name, &storage, error));
    return storage->remove ? storage->remove(folder, swi_prefixed(folder, name, &room), kind, error)
                           : swi_storage_cannot("remove", error);
}

sw_status sw_file_remove(const sw_file *folder, const char *name, sw_error *error) {
    sw_status status = remove_entry(folder, name, SW_FILE, error);
    return status == SW_E_IO && error->os_errno == ENOENT ? SW_OK : status;
}

/* Removing a name as a file comes first, because that takes a link and not what it leads to. */
static sw_status remove_tree(void *folder, const char *name, sw_error *error) {
    sw_file inner;
    sw_status status = sw_file_remove(folder, name, error);
    if (status == SW_OK || error->os_errno != EISDIR)
        return status;
    SW_TRY(sw_file_open(folder, name, SW_OPEN_FOLDER, &inner, error));
    status = sw_folder_list(&inner, remove_tree, &inner, error);
    sw_file_close(&inner);
    return status == SW_OK ? remove_entry(folder, name, SW_FOLDER, error) : status;
}

sw_status sw_folder_remove(const sw_file *folder, const char *name, sw_error *error) {
    return remove_tree((void *)folder, name, error);
}

static sw_status rename_stored(const sw_file *folder, const char *from, const char *stored_to,
                               sw_error *error) {
    const sw_storage *storage;
    swi_stored_name room;
    SW_TRY(swi_storage_of(folder, from, &storage, error));
    return storage->rename
               ? storage->rename(folder, swi_prefixed(folder, from, &room), stored_to, error)
               : swi_storage_cannot("rename", error);
}

sw_status sw_file_rename(const sw_file *folder, const char *from, const char *to, sw_error *error) {
    swi_stored_name room;
    return rename_stored(folder, from, swi_prefixed(folder, to, &room), error);
}

static sw_status rename_keeping(const sw_file *folder, const char *from, const char *to,
                                bool exchanges, sw_error *error) {
    const sw_storage *storage;
    swi_stored_name rooms[2];
    SW_TRY(swi_storage_of(folder, from, &storage, error));
    return storage->rename_keeping
               ? storage->rename_keeping(folder, swi_prefixed(folder, from, &rooms[0]),
                                         swi_prefixed(folder, to, &rooms[1]), exchanges, error)
               : swi_storage_cannot("exchange", error);
}

sw_status sw_file_exchange(const sw_file *folder, const char *one, const char *other,
                           sw_error *error) {
    return rename_keeping(folder, one, other, true, error);
}

sw_status sw_file_rename_new(const sw_file *folder, const char *from, const char *to,
                             sw_error *error) {
    sw_file_info taken;
    sw_status status = rename_keeping(folder, from, to, false, error);
    if (status != SW_E_UNSUPPORTED)
        return status;
    SW_TRY(sw_file_describe(folder, to, &taken, error));
    return taken.kind == SW_MISSING
               ? sw_file_rename(folder, from, to, error)
               : sw_fail(error, SW_E_IO, EEXIST, "rename failed on %s", swi_quote(from).text);
}

sw_status swi_drop_prefix(const sw_file *folder, const char *name, sw_error *error) {
    return rename_stored(folder, name, name, error);
}

sw_status swi_sync_by_name(const sw_file *folder, const char *name, sw_error *error) {
    sw_file file;
    sw_status status = sw_file_open(folder, name, SW_OPEN_UPDATE, &file, error);
    if (status != SW_OK)
        return error->os_errno == ENOENT ? SW_OK : status;
    status = sw_file_sync(&file, error);
    sw_file_close(&file);
    return status;
}

sw_status swi_truncate_by_name(const sw_file *folder, const char *name, uint64_t size,
                               sw_error *error) {
    sw_file file;
    uint64_t present;
    SW_TRY(swi_size_of(folder, name, &present, error));
    if (present < size)
        return SW_OK;
    SW_TRY(sw_file_open(folder, name, SW_OPEN_UPDATE, &file, error));
    sw_status status = sw_file_truncate(&file, size, error);
    sw_file_close(&file);
    return status;
}

/* Creates each folder that the first `length` bytes of the path name. */
static sw_status create_folders(const char *path, size_t length, int *created, sw_error *error) {
    const sw_storage *storage;
    char partial[PATH_MAX];
    *created = 0;
    SW_TRY(swi_storage_of(NULL, path, &storage, error));
    if (!storage->write)
        return swi_storage_cannot("write", error);
    if (length >= sizeof partial)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "mkdir failed on %s", swi_quote(path).text);
    for (size_t end = 1; storage->make_folder && end <= length; end++) {
        if (end < length && path[end] != '/')
            continue;
        sw_file_info info;
        *swi_put(partial, path, end) = '\0';
        if (storage->describe(NULL, partial, &info, error) == SW_OK && info.kind == SW_FOLDER)
            continue;
        sw_status status = storage->make_folder(partial, error);
        if (status != SW_OK && error->os_errno != EEXIST)
            return status;
        *created += status == SW_OK;
    }
    return SW_OK;
}

sw_status sw_folder_create(const char *path, int *created, sw_error *error) {
    return create_folders(path, strlen(path), created, error);
}

sw_status sw_path_create_parents(const char *path, int *created, sw_error *error) {
    const char *slash = strrchr(path, '/');
    return create_folders(path, slash ? (size_t)(slash - path) : 0, created, error);
}

void swi_folder_uncreate(const char *path, int created) {
    char partial[PATH_MAX];
    sw_error ignored;
    (void)snprintf(partial, sizeof partial, "%s", path);
    for (char *left = partial; created > 0 && !remove_entry(NULL, left, SW_FOLDER, &ignored);
         created--)
        left = dirname(left);
}

/* Syncs the folder `name` in `below`, and `parents` above it. */
static sw_status sync_upwards(const sw_file *below, const char *name, int parents,
                              sw_error *error) {
    sw_file level = {0};
    sw_status status = SW_OK;
    for (int above = 0; above <= parents && status == SW_OK; above++) {
        sw_file inner = level;
        status = sw_file_open(above ? &inner : below, above ? ".." : name, SW_OPEN_FOLDER, &level,
                              error);
        sw_file_close(&inner);
        /* A drop box may be written but not read; nothing more can be done about it. */
        if (status != SW_OK)
            return error->os_errno == EACCES ? SW_OK : status;
        status = sw_file_sync(&level, error);
    }
    sw_file_close(&level);
    return status;
}

sw_status sw_folder_sync(const sw_file *folder, int parents, sw_error *error) {
    sw_file copy = *folder;
    SW_TRY(sw_file_sync(&copy, error));
    return folder->storage->sync ? sync_upwards(folder, "..", parents - 1, error) : SW_OK;
}

sw_status sw_path_sync(const char *path, int parents, sw_error *error) {
    char copy[PATH_MAX];
    const sw_storage *storage;
    SW_TRY(swi_storage_of(NULL, path, &storage, error));
    if (snprintf(copy, sizeof copy, "%s", path) >= PATH_MAX)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot sync %s", swi_quote(path).text);
    return storage->sync ? sync_upwards(NULL, dirname(copy), parents, error) : SW_OK;
}

typedef struct listing {
    sw_prefix prefix;
    sw_name_visitor visit;
    void *context;
} listing;

static sw_status visit_if_prefixed(void *context, const char *name, sw_error *error) {
    const listing *self = context;
    size_t length = strlen(self->prefix.text);
    if (strncmp(name, self->prefix.text, length) == 0)
        return self->visit(self->context, name + length, error);
    return self->prefix.falls_back ? self->visit(self->context, name, error) : SW_OK;
}

sw_status sw_folder_list(const sw_file *folder, sw_name_visitor visit, void *context,
                         sw_error *error) {
    return folder->storage->list(folder, visit_if_prefixed,
                                 &(listing){folder->prefix, visit, context}, error);
}

typedef struct usage {
    sw_file folder;
    uint64_t bytes;
} usage;

static sw_status count_bytes(void *context, const char *name, sw_error *error) {
    usage *self = context;
    uint64_t size;
    SW_TRY(swi_size_of(&self->folder, name, &size, error));
    self->bytes += size;
    return SW_OK;
}

sw_status swi_disk_use(const char *path, uint64_t *bytes, sw_error *error) {
    usage files = {0};
    if (swi_kind_at(path) != SW_FOLDER)
        return swi_size_of(NULL, path, bytes, error);
    SW_TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, &files.folder, error));
    sw_status status = sw_folder_list(&files.folder, count_bytes, &files, error);
    sw_file_close(&files.folder);
    *bytes = files.bytes;
    return status == SW_E_UNSUPPORTED ? SW_OK : status;
}
