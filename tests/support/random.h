/* Seeded random numbers and elements: the same on every machine and every rank. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stepwell.h>

typedef struct prng {
    uint64_t state;
} prng;

uint64_t random_bits(prng *random);

/* From 0 to limit - 1; 0 if the limit is. */
uint64_t random_below(prng *random, uint64_t limit);

bool one_in(prng *random, uint64_t chances);

/* How many seeds a property test tries: STEPWELL_TEST_SEEDS, for a long run, or else `usual`. */
uint64_t seed_count(uint64_t usual);

/* Whether it is read with sw_get_strings. */
bool holds_strings(sw_type type);

/* `count` valid elements with any bits, NaNs included. Strings point into static text. Release the
 * result with free. */
void *random_elements(uint64_t seed, sw_type type, size_t count);

#endif
