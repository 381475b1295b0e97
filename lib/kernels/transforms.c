#include "kernels/transforms.h"

#include <math.h>
#include <string.h>

#if defined(__AVX512BW__)
#define VECTOR_BYTES 64
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#else
#define VECTOR_BYTES 16
#endif

/* ---- Prediction ---- */

#ifdef __SSE2__
#include <emmintrin.h>

static inline __m128i add_lanes(__m128i a, __m128i b, size_t width) {
    return width == 1 ? _mm_add_epi8(a, b) : width == 2 ? _mm_add_epi16(a, b) : _mm_add_epi32(a, b);
}

static inline __m128i spread_last_lane(__m128i lanes, size_t width) {
    if (width == 1)
        lanes = _mm_unpackhi_epi8(lanes, lanes);
    if (width <= 2)
        lanes = _mm_shufflehi_epi16(lanes, 0xff);
    return _mm_shuffle_epi32(lanes, 0xff);
}

/* A lag of 1 makes each element wait for the one before, so this takes running sums within a
 * vector by doubling shifts. It returns the element at which it has stopped. */
static inline size_t running_sums(char *data, size_t first, size_t end, size_t width) {
    if (width > 4)
        return first;
    char before[16] = {0};
    memcpy(before + sizeof before - width, data + (first - 1) * width, width);
    __m128i carry = spread_last_lane(_mm_loadu_si128((const void *)before), width);
    for (; first + 16 / width <= end; first += 16 / width) {
        __m128i sums = _mm_loadu_si128((const void *)(data + first * width));
        if (width == 1)
            sums = add_lanes(sums, _mm_slli_si128(sums, 1), width);
        if (width <= 2)
            sums = add_lanes(sums, _mm_slli_si128(sums, 2), width);
        sums = add_lanes(sums, _mm_slli_si128(sums, 4), width);
        sums = add_lanes(sums, _mm_slli_si128(sums, 8), width);
        _mm_storeu_si128((void *)(data + first * width), add_lanes(sums, carry, width));
        carry = add_lanes(carry, spread_last_lane(sums, width), width);
    }
    return first;
}
#else
#define running_sums(data, first, end, width) (first)
#endif

/* Combines `bytes` of elements from number `at` on with those `lag` before them. */
#define COMBINE(element, bytes, at, operator)                                                      \
    do {                                                                                           \
        typedef element vector __attribute__((vector_size(bytes)));                                \
        vector own, earlier;                                                                       \
        memcpy(&own, data + (at) * sizeof(element), sizeof own);                                   \
        memcpy(&earlier, data + ((at)-lag) * sizeof(element), sizeof own);                         \
        own = own operator earlier;                                                                \
        memcpy(data + (at) * sizeof(element), &own, sizeof own);                                   \
    } while (0)

/* A vector may be no longer than the lag, or it would need its own sums. */
#define ACCUMULATE_BY(element, lanes)                                                              \
    for (; lag >= (lanes) && first + (lanes) <= end; first += (lanes))                             \
    COMBINE(element, (lanes) * sizeof(element), first, +)

#define MAP(element, expression)                                                                   \
    for (size_t i = 0; i < count; i++) {                                                           \
        element x;                                                                                 \
        memcpy(&x, data + i * sizeof x, sizeof x);                                                 \
        x = (element)(expression);                                                                 \
        memcpy(data + i * sizeof x, &x, sizeof x);                                                 \
    }

/* Subtraction runs backwards, so that it meets only elements that it has not yet changed. */
#define INTEGER_KERNELS(bits, element)                                                             \
    static void subtract##bits(char *data, size_t first, size_t end, size_t lag) {                 \
        const size_t lanes = VECTOR_BYTES / sizeof(element);                                       \
        for (; end >= first + lanes; end -= lanes)                                                 \
            COMBINE(element, VECTOR_BYTES, end - lanes, -);                                        \
        for (; end > first; end--)                                                                 \
            COMBINE(element, sizeof(element), end - 1, -);                                         \
    }                                                                                              \
    static void accumulate##bits(char *data, size_t first, size_t end, size_t lag) {               \
        if (lag == 1) {                                                                            \
            first = running_sums(data, first, end, sizeof(element));                               \
            element sum;                                                                           \
            memcpy(&sum, data + (first - 1) * sizeof sum, sizeof sum);                             \
            size_t count = end - first;                                                            \
            data += first * sizeof sum;                                                            \
            MAP(element, sum += x)                                                                 \
            return;                                                                                \
        }                                                                                          \
        ACCUMULATE_BY(element, VECTOR_BYTES / sizeof(element));                                    \
        ACCUMULATE_BY(element, 16 / sizeof(element));                                              \
        ACCUMULATE_BY(element, 1);                                                                 \
    }                                                                                              \
    static void zigzag##bits(char *data, size_t count) {                                           \
        MAP(element, (element)(x << 1) ^ (element)(0 - (x >> ((bits)-1))))                         \
    }                                                                                              \
    static void unzigzag##bits(char *data, size_t count) {                                         \
        MAP(element, (x >> 1) ^ (element)(0 - (x & 1)))                                            \
    }

INTEGER_KERNELS(8, uint8_t)
INTEGER_KERNELS(16, uint16_t)
INTEGER_KERNELS(32, uint32_t)
INTEGER_KERNELS(64, uint64_t)

/* ---- Rounding ---- */

/* Adding this to a number below 2^51 rounds it to a whole one, which the low bits then hold. */
#define ROUNDER 0x1.8p52

static inline uint64_t bits_of64(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double value_of64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t bits_of32(double value) {
    float narrow = (float)value;
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return bits;
}

static inline double value_of32(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A double's exponent is biased by this much more than a float16's. */
#define HALF_BIAS ((uint64_t)(1023 - 15) << 10)

/* It cuts off the digits that a float16 lacks, of which a level that was stored has none. */
static inline uint16_t bits_of16(double value) {
    double size = fabs(value);
    uint64_t bits =
        size < 0x1p-14 ? (uint64_t)(size * 0x1p24) : (bits_of64(size) >> 42) - HALF_BIAS;
    return (uint16_t)((bits_of64(value) >> 48 & 0x8000) | (bits & 0x7fff));
}

/* Infinities and NaN come out as numbers past the greatest float16. */
static inline double value_of16(uint16_t bits) {
    uint64_t rest = bits & 0x7fffU;
    double size = rest < 0x400 ? (double)rest * 0x1p-24 : value_of64((rest + HALF_BIAS) << 42);
    return bits & 0x8000 ? -size : size;
}

#define FLOAT_KERNELS(bits, element, signed_element)                                               \
    static size_t spare##bits(char *restrict levels, const char *restrict values, size_t count,    \
                              double step, double mark) {                                          \
        const element none = (element)1 << ((bits)-1);                                             \
        size_t failures = 0;                                                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            element raw, level;                                                                    \
            memcpy(&raw, values + i * sizeof raw, sizeof raw);                                     \
            memcpy(&level, levels + i * sizeof level, sizeof level);                               \
            double value = value_of##bits(raw);                                                    \
            double rounded = (value / step + ROUNDER - ROUNDER) * step;                            \
            bool fails = ((value == mark) != (rounded == mark)) & (level != none);                 \
            level = fails ? none : level;                                                          \
            failures += fails;                                                                     \
            memcpy(levels + i * sizeof level, &level, sizeof level);                               \
        }                                                                                          \
        return failures;                                                                           \
    }                                                                                              \
    static size_t quantise##bits(char *restrict levels, const char *restrict values, size_t count, \
                                 swi_quantiser how) {                                              \
        size_t failures = 0;                                                                       \
        for (size_t i = 0; i < count; i++) {                                                       \
            element raw;                                                                           \
            memcpy(&raw, values + i * sizeof raw, sizeof raw);                                     \
            double value = value_of##bits(raw);                                                    \
            double shifted = value / how.step + ROUNDER;                                           \
            double rounded = (shifted - ROUNDER) * how.step;                                       \
            element level = (element)(bits_of64(shifted) - bits_of64(ROUNDER));                    \
            bool fits = (fabs(value) <= how.limit) & (fabs(rounded) <= how.limit) &                \
                        (fabs(value - rounded) <= how.tolerance) & (raw != (element)how.kept);     \
            level = fits ? level : (element)1 << ((bits)-1);                                       \
            failures += !fits;                                                                     \
            memcpy(levels + i * sizeof level, &level, sizeof level);                               \
        }                                                                                          \
        for (size_t m = 0; m < how.mark_count; m++)                                                \
            failures += spare##bits(levels, values, count, how.step, how.marks[m]);                \
        return failures;                                                                           \
    }                                                                                              \
    static void dequantise##bits(char *data, size_t count, double step) {                          \
        MAP(element,                                                                               \
            bits_of##bits(                                                                         \
                (value_of64(bits_of64(ROUNDER) + (uint64_t)(signed_element)x) - ROUNDER) * step))  \
    }

FLOAT_KERNELS(16, uint16_t, int16_t)
FLOAT_KERNELS(32, uint32_t, int32_t)
FLOAT_KERNELS(64, uint64_t, int64_t)

#define INTEGER_ROW(bits)                                                                          \
    { subtract##bits, accumulate##bits, zigzag##bits, unzigzag##bits }

const swi_transforms SWI_TRANSFORMS = {
    {INTEGER_ROW(8), INTEGER_ROW(16), INTEGER_ROW(32), INTEGER_ROW(64)},
    {{NULL, NULL},
     {quantise16, dequantise16},
     {quantise32, dequantise32},
     {quantise64, dequantise64}},
};
