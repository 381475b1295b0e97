/* The geometry of blocks, pieces and chunks. */
#ifndef HDF5_BOXES_H
#define HDF5_BOXES_H

#include "engine.h"

#define CHUNK_BYTES (512 * KIB)

typedef struct box {
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
} box;

/* The longest box of at most `most` elements that begins at element `first` of an array, and
 * follows its row-major order. Returns the elements in it. */
uint64_t next_piece(int ndim, const uint64_t *shape, uint64_t first, uint64_t most, box *piece);

/* An empty box meets nothing. */
bool boxes_meet(int ndim, const box *one, const box *other);

/* Grows `bounds`, which may be empty, to hold `added`. */
void enclose(int ndim, box *bounds, const box *added);

/* Chunks for an array that is not empty, such that blocks like `block` fill whole ones. */
void choose_chunk(int ndim, const uint64_t *shape, const uint64_t *block, size_t element_size,
                  uint64_t *chunk);

/* The same for joined rows, of which only the first block is known. */
void choose_row_chunk(int ndim, const uint64_t *block, size_t element_size, uint64_t *chunk);

/* Elements are read in row-major pieces, and a chunk is decoded whole. This gives the shape of the
 * tiles, of whole chunks, within which such pieces need few chunks at a time: the array itself if
 * it can be. Returns how many chunks that is, for the cache to hold. The array is not empty. */
uint64_t choose_tile(int ndim, const uint64_t *shape, const uint64_t *chunk, size_t element_size,
                     uint64_t *tile);

#endif
