/* A fuzz target, for libFuzzer or for mutate.c. */
#ifndef FUZZ_H
#define FUZZ_H

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Valid input number `index` to start from, or no data after the last. The caller frees it. */
struct blob make_seed(size_t index);

/* An offset below `size`, seldom inside a run of equal bytes such as padding. */
static inline size_t lively_place(struct dice *dice, const uint8_t *data, size_t size) {
    size_t at = roll(dice, size);
    for (int tries = 0; tries < 8 && at > 1 && memcmp(data + at - 2, data + at - 1, 2) == 0;
         tries++)
        at = roll(dice, size);
    return at;
}

#endif
