/* The thread of a writer rank that serves all its links, while the program does what it likes. It
 * calls no MPI, waits for no peer, and its memory does not count against the writer's limit, so no
 * peer can make a step fail. */
#ifndef SWI_SERVER_H
#define SWI_SERVER_H

#include "stream/peer.h"

/* The caller sets `host`, makes `alarm` -1, and zeroes the rest. */
typedef struct swi_server {
    swi_host host;
    swi_link listener;
    int alarm; /* a descriptor that wakes the thread */
    pthread_t thread;
    bool has_thread;

    /* These are under the queue's lock. */
    uint64_t calls, answered; /* a pass answers the calls that came before it */
    bool stops;
    bool expects_steps; /* it sleeps, and some peer is waiting for the next step */
    bool naps;          /* and it will wake soon by itself */
    bool is_hurried;    /* the last step came right after the one before */
    double announced_at;

    /* These are the thread's own. */
    swi_bytes peers, polled;
    size_t with_standing[SWI_PROVED + 1]; /* how many peers */
    double deaf_until, checked_at;
} swi_server;

/* Stop it also after a failure. That ends all links at once. */
sw_status swi_server_start(swi_server *server, const char *interface, swi_address *address,
                           sw_error *error);
void swi_server_stop(swi_server *server);

/* The rest need the queue's lock. This one tells the thread that the queue has changed. */
void swi_server_announce(swi_server *server);

/* Waits until the thread has dealt with all that had come by now. */
void swi_server_catch_up(swi_server *server);

/* Waits until the thread has done anything, or the deadline has passed. Returns false then. */
bool swi_server_await(swi_server *server, double deadline);

#endif
