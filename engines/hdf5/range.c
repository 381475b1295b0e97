#include "range.h"

#include <math.h>

/* Independent minima, since a compiler may not reorder the comparisons of floating point. */
#define LANES 32

static bool is_below(sw_number a, sw_number b) {
    return a.type == SW_INT64    ? a.as.int64 < b.as.int64
           : a.type == SW_UINT64 ? a.as.uint64 < b.as.uint64
                                 : a.as.float64 < b.as.float64;
}

void range_join(sw_range *range, const sw_range *other) {
    if (!other->known)
        return;
    if (!range->known || is_below(other->min, range->min))
        range->min = other->min;
    if (!range->known || is_below(range->max, other->max))
        range->max = other->max;
    range->known = true;
}

static float half_to_float(uint16_t bits) {
    int exponent = bits >> 10 & 0x1f;
    int fraction = bits & 0x3ff;
    float size = exponent == 0x1f ? (fraction ? NAN : INFINITY)
                 : exponent == 0  ? (float)fraction * 0x1p-24F
                                  : (float)(fraction + 0x400) * (float)(1 << exponent) * 0x1p-25F;
    return bits & 0x8000 ? -size : size;
}

#define AS_IS(value) (value)
#define AS_TRUTH(value) ((value) != 0)

/* A NaN fails both comparisons, so it is left out. */
#define DEFINE_SCAN(name, stored, value_type, convert, lowest, highest, kind, member)              \
    static inline void name##_lanes(const char *data, size_t count, value_type low[LANES],         \
                                    value_type high[LANES]) {                                      \
        for (size_t lane = 0; lane < count; lane++) {                                              \
            stored element;                                                                        \
            memcpy(&element, data + lane * sizeof element, sizeof element);                        \
            value_type value = convert(element);                                                   \
            low[lane] = value < low[lane] ? value : low[lane];                                     \
            high[lane] = value > high[lane] ? value : high[lane];                                  \
        }                                                                                          \
    }                                                                                              \
    static void name(sw_range *range, const char *data, size_t count) {                            \
        value_type low[LANES], high[LANES];                                                        \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            low[lane] = (highest), high[lane] = (lowest);                                          \
        for (; count >= LANES; count -= LANES, data += LANES * sizeof(stored))                     \
            name##_lanes(data, LANES, low, high);                                                  \
        name##_lanes(data, count, low, high);                                                      \
        for (size_t lane = 0; lane < LANES; lane++)                                                \
            range_join(range, &(sw_range){low[lane] <= high[lane],                                 \
                                          {kind, {.member = low[lane]}},                           \
                                          {kind, {.member = high[lane]}}});                        \
    }

DEFINE_SCAN(scan_bool, uint8_t, uint8_t, AS_TRUTH, 0, 1, SW_UINT64, uint64)
DEFINE_SCAN(scan_int8, int8_t, int8_t, AS_IS, INT8_MIN, INT8_MAX, SW_INT64, int64)
DEFINE_SCAN(scan_int16, int16_t, int16_t, AS_IS, INT16_MIN, INT16_MAX, SW_INT64, int64)
DEFINE_SCAN(scan_int32, int32_t, int32_t, AS_IS, INT32_MIN, INT32_MAX, SW_INT64, int64)
DEFINE_SCAN(scan_int64, int64_t, int64_t, AS_IS, INT64_MIN, INT64_MAX, SW_INT64, int64)
DEFINE_SCAN(scan_uint8, uint8_t, uint8_t, AS_IS, 0, UINT8_MAX, SW_UINT64, uint64)
DEFINE_SCAN(scan_uint16, uint16_t, uint16_t, AS_IS, 0, UINT16_MAX, SW_UINT64, uint64)
DEFINE_SCAN(scan_uint32, uint32_t, uint32_t, AS_IS, 0, UINT32_MAX, SW_UINT64, uint64)
DEFINE_SCAN(scan_uint64, uint64_t, uint64_t, AS_IS, 0, UINT64_MAX, SW_UINT64, uint64)
DEFINE_SCAN(scan_float16, uint16_t, float, half_to_float, -INFINITY, INFINITY, SW_FLOAT64, float64)
DEFINE_SCAN(scan_float32, float, float, AS_IS, -INFINITY, INFINITY, SW_FLOAT64, float64)
DEFINE_SCAN(scan_float64, double, double, AS_IS, -INFINITY, INFINITY, SW_FLOAT64, float64)

void range_add(sw_range *range, sw_type type, const void *data, size_t count) {
    static void (*const scans[SW_BYTES + 1])(sw_range *, const char *, size_t) = {
        [SW_BOOL] = scan_bool,       [SW_INT8] = scan_int8,       [SW_INT16] = scan_int16,
        [SW_INT32] = scan_int32,     [SW_INT64] = scan_int64,     [SW_UINT8] = scan_uint8,
        [SW_UINT16] = scan_uint16,   [SW_UINT32] = scan_uint32,   [SW_UINT64] = scan_uint64,
        [SW_FLOAT16] = scan_float16, [SW_FLOAT32] = scan_float32, [SW_FLOAT64] = scan_float64,
    };
    if (scans[type])
        scans[type](range, data, count);
}

stored_range range_store(const sw_range *range) {
    return (stored_range){range->known, range->min.as.uint64, range->max.as.uint64};
}

sw_range range_load(stored_range stored, sw_type type) {
    sw_type kind = type >= SW_FLOAT16                    ? SW_FLOAT64
                   : type >= SW_INT8 && type <= SW_INT64 ? SW_INT64
                                                         : SW_UINT64;
    if (!stored.known)
        return (sw_range){0};
    return (sw_range){true, {kind, {.uint64 = stored.min}}, {kind, {.uint64 = stored.max}}};
}
