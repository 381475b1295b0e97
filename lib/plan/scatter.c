#include "plan/scatter.h"

#include "base/view.h"

void swi_scatter_init(swi_scatter *scatter, int ndim, const uint64_t *count, size_t unit,
                      const sw_region *region) {
    uint64_t strides[SW_MAX_DIMS];
    swi_axis *axes = scatter->axes;
    int last = -1;
    swi_dense_strides(ndim, count, unit, strides);
    for (int axis = 0; axis < ndim; axis++) {
        swi_axis next = {region->count[axis], strides[axis] * region->stride[axis],
                         region->target_strides[axis]};
        if (next.count == 1)
            continue;
        if (last >= 0 && axes[last].source == next.count * next.source &&
            axes[last].target == next.count * next.target)
            next.count *= axes[last--].count;
        axes[++last] = next;
    }
    if (last < 0)
        axes[++last] = (swi_axis){1, unit, unit};
    scatter->target = region->target;
    scatter->first = swi_dot(ndim, region->start, strides);
    scatter->unit = unit;
    scatter->ndim = last + 1;
}

void swi_scatter_advance(const swi_scatter *scatter, int axis, swi_element *element) {
    for (; axis >= 0; axis--) {
        const swi_axis *along = &scatter->axes[axis];
        uint64_t *index = &element->index[axis];
        if (*index + 1 < along->count) {
            ++*index;
            element->offset += along->source;
            element->target += along->target;
            return;
        }
        element->offset -= *index * along->source;
        element->target -= *index * along->target;
        *index = 0;
    }
    element->offset = UINT64_MAX;
}

/* It finds the last element that is not after the offset, axis by axis, and then takes one more
 * step if that is before it. */
void swi_scatter_seek(const swi_scatter *scatter, uint64_t offset, swi_element *element) {
    uint64_t left = offset - swi_min(offset, scatter->first);
    element->offset = scatter->first;
    element->target = scatter->target;
    for (int axis = 0; axis < scatter->ndim; axis++) {
        const swi_axis *along = &scatter->axes[axis];
        uint64_t index = left < along->source ? 0 : swi_min(left / along->source, along->count - 1);
        element->index[axis] = index;
        element->offset += index * along->source;
        element->target += index * along->target;
        left -= index * along->source;
    }
    if (left > 0)
        swi_scatter_advance(scatter, scatter->ndim - 1, element);
}

uint64_t swi_scatter_reach(const swi_scatter *scatter, const swi_element *element, uint64_t gap) {
    uint64_t end = element->offset + scatter->unit;
    uint64_t span = scatter->unit; /* of one place on the axis */
    for (int axis = scatter->ndim - 1; axis >= 0; axis--) {
        const swi_axis *along = &scatter->axes[axis];
        if (along->source - span >= gap)
            break;
        end += (along->count - 1 - element->index[axis]) * along->source;
        span += (along->count - 1) * along->source;
    }
    return end;
}

/* Copies dense rows in one loop, from that of *at up to the last on their axis or before `end`, at
 * which it leaves *at. The rows of a tile are short, so the way from one to the next counts. */
static void copy_rows(const swi_scatter *scatter, const char *source, uint64_t end,
                      swi_element *at) {
    int axis = scatter->ndim - 2;
    const swi_axis across = scatter->axes[axis];
    size_t size = scatter->axes[axis + 1].count * scatter->unit;
    uint64_t rows =
        swi_min(across.count - 1 - at->index[axis], (end - 1 - at->offset) / across.source);
    for (uint64_t i = 0; i < rows; i++)
        memcpy(at->target + i * across.target, source + i * across.source, size);
    at->index[axis] += rows;
    at->offset += rows * across.source;
    at->target += rows * across.target;
}

void swi_scatter_bytes(const swi_scatter *scatter, uint64_t start, sw_string bytes) {
    int last = scatter->ndim - 1;
    const swi_axis *row = &scatter->axes[last];
    uint64_t end = start + bytes.size;
    bool has_dense_rows = last > 0 && row->source == scatter->unit && row->target == scatter->unit;
    swi_element at;
    swi_scatter_seek(scatter, start, &at);
    while (at.offset < end) {
        uint64_t skipped = at.index[last];
        if (has_dense_rows && skipped == 0)
            copy_rows(scatter, bytes.data + (at.offset - start), end, &at);
        uint64_t count = row->count - skipped;
        bool is_cut = at.offset + (count - 1) * row->source >= end;
        if (is_cut)
            count = swi_divide_up(end - at.offset, row->source);
        swi_copy_strided(at.target, (int64_t)row->target, bytes.data + (at.offset - start),
                         (int64_t)row->source, count, scatter->unit);
        if (is_cut)
            return;
        at.offset -= skipped * row->source;
        at.target -= skipped * row->target;
        at.index[last] = 0;
        swi_scatter_advance(scatter, last - 1, &at);
    }
}
