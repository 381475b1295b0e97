/* Random calls on each rank that define, describe, put and undefine one name, in and between steps
 * that commit, fail or are cancelled, beside a plain model of the attributes that must then show.
 */
#ifndef SUPPORT_LIFETIMES_H
#define SUPPORT_LIFETIMES_H

#include <stepwell.h>

#define LIFETIME_STEPS 12
#define LIFETIME_KEYS 3
#define LIFETIME_RANKS 4 /* at most */

typedef struct tags {
    bool exist;                    /* the name is there */
    int64_t values[LIFETIME_KEYS]; /* each may be ABSENT */
} tags;

typedef struct lifetimes {
    tags steps[LIFETIME_STEPS];
    tags by_name;
} lifetimes;

/* Collective. Closes the writer. */
lifetimes lifetimes_write(uint64_t seed, sw_writer *writer);

/* What that returns for a writer of so many ranks. */
lifetimes lifetimes_expect(uint64_t seed, int ranks);

/* It takes the steps in order, so it also suits a stream. */
void lifetimes_check_steps(const lifetimes *expected, sw_reader *reader);

/* Checks the steps and the view by name, and closes the reader. */
void lifetimes_check(const lifetimes *expected, sw_reader *reader);

#endif
