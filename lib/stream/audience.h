/* Who reads a stream, and which frame each gets next. Only rank 0's serving thread has this, and it
 * holds the queue's lock for every call.
 *
 * A member is one reader rank, and a group is those that opened together. Members do not talk to
 * each other. So wherever there is a choice of steps, it is made here once for the group, as a
 * pick, and all its members get the same. */
#ifndef SWI_AUDIENCE_H
#define SWI_AUDIENCE_H

#include <sys/queue.h>

#include "stream/queue.h"

typedef struct swi_member swi_member;

/* All zero but `queue` and `seed` is empty. */
typedef struct swi_audience {
    swi_step_queue *queue;
    uint64_t seed;
    LIST_HEAD(, swi_reader_group) groups;
    uint64_t dealt; /* where each step goes to one group: the first that has gone to none */
    uint64_t deals;
} swi_audience;

/* Takes in a message. *member is NULL until one has joined. False means that the link must end. */
bool swi_audience_hear(swi_audience *audience, swi_member **member, swi_message message);

/* Adds what the member is to get, until `out` has `most` bytes. False is as above. */
bool swi_audience_tell(swi_audience *audience, swi_member *member, swi_bytes *out, size_t most);

void swi_audience_leave(swi_audience *audience, swi_member *member);

/* Deals out new steps, tells the queue which ones are needed, and drops the others. */
void swi_audience_settle(swi_audience *audience);

#endif
