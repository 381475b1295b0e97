/* The stream engine's reader. It holds one step, from the wait that brings it to the next wait. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "contact.h"
#include "contents.h"

typedef struct stream_reader {
    sw_charge charge;
    /* Threads may share a reader, so every call takes this. */
    pthread_mutex_t lock;
    pid_t process; /* a forked child must not use its parent's MPI */
    stream_inbox inbox;
    stream_contents contents;
    buffer attributes; /* the dataset's */

    _Atomic uint64_t steps; /* one more than the number of the last step that came */
    uint64_t first_missed;  /* the steps from here to the last that came were discarded */
    bool holds;             /* the last step that came can still be read */
    bool has_arrival;       /* the next is in the inbox, but not yet taken in */
    bool closed;
    uint64_t writers_steps; /* once it has closed */
    sw_error failure;       /* after one, no step can be trusted to be the next */
} stream_reader;

static stream_reader *stream_lock(stream_reader *reader) {
    (void)pthread_mutex_lock(&reader->lock);
    return reader;
}

static void stream_unlock(stream_reader *const *reader) {
    (void)pthread_mutex_unlock(&(*reader)->lock);
}

/* Declares `name` as the reader, locked until the end of the block. */
#define LOCKED(name, reader) SCOPED(stream_unlock) stream_reader *const name = stream_lock(reader)

#define IN_ORDER "a stream is read in order, one step at a time"

static sw_status check_process(const stream_reader *self, sw_error *error) {
    return self->process == getpid()
               ? SW_OK
               : FAIL(error, SW_E_UNSUPPORTED, "a forked child cannot receive from a stream");
}

static sw_status report_discarded(sw_error *error) {
    return FAIL(error, SW_E_NO_STEP, "the writer discarded this step, as the queue was full");
}

/* Says why a step cannot be read, unless it is the one held. */
static sw_status check_held(const stream_reader *self, uint64_t step, sw_error *error) {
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
    TRY(repeat_failure(&self->failure, error));
    sw_status status = receive_next(self, deadline, error);
    if (status != SW_OK && status != SW_E_TIMEOUT && status != SW_E_MEMORY)
        self->failure = *error;
    return status;
}

static sw_status reader_wait(void *handle, uint64_t step, double timeout, sw_error *error) {
    LOCKED(self, handle);
    double deadline = seconds_now() + timeout;
    TRY(check_process(self, error));
    while (step >= self->steps && !self->closed)
        TRY(advance(self, deadline, error));
    if (step < self->steps)
        return check_held(self, step, error);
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
        TRY(check_held(self, step, error));
    return changes_visit(&self->attributes, visit, context, error);
}

static sw_status reader_variable_count(void *handle, uint64_t step, uint64_t *count,
                                       sw_error *error) {
    LOCKED(self, handle);
    TRY(check_held(self, step, error));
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

/* ---- Arrays and their blocks ----
 * They may outlive their step, so each call checks that it is still held, and an array has its own
 * copy of what describes it. */

typedef struct array {
    sw_charge charge;
    stream_reader *reader;
    const stream_variable *variable;
    sw_array_info info;
    uint64_t shape[SW_MAX_DIMS];
    sw_string fill_string;
    _Alignas(max_align_t) char copies[]; /* the fill value and the name, each with a NUL */
} array;

typedef struct cursor {
    sw_charge charge;
    const array *of;
    uint64_t next;
    stream_block block, column;
    const stream_block *payload; /* to be read: one of those two */
    sw_array_info payload_form;
} cursor;

/* A block's box is the start of that of any of its columns. */
static void load_column(const stream_contents *contents, const stream_variable *variable,
                        size_t first, size_t column, stream_block *block) {
    int ndim = variable->form->ndim + sw_parts_of(variable->type)->columns[column].ndim;
    swi_stream_block_at(contents, first + column, ndim, block);
}

/* Done once, when the variable is first opened. A put of all of it hides the blocks before. */
static void survey_blocks(const stream_contents *contents, stream_variable *variable) {
    const stream_form *form = variable->form;
    size_t end = variable->first_block + variable->blocks;
    size_t first = end;
    const sw_parts *parts = sw_parts_of(variable->type);
    uint64_t tiling = 0;
    stream_block block;
    for (block.whole = false; first > variable->first_block && !block.whole;) {
        load_column(contents, variable, first -= parts->column_count, 0, &block);
        if (parts->plain)
            sw_range_merge(&variable->range, &block.info.range);
        if (form->layout == SW_GLOBAL)
            tiling =
                sw_tiling_add(tiling, form->ndim, form->shape, block.info.start, block.info.count);
    }
    variable->first_block = first;
    variable->blocks = end - first;
    variable->tiled = tiling == SW_TILED;
    variable->surveyed = true;
}

static sw_status array_open(void *handle, uint64_t step, const char *name, uint64_t index,
                            void **result, sw_array_info *info, sw_error *error) {
    LOCKED(reader, handle);
    TRY(check_held(reader, step, error));
    stream_variable *variable = swi_stream_find_variable(&reader->contents, name, index);
    if (!variable)
        return FAIL(error, SW_E_NO_VARIABLE, "the step has no such variable");
    if (!variable->surveyed)
        survey_blocks(&reader->contents, variable);
    const stream_form *form = variable->form;
    sw_string fill = variable->fill;
    size_t name_size = strlen(variable->name) + 1;
    array *self = charged_new(sizeof *self + fill.size + 1 + name_size, SW_MEMORY_CACHES, error);
    if (!self)
        return SW_E_MEMORY;
    self->reader = reader;
    self->variable = variable;
    self->fill_string = (sw_string){memcpy(self->copies, fill.data, fill.size), fill.size};
    self->info =
        (sw_array_info){.name = memcpy(self->copies + fill.size + 1, variable->name, name_size),
                        .step = step,
                        .type = variable->type,
                        .layout = (sw_layout)form->layout,
                        .ndim = form->ndim,
                        .blocks = variable->blocks / sw_parts_of(variable->type)->column_count,
                        .range = variable->range,
                        .tiled = variable->tiled,
                        .ranges_stored = true};
    if (form->layout == SW_GLOBAL)
        self->info.shape = memcpy(self->shape, form->shape, (size_t)form->ndim * sizeof(uint64_t));
    if (form->has_fill)
        self->info.fill = is_text(self->info.type) ? (void *)&self->fill_string : self->copies;
    *info = self->info;
    *result = self;
    return SW_OK;
}

static sw_status array_attributes(void *handle, sw_attribute_visitor visit, void *context,
                                  sw_error *error) {
    const array *self = handle;
    LOCKED(reader, self->reader);
    TRY(check_held(reader, self->info.step, error));
    sw_string encoded = self->variable->attributes;
    return changes_visit(&(buffer){.data = (char *)encoded.data, .size = encoded.size}, visit,
                         context, error);
}

static sw_status blocks_open(void *of, const sw_block_filter *filter, void **result,
                             sw_error *error) {
    cursor *self = *result = charged_new(sizeof *self, SW_MEMORY_CACHES, error);
    if (!self)
        return SW_E_MEMORY;
    self->of = of;
    self->next = filter->first;
    return SW_OK;
}

static sw_status blocks_next(void *handle, const sw_block_info **block, sw_error *error) {
    cursor *self = handle;
    const array *of = self->of;
    LOCKED(reader, of->reader);
    *block = NULL;
    TRY(check_held(reader, of->info.step, error));
    if (self->next >= of->info.blocks)
        return SW_OK;
    const sw_parts *parts = sw_parts_of(of->info.type);
    size_t first = of->variable->first_block + self->next * parts->column_count;
    sw_block_info *info = &self->block.info;
    load_column(&reader->contents, of->variable, first, 0, &self->block);
    for (size_t i = 1; i < parts->column_count; i++) {
        load_column(&reader->contents, of->variable, first, i, &self->column);
        info->stored_bytes = info->raw_bytes += self->column.info.raw_bytes;
    }
    info->range.known &= parts->plain;
    info->index = self->next++;
    self->payload = &self->block;
    self->payload_form = of->info;
    *block = info;
    return SW_OK;
}

static sw_status blocks_column(void *handle, size_t index, const sw_block_info **column,
                               sw_error *error) {
    cursor *self = handle;
    const array *of = self->of;
    const sw_parts *parts = sw_parts_of(of->info.type);
    LOCKED(reader, of->reader);
    TRY(check_held(reader, of->info.step, error));
    load_column(&reader->contents, of->variable,
                of->variable->first_block + self->block.info.index * parts->column_count, index,
                &self->column);
    self->payload = &self->column;
    self->payload_form.type = parts->columns[index].type;
    self->payload_form.ndim = of->info.ndim + parts->columns[index].ndim;
    *column = &self->column.info;
    return SW_OK;
}

static sw_status blocks_read(void *handle, const sw_region *region, sw_error *error) {
    const cursor *self = handle;
    LOCKED(reader, self->of->reader);
    TRY(check_held(reader, self->of->info.step, error));
    if (swi_stream_header_of(reader->inbox.sources).kind == STEP_PULLED)
        TRY(check_process(reader, error));
    return swi_stream_read_region(&reader->inbox, &self->payload_form, self->payload, region,
                                  error);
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
    if (self)
        *self = (stream_reader){.charge = self->charge,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .process = getpid(),
                                .attributes.kind = SW_MEMORY_CACHES};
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
    .array_open = array_open,
    .array_close = charged_free,
    .array_attributes = array_attributes,
    .blocks_open = blocks_open,
    .blocks_next = blocks_next,
    .blocks_read = blocks_read,
    .blocks_close = charged_free,
    .newest_step = reader_newest_step,
    .visit_steps = reader_visit_steps,
    .first_step = reader_first_step,
    .wait = reader_wait,
    .blocks_column = blocks_column,
};
