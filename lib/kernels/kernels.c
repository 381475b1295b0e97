#include "kernels/kernels.h"

#include <math.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

/* The instructions for min and max give their second operand if either is NaN. */
#if defined(__AVX512BW__)
#include <immintrin.h>
#define VECTOR_BYTES 64
#define LESSER(kind, a, b) _mm512_min_##kind(a, b)
#define GREATER(kind, a, b) _mm512_max_##kind(a, b)
#elif defined(__AVX2__)
#include <immintrin.h>
#define VECTOR_BYTES 32
#define LESSER(kind, a, b) _mm256_min_##kind(a, b)
#define GREATER(kind, a, b) _mm256_max_##kind(a, b)
#else
#define VECTOR_BYTES 16
#define CHOOSE(mask, a, b)                                                                         \
    (vector)(((mask) & (__typeof__(mask))(a)) | (~(mask) & (__typeof__(mask))(b)))
#define LESSER(kind, a, b) CHOOSE((a) < (b), a, b)
#define GREATER(kind, a, b) CHOOSE((a) > (b), a, b)
#endif

static uint64_t hash(const void *data, size_t size, uint64_t seed) {
    return XXH3_64bits_withSeed(data, size, seed);
}

/* XXH3 expands its seed for every long input, which for 4 KiB is a third of the work. */
static void hash_pieces(const char *data, size_t size, size_t piece, uint64_t seed,
                        uint64_t *hashes) {
    _Alignas(64) char secret[XXH_SECRET_DEFAULT_SIZE];
    XXH3_generateSecret_fromSeed(secret, seed);
    for (size_t at = 0; at < size; at += piece)
        *hashes++ = XXH3_64bits_withSecretandSeed(data + at, size - at < piece ? size - at : piece,
                                                  secret, sizeof secret, seed);
}

/* Compilers vectorise integer reductions by themselves. */
#define INTEGER_RANGE(name, element, number_type, member)                                          \
    static sw_range name(const char *data, size_t count) {                                         \
        element low, high;                                                                         \
        memcpy(&low, data, sizeof low);                                                            \
        high = low;                                                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            element value;                                                                         \
            memcpy(&value, data + i * sizeof value, sizeof value);                                 \
            low = value < low ? value : low;                                                       \
            high = value > high ? value : high;                                                    \
        }                                                                                          \
        return (sw_range){true, {number_type, {.member = low}}, {number_type, {.member = high}}};  \
    }

INTEGER_RANGE(range_int8, int8_t, SW_INT64, int64)
INTEGER_RANGE(range_int16, int16_t, SW_INT64, int64)
INTEGER_RANGE(range_int32, int32_t, SW_INT64, int64)
INTEGER_RANGE(range_int64, int64_t, SW_INT64, int64)
INTEGER_RANGE(range_uint8, uint8_t, SW_UINT64, uint64)
INTEGER_RANGE(range_uint16, uint16_t, SW_UINT64, uint64)
INTEGER_RANGE(range_uint32, uint32_t, SW_UINT64, uint64)
INTEGER_RANGE(range_uint64, uint64_t, SW_UINT64, uint64)

/* Any byte but 0 is true; Pillow, for one, uses 255. */
static sw_range range_bool(const char *data, size_t count) {
    sw_range bytes = range_uint8(data, count);
    bytes.min.as.uint64 = bytes.min.as.uint64 != 0;
    bytes.max.as.uint64 = bytes.max.as.uint64 != 0;
    return bytes;
}

static sw_range real_range(double low, double high) {
    return (sw_range){low <= high, {SW_FLOAT64, {.float64 = low}}, {SW_FLOAT64, {.float64 = high}}};
}

/* Compilers do not vectorise floating-point reductions, so these use vectors explicitly. Every
 * comparison with NaN is false, which leaves NaN out. */
#define FLOAT_RANGE(name, element, kind)                                                           \
    static sw_range name(const char *data, size_t count) {                                         \
        typedef element vector __attribute__((vector_size(VECTOR_BYTES)));                         \
        const size_t lanes = VECTOR_BYTES / sizeof(element);                                       \
        element low = INFINITY, high = -INFINITY;                                                  \
        size_t i = 0;                                                                              \
        if (count >= 4 * lanes) {                                                                  \
            vector lows[2] = {(vector){0} + low, (vector){0} + low};                               \
            vector highs[2] = {-lows[0], -lows[0]};                                                \
            for (; i + 2 * lanes <= count; i += 2 * lanes)                                         \
                for (size_t k = 0; k < 2; k++) {                                                   \
                    vector values;                                                                 \
                    memcpy(&values, data + (i + k * lanes) * sizeof low, sizeof values);           \
                    lows[k] = LESSER(kind, values, lows[k]);                                       \
                    highs[k] = GREATER(kind, values, highs[k]);                                    \
                }                                                                                  \
            vector least = LESSER(kind, lows[1], lows[0]);                                         \
            vector most = GREATER(kind, highs[1], highs[0]);                                       \
            for (size_t lane = 0; lane < lanes; lane++) {                                          \
                low = least[lane] < low ? least[lane] : low;                                       \
                high = most[lane] > high ? most[lane] : high;                                      \
            }                                                                                      \
        }                                                                                          \
        for (; i < count; i++) {                                                                   \
            element value;                                                                         \
            memcpy(&value, data + i * sizeof value, sizeof value);                                 \
            low = value < low ? value : low;                                                       \
            high = value > high ? value : high;                                                    \
        }                                                                                          \
        return real_range(low, high);                                                              \
    }

FLOAT_RANGE(range_float32, float, ps)
FLOAT_RANGE(range_float64, double, pd)

enum {
    HALF_INFINITY = 0x7c00
};

/* Gives the value of a float16, from its magnitude bits with the sign of the number. */
static double half_value(int key) {
    int magnitude = key < 0 ? -key : key;
    int exponent = magnitude >> 10;
    double value =
        exponent == 0 ? ldexp(magnitude, -24) : ldexp((magnitude & 0x3ff) | 0x400, exponent - 25);
    value = magnitude >= HALF_INFINITY ? INFINITY : value;
    return key < 0 ? -value : value;
}

/* float16 values sort as those signed magnitudes do. */
static sw_range range_float16(const char *data, size_t count) {
    int16_t low = HALF_INFINITY;
    int16_t high = -HALF_INFINITY;
    for (size_t i = 0; i < count; i++) {
        int16_t raw;
        memcpy(&raw, data + i * sizeof raw, sizeof raw);
        int16_t magnitude = (int16_t)(raw & 0x7fff);
        int16_t key = (int16_t)(raw < 0 ? -magnitude : magnitude);
        int16_t nan = (int16_t)(magnitude > HALF_INFINITY ? -1 : 0);
        int16_t for_low = (int16_t)((key & ~nan) | (HALF_INFINITY & nan));
        int16_t for_high = (int16_t)((key & ~nan) | (-HALF_INFINITY & nan));
        low = (int16_t)(for_low < low ? for_low : low);
        high = (int16_t)(for_high > high ? for_high : high);
    }
    return real_range(half_value(low), half_value(high));
}

/* A bfloat16 is the high half of a float32. */
static sw_range range_bfloat16(const char *data, size_t count) {
    double low = INFINITY, high = -INFINITY;
    uint32_t wide[1024];
    for (size_t done = 0, part; done < count; done += part) {
        part = count - done < 1024 ? count - done : 1024;
        for (size_t i = 0; i < part; i++) {
            uint16_t bits;
            memcpy(&bits, data + (done + i) * sizeof bits, sizeof bits);
            wide[i] = (uint32_t)bits << 16;
        }
        sw_range found = range_float32((const char *)wide, part);
        low = found.min.as.float64 < low ? found.min.as.float64 : low;
        high = found.max.as.float64 > high ? found.max.as.float64 : high;
    }
    return real_range(low, high);
}

static sw_range range(sw_type type, const void *data, size_t count) {
    static sw_range (*const by_type[SW_BFLOAT16 + 1])(const char *, size_t) = {
        [SW_BOOL] = range_bool,         [SW_INT8] = range_int8,       [SW_INT16] = range_int16,
        [SW_INT32] = range_int32,       [SW_INT64] = range_int64,     [SW_UINT8] = range_uint8,
        [SW_UINT16] = range_uint16,     [SW_UINT32] = range_uint32,   [SW_UINT64] = range_uint64,
        [SW_FLOAT16] = range_float16,   [SW_FLOAT32] = range_float32, [SW_FLOAT64] = range_float64,
        [SW_BFLOAT16] = range_bfloat16,
    };
    return count > 0 && by_type[type] ? by_type[type](data, count) : (sw_range){0};
}

/* Inlined with a constant width and direction, this becomes vector permutes. */
static inline __attribute__((always_inline)) void transpose(char *restrict target,
                                                            const char *restrict source,
                                                            size_t count, size_t width,
                                                            bool to_planes) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < width; k++) {
            if (to_planes)
                target[k * count + i] = source[i * width + k];
            else
                target[i * width + k] = source[k * count + i];
        }
}

static inline __attribute__((always_inline)) void
transpose_any(char *target, const char *source, size_t count, size_t width, bool to_planes) {
    if (width == 2)
        transpose(target, source, count, 2, to_planes);
    else if (width == 3)
        transpose(target, source, count, 3, to_planes);
    else if (width == 4)
        transpose(target, source, count, 4, to_planes);
    else if (width == 8)
        transpose(target, source, count, 8, to_planes);
    else
        transpose(target, source, count, width, to_planes);
}

static void shuffle(char *target, const char *source, size_t count, size_t width) {
    transpose_any(target, source, count, width, true);
}

static void unshuffle(char *target, const char *source, size_t count, size_t width) {
    transpose_any(target, source, count, width, false);
}

const swi_kernels SWI_KERNELS = {hash, hash_pieces, range, shuffle, unshuffle};
