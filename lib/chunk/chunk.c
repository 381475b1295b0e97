#include "chunk/chunk.h"

#include <math.h>

#include "base/view.h"
#include "chunk/estimate.h"
#include "chunk/jpeg.h"
#include "chunk/predict.h"
#include "chunk/quantise.h"
#include "kernels/kernels.h"

/* The first byte is the method times 32, plus the width of the elements that it works on. */
typedef enum method {
    SHUFFLED,
    CONSTANT,
    PREDICTED,
    QUANTISED
} method;

#define METHOD_SHIFT 5
#define LEAST_PREDICTED 512 /* bytes; a smaller chunk cannot pay for the planes' own headers */

/* ---- Encoding ---- */

typedef struct encoding {
    swi_codecs *codecs;
    swi_effort effort;
    const swi_chunk *chunk;
    bool predicts;
    swi_bytes *out;
} encoding;

static void add_method(encoding *self, method chosen, size_t width) {
    swi_add_u8(self->out, (unsigned)(chosen << METHOD_SHIFT | width));
}

/* Keeps the shorter of the two encodings that start at `first` and at `second`, or the second if
 * the first is empty. */
static void keep_shorter(swi_bytes *out, size_t first, size_t second) {
    size_t size = out->size - second;
    bool takes_second = first == second || size <= second - first;
    if (takes_second && first < second)
        memmove(out->data + first, out->data + second, size);
    out->size = takes_second ? first + size : second;
}

static sw_status shuffle(swi_codecs *codecs, sw_string *bytes, size_t width, sw_error *error) {
    if (width == 1)
        return SW_OK;
    SW_TRY(swi_bytes_resize(&codecs->planes, bytes->size, error));
    swi_best_kernels()->shuffle(codecs->planes.data, bytes->data, bytes->size / width, width);
    *bytes = swi_bytes_view(&codecs->planes);
    return SW_OK;
}

/* `bytes` have the chunk's size and shape. */
static sw_status add_predicted(encoding *self, sw_string bytes, bool always, sw_error *error) {
    const swi_chunk *chunk = self->chunk;
    size_t element = sw_type_size(chunk->type);
    size_t width = swi_float_width(chunk->type) ? swi_float_width(chunk->type) : element;
    swi_integers integers = swi_integers_of(bytes, width, element / width,
                                            self->predicts ? chunk->ndim : 0, chunk->shape);
    size_t start = self->out->size;
    add_method(self, PREDICTED, width);
    SW_TRY(swi_bytes_check(self->out, error));
    SW_TRY(swi_predict(self->codecs, self->effort, &integers, always, self->out, error));
    self->out->size -= self->out->size == start + 1;
    return SW_OK;
}

/* A prediction stands if a shuffle could not do better even at best, and otherwise if it does
 * not. The estimate takes as long as lz4 itself. */
static sw_status add_exact(encoding *self, sw_string bytes, sw_error *error) {
    size_t width = sw_type_size(self->chunk->type);
    size_t start = self->out->size;
    bool predicts = self->predicts && bytes.size >= LEAST_PREDICTED;
    if (predicts && swi_is_constant(bytes, width)) {
        add_method(self, CONSTANT, width);
        swi_add(self->out, bytes.data, width);
        return swi_bytes_check(self->out, error);
    }
    if (predicts)
        SW_TRY(add_predicted(self, bytes, false, error));
    size_t second = self->out->size;
    SW_TRY(shuffle(self->codecs, &bytes, width, error));
    if (second > start && self->effort.codec != SW_CODEC_LZ4 &&
        second - start < swi_estimate_compressed(bytes, width))
        return SW_OK;
    add_method(self, SHUFFLED, width);
    SW_TRY(swi_bytes_check(self->out, error));
    SW_TRY(swi_compress(self->codecs, self->effort, bytes, self->out, error));
    keep_shorter(self->out, start, second);
    return SW_OK;
}

/* Its levels come with their size, and its patches, if any, are the rest. */
static sw_status add_quantised(encoding *self, const swi_quantised *found, sw_error *error) {
    swi_bytes *out = self->out;
    add_method(self, QUANTISED, swi_float_width(self->chunk->type));
    swi_add(out, &found->step, sizeof found->step);
    uint32_t size = 0;
    swi_add(out, &size, sizeof size);
    size_t start = out->size;
    SW_TRY(add_predicted(self, swi_bytes_view(&self->codecs->levels), true, error));
    size = (uint32_t)(out->size - start);
    memcpy(out->data + start - sizeof size, &size, sizeof size);
    return found->patches ? add_exact(self, swi_bytes_view(&self->codecs->patches), error) : SW_OK;
}

static bool starts_with_method(const swi_bytes *bytes, method wanted) {
    return (uint8_t)bytes->data[0] >> METHOD_SHIFT == wanted;
}

/* Where many values are too large for the step, or the levels of a copy are not found, the patches
 * can cost more than the exact values. */
static sw_status add_within_error(encoding *self, const sw_engine_put *put, sw_range *range,
                                  sw_error *error) {
    sw_string raw = self->chunk->raw;
    swi_quantised found;
    SW_TRY(swi_quantise(self->codecs, put, raw, &found, error));
    if (found.step > 0)
        SW_TRY(add_quantised(self, &found, error));
    *range = found.range;
    bool is_doubtful = (found.too_large || put->error == 0) &&
                       found.patches > raw.size / swi_float_width(put->type) / 8;
    if (found.step > 0 && !is_doubtful && raw.size >= LEAST_PREDICTED)
        return SW_OK;
    size_t second = self->out->size;
    SW_TRY(add_exact(self, raw, error));
    keep_shorter(self->out, 0, second);
    return SW_OK;
}

static sw_status encode_jpeg(swi_codecs *codecs, const sw_engine_put *put, const swi_chunk *chunk,
                             swi_encoded_chunk *result, sw_error *error) {
    int last = chunk->ndim - 1 - swi_has_channel_axis(put->view);
    swi_image image = {(int)chunk->shape[last - 1], (int)chunk->shape[last],
                       last + 1 < chunk->ndim ? (int)chunk->shape[last + 1] : 1};
    SW_TRY(swi_encode_jpeg(image, chunk->raw.data, put->compression->level, &result->bytes, error));
    SW_TRY(swi_bytes_resize(&codecs->planes, chunk->raw.size, error));
    SW_TRY(swi_decode_jpeg(swi_bytes_view(&result->bytes), image, codecs->planes.data, error));
    sw_range_add(&result->range, SW_UINT8, codecs->planes.data, chunk->raw.size);
    return SW_OK;
}

sw_status swi_encode_chunk(swi_codecs *codecs, const sw_engine_put *put, const swi_chunk_grid *grid,
                           const swi_chunk *chunk, swi_encoded_chunk *result, sw_error *error) {
    const sw_compression *asked = put->compression;
    swi_bytes *out = &result->bytes;
    swi_bytes_clear(out);
    result->range = (sw_range){0};
    result->has_method = false;
    if (grid->codec == SW_CODEC_JPEG)
        return encode_jpeg(codecs, put, chunk, result, error);
    int level =
        grid->codec == asked->codec ? asked->level : swi_codec_table[grid->codec].default_level;
    encoding self = {
        codecs, {grid->codec, level, SWI_ANY_BYTES}, chunk, asked->predict && asked->shuffle, out};
    sw_string raw = chunk->raw;
    if (grid->width != SWI_ANY_METHOD) {
        SW_TRY(shuffle(codecs, &raw, grid->width, error));
        SW_TRY(swi_compress(codecs, self.effort, raw, out, error));
    } else if (put->error > 0 || put->earlier_error > 0) {
        SW_TRY(add_within_error(&self, put, &result->range, error));
    } else {
        SW_TRY(add_exact(&self, raw, error));
    }
    result->has_method = grid->width == SWI_ANY_METHOD;
    if (result->has_method && raw.size == grid->raw_size && starts_with_method(out, SHUFFLED)) {
        memmove(out->data, out->data + 1, --out->size);
        result->has_method = false;
    }
    if (out->size >= raw.size) {
        SW_TRY(swi_bytes_assign(out, chunk->raw, error));
        result->has_method = false;
    }
    if (!result->has_method || !starts_with_method(out, QUANTISED)) {
        result->range = (sw_range){0};
        sw_range_add(&result->range, put->type, chunk->raw.data,
                     raw.size / put->view->element_size);
    }
    return SW_OK;
}

/* ---- Decoding ---- */

typedef struct decoding {
    swi_codecs *codecs;
    sw_codec codec;
    size_t size;
} decoding;

static sw_status decode_shuffled(decoding self, size_t width, sw_string stored, char *target,
                                 sw_error *error) {
    swi_bytes *planes = &self.codecs->planes;
    if (width == 1)
        return swi_decompress(self.codecs, self.codec, stored, target, self.size, error);
    SW_TRY(swi_bytes_resize(planes, self.size, error));
    SW_TRY(swi_decompress(self.codecs, self.codec, stored, planes->data, self.size, error));
    swi_best_kernels()->unshuffle(target, planes->data, self.size / width, width);
    return SW_OK;
}

/* Gives a width of 0 for one that does not suit the chunk. */
static method take_method(swi_parser *parser, size_t size, size_t *width) {
    unsigned byte = swi_take_u8(parser);
    *width = byte % (1 << METHOD_SHIFT);
    if (*width == 0 || *width & (*width - 1) || size % *width != 0)
        *width = 0;
    return (method)(byte >> METHOD_SHIFT);
}

static sw_status decode_exact(decoding self, sw_string stored, char *target, sw_error *error) {
    swi_parser parser = swi_parse(stored);
    size_t width;
    method found = take_method(&parser, self.size, &width);
    sw_string rest = swi_take_rest(&parser);
    if (found == SHUFFLED && width > 0)
        return decode_shuffled(self, width, rest, target, error);
    if (found == PREDICTED && width > 0 && width <= sizeof(uint64_t))
        return swi_unpredict(self.codecs, self.codec, width, rest, target, self.size, error);
    if (found > QUANTISED)
        return SW_FAIL(error, SW_E_UNSUPPORTED, "this version does not know method %d", (int)found);
    if (found != CONSTANT || width == 0 || rest.size != width)
        return SWI_MALFORMED(error, "a chunk");
    memcpy(target, rest.data, width);
    for (size_t done = width; done < self.size; done *= 2)
        memcpy(target + done, target, swi_min(done, self.size - done));
    return SW_OK;
}

static sw_status decode_any(decoding self, sw_type type, sw_string stored, char *target,
                            sw_error *error) {
    swi_parser parser = swi_parse(stored);
    size_t width;
    if (take_method(&parser, self.size, &width) != QUANTISED)
        return decode_exact(self, stored, target, error);
    uint64_t bits = swi_take_u64(&parser);
    double step;
    memcpy(&step, &bits, sizeof step);
    uint32_t size = 0;
    sw_string field = swi_take(&parser, sizeof size);
    memcpy(&size, field.data, field.size);
    sw_string levels = swi_take(&parser, size);
    if (parser.failed || width == 0 || width != swi_float_width(type) || !isnormal(step))
        return SWI_MALFORMED(error, "a rounded chunk");
    SW_TRY(decode_exact(self, levels, target, error));
    swi_bytes *patches = parser.left > 0 ? &self.codecs->patches : NULL;
    if (patches) {
        SW_TRY(swi_bytes_resize(patches, self.size, error));
        SW_TRY(decode_exact(self, swi_take_rest(&parser), patches->data, error));
    }
    swi_dequantise(target, self.size, width, step, patches ? patches->data : NULL);
    return SW_OK;
}

static sw_status decode_jpeg(sw_string stored, char *target, size_t size, sw_error *error) {
    swi_image image;
    sw_status status = swi_describe_jpeg(stored, &image, error);
    if (status == SW_OK && swi_image_size(image) != size)
        return SWI_MALFORMED(error, "a JPEG chunk");
    if (status == SW_OK)
        status = swi_decode_jpeg(stored, image, target, error);
    return status == SW_E_ARGUMENT ? (error->status = SW_E_CORRUPT) : status;
}

sw_status swi_decode_chunk(swi_codecs *codecs, const swi_chunk_grid *grid, sw_string stored,
                           char *target, size_t size, sw_error *error) {
    decoding self = {codecs, grid->codec, size};
    if (grid->codec == SW_CODEC_JPEG)
        return decode_jpeg(stored, target, size, error);
    if (grid->width == SWI_ANY_METHOD && stored.size != size)
        return decode_any(self, grid->type, stored, target, error);
    return decode_shuffled(self, stored.size == size ? 1 : grid->width, stored, target, error);
}
