/* The least and the greatest of some values, compared exactly. */
#include <float.h>

#include "base/types.h"
#include "kernels/kernels.h"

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

void sw_range_add(sw_range *range, sw_type type, const void *data, size_t count) {
    if (!swi_number_type(type))
        return;
    sw_range found = swi_best_kernels()->range(type, data, count);
    sw_range_merge(range, &found);
}

bool swi_ranges_meet(const sw_range *a, const sw_range *b) {
    return a->known && b->known && !is_less(b->max, a->min) && !is_less(a->max, b->min);
}
