/* Checks a block against its variable's shape and the caller's buffer. */
#include <inttypes.h>

#include "api/write/writer.h"
#include "base/types.h"

static sw_status place_globally(const sw_block *block, swi_checked_put *checked, sw_error *error) {
    sw_engine_put *put = &checked->put;
    put->start = block->start ? block->start : swi_origin;
    put->whole = !block->hides_nothing;
    for (int axis = 0; axis < checked->view.ndim; axis++) {
        uint64_t length = put->shape[axis];
        checked->count[axis] =
            block->count ? block->count[axis] : length - swi_min(put->start[axis], length);
        put->whole &= checked->count[axis] == length;
    }
    return swi_check_within("block", checked->view.ndim, put->start, checked->count, "the shape",
                            put->shape, error);
}

static sw_status place_locally(const sw_block *block, swi_checked_put *checked, sw_error *error) {
    sw_engine_put *put = &checked->put;
    if (block->start || block->shape)
        return SW_FAIL(error, SW_E_ARGUMENT, "a block of a local variable takes no start or shape");
    if (checked->view.ndim > 0 && !block->count)
        return SW_FAIL(error, SW_E_ARGUMENT, "a block of a local variable needs its count");
    put->start = put->shape = swi_origin;
    put->whole = false;
    for (int axis = 0; axis < checked->view.ndim; axis++)
        checked->count[axis] = block->count[axis];
    return SW_OK;
}

static sw_status place_joined(const sw_block *block, swi_checked_put *checked, sw_error *error) {
    sw_engine_put *put = &checked->put;
    int ndim = checked->view.ndim;
    if (block->start || block->shape || !block->count)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "a block of a joined variable needs its count, and takes no start or shape");
    put->start = swi_origin;
    put->whole = false;
    memcpy(checked->count, block->count, (size_t)ndim * sizeof *block->count);
    if (memcmp(block->count + 1, put->shape + 1, (size_t)(ndim - 1) * sizeof *put->shape) == 0)
        return SW_OK;
    return SW_FAIL(error, SW_E_BOUNDS, "its rows have shape %s, but the block's have %s",
                   swi_format_dims(ndim - 1, put->shape + 1).text,
                   swi_format_dims(ndim - 1, block->count + 1).text);
}

static sw_status place(const sw_block *block, swi_checked_put *checked, sw_error *error) {
    sw_engine_put *put = &checked->put;
    bool has_axes = block->ndim != 0 || block->start || block->count || block->memory_shape ||
                    block->memory_start || block->memory_strides;
    if (block->shape && put->layout == SW_GLOBAL) {
        SW_TRY(
            swi_check_shape(block->ndim, block->shape, put->type, &checked->view.elements, error));
        put->shape = block->shape;
        checked->view.ndim = block->ndim;
    } else if (has_axes && block->ndim != checked->view.ndim) {
        return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, but the block has %d",
                       checked->view.ndim, block->ndim);
    }
    SW_TRY(put->layout == SW_LOCAL    ? place_locally(block, checked, error)
           : put->layout == SW_JOINED ? place_joined(block, checked, error)
                                      : place_globally(block, checked, error));
    checked->view.count = checked->count;
    return swi_check_shape(checked->view.ndim, checked->count, put->type, &checked->view.elements,
                           error);
}

/* A buffer of another size than its shape takes is a sign of a wrong count, whether it is too short
 * or too long. */
static sw_status check_size(const sw_block *block, size_t size, const swi_checked_put *checked,
                            sw_error *error) {
    if (block->memory_strides || size == checked->layout.bytes)
        return SW_OK;
    const uint64_t *shape = block->memory_shape ? block->memory_shape : checked->count;
    return SW_FAIL(
        error, SW_E_ARGUMENT,
        "%s %s of %s takes %" PRIu64 " bytes, but the buffer has %zu bytes (%zu elements)",
        block->memory_shape ? "memory_shape" : "a block with count",
        swi_format_dims(checked->view.ndim, shape).text, swi_type_label(checked->put.type).text,
        checked->layout.bytes, size, size / checked->view.element_size);
}

static bool is_contiguous(const sw_view *view) {
    uint64_t expected = view->element_size;
    for (int axis = view->ndim - 1; axis >= 0 && view->elements > 0; axis--) {
        if (view->count[axis] > 1 && (uint64_t)view->strides[axis] != expected)
            return false;
        expected *= view->count[axis];
    }
    return true;
}

sw_status swi_check_block(const sw_block *block, const void *data, size_t size,
                          swi_checked_put *checked, sw_error *error) {
    sw_view *view = &checked->view;
    view->element_size = sw_type_size(checked->put.type);
    view->strides = checked->layout.strides;
    checked->put.view = view;
    SW_TRY(place(block, checked, error));
    view->data = "";
    view->contiguous = false;
    if (checked->put.stored)
        return SW_OK;
    if (!data && size > 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the buffer is null, but its size is %zu", size);
    if (block->jpeg) {
        SW_TRY(swi_decode_put(block, (sw_string){data, size}, checked, error));
        data = checked->pixels->data;
        size = checked->pixels->size;
    }
    SW_TRY(swi_lay_out("block", SWI_PLACEMENT_OF(block), checked->put.type, view, size,
                       &checked->layout, error));
    SW_TRY(check_size(block, size, checked, error));
    view->data = view->elements > 0 ? (const char *)data + checked->layout.offset : "";
    view->contiguous = is_contiguous(view);
    SW_TRY(swi_set_error_bound(block, checked, error));
    return swi_check_strings(checked->put.type, view, error);
}
