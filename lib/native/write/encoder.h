/* Turns a block in memory into stored extents. Each chunk is copied, measured for its range,
 * compressed and hashed in one go, while it is in the processor's cache. A stored block of another
 * dataset is only checked and hashed again, since checksums depend on the dataset. */
#ifndef SWI_ENCODER_H
#define SWI_ENCODER_H

#include "native/read/contents.h"
#include "native/write/compressor.h"

#define SWI_DIRECT_EXTENT_SHIFT 23 /* a direct write has to be long to pay */
#define SWI_MOST_CHUNKS ((size_t)1 << (SWI_DIRECT_EXTENT_SHIFT - SWI_RAW_CHUNK_SHIFT))

/* All zero but `seed` and the compressor's threads is ready. */
typedef struct swi_encoder {
    uint64_t seed;
    swi_compressor compressor;
    swi_bytes compressed; /* the chunks of the last extent */

    const sw_engine_put *put;
    swi_payload source; /* of a stored put */
    swi_extent_cursor source_extents;
    uint64_t done;                           /* the position of the next chunk */
    uint64_t string, string_done, text_size; /* how far through the strings */

    /* The results so far. */
    swi_chunk_grid grid;
    uint64_t tile[SW_MAX_DIMS];
    sw_range range;
    swi_loss loss;
    uint64_t digest; /* tells whether two ranks put the same bytes */

    uint64_t table[SWI_MOST_CHUNKS + SWI_MOST_CHUNKS / 2]; /* checksums, then 32-bit ends */
} swi_encoder;

typedef struct swi_extent {
    sw_string chunks, table;
    uint64_t checksum;
} swi_extent;

/* The raw size of a put whose type is plain, as all here must be. */
sw_status swi_measure_payload(const sw_engine_put *put, uint64_t *size, sw_error *error);

/* Sets encoder->grid, except for its extents. The caller may then raise the extent shift. */
sw_status swi_encoder_start(swi_encoder *encoder, const sw_engine_put *put, sw_error *error);

static inline bool swi_encoder_finished(const swi_encoder *encoder) {
    return encoder->done == encoder->grid.end;
}

/* Whether the chunks end up in the encoder's own memory. */
static inline bool swi_encoder_holds_chunks(const swi_encoder *encoder) {
    return encoder->grid.codec || encoder->put->stored;
}

/* Whether the chunks have to be gathered in a buffer. Otherwise they are the caller's own bytes, or
 * are in the encoder's memory. */
bool swi_encoder_gathers(const swi_encoder *encoder);

/* Encodes the next extent. Uncompressed chunks are added to `out`, which must have room for them,
 * and may be NULL if they need not be gathered. */
sw_status swi_encode_extent(swi_encoder *encoder, swi_bytes *out, swi_extent *extent,
                            sw_error *error);

void swi_encoder_free(swi_encoder *encoder);

#endif
