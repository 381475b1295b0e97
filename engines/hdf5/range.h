/* The least and greatest value of a block, as the tables hold them. */
#ifndef HDF5_RANGE_H
#define HDF5_RANGE_H

#include "common.h"

/* The bits of an sw_range's numbers, whose kind follows from the variable's type. */
typedef struct stored_range {
    uint64_t known, min, max;
} stored_range;

stored_range range_store(const sw_range *range);
sw_range range_load(stored_range stored, sw_type type);

#endif
