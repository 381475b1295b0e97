/* What the two sides of a stream say to each other.
 *
 * For each step, every writer rank sends every reader rank one parcel, in pieces. A pushed parcel
 * holds the rank's data. A pulled one leaves that out, and readers ask for the stretches that they
 * need. Before it takes a parcel, a reader sends each writer an empty note, which releases the
 * parcel before.
 *
 * A writer's last message is an empty one with TAG_PARCEL, and a reader's is NOTE_BYE. A rank that
 * has not had all of those leaves the link unfreed, or MPI could hand a late message to a later
 * communicator of the program. */
#ifndef STREAM_PROTOCOL_H
#define STREAM_PROTOCOL_H

#include <math.h>
#include <sched.h>

#include "base/meter.h"
#include "os/os.h"

#define STREAM_VERSION "1"
#define PIECE_SIZE SWI_MIB

/* How long a side that is closing waits for the other to take note, only to free all it holds. */
#define PARTING_SECONDS 0.25

enum {
    TAG_PARCEL,
    TAG_STRETCH,  /* the answer to NOTE_PULL */
    NOTE_WAITING, /* the reader stays until the next parcel comes */
    NOTE_LOOKING, /* it may not stay */
    NOTE_PULL,    /* a stream_pull */
    NOTE_BYE
};

typedef enum stream_parcel_kind {
    PARCEL_PUSHED,
    PARCEL_PULLED,
    PARCEL_CLOSING
} stream_parcel_kind;

/* A writer holds a parcel as: head, data, the head again, index, table, attributes. It sends from
 * the first head on to push, and from the second otherwise. Only rank 0 has the last two parts.
 *
 * index       for each block, as put: blobs of the name and of its place, range and box
 * table       for each variable, by name: blobs of the name with a NUL, description and attributes
 * attributes  the dataset's, if they differ from those last sent
 *
 * A block's data is its elements. For strings it is where each starts and the last ends, as
 * uint64_t, and then their text. */
typedef struct stream_head {
    uint64_t step; /* in a closing parcel, the number of steps */
    uint64_t size; /* of what is sent */
    uint64_t index_size, table_size, attributes_size;
    uint32_t kind, has_attributes;
} stream_head;

/* Bytes of the parcel that the reader holds. */
typedef struct stream_pull {
    uint64_t offset, size;
} stream_pull;

/* ---- Waiting ---- */

/* MPI has no wait with a timeout, so both sides poll: at full speed while things move, since many
 * transports move data only inside a call, and with growing sleeps once they do not. */
typedef struct stream_pace {
    double moved_at, quiet; /* quiet: the seconds since then */
    bool urgent;            /* data is on its way, so sleeping would slow it down */
} stream_pace;

#define YIELD_SECONDS 0.00005
#define SPIN_SECONDS 0.002
#define URGENT_SPIN_SECONDS 0.2
#define LONGEST_SLEEP 0.001

static inline stream_pace stream_pace_start(void) {
    return (stream_pace){.moved_at = swi_now()};
}

static inline void stream_rest(stream_pace *pace, bool moved) {
    if (!moved) {
        /* The other side may be waiting for this very processor. */
        if (pace->quiet > YIELD_SECONDS)
            (void)sched_yield();
        swi_count_since(SW_COUNT_WAIT_NANOSECONDS, pace->moved_at + pace->quiet);
        if (pace->quiet > (pace->urgent ? URGENT_SPIN_SECONDS : SPIN_SECONDS))
            swi_sleep(fmin(pace->quiet / 32, LONGEST_SLEEP)); /* which counts itself */
    }
    double now = swi_now();
    if (moved)
        pace->moved_at = now;
    pace->quiet = now - pace->moved_at;
}

#endif
