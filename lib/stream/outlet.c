#include "stream/outlet.h"

#include <inttypes.h>
#include <math.h>

#include "native/format/header.h"
#include "net/comm.h"

/* How long a close waits for readers that it is prepared to leave behind. */
#define GRACE 1.0

#define SECONDS_BETWEEN_ASKS 0.1

static bool (*_Atomic interrupt_check)(void);

void sw_set_interrupt_check(bool (*check)(void)) {
    interrupt_check = check;
}

/* The check may have to wait for an interpreter, so it is made seldom, and without the lock. */
static sw_status check_interrupt(swi_outlet *self, sw_error *error) {
    bool (*check)(void) = interrupt_check;
    if (!check || swi_now() - self->asked_at < SECONDS_BETWEEN_ASKS)
        return SW_OK;
    self->asked_at = swi_now();
    (void)pthread_mutex_unlock(&self->queue.lock);
    bool is_interrupted = check();
    (void)pthread_mutex_lock(&self->queue.lock);
    return is_interrupted ? SW_FAIL(error, SW_E_TIMEOUT, "the wait for readers was interrupted")
                          : SW_OK;
}

sw_status swi_outlet_new(const sw_engine_setup *setup, swi_outlet **outlet, sw_error *error) {
    swi_outlet *self = *outlet = swi_allocate_zeroed(1, sizeof *self);
    if (!self)
        return SW_NO_MEMORY(error);
    self->generation = swi_fork_generation();
    self->path = setup->path;
    self->server.alarm = -1;
    self->server.host = (swi_host){
        .rank = (uint64_t)setup->comm->rank, .queue = &self->queue, .audience.queue = &self->queue};
    SW_TRY(swi_step_queue_init(&self->queue, &self->options, error));
    SW_TRY(swi_stream_read_options(setup->settings, &self->options, error));
    return swi_proof_init(error);
}

/* ---- Opening ---- */

static sw_status gather_addresses(sw_comm *comm, const swi_address *own, swi_contact *contact,
                                  sw_error *error) {
    if (comm->rank > 0)
        return comm->send(comm, 0, own, sizeof *own, false, error);
    swi_add(&contact->addresses, own, sizeof *own);
    for (int rank = 1; rank < comm->size; rank++) {
        swi_address address;
        SW_TRY(comm->receive(comm, rank, &address, sizeof address, &(size_t){0}, error));
        swi_add(&contact->addresses, &address, sizeof address);
    }
    return swi_bytes_check(&contact->addresses, error);
}

static sw_status await_readers(swi_outlet *self, double timeout, sw_error *error) {
    SWI_LOCKED(&self->queue.lock);
    double deadline = swi_now() + timeout;
    uint64_t wanted = self->options.readers;
    while (self->queue.joined < wanted && swi_server_await(&self->server, deadline))
        SW_TRY(check_interrupt(self, error));
    if (self->queue.joined >= wanted)
        return SW_OK;
    if (self->queue.joined == 0)
        return SW_FAIL(error, SW_E_TIMEOUT,
                       "timed out: no reader opened the stream in %g s. With \"readers\": 0 in "
                       "engine_options, a writer waits for none",
                       timeout);
    return SW_FAIL(error, SW_E_TIMEOUT,
                   "timed out: only %" PRIu64 " of %" PRIu64 " readers opened the stream in %g s",
                   self->queue.joined, wanted, timeout);
}

sw_status swi_outlet_open(swi_outlet *outlet, const sw_engine_setup *setup, sw_error *error) {
    SWI_AUTO(swi_contact_free) swi_contact contact = {0};
    sw_comm *comm = setup->comm;
    swi_host *host = &outlet->server.host;
    swi_address own = {0};
    swi_random_token(&contact.secret);
    host->audience.seed = swi_seed_of((swi_uuid){{swi_random(), swi_random()}});
    SW_TRY(comm->broadcast(comm, 0, &contact.secret, sizeof contact.secret, error));
    SW_TRY(comm->broadcast(comm, 0, &host->audience.seed, sizeof host->audience.seed, error));
    host->secret = contact.secret;
    SW_TRY(sw_agree(comm, swi_server_start(&outlet->server, outlet->options.interface, &own, error),
                    error));
    outlet->root = own;
    SW_TRY(comm->broadcast(comm, 0, &outlet->root, sizeof outlet->root, error));
    sw_status status = gather_addresses(comm, &own, &contact, error);
    if (status == SW_OK && comm->rank == 0)
        status = swi_contact_publish(setup->path, &contact, outlet->options.admits_group,
                                     &outlet->contact, error);
    if (status == SW_OK && comm->rank == 0)
        status = await_readers(
            outlet, setup->timeout > 0 ? setup->timeout : outlet->options.timeout, error);
    /* Before any rank returns, in case it opens the path again at once. */
    if (status != SW_OK)
        swi_contact_withdraw(setup->path, &outlet->contact);
    return sw_agree(comm, status, error);
}

/* ---- Waiting for readers ---- */

/* All zero is the start of a wait. */
typedef struct patience {
    uint64_t needed;
    double since;
} patience;

/* Waits for the serving thread. Returns false once no step has been released for so many seconds.
 */
static bool await_release(swi_outlet *self, patience *state, double seconds) {
    if (state->since == 0 || state->needed != self->queue.needed)
        *state = (patience){self->queue.needed, swi_now()};
    return swi_server_await(&self->server, state->since + seconds);
}

sw_status swi_outlet_make_room(swi_outlet *outlet, uint64_t weight, bool *discards,
                               sw_error *error) {
    const swi_stream_options *options = &outlet->options;
    *discards = false;
    if (swi_make_room(&outlet->queue, weight))
        return SW_OK;
    /* A release that has already arrived must count. */
    swi_server_catch_up(&outlet->server);
    for (patience state = {0}; !swi_make_room(&outlet->queue, weight);) {
        if ((*discards = options->discards))
            break;
        if (!await_release(outlet, &state, options->timeout))
            return SW_FAIL(error, SW_E_TIMEOUT,
                           "timed out: the queue is full, and for %g s the readers released no "
                           "step. Raise the timeout in engine_options, or set queue_full to "
                           "\"discard\"",
                           options->timeout);
        SW_TRY(check_interrupt(outlet, error));
    }
    return SW_OK;
}

/* A reader that has only the last step left may be waiting for the writer's program, as in a
 * barrier. And a writer that discards steps does not wait for readers. */
static bool may_leave_readers(const swi_outlet *self) {
    const swi_queued *newest = swi_newest_queued(&self->queue);
    return self->options.discards || !newest || self->queue.needed >= newest->head.step;
}

static sw_status await_end(swi_outlet *self, sw_error *error) {
    SWI_LOCKED(&self->queue.lock);
    double timeout = self->options.timeout;
    swi_server_catch_up(&self->server);
    for (patience state = {0}; self->queue.members > 0;) {
        bool may_leave = may_leave_readers(self);
        if (await_release(self, &state, may_leave ? fmin(GRACE, timeout) : timeout)) {
            SW_TRY(check_interrupt(self, error));
            continue;
        }
        self->lingers = may_leave;
        return may_leave ? SW_OK
                         : SW_FAIL(error, SW_E_TIMEOUT,
                                   "timed out: steps are still queued, and for %g s the readers "
                                   "took none",
                                   timeout);
    }
    return SW_OK;
}

sw_status swi_outlet_close(swi_outlet *outlet, sw_comm *comm, sw_error *error) {
    SW_TRY(sw_agree(comm, comm->rank == 0 ? await_end(outlet, error) : SW_OK, error));
    return comm->broadcast(comm, 0, &outlet->lingers, sizeof outlet->lingers, error);
}

/* ---- Freeing ---- */

static struct {
    pthread_mutex_t lock;
    pthread_cond_t ended;
    _Atomic unsigned generation; /* of the process that the rest is true of */
    size_t count;
} lingering = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

static void count_lingering(size_t change) {
    SWI_LOCKED(&lingering.lock);
    if (lingering.generation != swi_fork_generation())
        lingering.count = 0;
    lingering.generation = swi_fork_generation();
    lingering.count += change;
    (void)pthread_cond_broadcast(&lingering.ended);
}

__attribute__((destructor)) static void await_lingering(void) {
    if (lingering.generation != swi_fork_generation())
        return;
    SWI_LOCKED(&lingering.lock);
    while (lingering.count > 0)
        (void)pthread_cond_wait(&lingering.ended, &lingering.lock);
}

static void destroy(swi_outlet *self) {
    swi_server_stop(&self->server);
    swi_step_queue_free(&self->queue);
    swi_free(self);
}

/* MPI may have ended, so the other ranks learn that rank 0 is done from the end of a link to it. */
static void *linger(void *context) {
    swi_outlet *self = context;
    const swi_host *host = &self->server.host;
    double timeout = self->options.timeout;
    if (host->rank == 0) {
        SWI_LOCKED(&self->queue.lock);
        for (patience state = {0}; self->queue.members > 0 && await_release(self, &state, timeout);)
            continue;
    } else {
        SWI_AUTO(swi_link_close) swi_link link = {0};
        sw_error ignored;
        if (swi_call_writer(&host->secret, 0, &self->root, timeout, &link, &ignored) == SW_OK)
            (void)swi_link_await(&link, INFINITY, &ignored);
    }
    destroy(self);
    count_lingering((size_t)-1);
    return NULL;
}

void swi_outlet_free(swi_outlet *outlet) {
    pthread_t thread;
    if (!outlet)
        return;
    /* A fork may have caught the serving thread in the middle of a change. */
    if (outlet->generation != swi_fork_generation()) {
        sw_lock_release(&outlet->contact);
        return;
    }
    swi_contact_withdraw(outlet->path, &outlet->contact);
    if (!outlet->lingers) {
        destroy(outlet);
        return;
    }
    count_lingering(1);
    if (swi_thread_start(&thread, 0, linger, outlet, &(sw_error){0}) == SW_OK)
        (void)pthread_detach(thread);
    else
        (void)linger(outlet);
}
