/* Random calls that define, describe, put and undefine one name, in and between steps that commit
 * or are cancelled, beside a plain model of the attributes that each step must then show. */
#ifndef SUPPORT_LIFETIMES_H
#define SUPPORT_LIFETIMES_H

#include <stepwell.h>

#define LIFETIME_STEPS 40
#define LIFETIME_KEYS 3

typedef struct tags {
    bool exist;                    /* the name is defined, or the step holds it */
    int64_t values[LIFETIME_KEYS]; /* each may be ABSENT */
} tags;

typedef struct lifetimes {
    tags steps[LIFETIME_STEPS];
} lifetimes;

/* Collective; every rank makes the same calls. Closes the writer. */
lifetimes lifetimes_write(uint64_t seed, sw_writer *writer);

/* Closes the reader. */
void lifetimes_check(const lifetimes *expected, sw_reader *reader);

#endif
