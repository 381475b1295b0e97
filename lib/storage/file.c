/* Calls on a file of any storage. They add what all storages share: prefixes, the count of time,
 * and the memory of a failed sync. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "storage/storage.h"

static void count_time(const double *start) {
    swi_count_since(SW_COUNT_IO_NANOSECONDS, *start);
}

/* Counts the rest of the block as time spent on files. */
#define TIMED __attribute__((cleanup(count_time), unused)) const double start_ = swi_now()

const char *swi_prefixed(const sw_file *folder, const char *name, swi_stored_name *room) {
    if (!folder || !name || !folder->prefix.text[0])
        return name;
    (void)snprintf(room->text, sizeof room->text, "%s%s", folder->prefix.text, name);
    return room->text;
}

static sw_status open_as(const sw_storage *storage, const sw_file *folder, const char *stored,
                         const char *shown, sw_access access, sw_file *file, sw_error *error) {
    *file = (sw_file){0};
    memcpy(file->name, shown, swi_min(strlen(shown), sizeof file->name - 1));
    SW_TRY(storage->open(folder, stored, access, file, error));
    file->storage = storage;
    return SW_OK;
}

sw_status sw_file_open(const sw_file *folder, const char *name, sw_access access, sw_file *file,
                       sw_error *error) {
    const sw_storage *storage;
    swi_stored_name room;
    file->storage = NULL;
    SW_TRY(swi_storage_of(folder, name, &storage, error));
    if (access == SW_OPEN_LATER && (!storage->uploads || (folder && folder->prefix.falls_back)))
        access = SW_OPEN_READ;
    if (access > SW_OPEN_READ && access != SW_OPEN_LATER && !storage->write)
        return swi_storage_cannot("write", error);
    if (access == SW_OPEN_FOLDER)
        return open_as(storage, folder, name, ".", access, file, error);
    sw_status status = open_as(storage, folder, swi_prefixed(folder, name, &room),
                               folder ? name : "", access, file, error);
    if (status != SW_OK && error->os_errno == ENOENT && folder && folder->prefix.falls_back)
        return open_as(storage, folder, name, name, access, file, error);
    return status;
}

sw_status sw_scratch_open(const sw_file *folder, sw_file *file, sw_error *error) {
    const sw_storage *local = &swi_local_storage;
    bool is_local = folder && folder->storage == local;
    const char *place = is_local ? "." : getenv("TMPDIR");
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/scratch.%016" PRIx64,
                          place && *place ? place : "/tmp", swi_random());
    if (length < 0 || (size_t)length >= sizeof path)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot make a scratch file in TMPDIR");
    folder = is_local ? folder : NULL;
    SW_TRY(open_as(local, folder, path, folder ? "scratch" : "scratch in TMPDIR", SW_OPEN_PRIVATE,
                   file, error));
    sw_status status = local->remove(folder, path, SW_FILE, error);
    if (status != SW_OK)
        sw_file_close(file);
    return status;
}

sw_status sw_file_finish(sw_file *file, sw_error *error) {
    sw_status status = file->storage ? file->storage->close(file, error) : SW_OK;
    file->storage = NULL;
    file->least_direct = 0;
    return status;
}

void sw_file_close(sw_file *file) {
    sw_error ignored;
    (void)sw_file_finish(file, &ignored);
}

sw_status sw_file_read_some(const sw_file *file, uint64_t offset, void *data, size_t size,
                            size_t *got, sw_error *error) {
    TIMED;
    *got = 0;
    if (size > 0 && !file->storage)
        return swi_closed(error);
    return size > 0 && offset <= INT64_MAX - size
               ? file->storage->read(file, offset, data, size, got, error)
               : SW_OK;
}

sw_status swi_cut_short(const char *name, uint64_t needed, sw_error *error) {
    return SW_FAIL(error, SW_E_CORRUPT,
                   "file \"%s\" is cut short: it should hold at least %" PRIu64 " bytes", name,
                   needed);
}

sw_status sw_file_read(const sw_file *file, uint64_t offset, void *data, size_t size,
                       sw_error *error) {
    size_t got;
    SW_TRY(sw_file_read_some(file, offset, data, size, &got, error));
    return got == size ? SW_OK : swi_cut_short(file->name, offset + size, error);
}

sw_status sw_file_write(sw_file *file, uint64_t offset, sw_string first, sw_string second,
                        sw_error *error) {
    TIMED;
    if (first.size + second.size == 0)
        return SW_OK;
    return file->storage && file->storage->write
               ? file->storage->write(file, offset, first, second, error)
               : swi_storage_cannot("write", error);
}

sw_status sw_file_describe(const sw_file *folder, const char *name, sw_file_info *info,
                           sw_error *error) {
    const sw_storage *storage;
    swi_stored_name room;
    *info = (sw_file_info){0};
    SW_TRY(swi_storage_of(folder, name, &storage, error));
    SW_TRY(storage->describe(folder, swi_prefixed(folder, name, &room), info, error));
    return info->kind == SW_MISSING && folder && folder->prefix.falls_back
               ? storage->describe(folder, name, info, error)
               : SW_OK;
}

sw_status sw_file_size(const sw_file *file, uint64_t *size, sw_error *error) {
    sw_file_info info;
    sw_status status = sw_file_describe(file, NULL, &info, error);
    *size = info.size;
    return status;
}

sw_status sw_file_truncate(const sw_file *file, uint64_t size, sw_error *error) {
    return file->storage->truncate ? file->storage->truncate(file, size, error)
                                   : swi_storage_cannot("truncate", error);
}

sw_status sw_file_sync(sw_file *file, sw_error *error) {
    TIMED;
    if (file->lost_errno)
        return swi_failed(file, "fdatasync", file->lost_errno, error);
    sw_status status = file->storage->sync ? file->storage->sync(file, error) : SW_OK;
    swi_count_since(SW_COUNT_SYNC_NANOSECONDS, start_);
    if (status != SW_OK)
        file->lost_errno = error->os_errno ? error->os_errno : EIO;
    return status;
}

sw_status sw_file_copy_permissions(sw_file *file, const char *model, uint32_t mode,
                                   sw_error *error) {
    return file->storage->copy_permissions
               ? file->storage->copy_permissions(file, model, mode, error)
               : SW_OK;
}

void sw_file_revalidate(const sw_file *file) {
    if (file->storage->revalidate)
        file->storage->revalidate(file);
}

void swi_will_grow(const sw_file *folder, sw_file *file, const sw_growth *growth) {
    swi_stored_name room;
    if (file->storage->will_grow)
        file->storage->will_grow(folder, swi_prefixed(folder, file->name, &room), file, growth);
}

void swi_will_trickle(sw_file *file, uint64_t end) {
    if (file->storage->will_trickle)
        file->storage->will_trickle(file, end);
}

sw_status swi_has_grown(sw_file *file, sw_error *error) {
    TIMED;
    return file->storage->has_grown ? file->storage->has_grown(file, error) : SW_OK;
}
