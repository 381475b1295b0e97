#include "base/types.h"

#include <float.h>

#include "base/bytes.h"
#include "kernels/kernels.h"

/* ---- Ranges ---- */

_Static_assert(LDBL_MANT_DIG >= 64, "long double must hold any 64-bit integer exactly");

static long double exact(sw_number number) {
    if (number.type == SW_INT64)
        return (long double)number.as.int64;
    return number.type == SW_UINT64 ? (long double)number.as.uint64 : number.as.float64;
}

static bool is_less(sw_number a, sw_number b) {
    if (a.type != b.type)
        return exact(a) < exact(b);
    if (a.type == SW_FLOAT64)
        return a.as.float64 < b.as.float64;
    return a.type == SW_INT64 ? a.as.int64 < b.as.int64 : a.as.uint64 < b.as.uint64;
}

void sw_range_merge(sw_range *range, const sw_range *other) {
    if (!other->known)
        return;
    if (!range->known || is_less(other->min, range->min))
        range->min = other->min;
    if (!range->known || is_less(range->max, other->max))
        range->max = other->max;
    range->known = true;
}

static void raise_above_nat(sw_range *range, const char *times, size_t count) {
    range->min = range->max;
    range->known = range->max.as.int64 != SW_NAT;
    for (size_t i = 0; i < count; i++) {
        int64_t time = (int64_t)swi_load_u64(times + i * sizeof time);
        if (time != SW_NAT && time < range->min.as.int64)
            range->min.as.int64 = time;
    }
}

void sw_range_add(sw_range *range, sw_type type, const void *data, size_t count) {
    const sw_type_info *info = sw_type_describe(type);
    if (!info || !info->number)
        return;
    sw_type numbers = info->kind == SW_KIND_ENUM ? info->base : info->unit ? SW_INT64 : type;
    sw_range found = swi_best_kernels()->range(numbers, data, count);
    if (info->unit && found.known && found.min.as.int64 == SW_NAT)
        raise_above_nat(&found, data, count);
    sw_range_merge(range, &found);
}

bool swi_ranges_meet(const sw_range *a, const sw_range *b) {
    return a->known && b->known && !is_less(b->max, a->min) && !is_less(a->max, b->min);
}

/* ---- Boxes ---- */

const uint64_t swi_origin[SW_MAX_DIMS] = {0};

bool swi_boxes_meet(int ndim, const uint64_t *a_start, const uint64_t *a_count,
                    const uint64_t *b_start, const uint64_t *b_count) {
    for (int axis = 0; axis < ndim; axis++)
        if (a_count[axis] == 0 || b_count[axis] == 0 ||
            a_start[axis] >= b_start[axis] + b_count[axis] ||
            b_start[axis] >= a_start[axis] + a_count[axis])
            return false;
    return true;
}

bool swi_box_is_empty(int ndim, const uint64_t *count) {
    for (int axis = 0; axis < ndim; axis++)
        if (count[axis] == 0)
            return true;
    return false;
}

void swi_box_include(int ndim, uint64_t *start, uint64_t *count, const uint64_t *other_start,
                     const uint64_t *other_count) {
    if (swi_box_is_empty(ndim, other_count))
        return;
    bool first = swi_box_is_empty(ndim, count);
    for (int axis = 0; axis < ndim; axis++) {
        uint64_t end = other_start[axis] + other_count[axis];
        end = first ? end : swi_max(end, start[axis] + count[axis]);
        start[axis] = first ? other_start[axis] : swi_min(start[axis], other_start[axis]);
        count[axis] = end - start[axis];
    }
}

sw_status sw_split(uint64_t length, uint64_t parts, uint64_t index, uint64_t *start,
                   uint64_t *count, sw_error *error) {
    if (index >= parts || !start || !count)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "split needs an index below the number of parts, and places for its result");
    uint64_t longer = length % parts;
    *start = index * (length / parts) + (index < longer ? index : longer);
    *count = length / parts + (index < longer);
    return SW_OK;
}

/* The tiling sum. Each coordinate on an axis gets a pseudo-random number, and a box gets the
 * product over its axes of the differences between the numbers at its two ends. That equals the sum
 * of the products of its single elements. So boxes that tile an array sum to that of the whole
 * array, and if an element is missing or doubled they do so only by a chance of about 2^-60. */
#define PRIME (((uint64_t)1 << 61) - 1)

static uint64_t number_at(int axis, uint64_t place, uint64_t length) {
    if (place == 0 || place == length)
        return place > 0;
    uint64_t bits = place + (uint64_t)(axis + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return (bits ^ bits >> 31) >> 3;
}

static uint64_t reduce(uint64_t number) {
    number = (number & PRIME) + (number >> 61);
    return number >= PRIME ? number - PRIME : number;
}

uint64_t swi_tiling_merge(uint64_t a, uint64_t b) {
    return reduce(a + b);
}

uint64_t sw_tiling_add(uint64_t sum, int ndim, const uint64_t *shape, const uint64_t *start,
                       const uint64_t *count) {
    uint64_t product = 1;
    for (int axis = 0; axis < ndim; axis++) {
        if (count[axis] == shape[axis] && count[axis] > 0)
            continue;
        uint64_t across = PRIME + number_at(axis, start[axis] + count[axis], shape[axis]) -
                          number_at(axis, start[axis], shape[axis]);
        __extension__ unsigned __int128 wide = (unsigned __int128)product * across;
        product = reduce((uint64_t)(wide & PRIME) + (uint64_t)(wide >> 61));
    }
    return reduce(sum + product);
}
