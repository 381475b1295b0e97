#include "api/read/selection.h"

#include <inttypes.h>

#include "base/types.h"
#include "base/view.h"

/* For the covers of the threads that share a read, of which there are mostly four at most. */
#define COVER_BYTES (16 * SWI_MIB)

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
    for (int axis = 0; axis < info->ndim; axis++)
        selected->start[axis] = 0;
    SW_TRY(find_extent(&selection, selected, error));
    selected->elements = 1;
    selected->fill = selection.fill ? selection.fill : info->fill;
    for (int axis = 0; axis < info->ndim; axis++)
        SW_TRY(select_axis(&selection, axis, selected, error));
    return SW_OK;
}

void swi_select_box(const sw_array *array, const uint64_t *start, const uint64_t *count,
                    swi_selected *selected) {
    selected->array = array;
    selected->ndim = array->info.ndim;
    selected->elements = 1;
    selected->in_block = false;
    selected->fill = NULL;
    for (int axis = 0; axis < selected->ndim; axis++) {
        selected->start[axis] = start[axis];
        selected->count[axis] = count[axis];
        selected->stride[axis] = 1;
        selected->elements *= count[axis];
    }
}

/* A walk over the blocks that a selection touches, to read them or to find its gaps, or both. */
typedef struct pass {
    const swi_selected *selected;
    uint64_t first_block;
    char *target; /* or NULL */
    bool text;
    swi_gap_visitor visit_gap; /* or NULL */
    void *context;
    bool stop;

    uint64_t elements; /* that the blocks have given */
    swi_cover *cover;  /* with visit_gap */
    const uint64_t *target_strides;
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
    uint64_t elements = 1;
    *stop = selected->in_block;
    for (int axis = 0; axis < selected->ndim; axis++) {
        first[axis] = selected_before(selected, axis, origin[axis]);
        count[axis] =
            selected_before(selected, axis, origin[axis] + block->count[axis]) - first[axis];
        if (count[axis] == 0)
            return SW_OK;
        start[axis] = selected->start[axis] + first[axis] * selected->stride[axis] - origin[axis];
        elements *= count[axis];
    }
    self->elements += elements;
    if (self->cover)
        SW_TRY(swi_cover_add(self->cover, first, count, error));
    if (!self->target) {
        *stop |= self->cover && self->cover->complete;
        return SW_OK;
    }
    sw_region region = {start,
                        count,
                        selected->stride,
                        self->target + swi_dot(selected->ndim, first, self->target_strides),
                        self->target_strides,
                        self->text};
    return swi_ops(selected->array->reader)->blocks_read(blocks, &region, error);
}

static sw_status place_gap(void *context, const uint64_t *first, const uint64_t *count, bool *stop,
                           sw_error *error) {
    const pass *self = context;
    const swi_selected *selected = self->selected;
    uint64_t start[SW_MAX_DIMS];
    for (int axis = 0; axis < selected->ndim; axis++)
        start[axis] = selected->start[axis] + first[axis] * selected->stride[axis];
    return self->visit_gap(self->context, start, count, stop, error);
}

static sw_status walk_once(pass *self, sw_error *error) {
    const swi_selected *selected = self->selected;
    uint64_t span[SW_MAX_DIMS];
    for (int axis = 0; axis < selected->ndim; axis++)
        span[axis] = (selected->count[axis] - 1) * selected->stride[axis] + 1;
    sw_block_filter filter = {.first = self->first_block, .start = selected->start, .count = span};
    if (selected->in_block)
        filter = (sw_block_filter){.first = selected->block};
    return (self->target ? swi_each_block : swi_each_box)(selected->array, &filter, visit_block,
                                                          self, error);
}

/* Where there are too many boxes to hold, the gaps are sought in each half of the selection. */
/* NOLINTNEXTLINE(misc-no-recursion): at most once for each bit of the number of elements */
static sw_status run_pass(pass *self, sw_error *error) {
    const swi_selected *whole = self->selected;
    if (whole->elements == 0)
        return SW_OK;
    if (!self->visit_gap)
        return walk_once(self, error);
    swi_cover cover = {.ndim = whole->ndim,
                       .count = whole->count,
                       .most_bytes = swi_reader_budget(whole->array->reader, COVER_BYTES) / 4};
    bool too_large = false;
    self->cover = &cover;
    sw_status status = walk_once(self, error);
    if (status == SW_OK)
        status = swi_cover_each_gap(&cover, place_gap, self, &self->stop, &too_large, error);
    swi_bytes_free(&cover.boxes);
    self->cover = NULL;
    self->target = NULL;
    for (uint64_t part = 0; too_large && part < 2 && status == SW_OK && !self->stop; part++) {
        swi_selected half;
        swi_split_selected(whole, cover.axis_to_cut, 2, part, &half);
        self->selected = &half;
        status = run_pass(self, error);
        self->selected = whole;
    }
    return status;
}

uint64_t swi_split_selected(const swi_selected *whole, int axis, uint64_t parts, uint64_t index,
                            swi_selected *part) {
    uint64_t first = 0;
    *part = *whole;
    (void)sw_split(whole->count[axis], parts, index, &first, &part->count[axis], NULL);
    part->start[axis] += first * whole->stride[axis];
    part->elements = whole->elements / whole->count[axis] * part->count[axis];
    return first;
}

sw_status swi_each_gap(const swi_selected *selected, uint64_t first_block, swi_gap_visitor visit,
                       void *context, sw_error *error) {
    return run_pass(&(pass){selected, first_block, .visit_gap = visit, .context = context}, error);
}

static sw_status include_gap(void *context, const uint64_t *start, const uint64_t *count,
                             bool *stop, sw_error *error) {
    swi_gaps *gaps = context;
    uint64_t elements = 1;
    (void)error;
    *stop = false;
    for (int axis = 0; axis < gaps->ndim; axis++)
        elements *= count[axis];
    gaps->elements += elements;
    swi_box_include(gaps->ndim, gaps->start, gaps->count, start, count);
    return SW_OK;
}

sw_status swi_find_gaps(const sw_array *array, swi_gaps *gaps, sw_error *error) {
    swi_selected all;
    *gaps = (swi_gaps){.ndim = array->info.ndim};
    swi_select_box(array, swi_origin, array->info.shape, &all);
    return swi_each_gap(&all, 0, include_gap, gaps, error);
}

static sw_status note_gap(void *found, const uint64_t *start, const uint64_t *count, bool *stop,
                          sw_error *error) {
    (void)start, (void)count, (void)error;
    *stop = *(bool *)found = true;
    return SW_OK;
}

static bool may_have_gaps(const swi_selected *selected) {
    return !selected->in_block && !selected->array->info.tiled;
}

sw_status swi_needs_fill(const swi_selected *selected, bool *needed, sw_error *error) {
    *needed = false;
    return selected->fill && may_have_gaps(selected)
               ? swi_each_gap(selected, 0, note_gap, needed, error)
               : SW_OK;
}

static sw_status refuse_gap(void *ndim, const uint64_t *start, const uint64_t *count, bool *stop,
                            sw_error *error) {
    *stop = true;
    return SW_FAIL(error, SW_E_GAP,
                   "nobody wrote the gap with start %s and count %s; give a fill value to read it",
                   swi_format_dims(*(int *)ndim, start).text,
                   swi_format_dims(*(int *)ndim, count).text);
}

sw_status swi_read_selected(const swi_selected *selected, void *target, bool text,
                            sw_error *error) {
    uint64_t strides[SW_MAX_DIMS];
    swi_dense_strides(selected->ndim, selected->count, sw_type_size(selected->array->info.type),
                      strides);
    pass self = {selected,
                 .target = target,
                 .text = text,
                 .visit_gap =
                     selected->fill || text || !may_have_gaps(selected) ? NULL : refuse_gap,
                 .context = &(int){selected->ndim},
                 .target_strides = strides};
    SW_TRY(run_pass(&self, error));
    if (may_have_gaps(selected) || self.elements == selected->elements)
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT, "its list of blocks does not match its description");
}

sw_status sw_array_covered(const sw_array *array, bool *covered, sw_error *error) {
    swi_selected all;
    sw_error cause;
    if (!array || !covered)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    bool has_gap = false;
    sw_status status = swi_select(array, NULL, &all, &cause);
    if (status == SW_OK && may_have_gaps(&all))
        status = swi_each_gap(&all, 0, note_gap, &has_gap, &cause);
    *covered = status == SW_OK && !has_gap;
    return swi_array_report(array, status, &cause, error);
}
