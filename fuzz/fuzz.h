/* A fuzz target, for libFuzzer or for mutate.c. */
#ifndef FUZZ_H
#define FUZZ_H

#include "harness.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Valid input number `index` to start from, or no data after the last. The caller frees it. */
struct blob make_seed(size_t index);

#endif
