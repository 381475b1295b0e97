/* Changes to a dataset that has no writer: sw_reindex, sw_reserve_rows and sw_replace_dataset. */
#include <stdio.h>
#include <stdlib.h>

#include "base/types.h"
#include "native/write/journal.h"

/* A dataset whose lock keeps writers out. All zero is unlocked. */
typedef struct locked_dataset {
    swi_dataset *dataset;
    sw_file folder; /* a copy of the dataset's */
    sw_lock lock;
    swi_header header;
} locked_dataset;

static sw_status lock_dataset(locked_dataset *self, const char *path, bool needs_closed,
                              sw_error *error) {
    SW_TRY(swi_dataset_new(path, true, &self->dataset, error));
    sw_status status = swi_files_folder(&self->dataset->files, &self->folder, error);
    if (status != SW_OK && error->os_errno == ENOENT)
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "there is no dataset");
    if (status != SW_OK && error->os_errno == ENOTDIR)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "it is not a native dataset");
    SW_TRY(status);
    SW_TRY(swi_dataset_start(self->dataset, &self->header, error));
    SW_TRY(sw_lock_take(&self->folder, SWI_HEADER_NAME, SW_OPEN_UPDATE, &self->lock, error));
    /* A writer may have changed the dataset before the lock was taken. */
    SW_TRY(swi_dataset_start(self->dataset, &self->header, error));
    self->folder.prefix = self->dataset->files.prefix;
    sw_file_info header;
    SW_TRY(sw_file_describe(&self->lock.file, NULL, &header, error));
    self->folder.permissions = header.permissions;
    if (needs_closed && (!self->header.closed || self->header.replacing))
        return SW_FAIL(error, SW_E_ORDER, "it is not closed");
    return SW_OK;
}

static void unlock_dataset(locked_dataset *self) {
    sw_lock_release(&self->lock);
    swi_dataset_free(self->dataset);
}

/* Passes a failure on to the caller's `error`, which may be NULL. */
static sw_status report(sw_status status, const sw_error *cause, const char *path,
                        sw_error *error) {
    if (status != SW_OK && error) {
        *error = *cause;
        swi_add_context(error, "dataset %s", swi_quote(path).text);
    }
    return status;
}

static sw_status reindex(const char *path, sw_error *error) {
    SWI_AUTO(unlock_dataset) locked_dataset self = {0};
    SWI_AUTO(swi_indexer_free) swi_indexer *indexer = NULL;
    SW_TRY(lock_dataset(&self, path, false, error));
    SW_TRY(swi_indexer_open(path, &self.folder, &self.header, 0, &indexer, error));
    SW_TRY(swi_indexer_finish(indexer, self.dataset->steps, true, error));
    return sw_folder_sync(&self.folder, 0, error);
}

sw_status sw_reindex(const char *path, sw_error *error) {
    sw_error cause;
    if (!path)
        return SW_FAIL(error, SW_E_ARGUMENT, "the path is null");
    return report(reindex(path, &cause), &cause, path, error);
}

/* ---- Reserving rows ---- */

/* Raises the ends of `rows` to those of `more`. A name that one of them does not list has that
 * one's `others` as its end. */
static sw_status merge(swi_dropped_rows *rows, const swi_dropped_rows *more, sw_error *error) {
    uint64_t others = rows->others;
    for (swi_map_node *node = NULL; (node = swi_map_next(&rows->ends, node));)
        SW_TRY(
            swi_dropped_rows_note(rows, node->key, swi_dropped_rows_end(more, node->key), error));
    for (swi_map_node *node = NULL; (node = swi_map_next(&more->ends, node));)
        if (!swi_map_find(&rows->ends, node->key))
            SW_TRY(swi_dropped_rows_note(rows, node->key,
                                         swi_max(others, ((swi_named_end *)node)->end), error));
    rows->others = swi_max(rows->others, more->others);
    rows->step = swi_max(rows->step, more->step);
    return SW_OK;
}

static sw_status reserve(const char *path, uint64_t step, const sw_row_end *ends, size_t count,
                         sw_error *error) {
    SWI_AUTO(unlock_dataset) locked_dataset self = {0};
    SWI_AUTO(swi_dropped_rows_free) swi_dropped_rows rows = {0};
    SWI_AUTO(swi_dropped_rows_free) swi_dropped_rows wanted = {0};
    for (size_t i = 0; i < count; i++) {
        sw_string name = swi_string(ends[i].name ? ends[i].name : "");
        if ((ends[i].name && !swi_is_name(name.data, name.size)) || ends[i].end > INT64_MAX)
            return SW_FAIL(error, SW_E_ARGUMENT,
                           "entry %zu needs a variable's name, and an end below 2^63", i);
        SW_TRY(swi_dropped_rows_note(&wanted, name, ends[i].end, error));
    }
    SW_TRY(lock_dataset(&self, path, true, error));
    if (self.header.has_dropped_rows)
        SW_TRY(swi_dropped_rows_read(&self.folder, self.dataset->seed, &rows, error));
    wanted.step = swi_min(step, self.dataset->steps);
    SW_TRY(merge(&rows, &wanted, error));
    SW_TRY(swi_dropped_rows_write(&self.folder, self.dataset->seed, &rows, error));
    self.header.has_dropped_rows = true;
    self.header.is_copy = false;
    return swi_header_write(&self.lock.file, &self.header, true, error);
}

sw_status sw_reserve_rows(const char *path, uint64_t step, const sw_row_end *ends, size_t count,
                          sw_error *error) {
    sw_error cause;
    if (!path || (count > 0 && !ends))
        return SW_FAIL(error, SW_E_ARGUMENT, "the path or the list of ends is null");
    return report(reserve(path, step, ends, count, &cause), &cause, path, error);
}

/* ---- Replacing a dataset ----
 * The files arrive where a writer in mode SW_REPLACE would have made them, and its commit does the
 * rest. */

typedef struct move {
    locked_dataset source;
    char *source_path; /* absolute */
    sw_claim claim;    /* only for its folder */
    sw_file prefixed;
    swi_journal journal;
} move;

static sw_status refuse_if_foreign(void *context, const char *name, sw_error *error) {
    (void)context;
    if (swi_kind_of(name) != SWI_FOREIGN)
        return SW_OK;
    return SW_FAIL(error, SW_E_EXISTS,
                   "the folder holds other files; only a dataset is ever replaced");
}

static sw_status move_as(const move *self, const char *name, const char *prefix,
                         const char *new_name, sw_error *error) {
    char from[PATH_MAX];
    char to[PATH_MAX];
    if (snprintf(from, sizeof from, "%s/%s", self->source_path, name) >= PATH_MAX)
        return sw_fail(error, SW_E_IO, ENAMETOOLONG, "cannot move file \"%s\"", name);
    (void)snprintf(to, sizeof to, "%s%s", prefix, new_name);
    return sw_file_rename(&self->claim.folder, from, to, error);
}

static sw_status move_file(void *context, const char *name, sw_error *error) {
    const move *self = context;
    if (!(SWI_CONTENTS & SWI_KIND(swi_kind_of(name))))
        return SW_OK;
    return move_as(self, name, self->prefixed.prefix.text, name, error);
}

static sw_status replace(move *self, const char *from, const char *path, sw_error *error) {
    swi_journal *journal = &self->journal;
    sw_file *folder = &self->claim.folder;
    SW_TRY(swi_absolute_path(from, &self->source_path, error));
    if (lock_dataset(&self->source, from, true, error) != SW_OK)
        return swi_add_context(error, "its replacement %s", swi_quote(from).text);
    SW_TRY(sw_file_open(NULL, path, SW_OPEN_FOLDER, folder, error));
    bool is_itself;
    SW_TRY(sw_file_is_named(NULL, from, folder, &is_itself, error));
    if (is_itself)
        return SW_FAIL(error, SW_E_ARGUMENT, "it cannot replace itself");
    SW_TRY(sw_folder_list(folder, refuse_if_foreign, NULL, error));
    SW_TRY(sw_lock_take(folder, SWI_HEADER_NAME, SW_OPEN_CREATE, &journal->lock, error));
    self->prefixed = *folder;
    self->prefixed.prefix = swi_replacement_prefix(self->source.dataset->seed, false);
    SW_TRY(sw_folder_list(&self->source.folder, move_file, self, error));
    journal->claim = &self->claim;
    journal->folder = &self->prefixed;
    journal->header = self->source.header;
    journal->header.replacing = true;
    SW_TRY(swi_header_write(&self->source.lock.file, &journal->header, true, error));
    SW_TRY(move_as(self, SWI_HEADER_NAME, "", SWI_NEW_HEADER_NAME, error));
    SW_TRY(sw_folder_sync(folder, 0, error));
    SW_TRY(sw_file_open(folder, SWI_NEW_HEADER_NAME, SW_OPEN_UPDATE, &journal->header_file, error));
    SW_TRY(swi_replacement_commit(journal, error));
    /* These are what the old dataset's writers left behind. */
    SW_TRY(swi_remove_files(folder, ~(SWI_CONTENTS | SWI_KIND(SWI_HEADER) | SWI_KIND(SWI_FOREIGN)),
                            NULL, error));
    return sw_file_finish(&journal->header_file, error);
}

sw_status sw_replace_dataset(const char *path, const char *from, sw_error *error) {
    if (!path || !from)
        return SW_FAIL(error, SW_E_ARGUMENT, "a path is null");
    move self = {0};
    sw_error cause;
    sw_status status = replace(&self, from, path, &cause);
    sw_file_close(&self.journal.header_file);
    sw_lock_release(&self.journal.lock);
    sw_file_close(&self.claim.folder);
    free(self.source_path);
    unlock_dataset(&self.source);
    return report(status, &cause, path, error);
}
