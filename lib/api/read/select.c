/* Checking a caller's selection against an array. */
#include <inttypes.h>

#include "api/read/reader.h"

static sw_status copy_count(void *context, void *blocks, const sw_block_info *block, bool *stop,
                            sw_error *error) {
    swi_selected *selected = context;
    (void)blocks, (void)error;
    for (int axis = 0; axis < selected->ndim; axis++)
        selected->count[axis] = block->count[axis];
    selected->in_block = block->index == selected->block;
    *stop = true;
    return SW_OK;
}

static sw_status find_gap_block(swi_selected *selected, sw_error *error) {
    swi_gaps gaps;
    SW_TRY(swi_find_gaps(selected->array, &gaps, error));
    if (gaps.elements == 0)
        return SW_FAIL(error, SW_E_BOUNDS, "it has no gaps, and so no block for them");
    swi_select_box(selected->array, gaps.start, gaps.count, selected);
    return SW_OK;
}

/* Narrows the selection, which starts at the origin, to all of what is selected from. */
static sw_status find_extent(const sw_selection *selection, swi_selected *selected,
                             sw_error *error) {
    const sw_array_info *info = &selected->array->info;
    selected->in_block = false;
    selected->block = selection->block;
    if (selection->in_block && selection->block == SW_GAP_BLOCK && info->layout == SW_GLOBAL)
        return find_gap_block(selected, error);
    if (selection->in_block) {
        if (selection->block < info->blocks)
            SW_TRY(swi_each_block(selected->array, &(sw_block_filter){.first = selection->block},
                                  copy_count, selected, error));
        return selected->in_block
                   ? SW_OK
                   : SW_FAIL(error, SW_E_BOUNDS, "there is no block %" PRIu64 "; it has %" PRIu64,
                             selection->block, info->blocks);
    }
    if (info->layout == SW_LOCAL)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "it is local and has no global shape; read one of its %" PRIu64 " blocks",
                       info->blocks);
    for (int axis = 0; axis < info->ndim; axis++)
        selected->count[axis] = info->shape[axis];
    return SW_OK;
}

static sw_status select_axis(const sw_selection *selection, int axis, swi_selected *selected,
                             sw_error *error) {
    uint64_t length = selected->count[axis];
    uint64_t start = selection->start ? selection->start[axis] : 0;
    uint64_t stride = selection->stride ? selection->stride[axis] : 1;
    if (stride == 0)
        return SW_FAIL(error, SW_E_ARGUMENT, "the stride on axis %d is 0", axis);
    uint64_t most = length - swi_min(start, length);
    if (stride > 1)
        most = swi_divide_up(most, stride);
    uint64_t count = selection->count ? selection->count[axis] : most;
    if (start > length || count > most)
        return SW_FAIL(error, SW_E_BOUNDS,
                       "on axis %d, the selection with start %" PRIu64 ", count %" PRIu64
                       " and stride %" PRIu64 " reaches outside the length %" PRIu64,
                       axis, start, count, stride, length);
    selected->start[axis] += start;
    selected->count[axis] = count;
    selected->stride[axis] = count > 1 ? stride : 1;
    selected->elements *= count;
    return SW_OK;
}

sw_status swi_select(const sw_array *array, const sw_selection *selection, swi_selected *selected,
                     sw_error *error) {
    const sw_array_info *info = &array->info;
    bool has_axes = selection->ndim != 0 || selection->start || selection->count ||
                    selection->stride || selection->memory_shape || selection->memory_start ||
                    selection->memory_strides;
    if (has_axes && selection->ndim != info->ndim)
        return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, but the selection has %d",
                       info->ndim, selection->ndim);
    SW_TRY(swi_check_fill(info->type, selection->fill, selection->fill_size, error));
    selected->array = array;
    selected->ndim = info->ndim;
    for (int axis = 0; axis < info->ndim; axis++)
        selected->start[axis] = 0;
    SW_TRY(find_extent(selection, selected, error));
    selected->elements = 1;
    selected->target_strides = NULL;
    selected->fill = selection->fill ? selection->fill : info->fill;
    for (int axis = 0; axis < info->ndim; axis++)
        SW_TRY(select_axis(selection, axis, selected, error));
    return SW_OK;
}

sw_status sw_array_covered(const sw_array *array, bool *covered, sw_error *error) {
    swi_selected all;
    sw_error cause;
    if (!array || !covered)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    bool has_gap = false;
    sw_status status = swi_select(array, &(sw_selection){0}, &all, &cause);
    if (status == SW_OK)
        status = swi_has_gap(&all, &has_gap, &cause);
    *covered = status == SW_OK && !has_gap;
    return swi_array_report(array, status, &cause, error);
}
