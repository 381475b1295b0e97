#include "chunk/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "kernels/kernels.h"

static sw_status check_decompressed(bool exact, sw_error *error) {
    return exact ? SW_OK : SW_FAIL(error, SW_E_CORRUPT, "a chunk does not decompress");
}

/* ---- zlib ---- */

typedef struct zlib_state {
    struct libdeflate_compressor *compressor;
    int level; /* the one that the compressor was made for */
    struct libdeflate_decompressor *decompressor;
} zlib_state;

static sw_status compress_zlib(void *state, const swi_chunk *chunk, const char *raw, char *target,
                               size_t *size, sw_error *error) {
    zlib_state *zlib = state;
    if (!zlib->compressor || zlib->level != chunk->compression->level) {
        libdeflate_free_compressor(zlib->compressor);
        zlib->level = chunk->compression->level;
        zlib->compressor = libdeflate_alloc_compressor(zlib->level);
    }
    if (!zlib->compressor)
        return SW_NO_MEMORY(error);
    *size = libdeflate_zlib_compress(zlib->compressor, raw, chunk->size, target, chunk->size - 1);
    return SW_OK;
}

static sw_status decompress_zlib(void *state, const swi_chunk *chunk, sw_string stored,
                                 char *target, sw_error *error) {
    zlib_state *zlib = state;
    if (!zlib->decompressor && !(zlib->decompressor = libdeflate_alloc_decompressor()))
        return SW_NO_MEMORY(error);
    enum libdeflate_result result = libdeflate_zlib_decompress(
        zlib->decompressor, stored.data, stored.size, target, chunk->size, NULL);
    return check_decompressed(result == LIBDEFLATE_SUCCESS, error);
}

static void free_zlib(void *state) {
    zlib_state *zlib = state;
    libdeflate_free_compressor(zlib->compressor);
    libdeflate_free_decompressor(zlib->decompressor);
}

/* ---- zstd ---- */

typedef struct zstd_state {
    ZSTD_CCtx *compressor;
    sw_charge charge; /* for the compressor, which can take many megabytes */
    ZSTD_DCtx *decompressor;
} zstd_state;

static void free_zstd(void *state) {
    zstd_state *zstd = state;
    ZSTD_freeCCtx(zstd->compressor);
    ZSTD_freeDCtx(zstd->decompressor);
    (void)sw_set_charge(&zstd->charge, SW_MEMORY_BUFFERS, 0, NULL);
    *zstd = (zstd_state){0};
}

static sw_status compress_zstd(void *state, const swi_chunk *chunk, const char *raw, char *target,
                               size_t *size, sw_error *error) {
    zstd_state *zstd = state;
    if (!zstd->compressor && !(zstd->compressor = ZSTD_createCCtx()))
        return SW_NO_MEMORY(error);
    size_t result = ZSTD_compressCCtx(zstd->compressor, target, chunk->size - 1, raw, chunk->size,
                                      chunk->compression->level);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return SW_NO_MEMORY(error);
    *size = ZSTD_isError(result) ? 0 : result;
    /* The compressor's size is known only once it has been used. */
    sw_status status =
        sw_set_charge(&zstd->charge, SW_MEMORY_BUFFERS, ZSTD_sizeof_CCtx(zstd->compressor), error);
    if (status != SW_OK)
        free_zstd(zstd);
    return status;
}

static sw_status decompress_zstd(void *state, const swi_chunk *chunk, sw_string stored,
                                 char *target, sw_error *error) {
    zstd_state *zstd = state;
    if (!zstd->decompressor && !(zstd->decompressor = ZSTD_createDCtx()))
        return SW_NO_MEMORY(error);
    size_t size =
        ZSTD_decompressDCtx(zstd->decompressor, target, chunk->size, stored.data, stored.size);
    return check_decompressed(size == chunk->size, error);
}

/* ---- lz4, whose state is the swi_bytes that its high-compression levels work in ---- */

/* LZ4HC_CLEVEL_MIN would not do, because it differs between releases of lz4. */
#define FIRST_LZ4_HC_LEVEL 3

static sw_status compress_lz4(void *state, const swi_chunk *chunk, const char *raw, char *target,
                              size_t *size, sw_error *error) {
    swi_bytes *work = state;
    int length = (int)chunk->size;
    int level = chunk->compression->level;
    if (level < FIRST_LZ4_HC_LEVEL) {
        *size = (size_t)LZ4_compress_default(raw, target, length, length - 1);
        return SW_OK;
    }
    SW_TRY(swi_bytes_resize(work, (size_t)LZ4_sizeofStateHC(), error));
    *size = (size_t)LZ4_compress_HC_extStateHC(work->data, raw, target, length, length - 1, level);
    return SW_OK;
}

static sw_status decompress_lz4(void *state, const swi_chunk *chunk, sw_string stored, char *target,
                                sw_error *error) {
    (void)state;
    int size = LZ4_decompress_safe(stored.data, target, (int)stored.size, (int)chunk->size);
    return check_decompressed(size == (int)chunk->size, error);
}

static void free_lz4(void *state) {
    swi_bytes_free(state);
}

/* ---- The table, and the calls that go by it ---- */

const swi_codec swi_codec_table[] = {
    /* "none" takes any codec's level, so that changing one word turns compression off. */
    [SW_CODEC_NONE] = {"none", 0, 0, 22, 0, NULL, NULL, NULL},
    [SW_CODEC_ZLIB] = {"zlib", 1, 4, 9, sizeof(zlib_state), compress_zlib, decompress_zlib,
                       free_zlib},
    [SW_CODEC_ZSTD] = {"zstd", 1, 3, 22, sizeof(zstd_state), compress_zstd, decompress_zstd,
                       free_zstd},
    [SW_CODEC_LZ4] = {"lz4", 1, 1, 12, sizeof(swi_bytes), compress_lz4, decompress_lz4, free_lz4},
};
const size_t swi_codec_count = sizeof swi_codec_table / sizeof *swi_codec_table;
_Static_assert(sizeof swi_codec_table <= SWI_MOST_CODECS * sizeof(swi_codec), "raise the limit");

/* Checks the chunk's codec number, which comes from a file or an engine, and makes its state. */
static sw_status prepare(swi_codecs *codecs, const swi_chunk *chunk, sw_error *error) {
    size_t number = chunk->compression->codec;
    if (number >= swi_codec_count || !swi_codec_table[number].decompress)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "this version does not know codec %zu", number);
    if (!codecs->states[number])
        codecs->states[number] = swi_allocate_zeroed(1, swi_codec_table[number].state_size);
    if (!codecs->states[number])
        return SW_NO_MEMORY(error);
    return chunk->shuffle_width > 1 ? swi_bytes_resize(&codecs->shuffled, chunk->size, error)
                                    : SW_OK;
}

sw_status swi_compress(swi_codecs *codecs, const swi_chunk *chunk, const char *raw, char *target,
                       size_t *size, sw_error *error) {
    sw_codec codec = chunk->compression->codec;
    size_t width = chunk->shuffle_width;
    SW_TRY(prepare(codecs, chunk, error));
    if (width > 1)
        swi_best_kernels()->shuffle(codecs->shuffled.data, raw, chunk->size / width, width);
    const char *input = width > 1 ? codecs->shuffled.data : raw;
    SW_TRY(
        swi_codec_table[codec].compress(codecs->states[codec], chunk, input, target, size, error));
    if (*size == 0) {
        memcpy(target, raw, chunk->size);
        *size = chunk->size;
    }
    return SW_OK;
}

sw_status swi_decompress(swi_codecs *codecs, const swi_chunk *chunk, sw_string stored, char *target,
                         sw_error *error) {
    sw_codec codec = chunk->compression->codec;
    size_t width = chunk->shuffle_width;
    if (stored.size == chunk->size) {
        memcpy(target, stored.data, stored.size);
        return SW_OK;
    }
    SW_TRY(prepare(codecs, chunk, error));
    char *output = width > 1 ? codecs->shuffled.data : target;
    SW_TRY(swi_codec_table[codec].decompress(codecs->states[codec], chunk, stored, output, error));
    if (width > 1)
        swi_best_kernels()->unshuffle(target, output, chunk->size / width, width);
    return SW_OK;
}

void swi_codecs_free(swi_codecs *codecs) {
    for (size_t i = 0; i < swi_codec_count; i++) {
        if (codecs->states[i])
            swi_codec_table[i].free_state(codecs->states[i]);
        swi_free(codecs->states[i]);
    }
    swi_bytes_free(&codecs->shuffled);
    *codecs = (swi_codecs){0};
}
