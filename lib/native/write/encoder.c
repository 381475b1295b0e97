#include "native/write/encoder.h"

#include "base/types.h"
#include "base/view.h"
#include "kernels/kernels.h"

/* A block up to this size is one chunk: reading a table of checksums would cost more than it saves.
 */
#define LONE_CHUNK_SHIFT 13
/* Uncompressed chunks go through each pass this many at a time, which the fastest cache holds. */
#define RAW_BATCH 4

static bool measure_payload(const sw_engine_put *put, uint64_t *size) {
    bool text = swi_is_text(put->type);
    int64_t total =
        (int64_t)(put->view->elements * (text ? sizeof(uint64_t) : put->view->element_size));
    for (uint64_t i = 0; text && i < put->view->elements; i++)
        if (__builtin_add_overflow(total, swi_view_string(put->view, i).size, &total))
            return false;
    *size = (uint64_t)total;
    return true;
}

sw_status swi_encoder_start(swi_encoder *encoder, const sw_engine_put *put, sw_error *error) {
    sw_codec codec = put->compression->codec;
    bool shuffle = codec && put->compression->shuffle && !swi_is_text(put->type);
    encoder->put = put;
    encoder->done = encoder->string = encoder->string_done = encoder->text_size = 0;
    encoder->range.known = false;
    encoder->digest = 0;
    encoder->grid =
        (swi_chunk_grid){.codec = codec,
                         .width = shuffle ? (unsigned)put->view->element_size : 1,
                         .chunk_shift = codec ? SWI_COMPRESSED_CHUNK_SHIFT : SWI_RAW_CHUNK_SHIFT,
                         .extent_shift = SWI_EXTENT_SHIFT};
    if (!measure_payload(put, &encoder->grid.raw_size))
        return SW_FAIL(error, SW_E_ARGUMENT, "the strings come to 2^63 bytes or more");
    if (!codec && encoder->grid.raw_size <= (size_t)1 << LONE_CHUNK_SHIFT)
        encoder->grid.chunk_shift = LONE_CHUNK_SHIFT;
    return SW_OK;
}

static bool lies_in_order(const swi_encoder *encoder) {
    return encoder->put->view->contiguous && !swi_is_text(encoder->put->type);
}

bool swi_encoder_is_verbatim(const swi_encoder *encoder) {
    return lies_in_order(encoder) && encoder->grid.codec == SW_CODEC_NONE;
}

/* The payload of strings is where each one ends, and then all their text. */
static void gather_strings(swi_encoder *encoder, char *target, size_t size) {
    const sw_view *view = encoder->put->view;
    const char *end = target + size;
    for (uint64_t i = encoder->done / sizeof(uint64_t); i < view->elements && target < end; i++) {
        encoder->text_size += swi_view_string(view, i).size;
        memcpy(target, &encoder->text_size, sizeof(uint64_t));
        target += sizeof(uint64_t);
    }
    while (target < end) {
        sw_string string = swi_view_string(view, encoder->string);
        size_t taken = swi_min(string.size - encoder->string_done, (size_t)(end - target));
        if (taken > 0)
            memcpy(target, string.data + encoder->string_done, taken);
        target += taken;
        encoder->string_done += taken;
        if (encoder->string_done == string.size) {
            encoder->string++;
            encoder->string_done = 0;
        }
    }
}

static void gather(swi_encoder *encoder, char *target, size_t size) {
    const sw_view *view = encoder->put->view;
    if (swi_is_text(encoder->put->type))
        gather_strings(encoder, target, size);
    else
        sw_view_copy(view, encoder->done / view->element_size, size / view->element_size, target);
}

/* `target` is NULL to leave verbatim chunks where they are. */
static sw_status encode_batch(swi_encoder *encoder, size_t size, char *target, sw_string *stored,
                              sw_error *error) {
    const sw_engine_put *put = encoder->put;
    const swi_chunk_grid *grid = &encoder->grid;
    sw_string raw = {target, size};
    if (!target || (grid->codec && lies_in_order(encoder))) {
        raw.data = put->view->data + encoder->done;
    } else if (grid->codec) {
        SW_TRY(swi_bytes_resize(&encoder->gathered, size, error));
        gather(encoder, encoder->gathered.data, size);
        raw.data = encoder->gathered.data;
    } else {
        gather(encoder, target, size);
    }
    encoder->done += size;
    sw_range_add(&encoder->range, put->type, raw.data, size / put->view->element_size);
    *stored = raw;
    if (!grid->codec)
        return SW_OK;
    stored->data = target;
    swi_chunk chunk = {put->type, size, grid->width, put->compression};
    return swi_compress(&encoder->codecs, &chunk, raw.data, target, &stored->size, error);
}

static void hash_batch(swi_encoder *encoder, sw_string stored, uint64_t *checksums, size_t chunks) {
    swi_hash_pieces(stored, (size_t)1 << encoder->grid.chunk_shift, encoder->seed, checksums);
    /* Checksums are well mixed already; this only has to keep their order. */
    for (size_t i = 0; i < chunks; i++)
        encoder->digest = encoder->digest * 0x9e3779b97f4a7c15U + checksums[i];
}

sw_status swi_encode_extent(swi_encoder *encoder, swi_bytes *out, swi_extent *extent,
                            sw_error *error) {
    const swi_chunk_grid *grid = &encoder->grid;
    size_t raw_size = swi_min(grid->raw_size - encoder->done, (size_t)1 << grid->extent_shift);
    size_t chunk_size = (size_t)1 << grid->chunk_shift;
    size_t chunks = (raw_size + chunk_size - 1) >> grid->chunk_shift;
    /* With room for the table too, so that adding it does not move the chunks. */
    if (out && !swi_bytes_reserve(out, raw_size + sizeof encoder->table))
        return SW_NO_MEMORY(error);
    char *target = out ? out->data + out->size : NULL;
    *extent = (swi_extent){.chunks = {out ? target : encoder->put->view->data + encoder->done, 0}};
    char *ends = (char *)&encoder->table[chunks];
    size_t batch = grid->codec ? 1 : RAW_BATCH;
    for (size_t i = 0; i < chunks; i += batch) {
        sw_string stored;
        SW_TRY(encode_batch(encoder, swi_min(batch * chunk_size, raw_size - i * chunk_size),
                            out ? target + extent->chunks.size : NULL, &stored, error));
        hash_batch(encoder, stored, &encoder->table[i], swi_min(batch, chunks - i));
        extent->chunks.size += stored.size;
        uint32_t end = (uint32_t)extent->chunks.size;
        if (grid->codec)
            memcpy(ends + i * sizeof end, &end, sizeof end);
    }
    extent->checksum = encoder->table[0];
    if (out)
        out->size += extent->chunks.size;
    if (chunks > 1) {
        size_t row = sizeof(uint64_t) + (grid->codec ? sizeof(uint32_t) : 0);
        extent->table = (sw_string){(const char *)encoder->table, chunks * row};
        extent->checksum = swi_hash(extent->table, encoder->seed);
    }
    return SW_OK;
}

void swi_encoder_free(swi_encoder *encoder) {
    swi_codecs_free(&encoder->codecs);
    swi_bytes_free(&encoder->gathered);
}
