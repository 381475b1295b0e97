/* An object cannot be changed, only replaced. So a file that is written lies in a scratch file, and
 * is put as a whole, on condition that the object is still the one that it began as. What was not
 * synced is lost with the process, as in a power cut, which the native format is made to survive.
 */
#include <limits.h>

#include "folder.h"

#define UPLOADS 8             /* in the background at once, unless STEPWELL_UPLOADS says */
#define MOST_KEPT (128 * MIB) /* of stored files, which the writer may read back */
#define MOST_KEPT_FILES 64
#define PIECE (4 * MIB)

struct spooled {
    spooled *next;
    folder *folder;
    char name[NAME_MAX + 32];
    unsigned users;
    bool is_busy; /* a thread is changing, loading or storing it; it alone may set what follows */
    object_info stored; /* its tag is empty until there is an object */
    sw_file local;
    _Atomic uint64_t size;
    atomic_bool is_loaded, is_dirty, is_complete, is_bulk, is_removed, was_written;
};

static void enter(folder *self) {
    (void)pthread_mutex_lock(&self->guard);
}

static void leave(folder *self) {
    (void)pthread_cond_broadcast(&self->changed);
    (void)pthread_mutex_unlock(&self->guard);
}

static spooled *occupy(spooled *file) {
    enter(file->folder);
    while (file->is_busy)
        (void)pthread_cond_wait(&file->folder->changed, &file->folder->guard);
    file->is_busy = true;
    leave(file->folder);
    return file;
}

static void vacate(spooled *const *file) {
    enter((*file)->folder);
    (*file)->is_busy = false;
    leave((*file)->folder);
}

/* Has the file to itself for the rest of the block. */
#define OCCUPY(file) SCOPED(vacate) __attribute__((unused)) spooled *const occupied = occupy(file)

/* With the guard. Frees the files that nobody has open and that are not worth their room. */
static void trim(folder *self) {
    uint64_t bytes = 0;
    size_t count = 0;
    for (spooled **link = &self->files, *file; (file = *link);) {
        bool is_idle = file->users == 0 && (!file->is_dirty || file->is_removed);
        /* One that was only cut or renamed may be another rank's, which goes on writing it. */
        bool is_wanted =
            file->was_written && file->is_loaded && !file->is_bulk && !file->is_removed;
        if (!is_idle ||
            (is_wanted && (bytes += file->size) <= MOST_KEPT && count++ < MOST_KEPT_FILES)) {
            link = &file->next;
            continue;
        }
        *link = file->next;
        sw_file_close(&file->local);
        free(file);
    }
}

static void release(spooled *const *file) {
    if (!*file)
        return;
    folder *self = (*file)->folder;
    enter(self);
    (*file)->users--;
    trim(self);
    leave(self);
}

/* Release the result. */
static spooled *find(folder *self, const char *name) {
    if (!is_written_here(self))
        return NULL;
    enter(self);
    spooled **link = &self->files;
    while (*link && ((*link)->is_removed || strcmp((*link)->name, name) != 0))
        link = &(*link)->next;
    spooled *file = *link;
    if (file) {
        file->users++;
        *link = file->next;
        file->next = self->files;
        self->files = file;
    }
    leave(self);
    return file;
}

spooled *spool_find(folder *self, const char *name) {
    spooled *file = find(self, name);
    if (!file || file->is_loaded || file->is_dirty)
        return file;
    release(&file);
    return NULL;
}

static sw_status look_up(spooled *file, sw_error *error) {
    bool exists;
    TRY(head_object(&file->folder->account, key_in(file->folder, file->name).text, &file->stored,
                    &exists, error));
    if (exists && !*file->stored.tag)
        return FAIL(error, SW_E_UNSUPPORTED, "the server gives no ETag, which a writer needs");
    sw_file_close(&file->local);
    file->size = file->stored.size;
    file->is_loaded = false;
    file->is_dirty = !exists;
    return SW_OK;
}

sw_status spool_open(folder *self, const char *name, sw_access access, spooled **result,
                     sw_error *error) {
    if (self->writer != 0 && !is_written_here(self))
        return FAIL_OS(error, EBADF, "the folder belongs to the process that opened it");
    self->writer = getpid();
    spooled *file = find(self, name);
    bool is_new = !file;
    if (is_new && strlen(name) >= sizeof file->name)
        return FAIL_OS(error, ENAMETOOLONG, "cannot open %s", QUOTED(name));
    if (is_new && !(file = calloc(1, sizeof *file)))
        return NO_MEMORY(error);
    sw_status status = SW_OK;
    if (is_new) {
        file->folder = self;
        memcpy(file->name, name, strlen(name) + 1);
        status = look_up(file, error);
    }
    bool exists = !is_new || *file->stored.tag;
    if (status == SW_OK && (exists ? access >= SW_OPEN_NEW : access == SW_OPEN_UPDATE))
        status = FAIL_OS(error, exists ? EEXIST : ENOENT, "cannot open file %s", QUOTED(name));
    if (status != SW_OK) {
        is_new ? free(file) : release(&file);
        return status;
    }
    enter(self);
    if (is_new) {
        file->users = 1;
        file->next = self->files;
        self->files = file;
    }
    leave(self);
    *result = file;
    return SW_OK;
}

sw_status spool_refresh(spooled *file, sw_error *error) {
    OCCUPY(file);
    return file->is_dirty && file->size > 0 ? SW_OK : look_up(file, error);
}

/* These bytes will be stored again with no check of their own, so two downloads must agree. */
static sw_status download(spooled *file, uint64_t offset, size_t size, char *two, sw_error *error) {
    for (int turn = 0; turn < 8; turn++) {
        object_info info;
        size_t got;
        TRY(get_object(&file->folder->account, key_in(file->folder, file->name).text, offset,
                       two + turn % 2 * size, size, &got, &info, error));
        if (got != size || strcmp(info.tag, file->stored.tag) != 0)
            return FAIL(error, SW_E_LOCKED, "another writer has changed file %s",
                        QUOTED(file->name));
        if (turn > 0 && memcmp(two, two + size, size) == 0)
            return sw_file_write(&file->local, offset, (sw_string){two, size}, (sw_string){0},
                                 error);
    }
    return FAIL_OS(error, EIO, "no two downloads of file %s are alike", QUOTED(file->name));
}

/* For the thread that occupies it. */
static sw_status load(spooled *file, sw_error *error) {
    if (file->is_loaded)
        return SW_OK;
    if (!file->local.storage)
        TRY(sw_scratch_open(NULL, &file->local, error));
    char *two = malloc(2 * least(file->size, PIECE) + 1);
    sw_status status = two ? SW_OK : NO_MEMORY(error);
    for (uint64_t at = 0; status == SW_OK && at < file->size; at += PIECE)
        status = download(file, at, least(file->size - at, PIECE), two, error);
    free(two);
    file->is_loaded = status == SW_OK;
    return status;
}

static sw_status put_as(spooled *file, const char *name, const char *tag, sw_error *error) {
    TRY(load(file, error));
    TRY(hold_lease(file->folder, error));
    TRY(put_object(&file->folder->account, key_in(file->folder, name).text,
                   (payload){.file = &file->local, .size = file->size}, tag, &file->stored, error));
    file->is_dirty = false;
    return SW_OK;
}

static sw_status check_process(const spooled *file, sw_error *error) {
    return is_written_here(file->folder)
               ? SW_OK
               : FAIL_OS(error, EBADF, "the file belongs to the process that opened it");
}

static sw_status store(spooled *file, sw_error *error) {
    OCCUPY(file);
    return file->is_dirty && !file->is_removed ? put_as(file, file->name, file->stored.tag, error)
                                               : SW_OK;
}

static sw_status background_failure(folder *self, sw_error *error) {
    enter(self);
    sw_status status = repeat_failure(&self->failure, error);
    leave(self);
    return status;
}

sw_status spool_sync(spooled *file, sw_error *error) {
    TRY(check_process(file, error));
    TRY(background_failure(file->folder, error));
    return store(file, error);
}

sw_status spool_read(spooled *file, uint64_t offset, void *data, size_t size, size_t *got,
                     sw_error *error) {
    TRY(check_process(file, error));
    if (!file->is_loaded) {
        OCCUPY(file);
        TRY(load(file, error));
    }
    return sw_file_read_some(&file->local, offset, data, size, got, error);
}

sw_status spool_write(spooled *file, uint64_t offset, sw_string first, sw_string second,
                      sw_error *error) {
    TRY(check_process(file, error));
    OCCUPY(file);
    TRY(load(file, error));
    file->is_dirty = file->was_written = true;
    file->is_complete = false;
    TRY(sw_file_write(&file->local, offset, first, second, error));
    file->size = greatest(file->size, offset + first.size + second.size);
    return SW_OK;
}

sw_status spool_truncate(spooled *file, uint64_t size, sw_error *error) {
    TRY(check_process(file, error));
    OCCUPY(file);
    if (size > file->size)
        TRY(load(file, error));
    if (file->local.storage)
        TRY(sw_file_truncate(&file->local, size, error));
    file->is_dirty = file->is_dirty || size != file->size;
    file->size = size;
    return SW_OK;
}

void spool_describe(spooled *file, key *place, uint64_t *size) {
    *place = key_in(file->folder, file->is_removed ? "" : file->name);
    *size = file->size;
}

void spool_mark_complete(spooled *file) {
    file->is_complete = true;
}

void spool_mark_bulk(spooled *file) {
    file->is_bulk = true;
}

/* ---- In the background ---- */

static void *upload(void *context) {
    spooled *file = context;
    folder *self = file->folder;
    sw_error error;
    sw_status status = store(file, &error);
    enter(self);
    if (status != SW_OK && self->failure.status == SW_OK)
        self->failure = error;
    file->is_removed = file->is_removed || status != SW_OK;
    file->users--;
    self->uploads--;
    trim(self);
    leave(self);
    return NULL;
}

/* It takes over the caller's use of the file. Waiting for a turn is what bounds the spool. */
static void start_upload(spooled *file) {
    folder *self = file->folder;
    const char *given = secure_getenv("STEPWELL_UPLOADS");
    unsigned long most = given && *given ? least(strtoul(given, NULL, 10), 256) : UPLOADS;
    pthread_t thread;
    enter(self);
    while (self->uploads >= greatest(most, 1))
        (void)pthread_cond_wait(&self->changed, &self->guard);
    self->uploads++;
    leave(self);
    if (start_thread(&thread, upload, file) == 0)
        (void)pthread_detach(thread);
    else
        upload(file);
}

sw_status spool_close(spooled *file, sw_error *error) {
    folder *self = file->folder;
    if (!is_written_here(self))
        return SW_OK;
    if (!atomic_exchange(&file->is_complete, false) || !file->is_dirty) {
        release(&file);
        return SW_OK;
    }
    sw_status status = background_failure(self, error);
    file->is_removed = file->is_removed || status != SW_OK;
    start_upload(file);
    return status;
}

void spool_await(folder *self) {
    if (!is_written_here(self))
        return;
    enter(self);
    while (self->uploads > 0)
        (void)pthread_cond_wait(&self->changed, &self->guard);
    leave(self);
}

/* Release the result. With `new_too`, a file that is open counts if it has no object yet. */
static spooled *next_to_store(folder *self, bool new_too) {
    enter(self);
    spooled *file = self->files;
    for (; file && self->failure.status == SW_OK; file = file->next)
        if (file->is_dirty && !file->is_removed && !file->is_busy &&
            (file->users == 0 || (new_too && !*file->stored.tag)))
            break;
    file = self->failure.status == SW_OK ? file : NULL;
    if (file)
        file->users++;
    leave(self);
    return file;
}

static sw_status store_closed(folder *self, sw_error *error) {
    for (spooled *file; (file = next_to_store(self, false));)
        start_upload(file);
    spool_await(self);
    return background_failure(self, error);
}

sw_status spool_sync_all(folder *self, sw_error *error) {
    if (!is_written_here(self))
        return SW_OK;
    TRY(store_closed(self, error));
    for (;;) {
        SCOPED(release) spooled *file = next_to_store(self, true);
        if (!file)
            return SW_OK;
        TRY(store(file, error));
    }
}

void spool_free(folder *self) {
    spool_await(self);
    for (spooled *file = self->files; file; file = file->next)
        file->is_removed = true;
    trim(self);
}

/* ---- Names ---- */

sw_status spool_remove(folder *self, const char *name, sw_error *error) {
    SCOPED(release) spooled *file = find(self, name);
    if (is_written_here(self))
        TRY(hold_lease(self, error));
    if (file) {
        OCCUPY(file);
        file->is_removed = true;
        if (!*file->stored.tag)
            return SW_OK;
    }
    return delete_object(&self->account, key_in(self, name).text, error);
}

/* The copy comes first, so a kill may leave both names, but never neither. */
static sw_status move(spooled *file, const char *to, const char *tag, sw_error *error) {
    folder *self = file->folder;
    OCCUPY(file);
    key from = key_in(self, file->name);
    bool was_stored = *file->stored.tag;
    TRY(hold_lease(self, error));
    TRY(file->is_dirty || file->size <= MIB
            ? put_as(file, to, tag, error)
            : copy_object(&self->account, from.text, key_in(self, to).text, &file->stored, error));
    enter(self);
    for (spooled *other = self->files; other; other = other->next)
        other->is_removed = other->is_removed || strcmp(other->name, to) == 0;
    (void)snprintf(file->name, sizeof file->name, "%s", to);
    leave(self);
    return was_stored ? delete_object(&self->account, from.text, error) : SW_OK;
}

/* A file such as the name index's list refers to others, so those are stored before it. */
sw_status spool_rename(folder *self, const char *from, const char *to, sw_error *error) {
    SCOPED(release) spooled *file = NULL;
    TRY(spool_open(self, from, SW_OPEN_UPDATE, &file, error));
    SCOPED(release) spooled *target = find(self, to);
    TRY(store_closed(self, error));
    return move(file, to, target ? target->stored.tag : NULL, error);
}

typedef struct listing {
    size_t count;
    char (*names)[sizeof((spooled){0}.name)]; /* those in the spool */
    sw_name_visitor visit;
    void *context;
} listing;

static sw_status visit_if_other(void *context, const char *name, sw_error *error) {
    const listing *self = context;
    for (size_t i = 0; i < self->count; i++)
        if (strcmp(self->names[i], name) == 0)
            return SW_OK;
    return self->visit(self->context, name, error);
}

static bool copy_names(folder *self, listing *list) {
    size_t count = 1;
    enter(self);
    for (const spooled *file = self->files; file; file = file->next)
        count++;
    list->names = calloc(count, sizeof *list->names);
    for (const spooled *file = self->files; file && list->names; file = file->next)
        if (!file->is_removed)
            memcpy(list->names[list->count++], file->name, sizeof file->name);
    leave(self);
    return list->names;
}

sw_status spool_list(folder *self, sw_name_visitor visit, void *context, sw_error *error) {
    listing list = {.visit = visit, .context = context};
    if (is_written_here(self) && !copy_names(self, &list))
        return NO_MEMORY(error);
    sw_status status =
        list_objects(&self->account, self->prefix, false, visit_if_other, &list, error);
    for (size_t i = 0; status == SW_OK && i < list.count; i++)
        status = visit(context, list.names[i], error);
    free(list.names);
    return status;
}
