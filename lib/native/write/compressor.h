/* Compresses a block's chunks, a few at a time and on as many threads as the rank can spare. A
 * chunk's bytes depend on nothing but the chunk, and so not on the threads. */
#ifndef SWI_COMPRESSOR_H
#define SWI_COMPRESSOR_H

#include "chunk/chunk.h"

/* Fills `target` with the payload's next bytes. */
typedef void (*swi_text_source)(void *context, char *target, size_t size);

/* All zero but `threads` is ready. */
typedef struct swi_compressor {
    unsigned threads; /* at most */
    bool uses_pool;
    struct swi_workspace *workspaces; /* one for each thread */
    swi_encoded_chunk *chunks;        /* the results of the last call */
    swi_bytes text;
} swi_compressor;

/* Encodes the chunks from a position on, and sets *count to how many: at least one, and none past
 * the end of that extent. The bytes of strings come from `next_text`. */
sw_status swi_compress_chunks(swi_compressor *compressor, const sw_engine_put *put,
                              const swi_chunk_grid *grid, uint64_t position,
                              swi_text_source next_text, void *context, size_t *count,
                              sw_error *error);

void swi_compressor_free(swi_compressor *compressor);

#endif
