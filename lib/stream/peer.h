/* One link as a writer rank's serving thread sees it. Nothing here waits for the other end. */
#ifndef SWI_PEER_H
#define SWI_PEER_H

#include "stream/audience.h"
#include "stream/proof.h"

/* What the peers of one rank share. */
typedef struct swi_host {
    swi_token secret;
    uint64_t rank;
    swi_step_queue *queue;
    swi_audience audience; /* empty except on rank 0 */
} swi_host;

typedef enum swi_standing {
    SWI_STRANGER,
    SWI_HAS_KNOCKED,
    SWI_PROVED
} swi_standing;

/* All zero but `link` and `since` is a new one. */
typedef struct swi_peer {
    swi_link link;
    double since;
    swi_standing standing;
    swi_token expected;
    char in[8 * sizeof(swi_message)];
    size_t received;

    swi_bytes out;
    size_t sent;
    bool is_full;  /* the link takes no more for now */
    bool has_more; /* it had to stop, to give the others their turn */

    swi_member *member;  /* if it has joined */
    swi_message request; /* a read that waits for its step, unless its kind is 0 */
    swi_range answer;    /* what is left to send of the shard */
} swi_peer;

/* These take the queue's lock when they need it. False means that the link must end. */
bool swi_peer_receive(swi_host *host, swi_peer *peer);
bool swi_peer_send(swi_host *host, swi_peer *peer);

void swi_peer_close(swi_host *host, swi_peer *peer);

#endif
