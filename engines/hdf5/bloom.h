/* Bloom filters that let a search by name pass over steps.
 *
 * The last step of every 32, 1024 and 32768 holds a filter of the names in that span. They are of
 * fixed size and never change, so they cost a writer no growing memory and a live reader no care.
 * A filter that too many names have filled only makes the search slower. */
#ifndef HDF5_BLOOM_H
#define HDF5_BLOOM_H

#include "metadata.h"

#define BLOOM_LEVELS 3

/* The filters of the spans that are being written. */
typedef struct bloom_filters {
    uint64_t words[(1 + 16 + 256) * KIB / sizeof(uint64_t)];
} bloom_filters;

/* The steps in a span of that level, from 0. */
uint64_t bloom_span(int level);

/* For a zeroed set of filters whose first step will be `number`. */
void bloom_start(bloom_filters *self, uint64_t number);

void bloom_add(bloom_filters *self, const char *name);

/* Moves the filters of the spans that step `number` ends into its table. */
sw_status bloom_store(bloom_filters *self, uint64_t number, table *contents, sw_error *error);

/* Asks the step that ends a span of that level. */
sw_status bloom_may_hold(stored_step *step, int level, const char *name, bool *may_hold,
                         sw_error *error);

/* The bytes that bloom_store adds to step `number`. */
uint64_t bloom_size(uint64_t number);

#endif
