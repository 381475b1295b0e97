/* Compressing one chunk at a time. All zero is a fresh swi_codecs; it is for one thread.
 * A chunk is never empty, and the format keeps it far below the 2 GiB that lz4's sizes hold. */
#ifndef SWI_CODEC_H
#define SWI_CODEC_H

#include "base/bytes.h"

typedef struct swi_codecs {
    struct libdeflate_compressor *deflater;
    int deflater_level;
    sw_charge zstd_charge;
    struct libdeflate_decompressor *inflater;
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_decompressor;
    swi_bytes lz4_state, planes;
} swi_codecs;

/* Writes at most raw.size bytes to `target`, first shuffling elements of `width` bytes if that is
 * above 1. A chunk that would not shrink is copied as it is: then *size equals raw.size. */
sw_status swi_compress(swi_codecs *codecs, sw_codec codec, int level, size_t width, sw_string raw,
                       char *target, size_t *size, sw_error *error);

/* The inverse; it must give exactly `size` bytes. */
sw_status swi_decompress(swi_codecs *codecs, sw_codec codec, size_t width, sw_string stored,
                         char *target, size_t size, sw_error *error);

void swi_codecs_free(swi_codecs *codecs);

#endif
