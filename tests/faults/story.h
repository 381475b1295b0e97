/* What the fault tests write. Each try at a step is a take, and all that the step holds follows
 * from the take, so bytes left by a failed or a dropped step can never pass for the right ones. */
#ifndef FAULTS_STORY_H
#define FAULTS_STORY_H

#include "harness.h"

#define MOST_STEPS 192
#define NO_STEP UINT64_MAX

/* Crowds are names of a take's own, so long that a few dozen make the name index cut a run, and a
 * few hundred make a rank spill its records. */
#define CROWD_TO_CUT 33
#define CROWD_TO_SPILL 270

/* So many blank steps bring the step index close to the end of its first segment of 4 KiB. */
#define PROLOGUE 125
#define RETAINED 3

/* A set of steps is a word, so it tells only neighbours apart. */
#define STEP_BIT(step) ((uint64_t)1 << (step) % 64)

/* All zero is a blank step. */
struct take {
    uint64_t first_row;
    uint16_t id, ranks;
    uint16_t crowd;
    bool large; /* it has blocks too large for the buffer */
    bool joins;
    bool titled; /* the dataset and HELD have an attribute that never changes */
};

/* What was promised of a dataset that a writer is replacing. */
struct replaced {
    uint64_t uuid;        /* its first half; 0 unless it may still be there */
    uint64_t may_be_gone; /* the new writer has begun to end a step, or to close cleanly */
    uint64_t steps, waiting, ending, durable, unsafe, drop_limit, rewound_at;
    struct take takes[MOST_STEPS];
};

/* What writers have promised so far. */
struct history {
    uint64_t events;
    uint64_t exists;      /* some open has returned */
    uint64_t steps;       /* their end_step has returned */
    uint64_t waiting;     /* so many of them need not be committed yet */
    uint64_t ending;      /* the next one may be there too */
    uint64_t dropping_to; /* an open under way may have cut the steps to this; or NO_STEP */
    uint64_t durable;     /* they have been synced */
    uint64_t unsafe;      /* a writer with "sync": "none" has been at it since */
    uint64_t segment_kib; /* for improvised scenes */
    uint64_t drop_limit;  /* no step from this one on may have been dropped as old */
    uint64_t rewound_at;  /* the drop_limit at the last restart */
    struct take takes[MOST_STEPS];
    struct replaced old;
};

#define NO_HISTORY ((struct history){.dropping_to = NO_STEP})

/* Before a writer opens to replace DATASET: the history becomes that of the new one. */
void begin_replacement(struct history *history);

/* Once that writer has ended: requires that DATASET is one that the history allows, and makes it
 * the history of that one. */
void settle_replacement(struct history *history);

/* Requires that the history allows `steps`, and settles what it left open. */
void settle(struct history *history, uint64_t steps);

/* Requires that the history allows old steps to be gone up to `first`. Returns how many steps must
 * then have been synced. */
uint64_t check_first_step(const struct history *history, uint64_t first);

enum {
    FIELD,
    HELD, /* defined once for a writer's life; the others come and go */
    JOINED,
    LARGE,
    LOCAL,
    PACKED_LZ4,
    PACKED_ZLIB,
    PACKED_ZSTD,
    SOMETIMES,
    TEXT,
    CROWD /* and all numbers after it */
};

#define COLUMNS 4
#define MOST_ELEMENTS (32 * KIB)

/* An array of `rows` by COLUMNS, of strings or else of uint64. */
struct variable {
    char name[SW_MAX_NAME + 1];
    sw_type type;
    sw_layout layout;
    uint64_t rows;
    uint64_t seed;
};

/* False if the take lacks that variable. */
bool describe_variable(struct take take, size_t number, struct variable *described);
size_t variables_in(struct take take);

/* The number of the first joined row after a step. */
uint64_t next_row(const struct take *takes, uint64_t steps);

uint64_t number_at(const struct variable *variable, uint64_t index);
sw_string string_at(const struct variable *variable, uint64_t index);

/* The value of attribute "stamp", on the dataset and on FIELD. */
uint64_t stamp_of(struct take take);

/* Likewise of "title". */
#define TITLE 0x7171e

#endif
