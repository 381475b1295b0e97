#include "codec/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "kernels/kernels.h"

/* Not LZ4HC_CLEVEL_MIN, which differs between releases of lz4. */
#define FIRST_LZ4_HC_LEVEL 3

/* Each compress_* gives a size of 0 if the result would not be smaller than the input. */

static sw_status compress_zlib(swi_codecs *codecs, int level, sw_string raw, char *target,
                               size_t *size, sw_error *error) {
    if (!codecs->deflater || codecs->deflater_level != level) {
        libdeflate_free_compressor(codecs->deflater);
        codecs->deflater = libdeflate_alloc_compressor(level);
        codecs->deflater_level = level;
    }
    if (!codecs->deflater)
        return SW_NO_MEMORY(error);
    *size = libdeflate_zlib_compress(codecs->deflater, raw.data, raw.size, target, raw.size - 1);
    return SW_OK;
}

static void free_zstd_compressor(swi_codecs *codecs) {
    ZSTD_freeCCtx(codecs->zstd_compressor);
    codecs->zstd_compressor = NULL;
    (void)sw_set_charge(&codecs->zstd_charge, SW_MEMORY_BUFFERS, 0, NULL);
}

static sw_status compress_zstd(swi_codecs *codecs, int level, sw_string raw, char *target,
                               size_t *size, sw_error *error) {
    if (!codecs->zstd_compressor)
        codecs->zstd_compressor = ZSTD_createCCtx();
    if (!codecs->zstd_compressor)
        return SW_NO_MEMORY(error);
    size_t result =
        ZSTD_compressCCtx(codecs->zstd_compressor, target, raw.size - 1, raw.data, raw.size, level);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return SW_NO_MEMORY(error);
    *size = ZSTD_isError(result) ? 0 : result;
    /* Its size is known only once it has been used. */
    sw_status status = sw_set_charge(&codecs->zstd_charge, SW_MEMORY_BUFFERS,
                                     ZSTD_sizeof_CCtx(codecs->zstd_compressor), error);
    if (status != SW_OK)
        free_zstd_compressor(codecs);
    return status;
}

static sw_status compress_lz4(swi_codecs *codecs, int level, sw_string raw, char *target,
                              size_t *size, sw_error *error) {
    int length = (int)raw.size;
    if (level < FIRST_LZ4_HC_LEVEL) {
        *size = (size_t)LZ4_compress_default(raw.data, target, length, length - 1);
        return SW_OK;
    }
    SW_TRY(swi_bytes_allot(&codecs->lz4_state, (size_t)LZ4_sizeofStateHC(), error));
    *size = (size_t)LZ4_compress_HC_extStateHC(codecs->lz4_state.data, raw.data, target, length,
                                               length - 1, level);
    return SW_OK;
}

sw_status swi_compress(swi_codecs *codecs, sw_codec codec, int level, size_t width, sw_string raw,
                       char *target, size_t *size, sw_error *error) {
    sw_string input = raw;
    if (width > 1) {
        SW_TRY(swi_bytes_allot(&codecs->planes, raw.size, error));
        swi_best_kernels()->shuffle(codecs->planes.data, raw.data, raw.size / width, width);
        input.data = codecs->planes.data;
    }
    if (codec == SW_CODEC_ZLIB)
        SW_TRY(compress_zlib(codecs, level, input, target, size, error));
    else if (codec == SW_CODEC_ZSTD)
        SW_TRY(compress_zstd(codecs, level, input, target, size, error));
    else
        SW_TRY(compress_lz4(codecs, level, input, target, size, error));
    if (*size == 0) {
        memcpy(target, raw.data, raw.size);
        *size = raw.size;
    }
    return SW_OK;
}

static sw_status expand(swi_codecs *codecs, sw_codec codec, sw_string stored, char *target,
                        size_t size, sw_error *error) {
    bool exact;
    if (codec == SW_CODEC_ZLIB) {
        if (!codecs->inflater)
            codecs->inflater = libdeflate_alloc_decompressor();
        if (!codecs->inflater)
            return SW_NO_MEMORY(error);
        exact = libdeflate_zlib_decompress(codecs->inflater, stored.data, stored.size, target, size,
                                           NULL) == LIBDEFLATE_SUCCESS;
    } else if (codec == SW_CODEC_ZSTD) {
        if (!codecs->zstd_decompressor)
            codecs->zstd_decompressor = ZSTD_createDCtx();
        if (!codecs->zstd_decompressor)
            return SW_NO_MEMORY(error);
        exact = ZSTD_decompressDCtx(codecs->zstd_decompressor, target, size, stored.data,
                                    stored.size) == size;
    } else if (codec == SW_CODEC_LZ4) {
        exact = LZ4_decompress_safe(stored.data, target, (int)stored.size, (int)size) == (int)size;
    } else {
        return SW_FAIL(error, SW_E_UNSUPPORTED, "this version does not know codec %d", (int)codec);
    }
    return exact ? SW_OK : SW_FAIL(error, SW_E_CORRUPT, "a chunk does not decompress");
}

sw_status swi_decompress(swi_codecs *codecs, sw_codec codec, size_t width, sw_string stored,
                         char *target, size_t size, sw_error *error) {
    if (stored.size == size) {
        memcpy(target, stored.data, size);
        return SW_OK;
    }
    if (width <= 1)
        return expand(codecs, codec, stored, target, size, error);
    SW_TRY(swi_bytes_allot(&codecs->planes, size, error));
    SW_TRY(expand(codecs, codec, stored, codecs->planes.data, size, error));
    swi_best_kernels()->unshuffle(target, codecs->planes.data, size / width, width);
    return SW_OK;
}

void swi_codecs_free(swi_codecs *codecs) {
    libdeflate_free_compressor(codecs->deflater);
    libdeflate_free_decompressor(codecs->inflater);
    free_zstd_compressor(codecs);
    ZSTD_freeDCtx(codecs->zstd_decompressor);
    swi_bytes_free(&codecs->lz4_state);
    swi_bytes_free(&codecs->planes);
    *codecs = (swi_codecs){0};
}
