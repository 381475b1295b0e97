/* What the two sides of a stream say to each other.
 *
 * Each writer rank packs its part of a step into one buffer, a packed step, and sends that to every
 * reader rank in pieces. A pushed step holds the rank's data. A pulled step leaves the data out,
 * and readers ask for the bytes that they need. Before a reader receives a step, it sends each
 * writer an empty request, which also releases the step before.
 *
 * A writer's last message is an empty one with TAG_STEP, and a reader's has TAG_CLOSING. A rank
 * that has not had all of those leaves the link unfreed, or MPI could hand a late message to a
 * later communicator of the program. */
#ifndef STREAM_PROTOCOL_H
#define STREAM_PROTOCOL_H

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../common/buffer.h"
#include "backoff.h"

#define STREAM_VERSION "3"
#define PIECE_SIZE MIB

/* How long a side that is closing waits for the other to notice, so that it can free all memory. */
#define CLOSING_SECONDS 0.25

enum {
    TAG_STEP,
    TAG_PULLED_BYTES, /* the answer to TAG_PULL */
    TAG_WAITING,      /* a request for the next step, for which the reader waits */
    TAG_POLLING,      /* the same, from a reader that may not wait */
    TAG_PULL,         /* a request for data, as a stream_pull */
    TAG_CLOSING
};

typedef enum stream_step_kind {
    STEP_PUSHED,
    STEP_PULLED,
    STEP_CLOSING
} stream_step_kind;

/* A writer holds a packed step as: header, data, the header again, index, table, attributes. It
 * sends from the first header on to push, and from the second otherwise. The last three parts are
 * as in records.h and common/changes.h, and only rank 0 has the last two.
 *
 * index       each block, as put
 * table       each variable, by name
 * attributes  the dataset's, if they differ from those last sent
 *
 * A block's data is its elements. For strings it is where each starts and the last ends, as
 * uint64_t, and then their text. */
typedef struct stream_header {
    uint64_t step; /* with STEP_CLOSING, the number of steps */
    uint64_t size; /* of all that is sent */
    uint64_t index_size, table_size, attributes_size;
    uint32_t kind, has_attributes;
} stream_header;

/* A range of bytes in the step that the reader holds. */
typedef struct stream_pull {
    uint64_t offset, size;
} stream_pull;

static inline uint64_t stream_pieces_in(uint64_t size) {
    return (size + PIECE_SIZE - 1) / PIECE_SIZE;
}

/* buffer_reserve for a packed step. A large one asks for huge pages: with small ones, faulting them
 * in and pinning them for MPI costs about as much as a copy. */
static inline sw_status stream_reserve(buffer *bytes, size_t size, sw_error *error) {
    size_t before = bytes->capacity;
    TRY(buffer_reserve(bytes, size, error));
    if (bytes->capacity == before || bytes->capacity < 4 * MIB)
        return SW_OK;
    /* All of malloc's mapping, since one that is split in two could no longer grow in place. */
    size_t lead = (uintptr_t)bytes->data % (size_t)sysconf(_SC_PAGESIZE);
    (void)madvise(bytes->data - lead, lead + malloc_usable_size(bytes->data), MADV_HUGEPAGE);
    return SW_OK;
}

/* Receives a message that a probe has found, and that is too short to need its sender again. */
static inline sw_status stream_receive_found(sw_link *link, const sw_envelope *found, void *data,
                                             size_t capacity, sw_error *error) {
    sw_transfer transfer;
    TRY(link->receive(link, found->from, found->tag, data, capacity, &transfer, error));
    while (transfer)
        TRY(link->test(link, &transfer, error));
    return SW_OK;
}

#endif
