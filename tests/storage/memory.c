/* A storage for the URLs memory://..., whose files last as long as the process.
 *
 * It is shaped like an object store: a folder is only the start of its files' names, and it asks
 * for several requests in flight and for near ranges to be merged. Nothing in it is a descriptor.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <stepwell_storage.h>
#include <string.h>

typedef struct object {
    char path[SW_PATH_SIZE]; /* empty once it is removed */
    char *bytes;
    size_t size;
    int opened;
    bool is_folder, locked;
    struct object *next;
} object;

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static object *objects;

/* For tests to look at. */
SW_API uint64_t memory_reads;

static void leave(const int *unused) {
    (void)unused;
    (void)pthread_mutex_unlock(&guard);
}

#define GUARDED __attribute__((cleanup(leave), unused)) int held = pthread_mutex_lock(&guard)

static object *object_of(const sw_file *file) {
    object *found;
    memcpy(&found, file->state, sizeof(object *));
    return found;
}

typedef struct full_path {
    char text[SW_PATH_SIZE];
} full_path;

static full_path path_of(const sw_file *folder, const char *name) {
    full_path path;
    if (snprintf(path.text, sizeof path.text, "%s%s%s", folder ? object_of(folder)->path : "",
                 folder ? "/" : "", name) < 0)
        abort();
    return path;
}

static object *find(const char *path) {
    object *at = objects;
    while (at && strcmp(at->path, path) != 0)
        at = at->next;
    return at;
}

static sw_status refuse(int cause, const char *name, sw_error *error) {
    return sw_fail(error, SW_E_IO, cause, "memory has failed on %s", name);
}

/* Frees the objects that have neither a name nor a user. */
static void collect(void) {
    for (object **link = &objects, *at; (at = *link);) {
        if (at->path[0] || at->opened) {
            link = &at->next;
            continue;
        }
        *link = at->next;
        free(at->bytes);
        free(at);
    }
}

static sw_status open_file(const sw_file *folder, const char *name, sw_access access, sw_file *file,
                           sw_error *error) {
    GUARDED;
    full_path path = path_of(folder, name);
    object *found = find(path.text);
    if (found && (access == SW_OPEN_NEW || access == SW_OPEN_PRIVATE))
        return refuse(EEXIST, name, error);
    if (found && found->is_folder != (access == SW_OPEN_FOLDER))
        return refuse(found->is_folder ? EISDIR : ENOTDIR, name, error);
    if (!found && (access == SW_OPEN_READ || access == SW_OPEN_UPDATE))
        return refuse(ENOENT, name, error);
    if (!found) {
        if (!(found = calloc(1, sizeof *found)))
            return refuse(ENOMEM, name, error);
        memcpy(found->path, path.text, sizeof found->path);
        found->is_folder = access == SW_OPEN_FOLDER;
        found->next = objects;
        objects = found;
    }
    found->opened++;
    memcpy(file->state, &found, sizeof(object *));
    return SW_OK;
}

static sw_status close_file(sw_file *file, sw_error *error) {
    GUARDED;
    (void)error;
    object_of(file)->opened--;
    collect();
    return SW_OK;
}

static sw_status read_file(const sw_file *file, uint64_t offset, void *data, size_t size,
                           size_t *got, sw_error *error) {
    GUARDED;
    const object *from = object_of(file);
    size_t left = offset < from->size ? from->size - offset : 0;
    (void)error;
    *got = size < left ? size : left;
    if (*got > 0)
        memcpy(data, from->bytes + offset, *got);
    memory_reads++;
    return SW_OK;
}

static sw_status describe(const sw_file *folder, const char *name, sw_file_info *info,
                          sw_error *error) {
    GUARDED;
    const object *found = name ? find(path_of(folder, name).text) : object_of(folder);
    (void)error;
    *info = !found ? (sw_file_info){0}
                   : (sw_file_info){found->is_folder ? SW_FOLDER : SW_FILE, .size = found->size,
                                    .identity = {(uintptr_t)found}};
    return SW_OK;
}

/* The least name in the folder that comes after *name, which it replaces. */
static bool next_name(const sw_file *folder, full_path *name) {
    GUARDED;
    full_path start = path_of(folder, "");
    size_t length = strlen(start.text);
    const char *least = NULL;
    for (const object *at = objects; at; at = at->next) {
        const char *own = at->path + length;
        if (strncmp(at->path, start.text, length) == 0 && strcmp(own, name->text) > 0 &&
            (!least || strcmp(own, least) < 0))
            least = own;
    }
    if (least)
        *name = path_of(NULL, least);
    return least;
}

static sw_status list(const sw_file *folder, sw_name_visitor visit, void *context,
                      sw_error *error) {
    sw_status status = SW_OK;
    for (full_path name = {""}; status == SW_OK && next_name(folder, &name);)
        status = visit(context, name.text, error);
    return status;
}

static sw_status resize(object *self, size_t size, sw_error *error) {
    char *bytes = realloc(self->bytes, size + 1);
    if (!bytes)
        return refuse(ENOSPC, self->path, error);
    if (size > self->size)
        memset(bytes + self->size, 0, size - self->size);
    self->bytes = bytes;
    self->size = size;
    return SW_OK;
}

static sw_status write_file(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                            sw_error *error) {
    GUARDED;
    object *to = object_of(file);
    size_t end = offset + first.size + second.size;
    if (end > to->size && resize(to, end, error) != SW_OK)
        return SW_E_IO;
    if (first.size > 0)
        memcpy(to->bytes + offset, first.data, first.size);
    if (second.size > 0)
        memcpy(to->bytes + offset + first.size, second.data, second.size);
    return SW_OK;
}

static sw_status truncate_file(const sw_file *file, uint64_t size, sw_error *error) {
    GUARDED;
    return resize(object_of(file), size, error);
}

static sw_status remove_file(const sw_file *folder, const char *name, sw_file_kind kind,
                             sw_error *error) {
    GUARDED;
    object *found = find(path_of(folder, name).text);
    (void)kind;
    if (!found)
        return refuse(ENOENT, name, error);
    found->path[0] = '\0';
    collect();
    return SW_OK;
}

static sw_status rename_file(const sw_file *folder, const char *from, const char *to,
                             sw_error *error) {
    GUARDED;
    full_path path = path_of(folder, to);
    object *moved = find(path_of(folder, from).text);
    object *replaced = find(path.text);
    if (!moved)
        return refuse(ENOENT, from, error);
    if (replaced)
        replaced->path[0] = '\0';
    full_path old = path_of(folder, from);
    size_t length = strlen(old.text);
    for (object *at = objects; at; at = at->next)
        if (strncmp(at->path, old.text, length) == 0 && strchr("/", at->path[length])) {
            full_path rest = path_of(NULL, at->path + length);
            if (snprintf(at->path, sizeof at->path, "%s%s", path.text, rest.text) < 0)
                abort();
        }
    collect();
    return SW_OK;
}

static sw_status lock(const sw_file *file, bool takes, sw_lock_state *state, sw_error *error) {
    GUARDED;
    (void)error;
    *state = object_of(file)->locked ? SW_LOCK_HELD : SW_LOCK_FREE;
    object_of(file)->locked = takes;
    return SW_OK;
}

static sw_lock_state test_lock(const sw_file *file) {
    GUARDED;
    return object_of(file)->locked ? SW_LOCK_HELD : SW_LOCK_FREE;
}

const sw_storage sw_storage_plugin = {
    SW_SIZED(sw_storage), .requests_in_flight = 4,   .merge_gap = 16 << 10, .open = open_file,
    .close = close_file,  .read = read_file,         .describe = describe,  .list = list,
    .write = write_file,  .truncate = truncate_file, .remove = remove_file, .rename = rename_file,
    .lock = lock,         .test_lock = test_lock,
};
