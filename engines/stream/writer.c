/* The stream engine's writer. The agreement holds the ranks to the library's rules; a step that
 * it has accepted is then queued, or discarded, by all ranks alike. */

#include "../builtin.h"
#include "contact.h"
#include "packing.h"

extern const sw_reader_ops swi_stream_reader_ops;

/* How long a writer stays for a waiting reader that does nothing. A pushed piece may take long to
 * cross a network, whereas a reader that has stopped pulling is usually at work on the data. */
#define PUSH_IDLE_SECONDS 0.2
#define PULL_IDLE_SECONDS 0.02

typedef struct writer {
    sw_charge charge;
    sw_comm *comm;
    stream_options options;
    sw_agreement *agreement;
    stream_queue queue;
    stream_packing packing;
    uint64_t steps;
    bool pushed_last;
    bool broken; /* the ranks have accepted a step that went nowhere */
} writer;

/* ---- Waiting for readers ---- */

typedef struct wait_condition {
    bool (*is_met)(const stream_queue *queue);
    double idle_limit; /* the wait ends once nothing has moved for so many seconds */
    bool together;     /* the wait is collective, and the condition must be met on all ranks */
} wait_condition;

/* Ranks that wait together still serve the readers: one that blocked in a collective call could
 * hold up the very reader that another is waiting for. `status` is this rank's so far. */
static sw_status serve_until(writer *self, wait_condition wanted, sw_status status, bool *met,
                             sw_error *error) {
    enum {
        SUCCEEDING,
        MET,
        IDLE,
        TIMED_OUT,
        CONDITIONS
    };
    sw_comm *comm = wanted.together && self->comm->size > 1 ? self->comm : NULL;
    stream_backoff backoff = stream_backoff_start();
    for (;;) {
        bool moved = false;
        if (status == SW_OK)
            status = swi_stream_queue_serve(&self->queue, &moved, error);
        int64_t on_all[CONDITIONS] = {status == SW_OK,
                                      status == SW_OK && wanted.is_met(&self->queue), !moved,
                                      backoff.quiet >= wanted.idle_limit};
        if (comm)
            TRY(comm->minimum(comm, on_all, CONDITIONS, error));
        *met = on_all[MET];
        if (!on_all[SUCCEEDING])
            return comm ? sw_agree(comm, status, error) : status;
        if (on_all[MET] || (on_all[IDLE] && on_all[TIMED_OUT]))
            return SW_OK;
        backoff.urgent = !swi_stream_queue_is_idle(&self->queue);
        stream_back_off(&backoff, !on_all[IDLE]);
    }
}

/* On many transports data moves only while both sides are in MPI. So before the program goes back
 * to its computing, the readers that are waiting get what they wait for. */
static sw_status serve_waiting_readers(writer *self, bool together, sw_error *error) {
    bool met;
    double idle_limit = self->pushed_last ? PUSH_IDLE_SECONDS : PULL_IDLE_SECONDS;
    TRY(serve_until(self, (wait_condition){swi_stream_queue_is_idle, idle_limit, together}, SW_OK,
                    &met, error));
    if (!met)
        swi_stream_queue_stop_expecting(&self->queue);
    return SW_OK;
}

/* ---- Rounds ---- */

static sw_status reader_cost(writer *self, bool pushed, uint64_t *total, sw_error *error) {
    uint64_t before;
    *total = swi_stream_message_cost(swi_stream_packed_size(&self->packing, pushed));
    return self->comm->size > 1 ? self->comm->sum(self->comm, *total, &before, total, error)
                                : SW_OK;
}

static sw_status post(writer *self, sw_error *error) {
    self->packing.attributes_unsent = false;
    return swi_stream_queue_post(&self->queue, error);
}

static sw_status queue_step(writer *self, sw_error *error) {
    const stream_options *options = &self->options;
    uint64_t cost;
    TRY(reader_cost(self, true, &cost, error));
    bool pushed = cost <= self->queue.reader_limit;
    if (!pushed)
        TRY(reader_cost(self, false, &cost, error));
    swi_stream_packing_finish(&self->packing, self->steps, pushed ? STEP_PUSHED : STEP_PULLED);
    self->queue.open->reader_cost = cost;

    bool room;
    double patience = options->discards ? 0 : options->timeout;
    TRY(serve_until(self, (wait_condition){swi_stream_queue_has_room, patience, true}, SW_OK, &room,
                    error));
    if (!room && !options->discards)
        return FAIL(error, SW_E_TIMEOUT,
                    "timed out: the queue is full, and for %g s the readers released no step. "
                    "Raise the timeout in engine_options, or set queue_full to \"discard\"",
                    options->timeout);
    self->steps++;
    self->pushed_last = pushed;
    sw_add_to_counter(SW_COUNT_DISCARDED_STEPS, !room);
    if (room && self->queue.open_peers > 0)
        TRY(post(self, error));
    return serve_waiting_readers(self, !pushed, error);
}

static sw_status deliver_rest(writer *self, sw_error *error) {
    if (self->broken)
        return swi_stream_queue_end(&self->queue, error);
    sw_status status = swi_stream_packing_reserve(&self->packing, error);
    if (status == SW_OK) {
        swi_stream_packing_finish(&self->packing, self->steps, STEP_CLOSING);
        self->queue.open->reader_cost = 0;
        status = post(self, error);
    }
    sw_status ended = swi_stream_queue_end(&self->queue, status == SW_OK ? error : &(sw_error){0});
    bool delivered;
    TRY(serve_until(self,
                    (wait_condition){swi_stream_queue_is_delivered, self->options.timeout, true},
                    status == SW_OK ? ended : status, &delivered, error));
    if (!delivered)
        return FAIL(error, SW_E_TIMEOUT,
                    "timed out: steps are still queued, and for %g s the readers took none",
                    self->options.timeout);
    (void)serve_until(self, (wait_condition){swi_stream_queue_is_over, CLOSING_SECONDS, false},
                      SW_OK, &delivered, &(sw_error){0});
    return SW_OK;
}

static sw_status agree(writer *self, sw_round *round, sw_error *error) {
    const sw_error *own_failure = round->failure;
    sw_error failure;
    if (!own_failure && round->call == SW_CALL_END_STEP &&
        swi_stream_packing_reserve(&self->packing, &failure) != SW_OK)
        round->failure = &failure;
    sw_status status = sw_agreement_round(self->agreement, round, error);
    round->failure = own_failure;
    return status;
}

static sw_status writer_round(void *handle, sw_round *round, sw_error *error) {
    writer *self = handle;
    sw_status status = agree(self, round, error);
    if (status == SW_OK && round->call == SW_CALL_SYNC)
        return SW_OK;
    if (status == SW_OK)
        swi_stream_accept_attributes(&self->packing);
    if (status == SW_OK && round->call == SW_CALL_END_STEP) {
        status = queue_step(self, error);
        round->broken = self->broken = status != SW_OK;
    }
    swi_stream_packing_clear(&self->packing);
    /* A step that fails serves no reader, so released steps would keep their memory for good. */
    if (status == SW_E_MEMORY)
        (void)swi_stream_queue_shrink(&self->queue, &(sw_error){0});
    if (!round->closed || status == SW_E_COMM)
        return status;
    sw_status delivered = deliver_rest(self, status == SW_OK ? error : &(sw_error){0});
    return status == SW_OK ? delivered : status;
}

/* ---- Within a step ---- */

static sw_status writer_put(void *handle, const sw_engine_put *put, sw_error *error) {
    writer *self = handle;
    TRY(swi_stream_check_fits(&self->packing, put, error));
    TRY(sw_agreement_put(self->agreement, put, error));
    return swi_stream_pack_block(&self->packing, put, error);
}

static sw_status writer_attributes(void *handle, const sw_engine_attributes *update,
                                   sw_error *error) {
    return sw_agreement_attributes(((writer *)handle)->agreement, update, error);
}

static sw_status writer_flush(void *handle, sw_error *error) {
    return serve_waiting_readers(handle, false, error);
}

/* ---- Opening and freeing ---- */

static void writer_free(void *handle, bool alone) {
    writer *self = handle;
    sw_agreement_free(self->agreement, alone);
    swi_stream_packing_free(&self->packing);
    swi_stream_queue_free(&self->queue, alone);
    charged_free(self);
}

/* The readers are met last, so that none is left with a writer that then fails to open. */
static sw_status start(writer *self, sw_engine_setup *setup, sw_error *error) {
    const stream_options *options = &self->options;
    self->comm = setup->comm;
    TRY(sw_agreement_open(setup, &self->agreement, error));
    swi_stream_packing_start(&self->packing, &self->queue, options, self->agreement);

    sw_link *link;
    uint64_t their_queue_size;
    TRY(swi_stream_meet_readers(setup, options, &link, &their_queue_size, error));
    self->queue.size_limit = options->queue_size;
    self->queue.reader_limit = least(options->queue_size, their_queue_size);
    self->queue.step_limit = options->queue_steps;
    sw_status status =
        sw_agree(self->comm, swi_stream_queue_start(&self->queue, link, error), error);
    if (status != SW_OK)
        (void)swi_stream_queue_end(&self->queue, &(sw_error){0});
    return status;
}

static sw_status writer_open(sw_engine_setup *setup, void **handle, sw_error *error) {
    writer *self = charged_new(sizeof *self, SW_MEMORY_STEP_METADATA, error);
    sw_status status =
        self ? swi_stream_read_options(setup->settings, &self->options, error) : SW_E_MEMORY;
    status = sw_agree(setup->comm, status, error);
    if (status == SW_OK && self)
        status = start(self, setup, error);
    if (status == SW_OK)
        *handle = self;
    else if (self)
        writer_free(self, false);
    return status;
}

static const sw_writer_ops writer_ops = {
    SW_SIZED(sw_writer_ops), .open = writer_open,
    .put = writer_put,       .attributes = writer_attributes,
    .flush = writer_flush,   .round = writer_round,
    .free = writer_free,
};

/* A step must fit in the buffer, so that keeps its size. Nothing is stored that could be synced. */
static void fit_settings(const sw_settings *asked, sw_settings *settings) {
    settings->buffer_size = asked->buffer_size;
    settings->sync = SW_SYNC_NONE;
}

const sw_engine swi_stream_engine = {
    .abi = SW_ENGINE_ABI,
    .capabilities = SW_CAN_FOLLOW | SW_CAN_NAME,
    .name = STREAM_ENGINE,
    .writer = &writer_ops,
    .reader = &swi_stream_reader_ops,
    .keys = (const char *const[]){"aggregators", "buffer_size", NULL},
    .fit_settings = fit_settings,
    .recognise = swi_recognise_contact,
    .remove_stale = swi_remove_stale_contact,
};
