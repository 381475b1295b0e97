#include "api/read/selection.h"

#include <inttypes.h>

#include "api/read/cover.h"
#include "base/types.h"
#include "base/view.h"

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

/* Leaves the shape of what is selected from in selected->count. */
static sw_status find_extent(const sw_selection *selection, swi_selected *selected,
                             sw_error *error) {
    const sw_array_info *info = &selected->array->info;
    selected->in_block = false;
    selected->block = selection->block;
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
    selected->start[axis] = start;
    selected->count[axis] = count;
    selected->stride[axis] = count > 1 ? stride : 1;
    selected->elements *= count;
    return SW_OK;
}

sw_status swi_select(const sw_array *array, const sw_selection *given, swi_selected *selected,
                     sw_error *error) {
    const sw_array_info *info = &array->info;
    sw_selection selection;
    SW_TRY(SWI_READ_SIZED(sw_selection, given, &selection, error));
    bool has_axes = selection.ndim != 0 || selection.start || selection.count || selection.stride;
    if (has_axes && selection.ndim != info->ndim)
        return SW_FAIL(error, SW_E_ARGUMENT, "it has %d dimensions, but the selection has %d",
                       info->ndim, selection.ndim);
    SW_TRY(swi_check_fill(info->type, selection.fill, selection.fill_size, error));
    selected->array = array;
    selected->ndim = info->ndim;
    selected->elements = 1;
    selected->fill = selection.fill ? selection.fill : info->fill;
    SW_TRY(find_extent(&selection, selected, error));
    for (int axis = 0; axis < info->ndim; axis++)
        SW_TRY(select_axis(&selection, axis, selected, error));
    return SW_OK;
}

typedef struct pass {
    const swi_selected *selected;
    swi_cover *cover; /* or NULL */
    char *target;     /* or NULL */
    bool text;
    uint64_t target_strides[SW_MAX_DIMS];
} pass;

/* How many selected elements on an axis come before a place in the array. */
static uint64_t selected_before(const swi_selected *selected, int axis, uint64_t place) {
    uint64_t distance = place - swi_min(selected->start[axis], place);
    uint64_t stride = selected->stride[axis];
    return swi_min(stride == 1 ? distance : swi_divide_up(distance, stride), selected->count[axis]);
}

static sw_status visit_block(void *context, void *blocks, const sw_block_info *block, bool *stop,
                             sw_error *error) {
    pass *self = context;
    const swi_selected *selected = self->selected;
    const uint64_t *origin = selected->in_block ? swi_origin : block->start;
    uint64_t first[SW_MAX_DIMS];
    uint64_t start[SW_MAX_DIMS];
    uint64_t count[SW_MAX_DIMS];
    *stop = selected->in_block;
    for (int axis = 0; axis < selected->ndim; axis++) {
        first[axis] = selected_before(selected, axis, origin[axis]);
        count[axis] =
            selected_before(selected, axis, origin[axis] + block->count[axis]) - first[axis];
        if (count[axis] == 0)
            return SW_OK;
        start[axis] = selected->start[axis] + first[axis] * selected->stride[axis] - origin[axis];
    }
    if (self->cover)
        SW_TRY(swi_cover_add(self->cover, first, count, error));
    if (!self->target)
        return SW_OK;
    sw_region region = {start,
                        count,
                        selected->stride,
                        self->target + swi_dot(selected->ndim, first, self->target_strides),
                        self->target_strides,
                        self->text};
    return swi_ops(selected->array->reader)->blocks_read(blocks, &region, error);
}

static sw_status report_gap(const swi_selected *selected, swi_cover *cover, sw_error *error) {
    uint64_t start[SW_MAX_DIMS];
    uint64_t count[SW_MAX_DIMS];
    if (!swi_cover_find_gap(cover, start, count))
        return SW_OK;
    for (int axis = 0; axis < selected->ndim; axis++)
        start[axis] = selected->start[axis] + start[axis] * selected->stride[axis];
    return SW_FAIL(error, SW_E_GAP,
                   "nobody wrote the gap with start %s and count %s; give a fill value to read it",
                   swi_format_dims(selected->ndim, start).text,
                   swi_format_dims(selected->ndim, count).text);
}

static sw_status run_pass(const swi_selected *selected, void *target, bool text, bool check_cover,
                          sw_error *error) {
    if (selected->elements == 0)
        return SW_OK;
    uint64_t span[SW_MAX_DIMS];
    for (int axis = 0; axis < selected->ndim; axis++)
        span[axis] = (selected->count[axis] - 1) * selected->stride[axis] + 1;
    sw_block_filter filter = {.start = selected->start, .count = span};
    if (selected->in_block)
        filter = (sw_block_filter){.first = selected->block};
    swi_cover cover = {.ndim = selected->ndim, .count = selected->count};
    pass self;
    self.selected = selected;
    self.cover = check_cover ? &cover : NULL;
    self.target = target;
    self.text = text;
    swi_dense_strides(selected->ndim, selected->count, sw_type_size(selected->array->info.type),
                      self.target_strides);
    sw_status status = swi_each_block(selected->array, &filter, visit_block, &self, error);
    if (status == SW_OK && check_cover)
        status = report_gap(selected, &cover, error);
    swi_bytes_free(&cover.boxes);
    return status;
}

sw_status swi_check_covered(const swi_selected *selected, sw_error *error) {
    return run_pass(selected, NULL, false, true, error);
}

sw_status swi_needs_fill(const swi_selected *selected, bool *needed, sw_error *error) {
    sw_status status = selected->fill ? swi_check_covered(selected, error) : SW_OK;
    *needed = status == SW_E_GAP;
    return *needed ? SW_OK : status;
}

sw_status swi_read_selected(const swi_selected *selected, void *target, bool text,
                            sw_error *error) {
    return run_pass(selected, target, text, !selected->fill && !text, error);
}

sw_status sw_array_covered(const sw_array *array, bool *covered, sw_error *error) {
    swi_selected all;
    sw_error cause;
    if (!array || !covered)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_status status = swi_select(array, NULL, &all, &cause);
    if (status == SW_OK)
        status = swi_check_covered(&all, &cause);
    *covered = status == SW_OK;
    return swi_array_report(array, status == SW_E_GAP ? SW_OK : status, &cause, error);
}
