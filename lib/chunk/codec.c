#include "chunk/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>
#include <zstd_errors.h>

static sw_status check_decompressed(bool exact, sw_error *error) {
    return exact ? SW_OK : SW_FAIL(error, SW_E_CORRUPT, "a chunk does not decompress");
}

/* ---- zlib ---- */

typedef struct zlib_state {
    struct libdeflate_compressor *compressor;
    int level; /* the one that the compressor was made for */
    struct libdeflate_decompressor *decompressor;
} zlib_state;

static sw_status compress_zlib(void *state, swi_effort effort, sw_string raw, char *target,
                               size_t *size, sw_error *error) {
    zlib_state *zlib = state;
    if (!zlib->compressor || zlib->level != effort.level) {
        libdeflate_free_compressor(zlib->compressor);
        zlib->level = effort.level;
        zlib->compressor = libdeflate_alloc_compressor(zlib->level);
    }
    if (!zlib->compressor)
        return SW_NO_MEMORY(error);
    *size = libdeflate_zlib_compress(zlib->compressor, raw.data, raw.size, target, raw.size - 1);
    return SW_OK;
}

static sw_status decompress_zlib(void *state, sw_string stored, char *target, size_t size,
                                 sw_error *error) {
    zlib_state *zlib = state;
    if (!zlib->decompressor && !(zlib->decompressor = libdeflate_alloc_decompressor()))
        return SW_NO_MEMORY(error);
    enum libdeflate_result result = libdeflate_zlib_decompress(zlib->decompressor, stored.data,
                                                               stored.size, target, size, NULL);
    return check_decompressed(result == LIBDEFLATE_SUCCESS, error);
}

static void free_zlib(void *state) {
    zlib_state *zlib = state;
    libdeflate_free_compressor(zlib->compressor);
    libdeflate_free_decompressor(zlib->decompressor);
}

/* ---- zstd ---- */

#define LONG_MATCH 7
#define SKIM_STEP 64
/* ZSTD_c_literalCompressionMode, whose number has stood since zstd 1.4.0 though its name is not yet
 * in the stable interface. It only tunes the compressor. */
#define CODE_LITERALS ZSTD_c_experimentalParam5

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

/* Among residuals, a short match costs more bits than the bytes that it stands for. Noisy ones have
 * hardly any other, so up to the default level their search only skims, and leaves the work to the
 * entropy coder: that is three times as fast, and smaller too. */
static void tune_zstd(ZSTD_CCtx *context, swi_effort effort) {
    bool is_quick = effort.texture != SWI_ANY_BYTES && effort.level <= ZSTD_CLEVEL_DEFAULT;
    (void)ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_contentSizeFlag, 0);
    (void)ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, is_quick ? 1 : effort.level);
    if (effort.texture != SWI_ANY_BYTES)
        (void)ZSTD_CCtx_setParameter(context, ZSTD_c_minMatch, LONG_MATCH);
    if (is_quick && effort.texture == SWI_NOISY_RESIDUALS &&
        !ZSTD_isError(ZSTD_CCtx_setParameter(context, CODE_LITERALS, 1)))
        (void)ZSTD_CCtx_setParameter(context, ZSTD_c_targetLength, SKIM_STEP);
}

static sw_status compress_zstd(void *state, swi_effort effort, sw_string raw, char *target,
                               size_t *size, sw_error *error) {
    zstd_state *zstd = state;
    if (!zstd->compressor && !(zstd->compressor = ZSTD_createCCtx()))
        return SW_NO_MEMORY(error);
    tune_zstd(zstd->compressor, effort);
    size_t result = ZSTD_compress2(zstd->compressor, target, raw.size - 1, raw.data, raw.size);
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

static sw_status decompress_zstd(void *state, sw_string stored, char *target, size_t size,
                                 sw_error *error) {
    zstd_state *zstd = state;
    if (!zstd->decompressor && !(zstd->decompressor = ZSTD_createDCtx()))
        return SW_NO_MEMORY(error);
    size_t found = ZSTD_decompressDCtx(zstd->decompressor, target, size, stored.data, stored.size);
    return check_decompressed(found == size, error);
}

/* ---- lz4, whose state is the swi_bytes that its high-compression levels work in ---- */

/* LZ4HC_CLEVEL_MIN would not do, because it differs between releases of lz4. */
#define FIRST_LZ4_HC_LEVEL 3

static sw_status compress_lz4(void *state, swi_effort effort, sw_string raw, char *target,
                              size_t *size, sw_error *error) {
    swi_bytes *work = state;
    int length = (int)raw.size;
    int level = effort.level;
    if (level < FIRST_LZ4_HC_LEVEL) {
        *size = (size_t)LZ4_compress_default(raw.data, target, length, length - 1);
        return SW_OK;
    }
    SW_TRY(swi_bytes_resize(work, (size_t)LZ4_sizeofStateHC(), error));
    *size =
        (size_t)LZ4_compress_HC_extStateHC(work->data, raw.data, target, length, length - 1, level);
    return SW_OK;
}

static sw_status decompress_lz4(void *state, sw_string stored, char *target, size_t size,
                                sw_error *error) {
    (void)state;
    int found = LZ4_decompress_safe(stored.data, target, (int)stored.size, (int)size);
    return check_decompressed(found == (int)size, error);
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
    /* It takes pixels and not bytes; see jpeg.h. */
    [SW_CODEC_JPEG] = {"jpeg", 1, 90, 100, 0, NULL, NULL, NULL},
};
const size_t swi_codec_count = sizeof swi_codec_table / sizeof *swi_codec_table;
_Static_assert(sizeof swi_codec_table <= SWI_MOST_CODECS * sizeof(swi_codec), "raise the limit");

/* Checks a codec's number, which comes from a file or an engine, and makes its state. */
static sw_status prepare(swi_codecs *codecs, size_t number, sw_error *error) {
    if (number >= swi_codec_count || !swi_codec_table[number].decompress)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "this version does not know codec %zu", number);
    if (!codecs->states[number])
        codecs->states[number] = swi_allocate_zeroed(1, swi_codec_table[number].state_size);
    return codecs->states[number] ? SW_OK : SW_NO_MEMORY(error);
}

sw_status swi_compress(swi_codecs *codecs, swi_effort effort, sw_string raw, swi_bytes *out,
                       sw_error *error) {
    SW_TRY(prepare(codecs, effort.codec, error));
    if (!swi_bytes_reserve(out, raw.size))
        return SW_NO_MEMORY(error);
    char *target = out->data + out->size;
    size_t size = 0;
    SW_TRY(swi_codec_table[effort.codec].compress(codecs->states[effort.codec], effort, raw, target,
                                                  &size, error));
    if (size == 0)
        memcpy(target, raw.data, raw.size);
    out->size += size ? size : raw.size;
    return SW_OK;
}

sw_status swi_decompress(swi_codecs *codecs, sw_codec codec, sw_string stored, char *target,
                         size_t size, sw_error *error) {
    if (stored.size == size) {
        memcpy(target, stored.data, size);
        return SW_OK;
    }
    SW_TRY(prepare(codecs, codec, error));
    return swi_codec_table[codec].decompress(codecs->states[codec], stored, target, size, error);
}

void swi_codecs_free(swi_codecs *codecs) {
    for (size_t i = 0; i < swi_codec_count; i++) {
        if (codecs->states[i])
            swi_codec_table[i].free_state(codecs->states[i]);
        swi_free(codecs->states[i]);
    }
    swi_bytes_free(&codecs->planes);
    swi_bytes_free(&codecs->residuals);
    swi_bytes_free(&codecs->levels);
    swi_bytes_free(&codecs->patches);
    *codecs = (swi_codecs){0};
}
