#include "base/view.h"

#include "base/types.h"

/* Inlined with a constant size, each memcpy becomes one move. */
static inline void copy_each(char *target, int64_t target_stride, const char *source,
                             int64_t source_stride, uint64_t count, size_t size) {
    for (int64_t i = 0; i < (int64_t)count; i++)
        memcpy(target + i * target_stride, source + i * source_stride, size);
}

void swi_copy_strided(char *target, int64_t target_stride, const char *source,
                      int64_t source_stride, uint64_t count, size_t element_size) {
    if (source_stride == (int64_t)element_size && target_stride == source_stride)
        memcpy(target, source, count * element_size);
    else if (element_size == 1)
        copy_each(target, target_stride, source, source_stride, count, 1);
    else if (element_size == 2)
        copy_each(target, target_stride, source, source_stride, count, 2);
    else if (element_size == 4)
        copy_each(target, target_stride, source, source_stride, count, 4);
    else if (element_size == 8)
        copy_each(target, target_stride, source, source_stride, count, 8);
    else
        copy_each(target, target_stride, source, source_stride, count, element_size);
}

/* Joins the innermost axes that step evenly into one row, and returns how many axes are left. */
static int find_row(const sw_view *view, uint64_t *length, int64_t *stride) {
    int outer = view->ndim;
    *length = 1;
    *stride = (int64_t)view->element_size;
    for (; outer > 0; outer--) {
        int64_t span;
        if (*length == 1)
            *stride = view->strides[outer - 1];
        else if (view->count[outer - 1] > 1 && (__builtin_mul_overflow(*stride, *length, &span) ||
                                                span != view->strides[outer - 1]))
            break;
        *length *= view->count[outer - 1];
    }
    return outer;
}

void sw_view_copy(const sw_view *view, uint64_t first, uint64_t count, void *target) {
    size_t size = view->element_size;
    if (count == 0)
        return;
    if (view->contiguous) {
        memcpy(target, view->data + first * size, count * size);
        return;
    }
    uint64_t length;
    int64_t stride;
    int outer = find_row(view, &length, &stride);
    uint64_t index[SW_MAX_DIMS];
    uint64_t row = first / length;
    for (int axis = outer - 1; axis >= 0; axis--) {
        index[axis] = row % view->count[axis];
        row /= view->count[axis];
    }
    char *out = target;
    for (uint64_t column = first % length; count > 0; column = 0) {
        int64_t offset = (int64_t)column * stride;
        for (int axis = 0; axis < outer; axis++)
            offset += (int64_t)index[axis] * view->strides[axis];
        uint64_t taken = swi_min(count, length - column);
        swi_copy_strided(out, (int64_t)size, view->data + offset, stride, taken, size);
        out += taken * size;
        count -= taken;
        swi_next_index(outer, view->count, index);
    }
}

const char *sw_view_element(const sw_view *view, uint64_t index) {
    if (view->contiguous)
        return view->data + index * view->element_size;
    int64_t offset = 0;
    for (int axis = view->ndim - 1; axis >= 0; index /= view->count[axis--])
        offset += (int64_t)(index % view->count[axis]) * view->strides[axis];
    return view->data + offset;
}

sw_string swi_view_string(const sw_view *view, uint64_t index) {
    sw_string string;
    memcpy(&string, sw_view_element(view, index), sizeof string);
    return string;
}

const sw_engine_put *sw_put_of_column(const sw_engine_put *put, size_t column,
                                      sw_column_put *room) {
    if (swi_is_plain(put->type))
        return put;
    const sw_column *own = &sw_parts_of(put->type)->columns[column];
    const sw_view *whole = put->view;
    sw_view *view = &room->view;
    *view = (sw_view){.data = whole->data + (whole->elements ? own->offset : 0),
                      .element_size = sw_type_size(own->type),
                      .ndim = whole->ndim + own->ndim,
                      .count = room->count,
                      .strides = room->strides,
                      .elements = 1,
                      .contiguous = true};
    for (int axis = view->ndim - 1, inner = own->ndim - 1; axis >= 0; axis--, inner--) {
        room->shape[axis] = inner < 0 ? put->shape[axis] : own->shape[inner];
        room->start[axis] = inner < 0 ? put->start[axis] : 0;
        room->count[axis] = inner < 0 ? whole->count[axis] : own->shape[inner];
        room->strides[axis] = inner < 0 ? whole->strides[axis] : (int64_t)own->strides[inner];
        view->contiguous &= room->count[axis] <= 1 ||
                            (uint64_t)room->strides[axis] == view->elements * view->element_size;
        view->elements *= room->count[axis];
    }
    room->compression = *put->compression;
    if (room->compression.codec == SW_CODEC_JPEG) {
        room->compression.codec = SW_CODEC_ZSTD;
        room->compression.level = 3;
    }
    room->put = (sw_engine_put){.name = put->name,
                                .type = own->type,
                                .layout = put->layout,
                                .shape = room->shape,
                                .start = room->start,
                                .whole = put->whole,
                                .compression = &room->compression,
                                .view = view};
    return &room->put;
}
