/* From a chunk's elements to its stored bytes and back: rounding, prediction or a shuffle, and then
 * a codec. Each chunk gets the method that suits it, and says so in its first byte. */
#ifndef SWI_CHUNK_CHUNK_H
#define SWI_CHUNK_CHUNK_H

#include "chunk/codec.h"
#include "chunk/grid.h"

/* Elements in row-major order. */
typedef struct swi_chunk {
    sw_string raw;
    sw_type type; /* of strings, that of the part of their payload: SW_UINT64 or SW_UINT8 */
    int ndim;
    uint64_t shape[SW_MAX_DIMS];
} swi_chunk;

typedef struct swi_encoded_chunk {
    swi_bytes bytes;
    sw_range range;  /* of the values as they will be read */
    bool has_method; /* it needs a grid with SWI_ANY_METHOD; otherwise it is only shuffled */
} swi_encoded_chunk;

/* The chunk is of `put`, and of a compressed grid. If it is the only one and gains nothing from a
 * method, it gets none. */
sw_status swi_encode_chunk(swi_codecs *codecs, const sw_engine_put *put, const swi_chunk_grid *grid,
                           const swi_chunk *chunk, swi_encoded_chunk *result, sw_error *error);

sw_status swi_decode_chunk(swi_codecs *codecs, const swi_chunk_grid *grid, sw_string stored,
                           char *target, size_t size, sw_error *error);

#endif
