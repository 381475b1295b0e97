/* The reader. It takes no lock on a file that Stepwell wrote, so a writer may be at work on it.
 * Committed steps never change, but the root group does: whatever is looked up there counts only if
 * no commit came in between, and is otherwise looked up again in the file as it is then. */
#include <stdatomic.h>

#include "array.h"
#include "bloom.h"
#include "changes.h"
#include "driver.h"
#include "history.h"
#include "identity.h"
#include "names.h"
#include "paths.h"
#include "rows.h"

#define MAX_ATTEMPTS 10000

/* A file may be replaced just as it is opened. */
#define MAX_OPENINGS 3

typedef struct reader {
    const char *path;
    file_paths paths;
    bool was_beside; /* the file was opened as a new one that had yet to take the path */
    sw_file opened;
    journaled_access access;
    sw_fingerprint identity; /* of the dataset, once it is needed */
    hdf5_file file;
    atomic_uint_fast64_t steps;

    /* A file that Stepwell wrote. */
    root seen;   /* at opening or the last refresh */
    root latest; /* in `file` */
    stored_step step;
    buffer attributes;      /* a cache of the dataset's */
    uint64_t attributes_of; /* the step with changes that left them so, or NONE */

    /* Any other. */
    bool is_foreign;
    foreign_file *other;
    foreign_step foreign;
} reader;

static sw_status open_file(reader *self, sw_error *error) {
    bool is_ours;
    file_close(&self->file);
    TRY(file_open(&self->access, &self->file, error));
    TRY(table_exists(self->file.id, &is_ours, error));
    self->is_foreign = !is_ours && !self->seen.record.format;
    return self->is_foreign ? SW_OK : root_read(self->file.id, &self->latest, error);
}

/* Opens the file anew if it has changed, and opens step `number` in it unless `step` is NULL. */
static sw_status look_once(reader *self, const stamp *now, uint64_t number, stored_step *step,
                           sw_error *error) {
    if (!self->file.id || !is_same_commit(&self->file.bytes->seen, now)) {
        sw_status status = open_file(self, error);
        if (status != SW_OK) {
            file_close(&self->file);
            return status;
        }
    }
    const root_record *seen = &self->seen.record, *latest = &self->latest.record;
    bool lost_nothing = latest->rewinds == seen->rewinds ||
                        (latest->rewinds == seen->rewinds + 1 && latest->rewound_to >= self->steps);
    if (seen->format && !lost_nothing)
        return FAIL(error, SW_E_REWOUND, "a writer has taken back steps that this reader had seen");
    return step ? stored_step_open(self->file.id, number, step, error) : SW_OK;
}

static void revalidate_file(const reader *self) {
    if (self->was_beside)
        revalidate(self->paths.new_file);
    revalidate(self->path);
}

/* At a URL, a step that the cache can serve takes no look at the stamp. */
static bool look_in_cache(reader *self, uint64_t number, stored_step *step) {
    const journaled_file *bytes = self->file.bytes;
    if (!step || !self->file.id || !bytes->cache || bytes->has_fetched)
        return false;
    if (look_once(self, &bytes->seen, number, step, &(sw_error){0}) == SW_OK && !bytes->has_fetched)
        return true;
    stored_step_close(step);
    return false;
}

static sw_status look(reader *self, uint64_t number, stored_step *step, sw_error *error) {
    bool is_fresh = false;
    if (look_in_cache(self, number, step))
        return SW_OK;
    for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        stamp before, after;
        TRY(stamp_read(&self->opened, &before, error));
        sw_status status = look_once(self, &before, number, step, error);
        sw_error cause;
        bool is_read = stamp_read(&self->opened, &after, &cause) == SW_OK;
        bool is_steady = is_read && is_same_commit(&before, &after);
        if (is_steady && status == SW_OK)
            self->file.bytes->has_fetched = false;
        if (is_steady && (status != SW_E_CORRUPT || is_fresh))
            return status;
        if (step)
            stored_step_close(step);
        if (!is_read)
            return (*error = cause).status;
        /* A network filesystem may have mixed cached bytes with newer ones. */
        is_fresh = is_steady;
        if (is_fresh) {
            revalidate_file(self);
            file_close(&self->file);
        }
    }
    return FAIL(error, SW_E_TIMEOUT, "the writer changes the file faster than it can be read");
}

static sw_status open_step(void *context, uint64_t number, stored_step *step, sw_error *error) {
    return look(context, number, step, error);
}

static sw_status enter_step(reader *self, uint64_t number, sw_error *error) {
    if (!self->is_foreign)
        return self->step.group && self->step.record.step == number
                   ? SW_OK
                   : look(self, number, &self->step, error);
    return foreign_enter(self->other, number, &self->foreign, error);
}

static sw_status accept_latest(reader *self, sw_error *error) {
    root *seen = &self->seen;
    const root *latest = &self->latest;
    seen->params.size = 0;
    TRY(buffer_append(&seen->params, latest->params.data, latest->params.size, error));
    TRY(changes_merge(&latest->changes, &(buffer){0}, true, &seen->changes, error));
    seen->record = latest->record;
    self->steps = latest->steps;
    return SW_OK;
}

static bool has_no_writer(const reader *self) {
    return test_writer(&self->opened, &self->paths) == SW_LOCK_FREE;
}

static bool has_writer(const reader *self) {
    return test_writer(&self->opened, &self->paths) == SW_LOCK_HELD;
}

static void close_file(reader *self) {
    file_close(&self->file);
    sw_file_close(&self->opened);
}

/* SW_E_NO_DATASET if the file is missing or empty. */
static sw_status open_path(reader *self, const char *path, sw_error *error) {
    sw_file_info info;
    bool is_hdf5;
    sw_status status = sw_file_open(NULL, path, SW_OPEN_READ, &self->opened, error);
    if (status != SW_OK && (error->os_errno == ENOENT || error->os_errno == ENOTDIR))
        return sw_fail(error, SW_E_NO_DATASET, ENOENT, "open failed on the file");
    TRY(status);
    TRY(sw_file_describe(&self->opened, NULL, &info, error));
    if (info.kind != SW_FILE || info.size == 0)
        return FAIL(error, SW_E_NO_DATASET, "it is not an HDF5 file");
    TRY(find_signature(&self->opened, &is_hdf5, error));
    return is_hdf5 ? SW_OK : FAIL(error, SW_E_CORRUPT, "it lacks the signature of an HDF5 file");
}

/* Turns to the file that a live writer is about to put at the path, if there is one and it is
 * ready. That writer has locked both. */
static bool open_new_file(reader *self) {
    sw_error ignored;
    sw_file old = self->opened;
    if (!has_writer(self))
        return false;
    self->was_beside = true;
    if (open_path(self, self->paths.new_file, &ignored) == SW_OK && has_writer(self) &&
        look(self, 0, NULL, &ignored) == SW_OK && !self->is_foreign) {
        sw_file_close(&old);
        return true;
    }
    close_file(self);
    self->opened = old;
    self->was_beside = false;
    return false;
}

static sw_status start(reader *self, const char *filters, sw_error *error) {
    self->access.file = &self->opened;
    self->attributes_of = NONE;
    INSIDE_HDF5(SW_E_CORRUPT);
    if (filters)
        TRY(library_add_filters(filters, error));
    for (int attempt = 0; attempt < MAX_OPENINGS; attempt++) {
        close_file(self);
        TRY(open_path(self, self->path, error));
        TRY(find_paths(self->path, &self->paths, error));
        if (open_new_file(self))
            return accept_latest(self, error);
        if (is_at_path(&self->opened, self->path))
            break;
    }
    sw_status status = look(self, 0, NULL, error);
    if (self->is_foreign || (status == SW_E_CORRUPT && has_no_writer(self)))
        TRY(exclude_programs(&self->opened, SW_EXCLUDE_WRITERS, error));
    TRY(status);
    if (!self->is_foreign)
        return accept_latest(self, error);
    if (!(self->other = calloc(1, sizeof *self->other)))
        return NO_MEMORY(error);
    TRY(foreign_file_open(self->file.id, self->paths.file, self->other, error));
    self->steps = self->other->steps;
    return SW_OK;
}

static void reader_close(void *handle) {
    reader *self = handle;
    if (!self)
        return;
    INSIDE_HDF5(SW_E_CORRUPT);
    foreign_close(&self->foreign);
    if (self->other)
        foreign_file_close(self->other);
    free(self->other);
    stored_step_close(&self->step);
    close_file(self);
    root_free(&self->seen);
    root_free(&self->latest);
    buffer_free(&self->attributes);
    free(self);
}

/* Every rank opens the file, or a copy of it, and all start with the steps that all have seen. */
static sw_status agree_on_steps(reader *self, sw_comm *comm, sw_error *error) {
    uint64_t mark = self->is_foreign ? self->file.bytes->size : self->latest.identity.words[0];
    int64_t least_of[] = {(int64_t)self->steps, (int64_t)mark, (int64_t)~mark};
    TRY(comm->minimum(comm, least_of, 3, error));
    if (least_of[1] != ~least_of[2])
        return FAIL(error, SW_E_MISMATCH, "the ranks see different files at the path");
    if ((uint64_t)least_of[0] < self->steps)
        self->seen.changes.size = 0;
    self->steps = (uint64_t)least_of[0];
    return SW_OK;
}

static sw_status open_together(const sw_engine_setup *setup, void **handle, sw_error *error) {
    reader *self = calloc(1, sizeof *self);
    if (self) {
        self->path = setup->path;
        self->access.is_far = !sw_path_is_local(setup->path);
        self->access.memory_limit = setup->settings->memory_limit;
    }
    sw_status status =
        sw_agree(setup->comm, self ? start(self, setup->filters, error) : NO_MEMORY(error), error);
    if (self && status == SW_OK)
        status = agree_on_steps(self, setup->comm, error);
    if (status == SW_OK)
        *handle = self;
    else
        reader_close(self);
    return status;
}

static sw_status reader_open(const sw_engine_setup *setup, void **handle, sw_error *error) {
    sw_status status = SW_E_MISMATCH;
    for (int attempt = 0; attempt < MAX_OPENINGS && status == SW_E_MISMATCH; attempt++)
        status = open_together(setup, handle, error);
    return status;
}

static uint64_t reader_step_count(const void *handle) {
    return ((const reader *)handle)->steps;
}

static sw_status reader_refresh(void *handle, sw_writer_state *state, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    *state = SW_WRITER_CLOSED;
    /* Asked before and after, as a writer may close, or another open, in between. And before the
     * file is revalidated, so that all that a writer did before it went is seen. */
    bool had_no_writer = has_no_writer(self);
    revalidate_file(self);
    if (!(self->was_beside && is_at_path(&self->opened, self->paths.new_file)) &&
        !is_at_path(&self->opened, self->path))
        return FAIL(error, SW_E_REWOUND, "the file was replaced or removed");
    if (self->is_foreign)
        return SW_OK;
    TRY(look(self, 0, NULL, error));
    if (self->latest.steps >= self->steps)
        TRY(accept_latest(self, error));
    if (!self->seen.record.closed)
        *state = had_no_writer && has_no_writer(self) ? SW_WRITER_GONE : SW_WRITER_ACTIVE;
    return SW_OK;
}

static sw_status count_data_bytes(reader *self, uint64_t *bytes, sw_error *error) {
    *bytes = 0;
    for (uint64_t number = self->is_foreign ? 0 : self->steps - 1; number < self->steps; number++) {
        TRY(enter_step(self, number, error));
        if (self->is_foreign)
            TRY(foreign_list(&self->foreign, error));
        *bytes += self->is_foreign ? self->foreign.data_bytes : self->step.record.data_bytes;
    }
    return SW_OK;
}

static sw_status reader_describe(void *handle, sw_dataset_info *info, char **params,
                                 sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    const root *seen = &self->seen;
    TRY(count_data_bytes(self, &info->data_bytes, error));
    uint64_t size = self->file.bytes ? self->file.bytes->size : 0;
    info->format = seen->record.format;
    info->closed = self->is_foreign || seen->record.closed;
    info->steps = self->steps;
    info->durable_steps = least(self->is_foreign ? NONE : seen->record.durable_steps, info->steps);
    info->shards = 1;
    info->metadata_bytes = size - least(size, info->data_bytes);
    if (!params)
        return SW_OK;
    *params = self->is_foreign ? NULL : strndup(seen->params.data, seen->params.size);
    return *params || self->is_foreign ? SW_OK : NO_MEMORY(error);
}

static sw_status walk_foreign_attributes(reader *self, uint64_t number, bool with_root,
                                         attribute_walk *walk, sw_error *error) {
    TRY(enter_step(self, number, error));
    return foreign_visit_step(&self->foreign, with_root, walk, error);
}

/* Gives the attributes that the first `steps` steps left, with the `later` changes. */
static sw_status load_attributes(reader *self, uint64_t steps, const buffer *later, buffer *all,
                                 sw_error *error) {
    if (steps > 0)
        TRY(enter_step(self, steps - 1, error));
    uint64_t changed_step = steps > 0 ? self->step.record.changed_step : NONE;
    SCOPED(buffer_free) buffer changes = {0};
    bool are_all;
    TRY(history_changes(self->attributes_of, changed_step, open_step, self, &changes, &are_all,
                        error));
    const buffer *base = are_all ? &(buffer){0} : &self->attributes;
    TRY(changes_merge(base, &changes, false, &self->attributes, error));
    self->attributes_of = changed_step;
    return changes_merge(&self->attributes, later, false, all, error);
}

static sw_status reader_attributes(void *handle, uint64_t step, sw_attribute_visitor visit,
                                   void *context, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    uint64_t number = step == SW_NEWEST ? self->steps - 1 : step;
    if (self->is_foreign) {
        SCOPED(attribute_walk_free) attribute_walk walk = {.visit = visit, .context = context};
        TRY(walk_foreign_attributes(self, number, true, &walk, error));
        return attributes_visit_omissions(&walk, error);
    }
    SCOPED(buffer_free) buffer all = {0};
    const buffer *later = step == SW_NEWEST ? &self->seen.changes : &(buffer){0};
    TRY(load_attributes(self, number + 1, later, &all, error));
    return changes_visit(&all, visit, context, error);
}

static sw_status reader_attribute_changes(void *handle, const char *name, uint64_t since,
                                          uint64_t step, bool *known, sw_attribute_visitor visit,
                                          void *context, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    if (name || self->is_foreign || step == SW_NEWEST || since > step)
        return SW_OK;
    TRY(enter_step(self, since, error));
    uint64_t first = self->step.record.changed_step;
    TRY(enter_step(self, step, error));
    SCOPED(buffer_free) buffer changes = {0};
    bool are_all;
    TRY(history_changes(first, self->step.record.changed_step, open_step, self, &changes, &are_all,
                        error));
    *known = !are_all || first == NONE;
    return *known ? changes_visit(&changes, visit, context, error) : SW_OK;
}

static sw_status reader_variable_count(void *handle, uint64_t step, uint64_t *count,
                                       sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    TRY(enter_step(self, step, error));
    if (self->is_foreign)
        TRY(foreign_list(&self->foreign, error));
    *count = self->is_foreign ? self->foreign.variables : self->step.record.variables;
    return SW_OK;
}

static sw_status reader_array_open(void *handle, uint64_t step, const char *name, uint64_t index,
                                   void **array, sw_array_info *info, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    TRY(enter_step(self, step, error));
    return array_open(self->is_foreign ? NULL : &self->step, &self->foreign, name, index, array,
                      info, error);
}

static sw_status step_holds(reader *self, uint64_t number, const char *name, bool *holds,
                            sw_error *error) {
    SCOPED(location_close) location where = {0};
    SCOPED(values_close) values stored = {0};
    TRY(enter_step(self, number, error));
    sw_status status = self->is_foreign
                           ? foreign_open_values(&self->foreign, name, &where, &stored, error)
                           : array_find_stored(&self->step, name, error);
    *holds = status == SW_OK;
    return status == SW_E_NO_VARIABLE ? SW_OK : status;
}

/* Looks at the steps just after or before the boundary `edge`. *passed is how many of them are
 * known not to hold the name: 0 if the nearest does. */
static sw_status pass_steps(reader *self, const char *name, uint64_t edge, bool forward,
                            uint64_t *passed, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    bool holds = true;
    for (int level = BLOOM_LEVELS - 1; level >= 0 && !self->is_foreign; level--) {
        *passed = bloom_span(level);
        uint64_t end = forward ? edge + *passed : edge;
        if (edge % *passed != 0 || end > self->steps)
            continue;
        TRY(enter_step(self, end - 1, error));
        TRY(bloom_may_hold(&self->step, level, name, &holds, error));
        if (!holds)
            return SW_OK;
    }
    TRY(step_holds(self, forward ? edge : edge - 1, name, &holds, error));
    *passed = !holds;
    return SW_OK;
}

static sw_status reader_newest_step(void *handle, const char *name, uint64_t end, uint64_t *step,
                                    sw_error *error) {
    for (uint64_t passed; end > 0; end -= passed) {
        TRY(pass_steps(handle, name, end, false, &passed, error));
        *step = end - 1;
        if (passed == 0)
            return SW_OK;
    }
    return FAIL(error, SW_E_NO_VARIABLE, "no step holds such a variable");
}

static sw_status reader_visit_steps(void *handle, const char *name, uint64_t from, uint64_t end,
                                    sw_interval_visitor visit, void *context, sw_error *error) {
    for (uint64_t passed; from < end; from += greatest(passed, 1)) {
        TRY(pass_steps(handle, name, from, true, &passed, error));
        if (passed == 0 && !visit(context, (sw_interval){from, 1, 1}))
            break;
    }
    return SW_OK;
}

static sw_status reader_fingerprint(void *handle, uint64_t step, sw_fingerprint *fingerprint,
                                    sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    bool has_step = step != SW_NEWEST && !self->is_foreign;
    if (!self->is_foreign)
        TRY(look(self, step, has_step ? &self->step : NULL, error));
    if (identity_is_set(self->latest.identity))
        self->identity = self->latest.identity;
    if (!identity_is_set(self->identity))
        TRY(identity_of_file(&self->opened, &self->identity, error));
    const writer_record *writer = &self->step.writer;
    sw_fingerprint source = has_step && writer->mark_at ? writer->id : self->identity;
    *fingerprint = (sw_fingerprint){
        {identity_word(self->identity, NONE), step == SW_NEWEST ? 0 : identity_word(source, step)}};
    return SW_OK;
}

/* Under a writer, the root group and the heap of strings change while they are compared. */
static sw_status refuse_edits(reader *self, sw_error *error) {
    SCOPED(buffer_free) buffer attributes = {0};
    SCOPED(edits_free) edits found = {0};
    TRY(look(self, 0, NULL, error));
    stamp before = self->file.bytes->seen, after;
    sw_status loaded =
        load_attributes(self, self->latest.steps, &self->latest.changes, &attributes, error);
    if (loaded != SW_E_CORRUPT)
        TRY(loaded);
    if (!self->file.id)
        return loaded;
    TRY(heap_open(&self->file, &found.strings, error));
    TRY(edits_find_in_root(&found, self->file.id, &self->latest,
                           loaded == SW_OK ? &attributes : NULL, error));
    for (uint64_t number = 0; number < self->steps; number++)
        TRY(pass_damage(arrays_find_edits(self->file.id, number, &found, error)));
    TRY(stamp_read(&self->opened, &after, error));
    return is_same_commit(&before, &after) ? edits_refuse(&found, error) : SW_OK;
}

static sw_status reader_verify_files(void *handle, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    reader *self = handle;
    if (self->is_foreign) {
        SCOPED(attribute_walk_free) attribute_walk walk = {0};
        for (uint64_t number = 0; number < self->steps; number++) {
            TRY(walk_foreign_attributes(self, number, number == 0, &walk, error));
            TRY(foreign_visit_variables(&self->foreign, &walk, error));
        }
        return attributes_refuse_omissions(&walk, error);
    }
    return has_writer(self) ? SW_OK : refuse_edits(self, error);
}

static sw_status list_row_ends(reader *self, uint64_t steps, row_ends *ends, sw_error *error) {
    INSIDE_HDF5(SW_E_CORRUPT);
    return rows_list_ends(open_step, self, self->seen.record.format < 2 ? 0 : steps, ends, error);
}

/* The visitor may call the reader, so it runs outside HDF5. */
/* NOLINTNEXTLINE(readability-non-const-parameter): as sw_reader_ops has it */
static sw_status reader_used_rows(void *handle, uint64_t *step, sw_row_end_visitor visit,
                                  void *context, sw_error *error) {
    SCOPED(row_ends_free) row_ends ends = {0};
    TRY(list_row_ends(handle, *step, &ends, error));
    const uint64_t *end = (const uint64_t *)ends.ends.data;
    for (size_t at = 0; at < ends.names.size; at += strlen(ends.names.data + at) + 1)
        TRY(visit(context, &(sw_row_end){ends.names.data + at, *end++}, error));
    return ends.others ? visit(context, &(sw_row_end){NULL, ends.others}, error) : SW_OK;
}

static bool reader_has_corrections(const void *handle) {
    return ((const reader *)handle)->seen.record.format >= 3;
}

const sw_reader_ops hdf5_reader = {
    SW_SIZED(sw_reader_ops),
    .open = reader_open,
    .close = reader_close,
    .step_count = reader_step_count,
    .refresh = reader_refresh,
    .describe = reader_describe,
    .attributes = reader_attributes,
    .variable_count = reader_variable_count,
    .array_open = reader_array_open,
    .array_close = array_close,
    .array_attributes = array_attributes,
    .blocks_open = blocks_open,
    .blocks_next = blocks_next,
    .blocks_read = blocks_read,
    .blocks_close = blocks_close,
    .newest_step = reader_newest_step,
    .visit_steps = reader_visit_steps,
    .verify_files = reader_verify_files,
    .fingerprint = reader_fingerprint,
    .attribute_changes = reader_attribute_changes,
    .used_rows = reader_used_rows,
    .has_corrections = reader_has_corrections,
};
