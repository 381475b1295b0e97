/* The stream's reader: the native reader, fed from the links. It holds one step, from the wait that
 * brings it to the next wait. */
#include <inttypes.h>
#include <math.h>

#include "native/read/contents.h"
#include "net/comm.h"
#include "stream/engine.h"
#include "stream/inbox.h"
#include "stream/options.h"
#include "stream/shards.h"

#define IN_ORDER "a stream is read in order, one step at a time"
#define NONE UINT64_MAX

/* A gap of this size costs less to send than a second request does. */
#define MERGE_GAP (16 * SWI_KIB)
/* While it opens: the least and the most time that a writer gets to answer one call. */
#define LEAST_PATIENCE 2.0
#define MOST_PATIENCE 20.0
/* Between calls, it pauses a little longer each time. */
#define PAUSE 0.002
#define MOST_PAUSES 25

typedef struct reader {
    swi_feed feed; /* comes first, so that the feed's calls can find the rest */
    swi_dataset *dataset;
    unsigned generation;
    bool latest;

    _Atomic uint64_t steps;  /* one more than the number of the last step that came */
    _Atomic uint64_t held;   /* that number, or NONE once it is released */
    _Atomic uint64_t missed; /* the steps from here to that one never came */
    atomic_bool closed;

    /* Threads may share a reader, so the rest is under this. */
    pthread_mutex_t lock;
    swi_inbox inbox;
    bool has_data; /* the writer keeps that of the step that is held */
    swi_remote_shards shards;
    sw_error failure; /* after one, no step can be trusted to be the next */
    struct {
        uint64_t step;
        swi_ref attributes;
    } given[2]; /* the last two steps that a wait has given, the later one first */
} reader;

static sw_status report_missed(const reader *self, sw_error *error) {
    return self->inbox.welcome.distribution == SWI_TO_ALL
               ? SW_FAIL(error, SW_E_NO_STEP,
                         "the writer discarded this step, as the queue was full, or this reader "
                         "has skipped it")
               : SW_FAIL(error, SW_E_NO_STEP,
                         "the writer gave this step to other readers, or discarded it");
}

static sw_status check_held(const reader *self, uint64_t step, sw_error *error) {
    if (step == self->held)
        return SW_OK;
    if (step < self->inbox.welcome.first_step)
        return SW_FAIL(error, SW_E_DROPPED,
                       "the step had gone when this reader joined, at step %" PRIu64
                       ". The writer's reserve_steps and keep_first keep steps for late readers",
                       self->inbox.welcome.first_step);
    if (step >= self->missed && step + 1 < self->steps)
        return report_missed(self, error);
    return SW_FAIL(error, SW_E_DROPPED,
                   "the step is no longer here: " IN_ORDER
                   ", and waiting for a later one releases it");
}

/* A lack of descriptors is this side's own trouble. */
static sw_status blame_writer(sw_status status, sw_error *error) {
    if (status != SW_E_IO || error->os_errno == EMFILE || error->os_errno == ENFILE)
        return status;
    error->status = SW_E_WRITER_GONE;
    return swi_add_context(error, "the writer is gone, or cannot be reached");
}

/* ---- The feed ---- */

static sw_status find_record(swi_feed *feed, uint64_t step, swi_ref *record, sw_error *error) {
    reader *self = (reader *)feed;
    SWI_LOCKED(&self->lock);
    *record = self->inbox.head.record;
    return check_held(self, step, error);
}

/* The dataset's newest attributes, which are asked for as of no step, need none to be held. */
static sw_status read_bytes(swi_feed *feed, uint64_t step, swi_file_id file, uint64_t offset,
                            size_t size, char *target, sw_error *error) {
    reader *self = (reader *)feed;
    SWI_LOCKED(&self->lock);
    if (step != SW_NEWEST)
        SW_TRY(check_held(self, step, error));
    if (file == SWI_CATALOG_ID)
        return swi_inbox_read_catalog(&self->inbox, step != SW_NEWEST, offset, size, target)
                   ? SW_OK
                   : SWI_MALFORMED(error, "a reference to the step's table");
    if (!self->has_data)
        return SW_FAIL(error, SW_E_DROPPED, "the step's data has been released");
    uint64_t rank = swi_id_number(file);
    if (size == 0 || (rank == 0 && swi_inbox_read_shard(&self->inbox, offset, size, target)))
        return SW_OK;
    return blame_writer(swi_remote_read(&self->shards, rank, offset, size, target, error), error);
}

/* ---- Going from step to step ---- */

static sw_status advance(reader *self, bool latest, double deadline, sw_error *error) {
    const swi_frame_head *head = &self->inbox.head;
    self->held = NONE;
    if (self->failure.status != SW_OK) {
        *error = self->failure;
        return error->status;
    }
    sw_status status = blame_writer(swi_inbox_next(&self->inbox, latest, deadline, error), error);
    if (status == SW_E_TIMEOUT)
        return SW_FAIL(error, status, "timed out: the step is not there yet");
    if (status == SW_E_MEMORY)
        return status;
    if (status == SW_OK && head->kind == SWI_STEP) {
        self->missed = self->steps;
        self->steps = head->step + 1;
        self->held = head->step;
        self->has_data = true;
        return SW_OK;
    }
    if (status != SW_OK)
        self->failure = *error;
    self->closed = status == SW_OK;
    swi_inbox_leave(&self->inbox);
    swi_remote_shards_free(&self->shards);
    return status;
}

/* Goes on until that step or a later one has come, or the end. */
static sw_status reach(reader *self, uint64_t step, bool latest, double timeout, sw_error *error) {
    double deadline = isinf(timeout) ? timeout : swi_now() + timeout;
    while (step >= self->steps && !self->closed)
        SW_TRY(advance(self, latest || self->latest, deadline, error));
    if (self->held != NONE && self->held != self->given[0].step) {
        self->given[1] = self->given[0];
        self->given[0].step = self->held;
        self->given[0].attributes = self->inbox.attributes;
    }
    return SW_OK;
}

static sw_status check_process(const reader *self, sw_error *error) {
    return self->generation == swi_fork_generation()
               ? SW_OK
               : SW_FAIL(error, SW_E_UNSUPPORTED, "a forked child cannot receive from a stream");
}

static sw_status report_closed(sw_error *error) {
    return SW_FAIL(error, SW_E_CLOSED, "the writer closed the dataset before this step");
}

static sw_status wait_step(void *context, uint64_t step, double timeout, sw_error *error) {
    reader *self = context;
    SW_TRY(check_process(self, error));
    SWI_LOCKED(&self->lock);
    SW_TRY(reach(self, step, false, timeout, error));
    if (step < self->steps)
        return check_held(self, step, error);
    return step < self->inbox.head.step ? report_missed(self, error) : report_closed(error);
}

/* It never gives the step that is held: whether that is the newest depends on when a rank asks, and
 * the ranks of a group must get the same. */
static sw_status wait_latest(void *context, uint64_t step, double timeout, sw_error *error) {
    reader *self = context;
    SW_TRY(check_process(self, error));
    SWI_LOCKED(&self->lock);
    SW_TRY(reach(self, swi_max(step, self->steps), true, timeout, error));
    return self->held != NONE ? SW_OK : report_closed(error);
}

static void release_step(void *context) {
    reader *self = context;
    if (self->generation != swi_fork_generation())
        return;
    SWI_LOCKED(&self->lock);
    self->has_data = false;
    swi_inbox_release(&self->inbox);
}

static sw_status refresh(void *context, sw_writer_state *state, sw_error *error) {
    (void)context;
    *state = SW_WRITER_ACTIVE;
    return SW_FAIL(error, SW_E_UNSUPPORTED, IN_ORDER "; wait for the next step, or follow it");
}

static uint64_t step_count(const void *context) {
    return ((const reader *)context)->steps;
}

static uint64_t first_step(const void *context) {
    const reader *self = context;
    return swi_min(self->held, self->steps);
}

/* ---- The step that is held ---- */

static sw_status describe(void *context, sw_dataset_info *info, char **params, sw_error *error) {
    (void)params, (void)error;
    info->closed = ((reader *)context)->closed;
    return SW_OK;
}

static sw_status find_attributes(reader *self, uint64_t step, swi_ref *ref, sw_error *error) {
    SWI_LOCKED(&self->lock);
    *ref = self->inbox.attributes;
    return step == SW_NEWEST ? SW_OK : check_held(self, step, error);
}

static sw_status attributes(void *context, uint64_t step, sw_attribute_visitor visit, void *visited,
                            sw_error *error) {
    reader *self = context;
    swi_ref ref;
    SW_TRY(find_attributes(self, step, &ref, error));
    return swi_visit_attributes(self->dataset, step, ref, visit, visited, error);
}

static bool find_earlier_attributes(reader *self, uint64_t step, swi_ref *ref) {
    SWI_LOCKED(&self->lock);
    size_t index = self->given[0].step != step;
    *ref = self->given[index].attributes;
    return self->given[index].step == step;
}

/* Only the dataset's are known, and only since the step before: a variable's went with its table.
 */
static sw_status attribute_changes(void *context, const char *name, uint64_t since, uint64_t step,
                                   bool *known, sw_attribute_visitor visit, void *visited,
                                   sw_error *error) {
    reader *self = context;
    swi_ref earlier, ref;
    SW_TRY(find_attributes(self, step, &ref, error));
    if (name || !find_earlier_attributes(self, since, &earlier))
        return SW_OK;
    return swi_visit_changes(self->dataset, step, earlier, ref, known, visit, visited, error);
}

static sw_status variable_count(void *context, uint64_t step, uint64_t *count, sw_error *error) {
    reader *self = context;
    SW_TRY(check_held(self, step, error));
    return sw_store_reader.variable_count(self->dataset, step, count, error);
}

static sw_status array_open(void *context, uint64_t step, const char *name, uint64_t index,
                            void **array, sw_array_info *info, sw_error *error) {
    reader *self = context;
    SW_TRY(check_held(self, step, error));
    return swi_array_open(self->dataset, step, name, index, array, info, error);
}

/* An array may outlive its step. */
static sw_status check_array(const swi_array *array, sw_error *error) {
    return check_held((const reader *)array->dataset->feed, array->step, error);
}

static sw_status array_attributes(void *array, sw_attribute_visitor visit, void *context,
                                  sw_error *error) {
    SW_TRY(check_array(array, error));
    return sw_store_reader.array_attributes(array, visit, context, error);
}

static sw_status blocks_open(void *array, const sw_block_filter *filter, void **blocks,
                             sw_error *error) {
    SW_TRY(check_array(array, error));
    return swi_blocks_open(array, filter, blocks, error);
}

static void *blocks_stored(void *blocks) {
    return blocks;
}

static sw_status newest_step(void *context, const char *name, uint64_t end, uint64_t *step,
                             sw_error *error) {
    reader *self = context;
    void *array;
    (void)end;
    if ((*step = self->held) == NONE)
        return SW_FAIL(error, SW_E_NO_VARIABLE, "no step is here now: " IN_ORDER);
    SW_TRY(array_open(self, *step, name, 0, &array, &(sw_array_info){0}, error));
    swi_free(array);
    return SW_OK;
}

static sw_status visit_steps(void *context, const char *name, uint64_t from, uint64_t end,
                             sw_interval_visitor visit, void *visited, sw_error *error) {
    (void)context, (void)name, (void)from, (void)end, (void)visit, (void)visited;
    return SW_FAIL(error, SW_E_UNSUPPORTED, "there is no series across steps: " IN_ORDER);
}

/* ---- Opening and closing ---- */

static void close_reader(void *context) {
    reader *self = context;
    if (self->generation == swi_fork_generation())
        swi_inbox_sign_off(&self->inbox);
    swi_inbox_free(&self->inbox);
    swi_remote_shards_free(&self->shards);
    swi_dataset_free(self->dataset);
    swi_free(self);
}

static sw_status call_root(reader *self, double patience, sw_error *error) {
    const swi_contact *contact = &self->shards.contact;
    return swi_call_writer(&contact->secret, 0, swi_contact_address(contact, 0),
                           fmin(fmax(patience, LEAST_PATIENCE), MOST_PATIENCE), &self->inbox.link,
                           error);
}

/* The contact file of a dead writer stands for none. */
static sw_status report_no_writer(sw_status status, sw_error *error) {
    bool is_refusal =
        status == SW_E_IO && (error->os_errno == ECONNREFUSED || error->os_errno == ECONNRESET ||
                              error->os_errno == EPIPE);
    if (!is_refusal)
        return status;
    error->status = SW_E_NO_DATASET;
    return swi_add_context(error, "the stream's writer is gone, or does not answer");
}

/* Collective. */
static sw_status join(reader *self, const sw_engine_setup *setup, double patience,
                      sw_error *error) {
    sw_comm *comm = setup->comm;
    swi_contact *contact = &self->shards.contact;
    uint64_t group = swi_random();
    swi_link_close(&self->inbox.link);
    sw_status status = comm->rank == 0 ? swi_contact_read(setup->path, contact, error) : SW_OK;
    if (status == SW_OK && comm->rank == 0)
        status = report_no_writer(call_root(self, patience, error), error);
    SW_TRY(sw_agree(comm, status, error));
    SW_TRY(comm->broadcast(comm, 0, &group, sizeof group, error));
    SW_TRY(comm->broadcast(comm, 0, &contact->secret, sizeof contact->secret, error));
    SW_TRY(swi_broadcast_bytes(comm, &contact->addresses, error));
    if (comm->rank > 0)
        status = report_no_writer(call_root(self, MOST_PATIENCE, error), error);
    SW_TRY(sw_agree(comm, status, error));
    status = swi_inbox_join(&self->inbox, group, (uint64_t)comm->size, self->latest, error);
    return sw_agree(comm, report_no_writer(status, error), error);
}

/* Collective. A reader that was told of a stream waits for its writer here. What listens at a dead
 * writer's address may be anything, so it goes on after any failure but its own. */
static sw_status join_in_time(reader *self, const sw_engine_setup *setup,
                              const swi_stream_options *options, sw_error *error) {
    double timeout = setup->timeout > 0 ? setup->timeout : options->timeout;
    double deadline = swi_now() + timeout;
    for (int tries = 1;; tries += tries < MOST_PAUSES) {
        sw_status status = join(self, setup, deadline - swi_now(), error);
        bool may_change = status == SW_E_NO_DATASET || status == SW_E_TIMEOUT ||
                          (status == SW_E_IO && error->os_errno != EACCES);
        if (!options->chosen || !may_change)
            return status;
        bool has_time = swi_now() < deadline;
        SW_TRY(setup->comm->broadcast(setup->comm, 0, &has_time, sizeof has_time, error));
        if (!has_time) {
            error->status = SW_E_TIMEOUT;
            return swi_add_context(error, "timed out after %g s", timeout);
        }
        swi_sleep(fmax(fmin(PAUSE * tries, deadline - swi_now()), 0));
    }
}

static sw_status make_parts(reader *self, const sw_engine_setup *setup, swi_stream_options *options,
                            sw_error *error) {
    *self = (reader){.feed = {find_record, read_bytes},
                     .generation = swi_fork_generation(),
                     .held = NONE,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .given = {{.step = NONE}, {.step = NONE}}};
    SW_TRY(swi_stream_read_options(setup->settings, options, error));
    self->latest = options->latest;
    self->inbox.timeout = self->shards.timeout = options->timeout;
    SW_TRY(swi_proof_init(error));
    SW_TRY(swi_dataset_new(setup->path, false, &self->dataset, error));
    self->dataset->feed = &self->feed;
    self->dataset->source.requests_in_flight = 1;
    self->dataset->source.merge_gap = MERGE_GAP;
    return SW_OK;
}

static sw_status open_reader(const sw_engine_setup *setup, void **result, sw_error *error) {
    swi_stream_options options = {0};
    reader *self = swi_allocate(sizeof *self);
    sw_status status = sw_agree(
        setup->comm, self ? make_parts(self, setup, &options, error) : SW_NO_MEMORY(error), error);
    if (!self)
        return status;
    if (status == SW_OK)
        status = join_in_time(self, setup, &options, error);
    if (status != SW_OK) {
        close_reader(self);
        return status;
    }
    self->dataset->seed = self->inbox.welcome.seed;
    self->steps = self->missed = self->inbox.welcome.first_step;
    *result = self;
    return SW_OK;
}

const sw_reader_ops swi_stream_reader = {
    SW_SIZED(sw_reader_ops),
    .open = open_reader,
    .close = close_reader,
    .step_count = step_count,
    .refresh = refresh,
    .describe = describe,
    .attributes = attributes,
    .variable_count = variable_count,
    .array_open = array_open,
    .array_close = swi_free,
    .array_attributes = array_attributes,
    .blocks_open = blocks_open,
    .blocks_next = swi_blocks_next,
    .blocks_read = swi_blocks_read,
    .blocks_close = swi_blocks_close,
    .newest_step = newest_step,
    .visit_steps = visit_steps,
    .verify_block = swi_blocks_verify,
    .first_step = first_step,
    .wait = wait_step,
    .attribute_changes = attribute_changes,
    .blocks_jpeg = swi_blocks_jpeg,
    .blocks_column = swi_blocks_column,
    .blocks_stored = blocks_stored,
    .wait_latest = wait_latest,
    .release_step = release_step,
};
