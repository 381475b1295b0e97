#include "api/placement.h"

#include "base/types.h"
#include "base/view.h"

sw_status swi_check_within(const char *what, int ndim, const uint64_t *start, const uint64_t *count,
                           const char *box, const uint64_t *shape, sw_error *error) {
    for (int axis = 0; axis < ndim; axis++)
        if (start[axis] > shape[axis] || count[axis] > shape[axis] - start[axis])
            return SW_FAIL(error, SW_E_BOUNDS,
                           "the %s with start %s and count %s reaches outside %s %s on axis %d",
                           what, swi_format_dims(ndim, start).text,
                           swi_format_dims(ndim, count).text, box,
                           swi_format_dims(ndim, shape).text, axis);
    return SW_OK;
}

static sw_status lay_out_densely(const char *what, swi_placement placement, sw_type type,
                                 const sw_view *view, swi_layout *layout, sw_error *error) {
    const uint64_t *shape = placement.shape ? placement.shape : view->count;
    const uint64_t *start = placement.start ? placement.start : swi_origin;
    uint64_t elements = view->elements;
    if (placement.offset != 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "memory_offset needs memory_strides");
    if (placement.start && !placement.shape && view->ndim > 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "memory_start needs memory_shape");
    if (placement.shape) {
        SW_TRY(swi_check_shape(view->ndim, shape, type, &elements, error));
        SW_TRY(
            swi_check_within(what, view->ndim, start, view->count, "memory_shape", shape, error));
    }
    swi_dense_strides(view->ndim, shape, view->element_size, (uint64_t *)layout->strides);
    layout->offset = swi_dot(view->ndim, start, (const uint64_t *)layout->strides);
    layout->bytes = elements * view->element_size;
    return SW_OK;
}

sw_status swi_lay_out(const char *what, swi_placement placement, sw_type type, const sw_view *view,
                      size_t size, swi_layout *layout, sw_error *error) {
    if (!placement.strides)
        return lay_out_densely(what, placement, type, view, layout, error);
    if (placement.shape || placement.start)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "memory_strides cannot go with memory_shape or memory_start");
    int64_t lowest = (int64_t)swi_min(placement.offset, INT64_MAX);
    int64_t highest = lowest;
    bool overflow = false;
    for (int axis = 0; axis < view->ndim; axis++) {
        int64_t span = 0;
        layout->strides[axis] = placement.strides[axis];
        overflow |= __builtin_mul_overflow(layout->strides[axis], view->count[axis] - 1, &span);
        int64_t *end = span < 0 ? &lowest : &highest;
        overflow |= __builtin_add_overflow(*end, span, end);
    }
    layout->offset = placement.offset;
    layout->bytes = 0;
    if (view->elements > 0 &&
        (overflow || lowest < 0 || (uint64_t)highest + view->element_size > size))
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "with its memory_strides and memory_offset, a %s with count %s reaches "
                       "outside the buffer of %zu bytes",
                       what, swi_format_dims(view->ndim, view->count).text, size);
    return SW_OK;
}
