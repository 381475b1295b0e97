/* A checked selection, and reading it from the blocks that it touches. */
#ifndef SWI_SELECTION_H
#define SWI_SELECTION_H

#include "api/read/cover.h"
#include "api/read/reader.h"

typedef struct swi_selected {
    const sw_array *array;
    int ndim;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    uint64_t elements;
    bool in_block;
    uint64_t block;
    const void *fill; /* or NULL */
} swi_selected;

sw_status swi_select(const sw_array *array, const sw_selection *selection, swi_selected *selected,
                     sw_error *error);

/* Selects a box that is known to lie inside, with no fill value. */
void swi_select_box(const sw_array *array, const uint64_t *start, const uint64_t *count,
                    swi_selected *selected);

/* Gives part `index` of a selection cut into `parts` on an axis, and its place there. */
uint64_t swi_split_selected(const swi_selected *whole, int axis, uint64_t parts, uint64_t index,
                            swi_selected *part);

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

/* Sets *needed if there is a gap and a value to fill it with. The caller then fills all of the
 * target before reading. */
sw_status swi_needs_fill(const swi_selected *selected, bool *needed, sw_error *error);

/* Reads into a dense target; `text` is as in sw_region. Without a fill value a gap is an error. */
sw_status swi_read_selected(const swi_selected *selected, void *target, bool text, sw_error *error);

#endif
