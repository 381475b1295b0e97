/* The storage for s3://, http:// and https://. Only the first can be listed and written. */
#include "folder.h"

/* A folder, or a file in it. A file that was opened by its URL has a folder to itself. */
typedef struct handle {
    folder *folder;
    spooled *spooled; /* if it is open for update */
    bool is_folder;
    char name[];
} handle;

static handle *handle_of(const sw_file *file) {
    handle *result;
    memcpy(&result, file->state, sizeof(handle *));
    return result;
}

static void release_folder(folder *const *held) {
    folder *self = *held;
    if (!self || --self->users > 0 || (self->writer != 0 && !is_written_here(self)))
        return;
    spool_free(self);
    explicit_bzero(&self->account, sizeof self->account);
    free(self);
}

/* Gives the folder that holds what a URL names, or with `is_folder`, that itself. *name is the
 * rest. Release *result also on failure. */
static sw_status folder_of_url(const char *url, bool is_folder, folder **result, const char **name,
                               sw_error *error) {
    folder *self = *result = malloc(sizeof *self);
    const char *whole;
    if (!self)
        return NO_MEMORY(error);
    *self =
        (folder){.users = 1,
                 .guard = PTHREAD_MUTEX_INITIALIZER,
                 .changed = PTHREAD_COND_INITIALIZER,
                 .lease = {.guard = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER}};
    TRY(account_for(url, &self->account, &whole, error));
    const char *slash = strrchr(whole, '/');
    size_t length = is_folder ? strlen(whole) : slash ? (size_t)(slash - whole) : 0;
    *name = is_folder ? "" : slash ? slash + 1 : whole;
    while (is_folder && length > 0 && whole[length - 1] == '/')
        length--;
    if (strlen(whole) + 1 >= sizeof self->prefix)
        return FAIL_OS(error, ENAMETOOLONG, "cannot open the URL");
    (void)snprintf(self->prefix, sizeof self->prefix, "%.*s%s", (int)length, whole,
                   length > 0 ? "/" : "");
    return SW_OK;
}

/* As folder_of_url, for what a call of the table names. */
static sw_status locate(const sw_file *parent, const char **name, bool is_folder, folder **result,
                        sw_error *error) {
    if (!parent)
        return folder_of_url(*name, is_folder, result, name, error);
    folder *above = handle_of(parent)->folder;
    if (!is_folder || strcmp(*name, ".") == 0) {
        above->users++;
        *result = above;
        return SW_OK;
    }
    char url[KEY_SIZE + 512];
    const account *owner = &above->account;
    (void)snprintf(url, sizeof url, "%s%s%s%s", owner->is_s3 ? "s3://" : "", owner->bucket,
                   owner->is_s3 ? "/" : "", key_in(above, *name).text);
    return folder_of_url(url, true, result, name, error);
}

static sw_status check_writable(const sw_file *parent, const folder *self, sw_error *error) {
    if (!self->account.is_s3)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "plain HTTP can only be read; to write, give the bucket as s3://");
    return parent ? SW_OK
                  : FAIL(error, SW_E_UNSUPPORTED, "only a native dataset can be written to a URL");
}

/* ---- Describing ---- */

static uint64_t hash_of(const char *text, uint64_t hash) {
    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 0x100000001b3;
    return hash;
}

/* An object has no identity but its key. Its ETag stands in for the nanoseconds of a change. */
static sw_file_info info_of(const folder *self, const char *place, sw_file_kind kind,
                            const object_info *stored) {
    uint64_t changed =
        (uint64_t)stored->modified * 1000000000 + hash_of(stored->tag, 1) % 1000000000;
    return (sw_file_info){.kind = kind,
                          .size = stored->size,
                          .identity = {hash_of(self->account.bucket, 1), hash_of(place, 1)},
                          .modified = changed,
                          .changed = changed};
}

static void describe_spooled(const folder *self, spooled *file, sw_file_info *info) {
    key place;
    object_info local = {0};
    spool_describe(file, &place, &local.size);
    *info = info_of(self, place.text, SW_FILE, &local);
}

static sw_status describe_file(folder *self, const char *name, sw_file_info *info,
                               sw_error *error) {
    spooled *file = spool_find(self, name);
    if (file) {
        describe_spooled(self, file, info);
        return spool_close(file, error);
    }
    key place = key_in(self, name);
    object_info stored;
    bool exists;
    TRY(head_object(&self->account, place.text, &stored, &exists, error));
    *info = exists ? info_of(self, place.text, SW_FILE, &stored) : (sw_file_info){0};
    return SW_OK;
}

static sw_status note_any(void *found, const char *name, sw_error *error) {
    (void)name;
    (void)error;
    *(bool *)found = true;
    return SW_OK;
}

/* A folder is only a prefix that keys have. A web server, or a bucket that may not be listed, tells
 * of one only by a file in it, so a dataset's header is tried first. */
static sw_status describe_url(const char *url, sw_file_info *info, sw_error *error) {
    SCOPED(release_folder) folder *inner = NULL;
    SCOPED(release_folder) folder *outer = NULL;
    const char *name;
    TRY(folder_of_url(url, true, &inner, &name, error));
    TRY(folder_of_url(url, false, &outer, &name, error));
    sw_error first;
    sw_status status = describe_file(inner, "header", info, &first);
    if (status != SW_OK && first.os_errno != EACCES)
        return repeat_failure(&first, error);
    bool is_folder = status == SW_OK && info->kind == SW_FILE;
    if (!is_folder && *name) {
        TRY(describe_file(outer, name, info, error));
        if (info->kind == SW_FILE)
            return SW_OK;
    }
    if (status != SW_OK)
        return repeat_failure(&first, error);
    if (!is_folder && inner->account.is_s3)
        TRY(list_objects(&inner->account, inner->prefix, true, note_any, &is_folder, error));
    *info =
        is_folder ? info_of(inner, inner->prefix, SW_FOLDER, &(object_info){0}) : (sw_file_info){0};
    return SW_OK;
}

static sw_status describe(const sw_file *file, const char *name, sw_file_info *info,
                          sw_error *error) {
    if (!file)
        return describe_url(name, info, error);
    const handle *self = handle_of(file);
    if (name || !(self->is_folder || self->spooled))
        return describe_file(self->folder, name ? name : self->name, info, error);
    if (self->spooled)
        describe_spooled(self->folder, self->spooled, info);
    else
        *info = info_of(self->folder, self->folder->prefix, SW_FOLDER, &(object_info){0});
    return SW_OK;
}

static sw_status list(const sw_file *file, sw_name_visitor visit, void *context, sw_error *error) {
    return spool_list(handle_of(file)->folder, visit, context, error);
}

/* ---- Opening and reading ---- */

static sw_status open_file(const sw_file *parent, const char *name, sw_access access, sw_file *file,
                           sw_error *error) {
    SCOPED(release_folder) folder *place = NULL;
    spooled *local = NULL;
    TRY(locate(parent, &name, access == SW_OPEN_FOLDER, &place, error));
    if (access == SW_OPEN_READ) {
        sw_file_info info;
        TRY(describe_file(place, name, &info, error));
        if (info.kind == SW_MISSING)
            return FAIL_OS(error, ENOENT, "cannot open file %s", QUOTED(name));
    }
    handle *self = malloc(sizeof *self + strlen(name) + 1);
    sw_status status = self ? SW_OK : NO_MEMORY(error);
    bool writes = access > SW_OPEN_READ && access != SW_OPEN_LATER;
    if (status == SW_OK && writes && (status = check_writable(parent, place, error)) == SW_OK)
        status = spool_open(place, name, access, &local, error);
    if (status != SW_OK) {
        free(self);
        return status;
    }
    *self = (handle){place, local, access == SW_OPEN_FOLDER};
    memcpy(self->name, name, strlen(name) + 1);
    memcpy(file->state, &self, sizeof(handle *));
    place = NULL;
    return SW_OK;
}

static sw_status close_file(sw_file *file, sw_error *error) {
    handle *self = handle_of(file);
    sw_status status =
        self->spooled ? spool_close(self->spooled, error ? error : &(sw_error){0}) : SW_OK;
    release_folder(&self->folder);
    free(self);
    return status;
}

static sw_status read_file(const sw_file *file, uint64_t offset, void *data, size_t size,
                           size_t *got, sw_error *error) {
    const handle *self = handle_of(file);
    if (self->spooled)
        return spool_read(self->spooled, offset, data, size, got, error);
    spooled *local = spool_find(self->folder, self->name);
    if (!local)
        return get_object(&self->folder->account, key_in(self->folder, self->name).text, offset,
                          data, size, got, NULL, error);
    sw_status status = spool_read(local, offset, data, size, got, error);
    (void)spool_close(local, &(sw_error){0});
    return status;
}

/* ---- Writing ---- */

static sw_status read_only(sw_error *error) {
    return FAIL_OS(error, EBADF, "the file is not open for writing");
}

static sw_status write_file(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                            sw_error *error) {
    spooled *local = handle_of(file)->spooled;
    return local ? spool_write(local, offset, first, second, error) : read_only(error);
}

static sw_status truncate_file(const sw_file *file, uint64_t size, sw_error *error) {
    spooled *local = handle_of(file)->spooled;
    return local ? spool_truncate(local, size, error) : read_only(error);
}

static sw_status sync_file(sw_file *file, sw_error *error) {
    const handle *self = handle_of(file);
    if (self->is_folder)
        return spool_sync_all(self->folder, error);
    return self->spooled ? spool_sync(self->spooled, error) : SW_OK;
}

static sw_status remove_file(const sw_file *parent, const char *name, sw_file_kind kind,
                             sw_error *error) {
    SCOPED(release_folder) folder *place = NULL;
    TRY(locate(parent, &name, false, &place, error));
    TRY(check_writable(parent, place, error));
    return kind == SW_FOLDER ? SW_OK : spool_remove(place, name, error);
}

static sw_status rename_file(const sw_file *parent, const char *from, const char *to,
                             sw_error *error) {
    SCOPED(release_folder) folder *place = NULL;
    TRY(locate(parent, &from, false, &place, error));
    TRY(check_writable(parent, place, error));
    return spool_rename(place, from, to, error);
}

static sw_status lock_file(const sw_file *file, bool takes, sw_lock_state *state, sw_error *error) {
    const handle *self = handle_of(file);
    if (!self->spooled)
        return read_only(error);
    if (!takes) {
        spool_await(self->folder);
        if (is_written_here(self->folder))
            release_lease(self->folder);
        return SW_OK;
    }
    TRY(take_lease(self->folder, state, error));
    sw_status status = *state == SW_LOCK_FREE ? spool_refresh(self->spooled, error) : SW_OK;
    if (status != SW_OK)
        release_lease(self->folder);
    return status;
}

static sw_lock_state test_lock(const sw_file *file) {
    return test_lease(handle_of(file)->folder);
}

static void will_grow(const sw_file *parent, const char *name, sw_file *file,
                      const sw_growth *growth) {
    (void)parent;
    (void)name;
    if (growth->is_bulk && handle_of(file)->spooled)
        spool_mark_bulk(handle_of(file)->spooled);
}

static sw_status has_grown(sw_file *file, sw_error *error) {
    if (!handle_of(file)->spooled)
        return read_only(error);
    spool_mark_complete(handle_of(file)->spooled);
    return SW_OK;
}

const sw_storage sw_storage_plugin = {
    SW_SIZED(sw_storage),   .requests_in_flight = 256,
    .merge_gap = 256 * KIB, .open = open_file,
    .close = close_file,    .read = read_file,
    .describe = describe,   .list = list,
    .write = write_file,    .truncate = truncate_file,
    .remove = remove_file,  .rename = rename_file,
    .sync = sync_file,      .lock = lock_file,
    .test_lock = test_lock, .will_grow = will_grow,
    .has_grown = has_grown, .uploads = true,
};
