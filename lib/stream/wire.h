/* What a stream's two sides send each other once a link is proved (proof.h).
 *
 * A step is a piece of the native format: a shard on each writer rank, and on rank 0 its table and
 * record. Offsets in a shard run on from step to step. Attribute records, to which later steps
 * refer too, are in a log that starts afresh now and then. The log and the table together stand for
 * the catalog.
 *
 * Each reader rank has one link to writer rank 0 over which it joins, and gets frames. It has
 * another to each rank from whose shard it reads. All numbers are little-endian. */
#ifndef SWI_WIRE_H
#define SWI_WIRE_H

#include "chunk/ref.h"

/* Where each step's table starts in the catalog. The log never gets so far. */
#define SWI_TABLE_OFFSET ((uint64_t)1 << 62)

/* No step's number reaches this, as in the format, nor does any size. */
#define SWI_WIRE_LIMIT ((uint64_t)1 << 56)

/* A shard of up to this size is sent whole, since it costs no more than a second request would. */
#define SWI_SMALL_SHARD (64 * SWI_KIB)

/* The most that an answer has beyond what was asked for. */
#define SWI_MOST_AHEAD (96 * SWI_KIB)

typedef enum swi_distribution {
    SWI_TO_ALL,
    SWI_IN_TURN,
    SWI_ON_DEMAND
} swi_distribution;

enum {
    /* These are for rank 0. The answer to the first is an swi_welcome, and then frames. */
    SWI_JOIN = 1, /* the group `at`, which has `size` ranks; with `more`, get no step unasked */
    SWI_RELEASE,  /* the steps before `at` */
    SWI_FOLLOW,   /* release those, and send each later step as it comes */
    SWI_ASK,      /* release those, and send one later step: the newest, unless steps are dealt */

    /* These are for any rank. The answer is an swi_answer and its bytes. It has none if they are
     * gone, and it waits until the step is there. */
    SWI_READ,     /* `size` bytes at offset `at`, and up to `more` that follow in their step */
    SWI_READ_NEXT /* the shards from offset `at` on, as far as they are small */
};

typedef struct swi_message {
    uint64_t kind, at, size, more;
} swi_message;

typedef struct swi_range {
    uint64_t offset, size;
} swi_range;

/* Copies bytes from the memory that holds a range, if they lie within that. */
static inline bool swi_copy_from(swi_range held, const char *memory, uint64_t offset, size_t size,
                                 char *target) {
    if (size == 0 || offset < held.offset || size > held.size ||
        offset - held.offset > held.size - size)
        return false;
    memcpy(target, memory + (offset - held.offset), size);
    return true;
}

typedef struct swi_answer {
    swi_range range;
    uint64_t is_whole; /* it is of small shards, each from its start to its end */
} swi_answer;

typedef struct swi_welcome {
    uint64_t seed; /* of the checksums */
    uint64_t distribution;
    uint64_t slack;                 /* a reader may put off releasing steps of so much weight */
    uint64_t first_step, discarded; /* the group's, and the count of discards before that */
} swi_welcome;

enum {
    SWI_STEP = 1,
    SWI_END,     /* the writer has closed, after so many steps */
    SWI_NOT_YET, /* there is no step to answer an SWI_ASK with; those two have no other member */
    SWI_ASK_NOW  /* there may be one by now */
};

/* Its body is the new part of the log, the table, and rank 0's shard if that is small. */
typedef struct swi_frame_head {
    uint64_t kind;
    uint64_t turn; /* how many of SWI_FOLLOW and SWI_ASK the writer had got from this reader */
    uint64_t step;
    uint64_t discarded;  /* steps so far */
    uint64_t weight;     /* the most that the step takes in any rank's queue */
    swi_ref attributes;  /* the dataset's */
    swi_ref record;      /* which ends the table */
    uint64_t log_offset; /* where the log starts; another than before replaces it */
    uint64_t log_size, table_size;
    swi_range shard;
} swi_frame_head;

static inline uint64_t swi_frame_size(const swi_frame_head *head) {
    return sizeof *head + head->log_size + head->table_size + head->shard.size;
}

#endif
