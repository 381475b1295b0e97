/* A region of a block whose chunks are tiles: which of them it touches, and what of each. */
#ifndef SWI_TILES_H
#define SWI_TILES_H

#include "chunk/extent.h"
#include "plan/scatter.h"

/* It holds copies of all that the block and the region point to. */
typedef struct swi_tiled_region {
    swi_stored_block block;
    sw_region region;
    uint64_t numbers[];
} swi_tiled_region;

/* The bytes that it takes. */
size_t swi_tiled_region_size(int ndim);

void swi_tiled_region_init(swi_tiled_region *self, const swi_stored_block *block,
                           const sw_region *region);

/* A touched tile is known by its first selected element, as an index in the region. The first tile
 * has all zeros, and the others follow in rising order; false after the last. */
bool swi_next_tile(const swi_tiled_region *self, uint64_t *first);
uint64_t swi_tile_number(const swi_tiled_region *self, const uint64_t *first);

/* Where the selected elements of a touched tile go. Returns the tile's raw size. */
size_t swi_scatter_for_tile(const swi_tiled_region *self, uint64_t number, swi_scatter *scatter);

#endif
