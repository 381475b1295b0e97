/* Compression of one chunk at a time, by a table with a row for each codec.
 *
 * The table is all that the library knows of codecs: the parameters, their help, the writer and the
 * reader go by it. A new codec needs a value in sw_codec, its functions and a row in codec.c.
 *
 * A chunk is never empty, and the format keeps it far below the 2 GiB that lz4's sizes hold. A
 * chunk that would not shrink is stored as it is, so its stored size tells that it needs no codec.
 */
#ifndef SWI_CHUNK_CODEC_H
#define SWI_CHUNK_CODEC_H

#include "base/bytes.h"

/* What a codec is told of a chunk, apart from its bytes. */
typedef struct swi_chunk {
    sw_type type;
    size_t size;          /* in bytes, uncompressed */
    size_t shuffle_width; /* the size of the elements whose bytes are shuffled; 1 for no shuffle */
    const sw_compression *compression; /* a reader has only the members that the format stores */
} swi_chunk;

typedef struct swi_codec {
    const char *name;
    int least_level, default_level, most_level;
    /* Each thread keeps this many bytes of `state` for the codec. They start as zeros. */
    size_t state_size;
    /* Sets *size, to 0 if the result would not be smaller than the chunk. */
    sw_status (*compress)(void *state, const swi_chunk *chunk, const char *raw, char *target,
                          size_t *size, sw_error *error);
    /* Fails unless the result has exactly the chunk's size. */
    sw_status (*decompress)(void *state, const swi_chunk *chunk, sw_string stored, char *target,
                            sw_error *error);
    void (*free_state)(void *state); /* frees what the state points to */
} swi_codec;

/* A row's index is its sw_codec, which is also the number that the format stores. */
extern const swi_codec swi_codec_table[];
extern const size_t swi_codec_count;

#define SWI_MOST_CODECS 8

/* The working memory of the codecs, for one thread. It starts as all zero. */
typedef struct swi_codecs {
    void *states[SWI_MOST_CODECS];
    swi_bytes shuffled;
} swi_codecs;

/* Writes *size bytes to `target`, and at most chunk->size. The codec must not be SW_CODEC_NONE. */
sw_status swi_compress(swi_codecs *codecs, const swi_chunk *chunk, const char *raw, char *target,
                       size_t *size, sw_error *error);

/* The inverse. The codec may be any number that a file holds. */
sw_status swi_decompress(swi_codecs *codecs, const swi_chunk *chunk, sw_string stored, char *target,
                         sw_error *error);

void swi_codecs_free(swi_codecs *codecs);

#endif
