/* One writer rank's queue of packed steps. A step stays in it from when it is sent until every
 * reader has released it. Nothing here waits, or talks to other writer ranks. */
#ifndef STREAM_QUEUE_H
#define STREAM_QUEUE_H

#include "protocol.h"

typedef struct stream_packed_step {
    sw_charge charge;
    buffer bytes;
    stream_step_kind kind;
    size_t first_sent;    /* the offset of the header that it is sent from */
    uint64_t reader_cost; /* of the whole step, on each reader */

    /* Only the queue uses the rest. */
    struct stream_packed_step *next;
    buffer transfers; /* for each reader: one for each piece, and one for a pulled byte range */
    size_t slots;     /* for one reader */
    int holders;      /* readers that have not released it */
} stream_packed_step;

/* What a writer knows of one reader rank. */
typedef struct stream_peer {
    stream_packed_step *packed; /* the oldest that it has not released, or NULL */
    bool has_begun;             /* it has sent its first request, which releases nothing */
    bool waiting; /* it is at work on that step now, or will be as soon as there is one */
    bool silent;  /* it said that it waits, but has done nothing for a while */
    bool closed;
} stream_peer;

typedef struct stream_queue {
    sw_link *link;
    buffer memory; /* of the peers */
    stream_peer *peers;
    int open_peers;
    uint64_t size_limit, reader_limit, step_limit;

    stream_packed_step *open; /* the step that is being packed, or NULL before any is reserved */
    stream_packed_step *first, *last;
    uint64_t steps, cost, reader_cost; /* totals of the queued steps */
    bool ended;                        /* the last message is sent */

    stream_packed_step *still_sending; /* released, but a send to a closed reader has not ended */
    stream_packed_step *spares;        /* kept for their memory, within size_limit */
    uint64_t spare_cost;
} stream_queue;

/* Takes over the link, also on failure. */
sw_status swi_stream_queue_start(stream_queue *queue, sw_link *link, sw_error *error);

/* What `size` bytes take on the reader that they are sent to, with MPI's own share. */
uint64_t swi_stream_message_cost(uint64_t size);

/* Allocates all that an open step of `size` bytes takes, if need be by freeing released steps. */
sw_status swi_stream_queue_reserve(stream_queue *queue, uint64_t size, sw_error *error);

/* Makes the open step ready to post. It must be within what was reserved. */
void swi_stream_queue_prepare(const stream_queue *queue);

/* Whether the prepared step fits. An empty queue has room for anything. */
bool swi_stream_queue_has_room(const stream_queue *queue);

/* Starts sending the prepared step, which joins the queue also on failure. */
sw_status swi_stream_queue_post(stream_queue *queue, sw_error *error);

/* Answers the readers' requests and keeps transfers going. Sets *moved if anything happened. */
sw_status swi_stream_queue_serve(stream_queue *queue, bool *moved, sw_error *error);

/* Frees the steps that readers have released, an empty open step, and all spare memory. */
sw_status swi_stream_queue_shrink(stream_queue *queue, sw_error *error);

/* As of the last serve: whether no waiting reader needs this rank. */
bool swi_stream_queue_is_idle(const stream_queue *queue);

/* Assumes that the readers are busy elsewhere, until they are heard from again. */
void swi_stream_queue_stop_expecting(stream_queue *queue);

/* Tells the readers that no step will follow. */
sw_status swi_stream_queue_end(stream_queue *queue, sw_error *error);

/* As of the last serve: whether the readers have all that they can ask of this rank. */
bool swi_stream_queue_is_delivered(const stream_queue *queue);

/* As of the last serve: whether all readers have closed, and MPI is done with every step. */
bool swi_stream_queue_is_over(const stream_queue *queue);

/* With `alone`, it makes no call to MPI. Memory that MPI may still read is not freed. */
void swi_stream_queue_free(stream_queue *queue, bool alone);

#endif
