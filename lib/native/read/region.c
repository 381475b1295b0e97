/* From a strided region of a block to stretches of its payload. */
#include "base/types.h"
#include "base/view.h"
#include "native/read/payload.h"

/* The region in bytes, with its axes joined wherever source and target both step evenly. */
typedef struct walk {
    int ndim; /* at least 1; the last axis is a row */
    uint64_t first, unit;
    uint64_t count[SW_MAX_DIMS], source[SW_MAX_DIMS], target[SW_MAX_DIMS];
    /* The axes from this one on leave no chunk untouched, and cover `dense_span` bytes. */
    int dense_axis;
    uint64_t dense_span;
} walk;

static void join_axes(int ndim, const swi_item *block, const sw_region *region, walk *plan) {
    uint64_t strides[SW_MAX_DIMS];
    swi_dense_strides(ndim, block->count, plan->unit, strides);
    plan->first = swi_dot(ndim, region->start, strides);
    plan->ndim = 0;
    for (int axis = 0; axis < ndim; axis++) {
        uint64_t count = region->count[axis];
        if (count == 1)
            continue;
        uint64_t source = strides[axis] * region->stride[axis];
        uint64_t target = region->target_strides[axis];
        int at = plan->ndim - 1;
        if (at < 0 || plan->source[at] != count * source || plan->target[at] != count * target)
            plan->count[at = plan->ndim++] = 1;
        plan->count[at] *= count;
        plan->source[at] = source;
        plan->target[at] = target;
    }
    if (plan->ndim == 0) {
        plan->ndim = 1;
        plan->count[0] = 1;
        plan->source[0] = plan->target[0] = plan->unit;
    }
}

static void find_dense_axes(uint64_t chunk_size, walk *plan) {
    plan->dense_span = plan->unit;
    for (plan->dense_axis = plan->ndim; plan->dense_axis > 0; plan->dense_axis--) {
        int axis = plan->dense_axis - 1;
        if (plan->source[axis] - plan->dense_span >= chunk_size)
            break;
        plan->dense_span += (plan->count[axis] - 1) * plan->source[axis];
    }
}

typedef struct row {
    uint64_t offset, stride, count, horizon;
    char *target;
    uint64_t target_stride;
} row;

static sw_status read_numbers(swi_payload *payload, size_t size, row at, sw_error *error) {
    if (at.stride == size && at.target_stride == size)
        return swi_payload_copy(payload, at.offset, at.count * size, at.horizon, at.target, error);
    for (uint64_t done = 0, taken; done < at.count; done += taken) {
        sw_string bytes;
        SW_TRY(swi_payload_view(payload, at.offset + done * at.stride, at.horizon, &bytes, error));
        taken = swi_min(at.count - done, (bytes.size - size) / at.stride + 1);
        swi_copy_strided(at.target + done * at.target_stride, (int64_t)at.target_stride, bytes.data,
                         (int64_t)at.stride, taken, size);
    }
    return SW_OK;
}

/* The payload is where each string ends, and then all their text. `text` is NULL for sizes only. */
static sw_status read_strings(swi_payload *ends, swi_payload *text, row at, sw_error *error) {
    uint64_t text_start = ends->block->elements * sizeof(uint64_t);
    uint64_t text_size = ends->block->storage.raw_size - text_start;
    for (uint64_t i = 0; i < at.count; i++) {
        uint64_t offset = at.offset + i * at.stride;
        uint64_t bounds[2] = {0};
        size_t skipped = offset == 0 ? sizeof *bounds : 0;
        SW_TRY(swi_payload_copy(ends, offset + skipped - sizeof *bounds, sizeof bounds - skipped,
                                at.horizon, (char *)bounds + skipped, error));
        if (bounds[0] > bounds[1] || bounds[1] > text_size)
            return SWI_MALFORMED(error, "a block of strings");
        sw_string *string = (sw_string *)(at.target + i * at.target_stride);
        if (!text)
            string->size = bounds[1] - bounds[0];
        else if (string->size == bounds[1] - bounds[0])
            SW_TRY(swi_payload_copy(text, text_start + bounds[0], string->size, 0,
                                    (char *)string->data, error));
    }
    return SW_OK;
}

sw_status swi_read_region(swi_cache *cache, swi_file_id file, const swi_description *description,
                          const swi_item *block, const sw_region *region, sw_error *error) {
    bool strings = swi_is_text(description->type);
    walk plan;
    plan.unit = strings ? sizeof(uint64_t) : description->element_size;
    join_axes(description->ndim, block, region, &plan);
    find_dense_axes((uint64_t)1 << block->storage.chunk_shift, &plan);

    swi_payload payload = swi_payload_of(cache, &cache->chunks[0], file, block);
    swi_payload text = swi_payload_of(cache, &cache->chunks[1], file, block);
    int outer = plan.ndim - 1;
    uint64_t index[SW_MAX_DIMS];
    memset(index, 0, (size_t)plan.ndim * sizeof *index);
    do {
        row at = {.offset = plan.first + swi_dot(outer, index, plan.source),
                  .stride = plan.source[outer],
                  .count = plan.count[outer],
                  .horizon =
                      plan.first + swi_dot(plan.dense_axis, index, plan.source) + plan.dense_span,
                  .target = region->target + swi_dot(outer, index, plan.target),
                  .target_stride = plan.target[outer]};
        SW_TRY(strings ? read_strings(&payload, region->text ? &text : NULL, at, error)
                       : read_numbers(&payload, plan.unit, at, error));
    } while (swi_next_index(outer, plan.count, index));
    return SW_OK;
}
