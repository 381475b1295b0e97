#include "chunk/predict.h"

#include "base/view.h"
#include "kernels/transforms.h"

#define MOST_LAGS 8

/* A sample is some windows of elements, spread over the chunk by the golden ratio so that they fall
 * in step with no axis. */
#define WINDOW 8
#define FEWEST_WINDOWS 32
#define MOST_WINDOWS 64
#define GOLDEN 0x9e3779b9U

swi_integers swi_integers_of(sw_string bytes, size_t width, size_t parts, int ndim,
                             const uint64_t *shape) {
    swi_integers integers = {bytes, width, parts, {0}};
    size_t places = bytes.size / width / parts;
    size_t stride = 1;
    for (int axis = ndim - 1, found = 0; axis >= 0 && found < SWI_PREDICTED_AXES; axis--) {
        if (shape[axis] == 1)
            continue;
        if (found == 0 && integers.channels == 1 && shape[axis] <= SWI_MOST_CHANNELS &&
            shape[axis] < places) {
            integers.channels = shape[axis];
            continue;
        }
        integers.strides[found++] = stride;
        stride *= shape[axis];
    }
    return integers;
}

/* ---- Choosing ---- */

/* The elements from `first` on, of which there are `count`. */
typedef struct stretch {
    const char *data;
    size_t width, first, count;
} stretch;

/* The element in the top bits, so that differences wrap alike at every width. */
static inline uint64_t load(const char *data, size_t index, size_t width) {
    uint64_t value = 0;
    memcpy(&value, data + index * width, width);
    return value << (64 - 8 * width);
}

static inline __attribute__((always_inline)) uint64_t bits_at_width(stretch of, size_t width,
                                                                    size_t lag, bool wraps) {
    size_t windows = swi_min(swi_max(of.count / (16 * WINDOW), FEWEST_WINDOWS), MOST_WINDOWS);
    size_t length = swi_min(WINDOW, of.count);
    uint64_t bits = 0;
    for (uint32_t window = 1; window <= windows; window++) {
        size_t start = of.first + (((of.count - length + 1) * (uint32_t)(window * GOLDEN)) >> 32);
        for (size_t i = start; i < start + length; i++) {
            uint64_t residual = load(of.data, i, width);
            if (lag > 0 && (i >= lag || wraps))
                residual -= load(of.data, i >= lag ? i - lag : i + of.count - lag, width);
            uint64_t size = (residual >> 63 ? 0 - residual : residual) >> (64 - 8 * width);
            bits += 63 - (unsigned)__builtin_clzll(size << 2 | 1);
        }
    }
    return bits;
}

/* About how many bits a sample would take with that lag, or as it is with a lag of 0. With `wraps`,
 * the first elements are compared with the last. */
static uint64_t sample_bits(stretch of, size_t lag, bool wraps) {
    return of.width == 1   ? bits_at_width(of, 1, lag, wraps)
           : of.width == 2 ? bits_at_width(of, 2, lag, wraps)
           : of.width == 4 ? bits_at_width(of, 4, lag, wraps)
                           : bits_at_width(of, 8, lag, wraps);
}

typedef struct prediction {
    size_t channels;
    unsigned from_channels; /* bit k: channel k has had the one before it subtracted */
    size_t lag_count;
    uint64_t lags[MOST_LAGS];
} prediction;

/* Applies the best lag for as long as one gains. The first must beat a distant element, since any
 * difference removes an offset, which costs a codec nothing. */
static void subtract_lags(const swi_integers *integers, char *data, prediction *chosen) {
    size_t count = integers->bytes.size / integers->width;
    stretch all = {data, integers->width, 0, count};
    uint64_t bits =
        swi_min(sample_bits(all, (count * GOLDEN) >> 32, true), sample_bits(all, 0, false));
    while (chosen->lag_count < MOST_LAGS) {
        size_t best = 0;
        bits -= bits / 64;
        for (size_t axis = 0; axis < SWI_PREDICTED_AXES && integers->strides[axis]; axis++) {
            uint64_t own = sample_bits(all, integers->strides[axis], false);
            best = own < bits ? integers->strides[axis] : best;
            bits = swi_min(own, bits);
        }
        if (best == 0)
            return;
        swi_kernels_for_integers(integers->width)->subtract(data, best, count, best);
        chosen->lags[chosen->lag_count++] = best;
    }
}

static void subtract_channels(const swi_integers *integers, char *data, prediction *chosen) {
    size_t places = integers->bytes.size / integers->width / integers->channels;
    for (size_t k = integers->channels - 1; k > 0; k--) {
        stretch channel = {data, integers->width, k * places, places};
        if (sample_bits(channel, places, false) >= sample_bits(channel, 0, false))
            continue;
        swi_kernels_for_integers(integers->width)
            ->subtract(data, k * places, (k + 1) * places, places);
        chosen->from_channels |= 1U << k;
    }
}

/* ---- Encoding and decoding ---- */

/* Puts each channel's elements together, or back. */
static void move_channels(char *target, sw_string source, size_t width, size_t channels,
                          bool apart) {
    size_t places = source.size / width / channels;
    int64_t near = (int64_t)width, far = (int64_t)(width * channels);
    if (width == 1 && channels > 1) {
        (apart ? swi_best_kernels()->shuffle : swi_best_kernels()->unshuffle)(target, source.data,
                                                                              places, channels);
        return;
    }
    for (size_t k = 0; k < channels; k++) {
        size_t together = k * places * width, mixed = k * width;
        swi_copy_strided(target + (apart ? together : mixed), apart ? near : far,
                         source.data + (apart ? mixed : together), apart ? far : near, places,
                         width);
    }
}

/* Noise has few runs of equal bytes. */
static swi_texture texture_of(sw_string plane) {
    unsigned runs = 0;
    for (uint32_t i = 1; plane.size >= sizeof(uint64_t) && i <= MOST_WINDOWS; i++) {
        size_t at = ((plane.size - sizeof(uint64_t)) * (uint32_t)(i * GOLDEN)) >> 32;
        uint64_t bytes = swi_load_u64(plane.data + at);
        runs += bytes << 8 == (bytes & ~(uint64_t)0xff);
    }
    return runs > MOST_WINDOWS / 8 ? SWI_SPARSE_RESIDUALS : SWI_NOISY_RESIDUALS;
}

/* A plane is a blob: of one byte if all of its bytes are that. */
static sw_status add_plane(swi_codecs *codecs, swi_effort effort, sw_string plane, swi_bytes *out,
                           sw_error *error) {
    if (swi_is_constant(plane, 1)) {
        swi_add_blob(out, (sw_string){plane.data, 1});
        return swi_bytes_check(out, error);
    }
    effort.texture = texture_of(plane);
    size_t start = out->size;
    size_t room = swi_varint_size(plane.size);
    swi_add_varint(out, plane.size);
    SW_TRY(swi_bytes_check(out, error));
    SW_TRY(swi_compress(codecs, effort, plane, out, error));
    size_t size = out->size - start - room;
    char *at = swi_put_varint(out->data + start, size);
    if (at != out->data + start + room)
        memmove(at, out->data + start + room, size);
    swi_end_record(out, at + size);
    return SW_OK;
}

sw_status swi_predict(swi_codecs *codecs, swi_effort effort, const swi_integers *integers,
                      bool always, swi_bytes *out, sw_error *error) {
    size_t size = integers->bytes.size, width = integers->width;
    prediction chosen = {.channels = integers->channels};
    SW_TRY(swi_bytes_resize(&codecs->residuals, size, error));
    char *data = codecs->residuals.data;
    move_channels(data, integers->bytes, width, chosen.channels, true);
    subtract_lags(integers, data, &chosen);
    subtract_channels(integers, data, &chosen);
    if (chosen.lag_count == 0 && chosen.from_channels == 0 && !always)
        return SW_OK;
    if (width > 1) {
        SW_TRY(swi_bytes_resize(&codecs->planes, size, error));
        swi_kernels_for_integers(width)->zigzag(data, size / width);
        swi_best_kernels()->shuffle(codecs->planes.data, data, size / width, width);
        data = codecs->planes.data;
    }
    swi_add_varints(out, 3, (uint64_t[]){chosen.channels, chosen.from_channels, chosen.lag_count});
    swi_add_varints(out, (int)chosen.lag_count, chosen.lags);
    size_t places = size / width / chosen.channels;
    for (size_t at = 0; at < size; at += places)
        SW_TRY(add_plane(codecs, effort, (sw_string){data + at, places}, out, error));
    return SW_OK;
}

static bool take_prediction(swi_parser *parser, size_t count, prediction *chosen) {
    chosen->channels = swi_take_at_most(parser, SWI_MOST_CHANNELS);
    chosen->from_channels = (unsigned)swi_take_at_most(parser, (1U << chosen->channels) - 1);
    chosen->lag_count = swi_take_at_most(parser, MOST_LAGS);
    for (size_t i = 0; i < chosen->lag_count; i++)
        if ((chosen->lags[i] = swi_take_at_most(parser, count - 1)) == 0)
            return false;
    return !parser->failed && chosen->channels > 0 && count % chosen->channels == 0 &&
           !(chosen->from_channels & 1);
}

static sw_status take_planes(swi_codecs *codecs, sw_codec codec, swi_parser *parser, char *target,
                             size_t size, size_t places, sw_error *error) {
    for (size_t at = 0; at < size; at += places) {
        sw_string stored = swi_take_blob(parser);
        if (stored.size == 0)
            return SWI_MALFORMED(error, "a predicted chunk");
        if (stored.size == 1)
            memset(target + at, stored.data[0], places);
        else
            SW_TRY(swi_decompress(codecs, codec, stored, target + at, places, error));
    }
    return SW_OK;
}

sw_status swi_unpredict(swi_codecs *codecs, sw_codec codec, size_t width, sw_string stored,
                        char *target, size_t size, sw_error *error) {
    swi_parser parser = swi_parse(stored);
    size_t count = size / width;
    prediction chosen;
    if (!take_prediction(&parser, count, &chosen))
        return SWI_MALFORMED(error, "a predicted chunk");
    size_t places = count / chosen.channels;
    if (chosen.channels > 1)
        SW_TRY(swi_bytes_resize(&codecs->residuals, size, error));
    if (width > 1)
        SW_TRY(swi_bytes_resize(&codecs->planes, size, error));
    char *data = chosen.channels > 1 ? codecs->residuals.data : target;
    SW_TRY(take_planes(codecs, codec, &parser, width > 1 ? codecs->planes.data : data, size, places,
                       error));
    const swi_integer_kernels *kernels = swi_kernels_for_integers(width);
    if (width > 1) {
        swi_best_kernels()->unshuffle(data, codecs->planes.data, count, width);
        kernels->unzigzag(data, count);
    }
    for (size_t k = 1; k < chosen.channels; k++)
        if (chosen.from_channels >> k & 1)
            kernels->accumulate(data, k * places, (k + 1) * places, places);
    for (size_t i = 0; i < chosen.lag_count; i++)
        kernels->accumulate(data, chosen.lags[i], count, chosen.lags[i]);
    if (chosen.channels > 1)
        move_channels(target, (sw_string){data, size}, width, chosen.channels, false);
    return SW_OK;
}
