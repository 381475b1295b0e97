/* Turns a block in memory into stored extents. Each chunk is copied, measured for its range,
 * compressed and hashed in one go, while it is in the processor's cache. */
#ifndef SWI_ENCODER_H
#define SWI_ENCODER_H

#include "chunk/codec.h"
#include "native/format/variable.h"

#define SWI_EXTENT_SHIFT 21
#define SWI_DIRECT_EXTENT_SHIFT 23    /* a direct write has to be long to pay */
#define SWI_RAW_CHUNK_SHIFT 12        /* small, so that a small selection reads little */
#define SWI_COMPRESSED_CHUNK_SHIFT 18 /* large enough for the codecs to do well */
#define SWI_MOST_CHUNKS ((size_t)1 << (SWI_DIRECT_EXTENT_SHIFT - SWI_RAW_CHUNK_SHIFT))

/* All zero but `seed` is ready. */
typedef struct swi_encoder {
    uint64_t seed;
    swi_codecs codecs;
    swi_bytes gathered;

    const sw_engine_put *put;
    uint64_t done;                           /* bytes of the payload */
    uint64_t string, string_done, text_size; /* how far through the strings */

    /* The results so far. */
    swi_chunk_grid grid;
    sw_range range;
    uint64_t digest; /* tells whether two ranks put the same bytes */

    uint64_t table[SWI_MOST_CHUNKS + SWI_MOST_CHUNKS / 2]; /* checksums, then 32-bit ends */
} swi_encoder;

typedef struct swi_extent {
    sw_string chunks, table;
    uint64_t checksum;
} swi_extent;

/* Sets encoder->grid, except for its extents. The caller may then raise the extent shift. */
sw_status swi_encoder_start(swi_encoder *encoder, const sw_engine_put *put, sw_error *error);

static inline bool swi_encoder_finished(const swi_encoder *encoder) {
    return encoder->done == encoder->grid.raw_size;
}

/* Whether the stored bytes are the caller's own, so that no copy is needed. */
bool swi_encoder_is_verbatim(const swi_encoder *encoder);

/* Encodes the next extent, adding its chunks to `out`; for a verbatim block that may be NULL. */
sw_status swi_encode_extent(swi_encoder *encoder, swi_bytes *out, swi_extent *extent,
                            sw_error *error);

void swi_encoder_free(swi_encoder *encoder);

#endif
