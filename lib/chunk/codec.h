/* The table of codecs, and the compression of a run of bytes by it.
 *
 * The parameters, their help, the writer and the reader all go by the table. A new codec for bytes
 * needs a value in sw_codec, its functions and a row in codec.c.
 *
 * A run is never empty, and the format keeps it far below the 2 GiB that lz4's sizes hold. One that
 * would not shrink is stored as it is, so its stored size tells that it needs no codec. */
#ifndef SWI_CHUNK_CODEC_H
#define SWI_CHUNK_CODEC_H

#include "base/bytes.h"

/* What some bytes are like, which tells a codec how hard to look for repeats. */
typedef enum swi_texture {
    SWI_ANY_BYTES,
    SWI_SPARSE_RESIDUALS, /* what a prediction has left, with runs of one value... */
    SWI_NOISY_RESIDUALS   /* ...or with hardly any */
} swi_texture;

typedef struct swi_effort {
    sw_codec codec;
    int level;
    swi_texture texture;
} swi_effort;

typedef struct swi_codec {
    const char *name;
    int least_level, default_level, most_level;
    /* Each thread keeps this many bytes of `state` for the codec. They start as zeros. */
    size_t state_size;
    /* Sets *size, to 0 if the result would not be smaller. */
    sw_status (*compress)(void *state, swi_effort effort, sw_string raw, char *target, size_t *size,
                          sw_error *error);
    /* Fails unless the result has exactly that size. */
    sw_status (*decompress)(void *state, sw_string stored, char *target, size_t size,
                            sw_error *error);
    void (*free_state)(void *state); /* frees what the state points to */
} swi_codec;

/* A row's index is its sw_codec, which is also the number that the format stores. */
extern const swi_codec swi_codec_table[];
extern const size_t swi_codec_count;

#define SWI_MOST_CODECS 8

/* One thread's memory for encoding and decoding chunks. It starts as all zero. */
typedef struct swi_codecs {
    void *states[SWI_MOST_CODECS];
    swi_bytes planes, residuals, levels, patches; /* each as large as a chunk, once it is needed */
} swi_codecs;

/* Adds to `out`, and never more than raw.size bytes. */
sw_status swi_compress(swi_codecs *codecs, swi_effort effort, sw_string raw, swi_bytes *out,
                       sw_error *error);

/* The inverse. The codec may be any number that a file holds. */
sw_status swi_decompress(swi_codecs *codecs, sw_codec codec, sw_string stored, char *target,
                         size_t size, sw_error *error);

void swi_codecs_free(swi_codecs *codecs);

#endif
