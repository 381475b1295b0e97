/* What the fault tests write. Each try at a step is a take, and all that the step holds follows
 * from the take, so bytes left by a failed or a dropped step can never pass for the right ones. */
#ifndef FAULTS_STORY_H
#define FAULTS_STORY_H

#include "harness.h"

#define MOST_STEPS 64
#define NO_STEP UINT64_MAX

/* Crowds are names of a take's own, so long that a few dozen make the name index cut a run, and a
 * few hundred make a rank spill its records. */
#define CROWD_TO_CUT 33
#define CROWD_TO_SPILL 270

struct take {
    uint16_t id, ranks;
    uint16_t crowd;
    uint16_t large; /* whether it has blocks too large for the buffer */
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
    struct take takes[MOST_STEPS];
};

#define NO_HISTORY ((struct history){.dropping_to = NO_STEP})

/* Requires that the history allows `steps`, and settles what it left open. */
void settle(struct history *history, uint64_t steps);

enum {
    FIELD,
    HELD, /* defined once for a writer's life; the others come and go */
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

uint64_t number_at(const struct variable *variable, uint64_t index);
sw_string string_at(const struct variable *variable, uint64_t index);

/* The value of attribute "stamp", on the dataset and on FIELD. */
uint64_t stamp_of(struct take take);

#endif
