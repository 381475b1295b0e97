#include "output.h"

#include <unistd.h>

#include "changes.h"
#include "claim.h"
#include "driver.h"
#include "history.h"

/* HDF5 remembers every hole in an open file, so the file is reopened after so many steps. */
#define STEPS_PER_OPENING 4096

/* Steps that are unlinked in one commit, whose patches must fit in memory. */
#define STEPS_PER_REMOVAL 1024

struct output {
    claim held;
    hdf5_file file;
    sw_sync_policy sync;
    sw_error broken;

    /* As committed, unless a commit has failed; then there will be no other. */
    root state;
    step_record last;
    buffer attributes;

    step open;
};

static sw_status commit(output *self, bool durable, sw_error *error) {
    TRY(file_commit(&self->file, durable, error));
    TRY(claim_publish(&self->held, error));
    return durable ? claim_sync_name(&self->held, error) : SW_OK;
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
    history past = {0};
    sw_status status = history_seek(&past, self->last.changed_step, open_step, self, error);
    if (status == SW_OK)
        status =
            changes_merge(&past.attributes, &self->state.changes, false, &self->attributes, error);
    buffer_free(&past.attributes);
    return status;
}

static sw_status rewind_to(output *self, uint64_t steps, sw_error *error) {
    root_record *record = &self->state.record;
    if (steps > self->state.steps)
        return FAIL(error, SW_E_NO_STEP,
                    "restart_at is %" PRIu64 ", but the file has only %" PRIu64 " steps", steps,
                    self->state.steps);
    if (steps == self->state.steps)
        return SW_OK;
    TRY(history_hide(self->file.id, &self->attributes, error));
    self->state.steps = record->rewound_to = steps;
    self->state.changes.size = 0;
    record->rewinds++;
    TRY(load_end(self, error));
    return history_show(self->file.id, &self->attributes, error);
}

static sw_status resume(output *self, const sw_settings *settings, sw_error *error) {
    bool is_ours;
    TRY(table_exists(self->file.id, &is_ours, error));
    if (!is_ours)
        return FAIL(error, SW_E_UNSUPPORTED,
                    "cannot append to an HDF5 file that Stepwell did not write; convert it first");
    TRY(root_read(self->file.id, &self->state, error));
    root_record *record = &self->state.record;
    TRY(load_end(self, error));
    if (settings->restart)
        TRY(rewind_to(self, settings->restart_at, error));
    record->durable_steps = least(record->durable_steps, self->state.steps);
    return SW_OK;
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
static sw_status unlink_later_steps(output *self, bool durable, sw_error *error) {
    uint64_t end = self->state.steps;
    for (bool exists = true; exists; end += exists)
        TRY(has_step_group(self->file.id, end, &exists, error));
    while (end > self->state.steps) {
        TRY(unlink_step(self->file.id, --end, error));
        if (end % STEPS_PER_REMOVAL == 0)
            TRY(commit(self, durable, error));
    }
    return SW_OK;
}

static sw_status start(output *self, const sw_engine_setup *setup, sw_error *error) {
    const sw_settings *settings = setup->settings;
    bool may_create = !settings->restart || settings->restart_at == 0;
    TRY(claim_take(setup->path, setup->mode, may_create, &self->held, error));
    bool is_new = self->held.temporary != NULL;
    INSIDE_HDF5(is_new ? SW_E_IO : SW_E_CORRUPT);
    TRY(file_open(self->held.fd, true, &self->file, error));
    TRY(is_new ? load_end(self, error) : resume(self, settings, error));
    /* What follows the last commit is the remains of a step that never ended. */
    if (!is_new)
        TRY(disk_roll_back(self->file.bytes, error));

    root *state = &self->state;
    state->record.closed = false;
    if (self->sync == SW_SYNC_STEP)
        state->record.durable_steps = NONE;
    state->params.size = 0;
    TRY(buffer_append(&state->params, settings->json, strlen(settings->json), error));
    TRY(root_write(self->file.id, state, error));
    bool durable = self->sync == SW_SYNC_STEP || (!is_new && self->sync != SW_SYNC_NONE);
    TRY(unlink_later_steps(self, durable, error));
    return commit(self, durable, error);
}

sw_status output_open(sw_engine_setup *setup, const char *folder, output **result,
                      sw_error *error) {
    output *self = calloc(1, sizeof *self);
    if (!self)
        return NO_MEMORY(error);
    self->held = NO_CLAIM;
    self->sync = setup->settings->sync;
    step_init(&self->open, folder, setup->settings->buffer_size / 2);
    sw_status status = start(self, setup, error);
    if (status != SW_OK) {
        output_free(self, false);
        return status;
    }
    setup->first_step = self->state.steps;
    sieve_start(&self->open.names, self->state.steps);
    *result = self;
    return SW_OK;
}

const buffer *output_attributes(const output *self) {
    return &self->attributes;
}

static void close_file(output *self) {
    disk_detach(self->file.bytes);
    step_reset(&self->open);
    file_close(&self->file);
}

void output_free(output *self, bool alone) {
    if (!self)
        return;
    INSIDE_HDF5(SW_E_IO);
    close_file(self);
    claim_release(&self->held, alone);
    spool_free(&self->open.notes.notes);
    root_free(&self->state);
    buffer_free(&self->attributes);
    free(self);
}

static void reopen(output *self) {
    /* HDF5 may read the step back as it closes, so the file is cut only then. */
    disk *bytes = self->file.bytes;
    bytes->users++;
    close_file(self);
    sw_status status = disk_roll_back(bytes, &self->broken);
    disk_release(bytes);
    if (status == SW_OK)
        (void)file_open(self->held.fd, true, &self->file, &self->broken);
}

void output_roll_back(output *self) {
    INSIDE_HDF5(SW_E_IO);
    if (self->file.bytes)
        reopen(self);
}

static sw_status check_usable(const output *self, sw_error *error) {
    if (self->broken.status != SW_OK)
        *error = self->broken;
    return self->broken.status;
}

static sw_status begin_step(output *self, sw_error *error) {
    TRY(check_usable(self, error));
    return self->open.group ? SW_OK
                            : step_begin(&self->open, self->file.id, self->state.steps, error);
}

/* A failed write may be what made HDF5 fail, so it is reported first. */
static sw_status checked(const output *self, sw_status status, sw_error *error) {
    TRY(file_check_writes(&self->file, error));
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
    for (size_t i = 0; list && i < sw_attributes_count(list); i++)
        TRY(changes_add(&changes, sw_attributes_at(list, i), error));
    TRY(changes_drop_idle(&changes, &self->attributes, error));
    if (changes.size == 0)
        return SW_OK;
    TRY(changes_merge(&self->attributes, &changes, false, &self->attributes, error));
    TRY(changes_merge(&self->state.changes, &changes, true, &self->state.changes, error));
    return history_show(self->file.id, &changes, error);
}

static sw_status commit_step(output *self, sw_error *error) {
    root *state = &self->state;
    TRY(begin_step(self, error));
    const buffer *changes =
        history_extend(&self->last, state->steps, &state->changes, &self->attributes);
    TRY(step_finish(&self->open, &self->last, changes, error));
    step_reset(&self->open);
    state->changes.size = 0;
    TRY(write_step_count(self->file.id, ++state->steps, error));
    TRY(commit(self, self->sync == SW_SYNC_STEP, error));
    if (state->steps % STEPS_PER_OPENING == 0)
        reopen(self);
    return SW_OK;
}

static sw_status commit_state(output *self, sw_call call, sw_error *error) {
    root_record *record = &self->state.record;
    bool durable = call == SW_CALL_SYNC || self->sync != SW_SYNC_NONE;
    if (self->open.group && call == SW_CALL_SYNC) {
        /* The open step must stay out of the file, and all before it is there already. */
        if (sync_data(self->held.fd) != 0)
            return FAIL_CALL(error, errno, "fdatasync");
        return claim_sync_name(&self->held, error);
    }
    record->closed = call == SW_CALL_CLOSE;
    if (durable && record->durable_steps != NONE)
        record->durable_steps = self->state.steps;
    TRY(root_write(self->file.id, &self->state, error));
    return commit(self, durable, error);
}

static sw_status observe_commit(void *context, sw_call call, const sw_attributes *changes,
                                sw_error *error) {
    output *self = context;
    INSIDE_HDF5(SW_E_IO);
    TRY(check_usable(self, error));
    if (self->open.group && call == SW_CALL_CLOSE)
        reopen(self);
    sw_status status = check_usable(self, error);
    if (status == SW_OK)
        status = change_attributes(self, changes, error);
    if (status == SW_OK)
        status =
            call == SW_CALL_END_STEP ? commit_step(self, error) : commit_state(self, call, error);
    if (status != SW_OK)
        self->broken = *error;
    /* Now, since another rank may open the file again as soon as the round ends. */
    if (status == SW_OK && call == SW_CALL_CLOSE) {
        close_file(self);
        claim_release(&self->held, false);
    }
    return status;
}

sw_store_observer output_observer(output *self) {
    return (sw_store_observer){SW_SIZED(sw_store_observer), .context = self,
                               .variable = observe_variable, .commit = observe_commit};
}
