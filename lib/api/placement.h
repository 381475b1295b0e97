/* Where the elements of a block or a selection lie in the caller's buffer. */
#ifndef SWI_PLACEMENT_H
#define SWI_PLACEMENT_H

#include "api/checks.h"

/* The members memory_* of sw_block and of sw_selection. */
typedef struct swi_placement {
    const uint64_t *shape, *start;
    const int64_t *strides;
    uint64_t offset;
} swi_placement;

#define SWI_PLACEMENT_OF(given)                                                                    \
    ((swi_placement){(given)->memory_shape, (given)->memory_start, (given)->memory_strides,        \
                     (given)->memory_offset})

typedef struct swi_layout {
    uint64_t offset; /* of the first element */
    uint64_t bytes;  /* of the dense array that holds the elements; 0 with strides */
    int64_t strides[SW_MAX_DIMS];
} swi_layout;

/* `what` is "block" or "selection", and `box` names the shape. */
sw_status swi_check_within(const char *what, int ndim, const uint64_t *start, const uint64_t *count,
                           const char *box, const uint64_t *shape, sw_error *error);

/* Lays out as many elements as `view` counts. Strides must stay within a buffer of `size`;
 * comparing layout->bytes with that is left to the caller. */
sw_status swi_lay_out(const char *what, swi_placement placement, sw_type type, const sw_view *view,
                      size_t size, swi_layout *layout, sw_error *error);

#endif
