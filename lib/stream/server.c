#include "stream/server.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* What peers may take before they have proved the secret. One stranger too many pushes the oldest
 * out. Those that have knocked are most likely readers, so further callers wait for them. */
#define MOST_STRANGERS 64
#define MOST_KNOCKED 64
#define SECONDS_TO_PROVE 5.0

#define ACCEPTS_IN_A_PASS 16
#define SECONDS_BETWEEN_CHECKS 1.0
#define SECONDS_AFTER_SHORTAGE 0.05

/* Waking the thread costs more than a small step does. So while steps come less than HURRY apart,
 * it collects them for NAP at a time. */
#define HURRY 50e-6
#define NAP 150e-6

enum {
    ALARM,
    LISTENER,
    FIRST_PEER
};

static size_t peer_count(const swi_server *self) {
    return self->peers.size / sizeof(swi_peer);
}

static swi_peer *peer_at(const swi_server *self, size_t index) {
    return (swi_peer *)self->peers.data + index;
}

static struct timespec as_timespec(double seconds) {
    return (struct timespec){(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
}

/* ---- The thread ---- */

/* Takes out the peers that have been closed, and keeps the others in the order of their coming. */
static void remove_closed(swi_server *self) {
    size_t kept = 0;
    memset(self->with_standing, 0, sizeof self->with_standing);
    for (size_t i = 0; i < peer_count(self); i++) {
        const swi_peer *peer = peer_at(self, i);
        if (!swi_link_is_open(&peer->link))
            continue;
        self->with_standing[peer->standing]++;
        if (kept++ != i)
            *peer_at(self, kept - 1) = *peer;
    }
    self->peers.size = kept * sizeof(swi_peer);
}

/* Ends the oldest stranger's link, if there is one. */
static bool evict(swi_server *self) {
    for (size_t i = 0; i < peer_count(self); i++)
        if (peer_at(self, i)->standing == SWI_STRANGER) {
            swi_peer_close(&self->host, peer_at(self, i));
            remove_closed(self);
            return true;
        }
    return false;
}

static bool has_room_for_peer(swi_server *self) {
    self->peers.failed = self->polled.failed = false;
    return swi_bytes_reserve(&self->peers, sizeof(swi_peer)) &&
           swi_bytes_reserve(&self->polled,
                             (FIRST_PEER + peer_count(self) + 1) * sizeof(struct pollfd));
}

static void accept_peers(swi_server *self, double now) {
    for (int i = 0; i < ACCEPTS_IN_A_PASS; i++) {
        swi_peer peer = {.since = now};
        int cause = has_room_for_peer(self) ? swi_link_accept(&self->listener, &peer.link) : ENOMEM;
        bool is_shortage =
            cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == ENOBUFS;
        if (is_shortage && !evict(self))
            self->deaf_until = now + SECONDS_AFTER_SHORTAGE;
        if (cause != 0)
            return;
        if (!swi_peer_receive(&self->host, &peer)) {
            swi_peer_close(&self->host, &peer);
            continue;
        }
        swi_add(&self->peers, &peer, sizeof peer);
        self->with_standing[peer.standing]++;
        if (self->with_standing[SWI_STRANGER] > MOST_STRANGERS)
            evict(self);
    }
}

static bool is_overdue(const swi_peer *peer, double now) {
    return peer->standing == SWI_PROVED ? swi_link_is_lost(&peer->link)
                                        : now - peer->since > SECONDS_TO_PROVE;
}

static void serve(swi_server *self, const struct pollfd *polled) {
    double now = swi_now();
    bool checks = now - self->checked_at >= SECONDS_BETWEEN_CHECKS;
    if (checks)
        self->checked_at = now;
    if (polled[ALARM].revents)
        (void)eventfd_read(self->alarm, &(eventfd_t){0});
    for (size_t i = 0; i < peer_count(self); i++) {
        swi_peer *peer = peer_at(self, i);
        short events = polled[FIRST_PEER + i].revents;
        peer->is_full &= !(events & POLLOUT);
        if ((events & ~POLLOUT && !swi_peer_receive(&self->host, peer)) ||
            (checks && is_overdue(peer, now)))
            swi_peer_close(&self->host, peer);
    }
    /* After all have been heard, since one's message may complete the group of another. */
    for (size_t i = 0; i < peer_count(self); i++) {
        swi_peer *peer = peer_at(self, i);
        if (swi_link_is_open(&peer->link) && !peer->is_full && !swi_peer_send(&self->host, peer))
            swi_peer_close(&self->host, peer);
    }
    bool has_callers = polled[LISTENER].revents;
    remove_closed(self);
    if (has_callers)
        accept_peers(self, now);
}

/* Fills the list to poll. Returns how long to wait, and sets whether a new step would matter. */
static double prepare_poll(swi_server *self, bool *expects_steps) {
    struct pollfd *polled = (struct pollfd *)self->polled.data;
    bool is_deaf = self->with_standing[SWI_HAS_KNOCKED] >= MOST_KNOCKED ||
                   (self->deaf_until > 0 && swi_now() < self->deaf_until);
    double seconds = is_deaf ? SECONDS_AFTER_SHORTAGE : SECONDS_BETWEEN_CHECKS;
    polled[ALARM] = (struct pollfd){self->alarm, POLLIN, 0};
    polled[LISTENER] = (struct pollfd){is_deaf ? -1 : self->listener.fd, POLLIN, 0};
    *expects_steps = false;
    for (size_t i = 0; i < peer_count(self); i++) {
        const swi_peer *peer = peer_at(self, i);
        polled[FIRST_PEER + i] =
            (struct pollfd){peer->link.fd, peer->is_full ? POLLIN | POLLOUT : POLLIN, 0};
        *expects_steps |= (peer->member && !peer->is_full) || peer->request.kind;
        seconds = peer->has_more ? 0 : seconds;
    }
    return seconds;
}

/* A step that was announced during a pass may have come too late for some peer's turn in it. */
static void *run(void *context) {
    swi_server *self = context;
    swi_step_queue *queue = self->host.queue;
    uint64_t calls = 0;
    for (double seen = 0;;) {
        bool expects_steps;
        double seconds = prepare_poll(self, &expects_steps);
        (void)pthread_mutex_lock(&queue->lock);
        if (self->host.rank == 0)
            swi_audience_settle(&self->host.audience);
        self->answered = calls;
        calls = self->calls;
        self->expects_steps = expects_steps;
        self->naps = expects_steps && self->is_hurried;
        self->is_hurried = false;
        if (self->naps || (expects_steps && self->announced_at != seen))
            seconds = fmin(seconds, self->naps ? NAP : 0);
        bool stops = self->stops;
        (void)pthread_cond_broadcast(&queue->served);
        (void)pthread_mutex_unlock(&queue->lock);
        if (stops)
            break;
        struct pollfd *polled = (struct pollfd *)self->polled.data;
        struct timespec span = as_timespec(calls == self->answered ? seconds : 0);
        if (ppoll(polled, FIRST_PEER + peer_count(self), &span, NULL) < 0)
            swi_sleep(SECONDS_AFTER_SHORTAGE);
        (void)pthread_mutex_lock(&queue->lock);
        self->expects_steps = false;
        seen = self->announced_at;
        (void)pthread_mutex_unlock(&queue->lock);
        serve(self, polled);
    }
    swi_link_close(&self->listener);
    for (size_t i = 0; i < peer_count(self); i++)
        swi_peer_close(&self->host, peer_at(self, i));
    return NULL;
}

/* ---- The program's side ---- */

static void wake(swi_server *self) {
    self->expects_steps = false;
    (void)eventfd_write(self->alarm, 1);
}

sw_status swi_server_start(swi_server *server, const char *interface, swi_address *address,
                           sw_error *error) {
    if ((server->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
        return sw_fail(error, SW_E_IO, errno, "eventfd failed");
    sw_add_to_counter(SW_COUNT_DESCRIPTORS, 1);
    SW_TRY(swi_link_listen(interface, &server->listener, address, error));
    SWI_SCOPE((swi_scope){0});
    if (!has_room_for_peer(server))
        return SW_NO_MEMORY(error);
    SW_TRY(swi_thread_start(&server->thread, 0, run, server, error));
    server->has_thread = true;
    return SW_OK;
}

void swi_server_stop(swi_server *server) {
    if (server->has_thread) {
        (void)pthread_mutex_lock(&server->host.queue->lock);
        server->stops = true;
        wake(server);
        (void)pthread_mutex_unlock(&server->host.queue->lock);
        (void)pthread_join(server->thread, NULL);
    }
    swi_link_close(&server->listener);
    if (server->alarm >= 0)
        (void)close(server->alarm);
    swi_bytes_free(&server->peers);
    swi_bytes_free(&server->polled);
}

void swi_server_announce(swi_server *server) {
    double now = swi_now();
    server->is_hurried = now - server->announced_at < HURRY;
    if (server->expects_steps && !(server->naps && server->is_hurried)) {
        wake(server);
        now = swi_now();
    }
    server->announced_at = now;
}

bool swi_server_await(swi_server *server, double deadline) {
    swi_step_queue *queue = server->host.queue;
    double start = swi_now();
    if (start >= deadline)
        return false;
    if (server->naps && server->expects_steps && server->is_hurried)
        wake(server);
    struct timespec until = as_timespec(fmin(deadline, start + SECONDS_BETWEEN_CHECKS));
    (void)pthread_cond_clockwait(&queue->served, &queue->lock, CLOCK_MONOTONIC, &until);
    swi_count_since(SW_COUNT_WAIT_NANOSECONDS, start);
    return true;
}

void swi_server_catch_up(swi_server *server) {
    uint64_t call = ++server->calls;
    wake(server);
    while (server->answered < call)
        swi_server_await(server, INFINITY);
}
