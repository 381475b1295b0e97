/* The least and greatest value of a block, as the tables hold them. */
#ifndef HDF5_RANGE_H
#define HDF5_RANGE_H

#include "common.h"

/* The bits of an sw_range's numbers, whose kind follows from the variable's type. */
typedef struct stored_range {
    uint64_t known, min, max;
} stored_range;

static inline stored_range range_store(const sw_range *range) {
    return (stored_range){range->known, range->min.as.uint64, range->max.as.uint64};
}

static inline sw_range range_load(stored_range stored, sw_type type) {
    sw_type kind = type >= SW_FLOAT16                    ? SW_FLOAT64
                   : type >= SW_INT8 && type <= SW_INT64 ? SW_INT64
                                                         : SW_UINT64;
    if (!stored.known)
        return (sw_range){0};
    return (sw_range){true, {kind, {.uint64 = stored.min}}, {kind, {.uint64 = stored.max}}};
}

#endif
