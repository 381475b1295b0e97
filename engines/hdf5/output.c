#include "output.h"

#include "changes.h"
#include "destination.h"
#include "driver.h"
#include "history.h"
#include "identity.h"
#include "rows.h"

/* HDF5 remembers every hole in an open file, so the file is reopened after so many steps. */
#define STEPS_PER_OPENING 4096

/* Steps that are unlinked in one commit, whose patches must fit in memory. */
#define STEPS_PER_REMOVAL 1024

struct output {
    destination destination;
    journaled_access access;
    hdf5_file file;
    sw_sync_policy sync;
    bool holds_synced; /* the file has something that a power cut must leave */
    bool has_failed;   /* some round has failed */
    sw_error broken;

    /* These are as the last commit left them. After a failed commit they are not, but then no other
     * commit follows. */
    root state;
    step_record last;
    attribute_set attributes;
    uint64_t used_rows; /* as the file had them when it was opened */

    step open;
};

/* A commit changes bytes that all steps depend on, so one that is not synced puts them all at risk.
 */
static bool syncs_commits(const output *self) {
    return self->sync == SW_SYNC_STEP || (self->sync != SW_SYNC_NONE && self->holds_synced);
}

static bool is_replacing(const output *self) {
    return self->destination.is_beside && self->destination.has_old;
}

static sw_status commit(output *self, bool durable, sw_error *error) {
    self->holds_synced |= durable;
    return file_commit(&self->file, syncs_commits(self) || durable, error);
}

/* Makes sure that the path leads to what has been synced, also after a power cut. */
static sw_status sync_name(output *self, sw_error *error) {
    TRY(destination_check(&self->destination, error));
    return self->destination.is_beside ? SW_OK : destination_sync_name(&self->destination, error);
}

static sw_status open_step(void *context, uint64_t number, stored_step *stored, sw_error *error) {
    return stored_step_open(((output *)context)->file.id, number, stored, error);
}

/* Sets `last` and `attributes` from the root's steps and changes. */
static sw_status load_end(output *self, sw_error *error) {
    SCOPED(stored_step_close) stored_step stored = {.record = {.changed_step = NONE}};
    stored.record.previous_step = NONE;
    if (self->state.steps > 0)
        TRY(open_step(self, self->state.steps - 1, &stored, error));
    self->last = stored.record;
    SCOPED(buffer_free) buffer past = {0};
    TRY(history_changes(NONE, self->last.changed_step, open_step, self, &past, &(bool){false},
                        error));
    TRY(changes_merge(&past, &self->state.changes, false, &self->attributes.merged, error));
    return attribute_set_merge(&self->attributes, error);
}

static sw_status rewind_to(output *self, uint64_t steps, sw_error *error) {
    root_record *record = &self->state.record;
    if (steps == self->state.steps)
        return SW_OK;
    TRY(history_remove_from_root(self->file.id, &self->attributes.merged, error));
    self->state.steps = record->rewound_to = steps;
    self->state.changes.size = 0;
    record->rewinds++;
    TRY(load_end(self, error));
    return history_write_to_root(self->file.id, &self->attributes.merged, error);
}

static sw_status check_end(const output *self, sw_error *error) {
    const root *state = &self->state;
    bool has_more;
    TRY(has_step_group(self->file.id, state->steps, &has_more, error));
    if (!has_more || root_was_restarting(state))
        return SW_OK;
    return FAIL(error, SW_E_CORRUPT, STEP_COUNT_NAME " is %" PRIu64 ", but the file has a group %s",
                state->steps, numbered("Step", state->steps).text);
}

/* Reads what an append starts from, and finds every reason to refuse it, while nothing can be
 * written. */
static sw_status inspect(output *self, const sw_settings *settings, sw_error *error) {
    root *state = &self->state;
    bool is_ours;
    TRY(file_open(&self->access, &self->file, error));
    TRY(file_check_appendable(&self->file, error));
    TRY(table_exists(self->file.id, &is_ours, error));
    if (!is_ours)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "cannot append to an HDF5 file that Stepwell did not write; convert it first");
    TRY(root_read(self->file.id, state, error));
    TRY(check_end(self, error));
    TRY(load_end(self, error));
    if (settings->restart && settings->restart_at > state->steps)
        return FAIL(error, SW_E_NO_STEP,
                    "restart_at is %" PRIu64 ", but the file has only %" PRIu64 " steps",
                    settings->restart_at, state->steps);
    if (!identity_is_set(state->identity))
        TRY(identity_of_file(self->destination.file, &state->identity, error));
    return SW_OK;
}

static sw_status resume(output *self, const sw_settings *settings, sw_error *error) {
    root *state = &self->state;
    TRY(inspect(self, settings, error));
    file_close(&self->file);
    self->access.claim = &self->destination.claim;
    TRY(file_open(&self->access, &self->file, error));
    uint64_t steps;
    TRY(read_step_count(self->file.id, &steps, error));
    if (steps != state->steps)
        return FAIL(error, SW_E_LOCKED, "another writer is adding steps to it");
    /* What follows the last commit is the remains of a step that never ended. */
    TRY(journaled_roll_back(self->file.bytes, error));
    if (settings->restart)
        TRY(rewind_to(self, settings->restart_at, error));
    return SW_OK;
}

static sw_status create(output *self, sw_error *error) {
    self->access.claim = &self->destination.claim;
    self->state.identity = identity_random();
    TRY(file_open(&self->access, &self->file, error));
    return load_end(self, error);
}

/* The step's space is not given back, since a reader may still be reading it. */
static sw_status unlink_step(hid_t file, uint64_t number, sw_error *error) {
    SCOPED_ID group = 0;
    TRY(object_open(file, numbered("Step", number).text, &group, error));
    CHECK(H5Oincr_refcount(group), "take back a step");
    CHECK(H5Ldelete(file, numbered("Step", number).text, H5P_DEFAULT), "take back a step");
    return SW_OK;
}

/* From the last one down, so that the next writer can find what a kill has left. */
static sw_status unlink_later_steps(output *self, sw_error *error) {
    uint64_t end = self->state.steps;
    for (bool exists = true; exists; end += exists)
        TRY(has_step_group(self->file.id, end, &exists, error));
    while (end > self->state.steps) {
        TRY(unlink_step(self->file.id, --end, error));
        if (end % STEPS_PER_REMOVAL == 0)
            TRY(commit(self, false, error));
    }
    return SW_OK;
}

static sw_status start(output *self, const sw_engine_setup *setup, sw_error *error) {
    const sw_settings *settings = setup->settings;
    root *state = &self->state;
    bool may_create = !settings->restart || settings->restart_at == 0;
    INSIDE_HDF5(SW_E_IO);
    TRY(destination_open(setup->path, setup->mode, may_create, &self->destination, error));
    self->access.file = self->destination.file;
    bool is_new = self->destination.is_beside;
    library_report_as(is_new ? SW_E_IO : SW_E_CORRUPT);
    TRY(is_new ? create(self, error) : resume(self, settings, error));
    writer_record *writer = &self->open.writer;
    writer->id = identity_random();
    if (journaled_append(self->file.bytes, &writer->id, sizeof writer->id, &writer->mark_at) != 0)
        return NO_MEMORY(error);

    TRY(rows_used_up(&self->attributes.merged, &self->used_rows, error));
    self->holds_synced = !is_new;
    state->record.closed = false;
    state->record.durable_steps =
        self->sync == SW_SYNC_STEP ? NONE : least(state->record.durable_steps, state->steps);
    state->params.size = 0;
    TRY(buffer_append(&state->params, settings->json, strlen(settings->json), error));
    TRY(root_write(self->file.id, state, error));
    TRY(unlink_later_steps(self, error));
    TRY(commit(self, false, error));
    if (!is_replacing(self))
        TRY(destination_publish(&self->destination, error));
    return syncs_commits(self) ? sync_name(self, error) : SW_OK;
}

sw_status output_open(sw_engine_setup *setup, output **result, sw_error *error) {
    output *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->sync = setup->settings->sync;
    step_init(&self->open, setup->path, setup->settings->buffer_size / 2);
    sw_status status = start(self, setup, error);
    if (status != SW_OK) {
        output_free(self);
        return status;
    }
    setup->first_step = self->state.steps;
    bloom_start(&self->open.names, self->state.steps);
    *result = self;
    return SW_OK;
}

const buffer *output_attributes(const output *self) {
    return &self->attributes.merged;
}

static void close_file(output *self) {
    journaled_detach(self->file.bytes);
    step_reset(&self->open);
    file_close(&self->file);
}

void output_free(output *self) {
    if (!self)
        return;
    INSIDE_HDF5(SW_E_IO);
    close_file(self);
    (void)destination_close(&self->destination, &(sw_error){0});
    sw_spool_free(&self->open.puts.bytes);
    root_free(&self->state);
    attribute_set_free(&self->attributes);
    free(self);
}

static void reopen(output *self) {
    /* HDF5 may read the step back as it closes, so the file is cut only then. */
    journaled_file *bytes = self->file.bytes;
    bytes->users++;
    close_file(self);
    sw_status status = journaled_roll_back(bytes, &self->broken);
    journaled_release(bytes);
    if (status == SW_OK)
        (void)file_open(&self->access, &self->file, &self->broken);
}

sw_status output_close(output *self, sw_error *error) {
    INSIDE_HDF5(SW_E_IO);
    sw_status status = SW_OK;
    close_file(self);
    if (!self->has_failed && is_replacing(self)) {
        status = destination_publish(&self->destination, error);
        if (status == SW_OK)
            status = sync_name(self, error);
    }
    sw_status closed =
        destination_close(&self->destination, status == SW_OK ? error : &(sw_error){0});
    return status == SW_OK ? closed : status;
}

void output_roll_back(output *self) {
    INSIDE_HDF5(SW_E_IO);
    self->has_failed = true;
    if (self->file.bytes)
        reopen(self);
}

static sw_status begin_step(output *self, sw_error *error) {
    TRY(repeat_failure(&self->broken, error));
    return self->open.group ? SW_OK
                            : step_begin(&self->open, &self->file, self->state.steps, error);
}

/* HDF5 is not told of a failed write, which may yet be what made it fail. So that comes first. */
static sw_status checked(const output *self, sw_status status, sw_error *error) {
    TRY(repeat_failure(&self->file.bytes->failure, error));
    return status;
}

sw_status output_begin_block(output *self, const block_head *head, sw_error *error) {
    INSIDE_HDF5(SW_E_IO);
    TRY(begin_step(self, error));
    return checked(self, step_begin_block(&self->open, head, error), error);
}

sw_status output_add_elements(output *self, const void *data, uint64_t count, sw_error *error) {
    INSIDE_HDF5(SW_E_IO);
    return checked(self, step_add_elements(&self->open, data, count, error), error);
}

sw_status output_end_block(output *self, sw_error *error) {
    INSIDE_HDF5(SW_E_IO);
    return checked(self, step_end_block(&self->open, error), error);
}

static sw_status observe_variable(void *context, const sw_array_info *info,
                                  const sw_attributes *attributes, sw_error *error) {
    output *self = context;
    INSIDE_HDF5(SW_E_IO);
    TRY(begin_step(self, error));
    return checked(self, step_describe_variable(&self->open, info, attributes, error), error);
}

static sw_status change_attributes(output *self, const sw_attributes *list, sw_error *error) {
    SCOPED(buffer_free) buffer changes = {0};
    for (size_t i = 0; i < sw_attributes_count(list); i++)
        self->open.needs_version_2 |= is_named(sw_attributes_at(list, i)->type);
    TRY(changes_add(&changes, list, error));
    TRY(attribute_set_change(&self->attributes, &changes, error));
    if (changes.size == 0)
        return SW_OK;
    TRY(changes_merge(&self->state.changes, &changes, true, &self->state.changes, error));
    return history_write_to_root(self->file.id, &changes, error);
}

static uint32_t needed_format(const output *self) {
    uint32_t needed = self->open.needs_version_3 ? 3 : self->open.needs_version_2 ? 2 : 1;
    return (uint32_t)greatest(needed, self->state.record.format);
}

static sw_status commit_step(output *self, sw_error *error) {
    root *state = &self->state;
    TRY(begin_step(self, error));
    const buffer *changes = &state->changes;
    TRY(history_extend(&self->last, state->steps, &changes, &self->attributes, error));
    TRY(step_finish(&self->open, &self->last, changes, error));
    bool raises_version = needed_format(self) > state->record.format;
    state->record.format = needed_format(self);
    step_reset(&self->open);
    state->changes.size = 0;
    state->steps++;
    TRY(raises_version ? root_write(self->file.id, state, error)
                       : write_step_count(self->file.id, state->steps, error));
    /* The old file goes only for a step that is on the disk. */
    bool durable = self->sync == SW_SYNC_STEP || is_replacing(self);
    TRY(commit(self, durable, error));
    TRY(destination_publish(&self->destination, error));
    if (durable)
        TRY(sync_name(self, error));
    if (state->steps % STEPS_PER_OPENING == 0)
        reopen(self);
    return SW_OK;
}

static sw_status commit_state(output *self, sw_call call, sw_error *error) {
    root_record *record = &self->state.record;
    bool closes = call == SW_CALL_CLOSE;
    bool durable = !closes || self->sync != SW_SYNC_NONE || is_replacing(self);
    if (self->open.group) {
        /* The open step must stay out of the file, and all before it is there already. */
        self->holds_synced = true;
        TRY(journaled_sync(self->file.bytes, error));
        return sync_name(self, error);
    }
    record->closed = closes;
    record->format = needed_format(self);
    if (durable && record->durable_steps != NONE)
        record->durable_steps = self->state.steps;
    TRY(root_write(self->file.id, &self->state, error));
    TRY(commit(self, durable, error));
    return durable ? sync_name(self, error) : destination_check(&self->destination, error);
}

static sw_status observe_commit(void *context, sw_call call, const sw_attributes *changes,
                                sw_error *error) {
    output *self = context;
    INSIDE_HDF5(SW_E_IO);
    TRY(repeat_failure(&self->broken, error));
    if (self->open.group && call == SW_CALL_CLOSE)
        reopen(self);
    sw_status status = repeat_failure(&self->broken, error);
    if (status == SW_OK)
        status = change_attributes(self, changes, error);
    if (status == SW_OK)
        status =
            call == SW_CALL_END_STEP ? commit_step(self, error) : commit_state(self, call, error);
    if (status != SW_OK)
        self->broken = *error;
    return status;
}

static sw_status observe_rows(void *context, const char *name, uint64_t *end, sw_error *error) {
    output *self = context;
    INSIDE_HDF5(SW_E_IO);
    TRY(repeat_failure(&self->broken, error));
    uint64_t steps = self->state.record.format < 2 ? 0 : self->state.steps;
    TRY(rows_find_end(open_step, self, steps, name, end, error));
    *end = greatest(*end, self->used_rows);
    return SW_OK;
}

static sw_status observe_newest(void *context, const char *name, uint64_t *number,
                                sw_error *error) {
    output *self = context;
    INSIDE_HDF5(SW_E_IO);
    TRY(repeat_failure(&self->broken, error));
    *number = self->state.steps;
    return rows_find_step(open_step, self, name, number, &(uint64_t){0}, error);
}

sw_observer output_observer(output *self) {
    return (sw_observer){SW_SIZED(sw_observer),        .context = self,
                         .variable = observe_variable, .commit = observe_commit,
                         .rows = observe_rows,         .newest_step = observe_newest};
}
