/* A writer rank's side towards its readers: the queue, the thread that serves it, and on rank 0 the
 * contact file. */
#ifndef SWI_OUTLET_H
#define SWI_OUTLET_H

#include "stream/contact.h"
#include "stream/server.h"

typedef struct swi_outlet {
    swi_stream_options options;
    swi_step_queue queue;
    swi_server server;
    unsigned generation; /* a forked child has neither the thread nor the links */
    swi_address root;    /* rank 0's */
    const char *path;
    sw_lock contact;
    bool lingers;    /* readers may need it after the close */
    double asked_at; /* whether the program has been interrupted */
} swi_outlet;

/* Local. Free it also after a failure. */
sw_status swi_outlet_new(const sw_engine_setup *setup, swi_outlet **outlet, sw_error *error);

/* Collective. Publishes the stream, and waits for its first readers. */
sw_status swi_outlet_open(swi_outlet *outlet, const sw_engine_setup *setup, sw_error *error);

/* On rank 0, with the queue's lock. Makes room for a step by the queue's policy, or tells that it
 * is to be discarded. */
sw_status swi_outlet_make_room(swi_outlet *outlet, uint64_t weight, bool *discards,
                               sw_error *error);

/* Collective, once rank 0's queue has its end. Waits for the readers. */
sw_status swi_outlet_close(swi_outlet *outlet, sw_comm *comm, sw_error *error);

/* If it lingers, a thread frees it later, and the process waits for that as it exits. Accepts NULL.
 */
void swi_outlet_free(swi_outlet *outlet);

#endif
