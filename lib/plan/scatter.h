/* Where each selected element of a block lies among the block's raw bytes, and where it goes.
 *
 * Axes are joined wherever source and target both step evenly, so that rows are as long as they can
 * be. In row-major order, elements lie at rising offsets in the source. */
#ifndef SWI_SCATTER_H
#define SWI_SCATTER_H

#include "base/bytes.h"

typedef struct swi_axis {
    uint64_t count, source, target; /* the last two are strides in bytes */
} swi_axis;

typedef struct swi_scatter {
    char *target;
    uint64_t first, unit;       /* the offset of the first element, and the size of each */
    int ndim;                   /* at least 1; the last axis is a row */
    swi_axis axes[SW_MAX_DIMS]; /* those past `ndim` need not exist */
} swi_scatter;

/* One selected element. */
typedef struct swi_element {
    uint64_t offset; /* in the source; UINT64_MAX past the last element */
    char *target;
    uint64_t index[SW_MAX_DIMS];
} swi_element;

/* For a region of a block with that count, whose elements take `unit` raw bytes. */
void swi_scatter_init(swi_scatter *scatter, int ndim, const uint64_t *count, size_t unit,
                      const sw_region *region);

/* Finds the first element at or after an offset in the source. */
void swi_scatter_seek(const swi_scatter *scatter, uint64_t offset, swi_element *element);

/* Moves on by one place on an axis, or if that ends, on those before it. */
void swi_scatter_advance(const swi_scatter *scatter, int axis, swi_element *element);

/* Where the stretch of the source ends that starts at an element, and in which no `gap` bytes in a
 * row are unselected. */
uint64_t swi_scatter_reach(const swi_scatter *scatter, const swi_element *element, uint64_t gap);

/* Copies to their targets the elements among some raw bytes, which start at offset `start`. */
void swi_scatter_bytes(const swi_scatter *scatter, uint64_t start, sw_string bytes);

#endif
