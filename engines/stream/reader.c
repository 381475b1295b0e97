#include "reader.h"

#include <unistd.h>

#include "contact.h"

#define IN_ORDER "a stream is read in order, one step at a time"

sw_status swi_stream_check_process(const stream_reader *self, sw_error *error) {
    return self->process == getpid()
               ? SW_OK
               : FAIL(error, SW_E_UNSUPPORTED, "a forked child cannot receive from a stream");
}

static sw_status report_discarded(sw_error *error) {
    return FAIL(error, SW_E_NO_STEP, "the writer discarded this step, as the queue was full");
}

sw_status swi_stream_check_held(const stream_reader *self, uint64_t step, sw_error *error) {
    uint64_t last = self->steps - 1;
    if (self->holds && step == last)
        return SW_OK;
    if (step >= self->first_missed && step < last)
        return report_discarded(error);
    return FAIL(error, SW_E_DROPPED,
                "the step is no longer here: " IN_ORDER
                ", and waiting for a later one releases it");
}

/* ---- Going from step to step ---- */

static sw_status take_in(stream_reader *self, sw_error *error) {
    const stream_source *root = self->inbox.sources;
    stream_header header = swi_stream_header_of(root);
    TRY(swi_stream_contents_load(&self->contents, &self->inbox, error));
    if (header.has_attributes) {
        sw_string attributes = swi_stream_trailer_of(root).attributes;
        TRY(buffer_resize(&self->attributes, attributes.size, error));
        memcpy(self->attributes.data, attributes.data, attributes.size);
    }
    self->has_arrival = false;
    sw_add_to_counter(SW_COUNT_DISCARDED_STEPS, (int64_t)(header.step - self->steps));
    self->closed = header.kind == STEP_CLOSING;
    if (self->closed) {
        self->writers_steps = header.step;
        swi_stream_inbox_leave(&self->inbox);
    } else {
        self->first_missed = self->steps;
        self->steps = header.step + 1;
        self->holds = true;
    }
    return SW_OK;
}

static sw_status receive_next(stream_reader *self, double deadline, sw_error *error) {
    if (!self->has_arrival)
        TRY(swi_stream_inbox_fill(&self->inbox, deadline, &self->has_arrival, error));
    return self->has_arrival ? take_in(self, error)
                             : FAIL(error, SW_E_TIMEOUT, "timed out: the step is not there yet");
}

/* Lack of time or of memory loses nothing, so the next call goes on where this one stopped. */
static sw_status advance(stream_reader *self, double deadline, sw_error *error) {
    self->holds = false;
    if (self->failure.status != SW_OK) {
        *error = self->failure;
        return error->status;
    }
    sw_status status = receive_next(self, deadline, error);
    if (status != SW_OK && status != SW_E_TIMEOUT && status != SW_E_MEMORY)
        self->failure = *error;
    return status;
}

static sw_status reader_wait(void *handle, uint64_t step, double timeout, sw_error *error) {
    LOCKED(self, handle);
    double deadline = seconds_now() + timeout;
    TRY(swi_stream_check_process(self, error));
    while (step >= self->steps && !self->closed)
        TRY(advance(self, deadline, error));
    if (step < self->steps)
        return swi_stream_check_held(self, step, error);
    if (step < self->writers_steps)
        return report_discarded(error);
    return FAIL(error, SW_E_CLOSED, "the writer closed the dataset before this step");
}

static sw_status reader_refresh(void *handle, sw_writer_state *state, sw_error *error) {
    (void)handle;
    *state = SW_WRITER_ACTIVE;
    return FAIL(error, SW_E_UNSUPPORTED, IN_ORDER "; wait for the next step, or follow it");
}

static uint64_t reader_step_count(const void *handle) {
    return ((const stream_reader *)handle)->steps;
}

static uint64_t reader_first_step(const void *handle) {
    LOCKED(self, (stream_reader *)handle);
    return self->steps - self->holds;
}

/* ---- What it tells ---- */

static sw_status reader_describe(void *handle, sw_dataset_info *info, char **params,
                                 sw_error *error) {
    LOCKED(self, handle);
    (void)params, (void)error;
    info->closed = self->closed;
    return SW_OK;
}

static sw_status reader_attributes(void *handle, uint64_t step, sw_attribute_visitor visit,
                                   void *context, sw_error *error) {
    LOCKED(self, handle);
    if (step != SW_NEWEST)
        TRY(swi_stream_check_held(self, step, error));
    return swi_stream_visit_attributes((sw_string){self->attributes.data, self->attributes.size},
                                       visit, context, error);
}

static sw_status reader_variable_count(void *handle, uint64_t step, uint64_t *count,
                                       sw_error *error) {
    LOCKED(self, handle);
    TRY(swi_stream_check_held(self, step, error));
    *count = swi_stream_variable_count(&self->contents);
    return SW_OK;
}

static sw_status reader_newest_step(void *handle, const char *name, uint64_t end, uint64_t *step,
                                    sw_error *error) {
    LOCKED(self, handle);
    (void)end;
    if (!self->holds)
        return FAIL(error, SW_E_NO_VARIABLE, "no step is here now: " IN_ORDER);
    *step = self->steps - 1;
    return swi_stream_find_variable(&self->contents, name, 0)
               ? SW_OK
               : FAIL(error, SW_E_NO_VARIABLE, "the step that is here does not hold it");
}

static sw_status reader_visit_steps(void *handle, const char *name, uint64_t from, uint64_t end,
                                    sw_interval_visitor visit, void *context, sw_error *error) {
    (void)handle, (void)name, (void)from, (void)end, (void)visit, (void)context;
    return FAIL(error, SW_E_UNSUPPORTED, "there is no series across steps: " IN_ORDER);
}

/* ---- Opening and closing ---- */

static void reader_close(void *handle) {
    stream_reader *self = handle;
    swi_stream_inbox_free(&self->inbox, self->process != getpid());
    swi_stream_contents_free(&self->contents);
    buffer_free(&self->attributes);
    charged_free(self);
}

static sw_status start(stream_reader *self, const sw_engine_setup *setup,
                       const stream_options *options, sw_error *error) {
    sw_link *link;
    TRY(swi_stream_meet_writers(setup, options, &link, error));
    return sw_agree(setup->comm,
                    swi_stream_inbox_start(&self->inbox, link, options->timeout, error), error);
}

static sw_status reader_open(const sw_engine_setup *setup, void **handle, sw_error *error) {
    stream_options options;
    stream_reader *self = charged_new(sizeof *self, SW_MEMORY_CACHES, error);
    if (self) {
        *self = (stream_reader){.charge = self->charge,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .process = getpid(),
                                .attributes.kind = SW_MEMORY_CACHES};
        swi_stream_contents_start(&self->contents);
    }
    sw_status status =
        self ? swi_stream_read_options(setup->settings, &options, error) : SW_E_MEMORY;
    status = sw_agree(setup->comm, status, error);
    if (status == SW_OK && self)
        status = start(self, setup, &options, error);
    if (status == SW_OK)
        *handle = self;
    else if (self)
        reader_close(self);
    return status;
}

const sw_reader_ops swi_stream_reader_ops = {
    SW_SIZED(sw_reader_ops),
    .open = reader_open,
    .close = reader_close,
    .step_count = reader_step_count,
    .refresh = reader_refresh,
    .describe = reader_describe,
    .attributes = reader_attributes,
    .variable_count = reader_variable_count,
    .array_open = swi_stream_array_open,
    .array_close = swi_stream_array_close,
    .array_attributes = swi_stream_array_attributes,
    .blocks_open = swi_stream_blocks_open,
    .blocks_next = swi_stream_blocks_next,
    .blocks_read = swi_stream_blocks_read,
    .blocks_close = swi_stream_blocks_close,
    .newest_step = reader_newest_step,
    .visit_steps = reader_visit_steps,
    .first_step = reader_first_step,
    .wait = reader_wait,
};
