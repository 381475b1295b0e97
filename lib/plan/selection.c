#include "plan/selection.h"

#include "base/types.h"
#include "base/view.h"
#include "plan/columns.h"
#include "plan/plan.h"

#define COVER_BYTES (4 * SWI_MIB)

void swi_select_box(const sw_array *array, const uint64_t *start, const uint64_t *count,
                    swi_selected *selected) {
    selected->array = array;
    selected->ndim = array->info.ndim;
    selected->elements = 1;
    selected->in_block = false;
    selected->fill = NULL;
    selected->target_strides = NULL;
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
    sw_plan *plan;             /* or NULL */
    swi_gap_visitor visit_gap; /* or NULL */
    void *context;
    bool stop;

    uint64_t elements; /* that the blocks have given */
    swi_cover *cover;  /* with visit_gap */
    const uint64_t *target_strides;
    uint64_t *planned_start, *planned_count; /* the box around the regions not yet read */
} pass;

/* How many selected elements on an axis come before a place in the array. */
static uint64_t selected_before(const swi_selected *selected, int axis, uint64_t place) {
    uint64_t distance = place - swi_min(selected->start[axis], place);
    uint64_t stride = selected->stride[axis];
    return swi_min(stride == 1 ? distance : swi_divide_up(distance, stride), selected->count[axis]);
}

/* Later blocks overwrite earlier ones, so regions that may overlap must not be read together. */
static void keep_order(pass *self, const uint64_t *first, const uint64_t *count) {
    int ndim = self->selected->ndim;
    if (self->elements > 0 &&
        swi_boxes_meet(ndim, self->planned_start, self->planned_count, first, count))
        self->plan->overlaps = true;
    if (self->elements == 0 || self->plan->overlaps) {
        memcpy(self->planned_start, first, (size_t)ndim * sizeof *first);
        memcpy(self->planned_count, count, (size_t)ndim * sizeof *count);
    }
    swi_box_include(ndim, self->planned_start, self->planned_count, first, count);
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
    if (self->target && self->plan && !selected->array->info.tiled)
        keep_order(self, first, count);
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
                        self->text,
                        self->plan};
    return swi_read_region(selected->array, blocks, &region, error);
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

static swi_selected half_of(const swi_selected *whole, int axis, uint64_t index) {
    swi_selected half = *whole;
    uint64_t first = 0;
    (void)sw_split(whole->count[axis], 2, index, &first, &half.count[axis], NULL);
    half.start[axis] += first * whole->stride[axis];
    half.elements = whole->elements / whole->count[axis] * half.count[axis];
    return half;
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
                       .most_bytes = swi_min(whole->array->reading->memos.budget / 4, COVER_BYTES)};
    bool too_large = false;
    self->cover = &cover;
    sw_status status = walk_once(self, error);
    if (status == SW_OK)
        status = swi_cover_each_gap(&cover, place_gap, self, &self->stop, &too_large, error);
    swi_bytes_free(&cover.boxes);
    self->cover = NULL;
    self->target = NULL;
    for (uint64_t part = 0; too_large && part < 2 && status == SW_OK && !self->stop; part++) {
        swi_selected half = half_of(whole, cover.axis_to_split, part);
        self->selected = &half;
        status = run_pass(self, error);
        self->selected = whole;
    }
    return status;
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

sw_status swi_has_gap(const swi_selected *selected, bool *found, sw_error *error) {
    *found = false;
    return may_have_gaps(selected) ? swi_each_gap(selected, 0, note_gap, found, error) : SW_OK;
}

static sw_status refuse_gap(void *ndim, const uint64_t *start, const uint64_t *count, bool *stop,
                            sw_error *error) {
    *stop = true;
    return SW_FAIL(error, SW_E_GAP,
                   "nobody wrote the gap with start %s and count %s; give a fill value to read it",
                   swi_format_dims(*(int *)ndim, start).text,
                   swi_format_dims(*(int *)ndim, count).text);
}

sw_status swi_read_selected(const swi_selected *selected, void *target, bool text, sw_plan *plan,
                            sw_error *error) {
    uint64_t strides[SW_MAX_DIMS];
    uint64_t planned[2][SW_MAX_DIMS];
    swi_dense_strides(selected->ndim, selected->count, sw_type_size(selected->array->info.type),
                      strides);
    pass self = {selected,
                 .target = target,
                 .text = text,
                 .plan = selected->array->reading->plans ? plan : NULL,
                 .visit_gap =
                     selected->fill || text || !may_have_gaps(selected) ? NULL : refuse_gap,
                 .context = &(int){selected->ndim},
                 .target_strides = selected->target_strides ? selected->target_strides : strides,
                 .planned_start = planned[0],
                 .planned_count = planned[1]};
    SW_TRY(run_pass(&self, error));
    if (may_have_gaps(selected) || self.elements == selected->elements)
        return SW_OK;
    return SW_FAIL(error, SW_E_CORRUPT, "its list of blocks does not match its description");
}
