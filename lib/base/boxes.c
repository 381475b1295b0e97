/* Boxes of elements: a start and a count on each axis. */
#include "base/bytes.h"
#include "base/types.h"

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

/* Each place on an axis gets a random number, and a box the product of their differences across it.
 * That product is the sum of those of the box's elements, so another sum shows that some element is
 * missing or doubled, except by a chance of about 2^-60. */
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
