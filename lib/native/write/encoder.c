#include "native/write/encoder.h"

#include "base/times.h"
#include "base/types.h"
#include "base/view.h"
#include "chunk/jpeg.h"
#include "kernels/kernels.h"

/* Uncompressed chunks go through each pass this many at a time, which the fastest cache holds. */
#define RAW_BATCH 4

sw_status swi_measure_payload(const sw_engine_put *put, uint64_t *size, sw_error *error) {
    bool text = swi_is_text(put->type);
    int64_t total =
        (int64_t)(put->view->elements * (text ? sizeof(uint64_t) : put->view->element_size));
    for (uint64_t i = 0; text && i < put->view->elements; i++)
        if (__builtin_add_overflow(total, swi_view_string(put->view, i).size, &total))
            return SW_FAIL(error, SW_E_ARGUMENT, "the strings come to 2^63 bytes or more");
    *size = (uint64_t)total;
    return SW_OK;
}

static sw_status start_copy(swi_encoder *encoder, sw_error *error) {
    const swi_chunk_grid *grid = &encoder->grid;
    encoder->source = swi_blocks_payload(encoder->put->stored);
    encoder->source_extents = (swi_extent_cursor){0};
    encoder->grid = encoder->source.block.grid;
    encoder->range = encoder->source.item->range;
    encoder->loss = encoder->source.item->loss;
    return swi_divide_up(swi_extent_end(grid, 0), (uint64_t)1 << grid->chunk_shift) <=
                   SWI_MOST_CHUNKS
               ? SW_OK
               : SW_FAIL(error, SW_E_UNSUPPORTED, "its extents have too many chunks to be copied");
}

sw_status swi_encoder_start(swi_encoder *encoder, const sw_engine_put *put, sw_error *error) {
    uint64_t raw_size;
    encoder->put = put;
    encoder->done = encoder->string = encoder->string_done = encoder->text_size = 0;
    encoder->range.known = false;
    encoder->digest = 0;
    if (put->stored)
        return start_copy(encoder, error);
    SW_TRY(swi_measure_payload(put, &raw_size, error));
    swi_choose_grid(put, raw_size, &encoder->grid, encoder->tile);
    encoder->loss =
        (swi_loss){put->error + put->earlier_error, encoder->grid.codec == SW_CODEC_JPEG};
    return encoder->grid.codec == SW_CODEC_JPEG ? swi_load_jpeg(error) : SW_OK;
}

bool swi_encoder_gathers(const swi_encoder *encoder) {
    return !swi_encoder_holds_chunks(encoder) &&
           (!encoder->put->view->contiguous || swi_is_text(encoder->put->type));
}

/* The payload of strings is where each one ends, and then all their text. */
static void gather_strings(void *context, char *target, size_t size) {
    swi_encoder *encoder = context;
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

static void hash_chunks(swi_encoder *encoder, sw_string stored, size_t piece, uint64_t *checksums,
                        size_t chunks) {
    swi_hash_pieces(stored, piece, encoder->seed, checksums);
    /* Checksums are well mixed already; this only has to keep their order. */
    for (size_t i = 0; i < chunks; i++)
        encoder->digest = encoder->digest * 0x9e3779b97f4a7c15U + checksums[i];
}

/* `target` is NULL to leave the caller's bytes where they are. */
static sw_string encode_raw(swi_encoder *encoder, size_t chunks, char *target) {
    const sw_engine_put *put = encoder->put;
    size_t chunk_size = (size_t)1 << encoder->grid.chunk_shift;
    sw_string all = {target ? target : put->view->data + encoder->done,
                     swi_extent_end(&encoder->grid, encoder->done) - encoder->done};
    for (size_t i = 0, at = 0; i < chunks; i += RAW_BATCH, at += RAW_BATCH * chunk_size) {
        sw_string batch = {all.data + at, swi_min(RAW_BATCH * chunk_size, all.size - at)};
        if (target)
            gather(encoder, target + at, batch.size);
        encoder->done += batch.size;
        sw_range_add(&encoder->range, put->type, batch.data, batch.size / put->view->element_size);
        hash_chunks(encoder, batch, chunk_size, &encoder->table[i], swi_min(RAW_BATCH, chunks - i));
    }
    return all;
}

static sw_string encode_given_jpeg(swi_encoder *encoder) {
    const sw_engine_put *put = encoder->put;
    encoder->done = encoder->grid.end;
    sw_range_add(&encoder->range, put->type, put->view->data, put->view->elements);
    hash_chunks(encoder, put->jpeg, put->jpeg.size, encoder->table, 1);
    return put->jpeg;
}

static sw_status encode_compressed(swi_encoder *encoder, size_t chunks, sw_error *error) {
    SWI_TIMED(SW_COUNT_COMPRESS_NANOSECONDS, 1);
    swi_chunk_grid *grid = &encoder->grid;
    char *ends = (char *)&encoder->table[chunks];
    swi_bytes_clear(&encoder->compressed);
    for (size_t i = 0, count; i < chunks;) {
        SW_TRY(swi_compress_chunks(&encoder->compressor, encoder->put, grid, encoder->done,
                                   gather_strings, encoder, &count, error));
        encoder->done = swi_min(encoder->done + (count << grid->chunk_shift), grid->end);
        for (const swi_encoded_chunk *at = encoder->compressor.chunks; count-- > 0; at++, i++) {
            hash_chunks(encoder, swi_bytes_view(&at->bytes), at->bytes.size, &encoder->table[i], 1);
            sw_range_merge(&encoder->range, &at->range);
            swi_add(&encoder->compressed, at->bytes.data, at->bytes.size);
            uint32_t end = (uint32_t)encoder->compressed.size;
            memcpy(ends + i * sizeof end, &end, sizeof end);
        }
    }
    /* A block that needs no method is stored as release 1.0 can read it. */
    bool is_lone = grid->end <= (uint64_t)1 << grid->chunk_shift;
    if (is_lone && grid->width == SWI_ANY_METHOD && !encoder->compressor.chunks->has_method)
        grid->width = swi_is_text(grid->type) ? 1 : (unsigned)encoder->put->view->element_size;
    return swi_bytes_check(&encoder->compressed, error);
}

static sw_status copy_chunks(swi_encoder *encoder, size_t chunks, sw_error *error) {
    const swi_stored_block *block = &encoder->source.block;
    swi_chunk_reader *reader = encoder->source.reader;
    swi_bytes *out = &encoder->compressed;
    size_t chunk_size = (size_t)1 << block->grid.chunk_shift;
    swi_bytes_clear(out);
    for (size_t i = 0, count; i < chunks; i += count) {
        swi_chunk_range range =
            swi_chunks_between(block, &encoder->source_extents, encoder->done, block->grid.end);
        size_t start = out->size;
        count = swi_divide_up(range.end - range.start, chunk_size);
        encoder->done = range.end;
        if (block->grid.codec) {
            SW_TRY(swi_fetch_chunk(reader, block, &range, error));
            swi_add(out, reader->stored.data, reader->stored.size);
            memcpy((char *)&encoder->table[chunks] + i * sizeof(uint32_t),
                   &(uint32_t){(uint32_t)out->size}, sizeof(uint32_t));
        } else if (swi_bytes_reserve(out, range.end - range.start)) {
            SW_TRY(swi_read_chunks(reader, block, &range, out->data + start, error));
            out->size += range.end - range.start;
        }
        SW_TRY(swi_bytes_check(out, error));
        sw_string copied = {out->data + start, out->size - start};
        hash_chunks(encoder, copied, block->grid.codec ? copied.size : chunk_size,
                    &encoder->table[i], count);
    }
    return SW_OK;
}

sw_status swi_encode_extent(swi_encoder *encoder, swi_bytes *out, swi_extent *extent,
                            sw_error *error) {
    const swi_chunk_grid *grid = &encoder->grid;
    size_t chunks =
        ((swi_extent_end(grid, encoder->done) - encoder->done - 1) >> grid->chunk_shift) + 1;
    *extent = (swi_extent){0};
    if (encoder->put->jpeg.size) {
        extent->chunks = encode_given_jpeg(encoder);
    } else if (swi_encoder_holds_chunks(encoder)) {
        SW_TRY((encoder->put->stored ? copy_chunks : encode_compressed)(encoder, chunks, error));
        extent->chunks = swi_bytes_view(&encoder->compressed);
    } else {
        extent->chunks = encode_raw(encoder, chunks, out ? out->data + out->size : NULL);
    }
    if (out && !swi_encoder_holds_chunks(encoder))
        out->size += extent->chunks.size;
    extent->checksum = encoder->table[0];
    if (chunks > 1) {
        size_t row = sizeof(uint64_t) + (grid->codec ? sizeof(uint32_t) : 0);
        extent->table = (sw_string){(const char *)encoder->table, chunks * row};
        extent->checksum = swi_hash(extent->table, encoder->seed);
    }
    return SW_OK;
}

void swi_encoder_free(swi_encoder *encoder) {
    swi_compressor_free(&encoder->compressor);
    swi_bytes_free(&encoder->compressed);
}
