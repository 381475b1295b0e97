/* The loops of prediction and of rounding to an error bound. Like kernels.c, transforms.c is
 * compiled once for each instruction set, and all give the same bytes. No data need be aligned. */
#ifndef SWI_TRANSFORMS_H
#define SWI_TRANSFORMS_H

#include "kernels/kernels.h"

/* On unsigned integers of one width, whose sums wrap. */
typedef struct swi_integer_kernels {
    /* Takes from each of the elements `first` to `end` the one `lag` before it, and back. The lag
     * is from 1 to `first`. */
    void (*subtract)(char *data, size_t first, size_t end, size_t lag);
    void (*accumulate)(char *data, size_t first, size_t end, size_t lag);
    /* Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, and back. */
    void (*zigzag)(char *data, size_t count);
    void (*unzigzag)(char *data, size_t count);
} swi_integer_kernels;

/* A value's level is the nearest whole number of steps. It has none if it or those steps are
 * further than `limit` from 0, or than `tolerance` from each other, if its bits are `kept`, or if
 * only one of the two is a mark. */
typedef struct swi_quantiser {
    double step, limit, tolerance;
    uint64_t kept;
    const double *marks;
    size_t mark_count;
} swi_quantiser;

/* Levels are signed integers as wide as the floats. The most negative one stands for none. */
typedef struct swi_float_kernels {
    /* Returns how many values have no level. */
    size_t (*quantise)(char *levels, const char *values, size_t count, swi_quantiser quantiser);
    void (*dequantise)(char *data, size_t count, double step);
} swi_float_kernels;

/* By the width of an element: 1, 2, 4 and 8 bytes. There are no floats of 1. */
typedef struct swi_transforms {
    swi_integer_kernels integers[4];
    swi_float_kernels floats[4];
} swi_transforms;

extern const swi_transforms swi_transforms_baseline, swi_transforms_avx2, swi_transforms_avx512;

static inline const swi_integer_kernels *swi_kernels_for_integers(size_t width) {
    return &SWI_BEST(swi_transforms)->integers[__builtin_ctzll(width)];
}

static inline const swi_float_kernels *swi_kernels_for_floats(size_t width) {
    return &SWI_BEST(swi_transforms)->floats[__builtin_ctzll(width)];
}

#endif
