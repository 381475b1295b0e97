/* Boxes of elements: a start and a count on each axis. */
#include "base/error.h"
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
