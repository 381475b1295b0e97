/* What makes a finished copy ready and puts it in its place: sw_reserve_rows and
 * sw_replace_dataset. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "native/format/dropped_rows.h"
#include "native/read/held.h"
#include "native/write/journal.h"

static sw_status hold_closed(swi_held *held, const char *path, sw_error *error) {
    SW_TRY(swi_hold(held, path, error));
    return held->header.closed && !held->header.replacing
               ? SW_OK
               : SW_FAIL(error, SW_E_ORDER, "it is not closed");
}

/* ---- Reserving rows ---- */

/* Raises the ends of `rows` to those of `more`. A name that one of them does not list is among its
 * others. */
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

static sw_status take_ends(const sw_row_end *ends, size_t count, swi_dropped_rows *rows,
                           sw_error *error) {
    for (size_t i = 0; i < count; i++) {
        sw_string name = swi_string(ends[i].name ? ends[i].name : "");
        if ((ends[i].name && !swi_is_name(name.data, name.size)) || ends[i].end > INT64_MAX)
            return SW_FAIL(error, SW_E_ARGUMENT,
                           "entry %zu needs a variable's name, and an end below 2^63", i);
        SW_TRY(swi_dropped_rows_note(rows, name, ends[i].end, error));
    }
    return SW_OK;
}

static sw_status reserve(swi_held *self, swi_dropped_rows *rows, swi_dropped_rows *wanted,
                         sw_error *error) {
    uint64_t seed = self->dataset->seed;
    if (self->header.has_dropped_rows)
        SW_TRY(swi_dropped_rows_read(&self->folder, seed, rows, error));
    wanted->step = swi_min(wanted->step, self->dataset->steps);
    SW_TRY(merge(rows, wanted, error));
    SW_TRY(swi_dropped_rows_write(&self->folder, seed, rows, error));
    self->header.has_dropped_rows = true;
    return swi_header_write(&self->lock.file, &self->header, true, error);
}

sw_status sw_reserve_rows(const char *path, uint64_t step, const sw_row_end *ends, size_t count,
                          sw_error *error) {
    if (!path || (count > 0 && !ends))
        return SW_FAIL(error, SW_E_ARGUMENT, "the path or the list of ends is null");
    swi_held self = {0};
    swi_dropped_rows rows = {0};
    swi_dropped_rows wanted = {.step = step};
    sw_error cause;
    sw_status status = take_ends(ends, count, &wanted, &cause);
    if (status == SW_OK)
        status = hold_closed(&self, path, &cause);
    if (status == SW_OK)
        status = reserve(&self, &rows, &wanted, &cause);
    swi_dropped_rows_free(&wanted);
    swi_dropped_rows_free(&rows);
    return swi_held_release(&self, path, status, &cause, error);
}

/* ---- Replacing a dataset ----
 * The files arrive where a writer in mode SW_REPLACE would have made them, and its commit does the
 * rest. */

typedef struct move {
    swi_held source;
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
    if (hold_closed(&self->source, from, error) != SW_OK)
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
    return swi_held_release(&self.source, path, status, &cause, error);
}
