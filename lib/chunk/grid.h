/* How a block is cut into chunks, and those are grouped into extents.
 *
 * Chunks are runs of the block's raw bytes, or else tiles: boxes of its elements, in row-major
 * order. A position in a block counts bytes in the first case and tiles in the second, so that in
 * both a chunk takes 2^chunk_shift positions, and an extent 2^extent_shift. */
#ifndef SWI_CHUNK_GRID_H
#define SWI_CHUNK_GRID_H

#include "base/bytes.h"

#define SWI_LEAST_CHUNK_SHIFT 10
#define SWI_MOST_CHUNK_SHIFT 20
#define SWI_EXTENT_SHIFT 21
#define SWI_RAW_CHUNK_SHIFT 12 /* small, so that a small selection reads little */

#define SWI_ANY_METHOD 0 /* as a width: each chunk says how it was encoded */

typedef struct swi_chunk_grid {
    sw_type type;
    sw_codec codec;
    unsigned width; /* of the elements that were shuffled; 1 for no shuffle */
    unsigned chunk_shift, extent_shift;
    int ndim;
    const uint64_t *count, *tile; /* the block's, and a whole tile's; NULL if it has no tiles */
    uint64_t raw_size;
    uint64_t end;      /* the position after the last chunk */
    sw_string extents; /* a ref for each, with offsets counted from the block's base */
} swi_chunk_grid;

/* Where the extent ends that holds a position. */
static inline uint64_t swi_extent_end(const swi_chunk_grid *grid, uint64_t position) {
    return swi_min(((position >> grid->extent_shift) + 1) << grid->extent_shift, grid->end);
}

static inline bool swi_starts_extent(const swi_chunk_grid *grid, uint64_t position) {
    return (position & (((uint64_t)1 << grid->extent_shift) - 1)) == 0;
}

uint64_t swi_count_tiles(const swi_chunk_grid *grid);

/* Gives a tile's box within its block, and returns its raw size. */
size_t swi_tile_box(const swi_chunk_grid *grid, uint64_t index, uint64_t *start, uint64_t *count);

/* Whether the last axis of an image, or of several, is for its colours or its one shade of grey. */
static inline bool swi_has_channel_axis(const sw_view *view) {
    return view->ndim >= 3 &&
           (view->count[view->ndim - 1] == 3 || view->count[view->ndim - 1] == 1);
}

/* Sets all of the grid but its extents, for a put with so many raw bytes. The grid may point to
 * `tile`, which has room for SW_MAX_DIMS. */
void swi_choose_grid(const sw_engine_put *put, uint64_t raw_size, swi_chunk_grid *grid,
                     uint64_t *tile);

#endif
