/* From a selection that has been checked to the regions of the blocks that it touches, and to the
 * gaps between them. */
#ifndef SWI_SELECTION_H
#define SWI_SELECTION_H

#include "plan/array.h"
#include "plan/cover.h"

typedef struct swi_selected {
    const sw_array *array;
    int ndim;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    uint64_t elements;
    bool in_block;
    uint64_t block;
    const void *fill;               /* or NULL */
    const uint64_t *target_strides; /* NULL for a dense target */
} swi_selected;

/* Selects a box that is known to lie inside, with no fill value. */
void swi_select_box(const sw_array *array, const uint64_t *start, const uint64_t *count,
                    swi_selected *selected);

/* Visits boxes that together are what the blocks from `first_block` on leave uncovered of the
 * selection. Each has its start in the array, and counts selected elements. It reads no data. */
sw_status swi_each_gap(const swi_selected *selected, uint64_t first_block, swi_gap_visitor visit,
                       void *context, sw_error *error);

/* What nobody wrote of a global array: how many elements, and the smallest box around them. */
typedef struct swi_gaps {
    int ndim;
    uint64_t elements;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
} swi_gaps;

sw_status swi_find_gaps(const sw_array *array, swi_gaps *gaps, sw_error *error);

sw_status swi_has_gap(const swi_selected *selected, bool *found, sw_error *error);

/* Reads into the target, or leaves that to `plan` if there is one and the engine can; `text` is
 * as in sw_region. A gap is left alone, and is an error without a fill value. */
sw_status swi_read_selected(const swi_selected *selected, void *target, bool text, sw_plan *plan,
                            sw_error *error);

#endif
