#include "plan/columns.h"

#include "base/types.h"
#include "base/view.h"

#define PIECE_BYTES SW_MAX_ELEMENT

static size_t stored_column(const sw_array *array, size_t column) {
    return array->stored.first_column + (array->stored.map ? array->stored.map[column] : column);
}

sw_status swi_block_of_field(const sw_array *array, void *blocks, swi_field_block *room,
                             const sw_block_info **block, sw_error *error) {
    const sw_type_info *type = sw_type_describe(array->info.type);
    const sw_block_info *whole = *block;
    sw_block_info *info = &room->info;
    *info = (sw_block_info){whole->index, whole->rank, room->start, room->count,
                            .raw_bytes = type->size};
    for (int axis = 0; axis < array->info.ndim; axis++) {
        bool is_own = axis < array->stored.ndim;
        room->start[axis] = is_own ? whole->start[axis] : 0;
        room->count[axis] = is_own ? whole->count[axis] : array->shape[axis];
        info->raw_bytes *= room->count[axis];
    }
    *block = info;
    if (!array->reading->ops->blocks_column) {
        double share = (double)whole->stored_bytes / (double)swi_max(whole->raw_bytes, 1);
        info->stored_bytes = (uint64_t)(share * (double)info->raw_bytes);
        return SW_OK;
    }
    info->raw_bytes = 0;
    for (size_t i = 0; i < type->parts->column_count; i++) {
        const sw_block_info *column;
        SW_TRY(array->reading->ops->blocks_column(blocks, stored_column(array, i), &column, error));
        info->raw_bytes += column->raw_bytes;
        info->stored_bytes += column->stored_bytes;
        if (type->parts->plain) {
            info->range = column->range;
            info->chunk = column->chunk;
        }
    }
    return SW_OK;
}

/* A region with the axes of a column after its own, all of which it selects. */
typedef struct column_region {
    sw_region region;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], stride[SW_MAX_DIMS], strides[SW_MAX_DIMS];
    int ndim;
} column_region;

static void extend(const sw_region *region, int ndim, const sw_column *column,
                   column_region *self) {
    self->ndim = ndim + column->ndim;
    for (int axis = 0; axis < self->ndim; axis++) {
        bool is_own = axis < ndim;
        self->start[axis] = is_own ? region->start[axis] : 0;
        self->count[axis] = is_own ? region->count[axis] : column->shape[axis - ndim];
        self->stride[axis] = is_own ? region->stride[axis] : 1;
        self->strides[axis] = is_own ? region->target_strides[axis] : column->strides[axis - ndim];
    }
    self->region =
        (sw_region){self->start,   self->count,  self->stride, region->target + column->offset,
                    self->strides, region->text, region->plan};
}

static sw_status read_columns(const sw_array *array, void *blocks, const sw_region *region,
                              sw_error *error) {
    const sw_parts *parts = sw_parts_of(array->info.type);
    const sw_reader_ops *ops = array->reading->ops;
    for (size_t i = 0; i < parts->column_count; i++) {
        if (region->text && !swi_is_text(parts->columns[i].type))
            continue;
        column_region own;
        extend(region, array->info.ndim, &parts->columns[i], &own);
        SW_TRY(ops->blocks_column(blocks, stored_column(array, i), &(const sw_block_info *){NULL},
                                  error));
        SW_TRY(ops->blocks_read(blocks, &own.region, error));
    }
    return SW_OK;
}

/* The inner loop goes along the longest axis, since those of fields are mostly short. */
static void copy_box(int ndim, const uint64_t *count, size_t size, char *target,
                     const uint64_t *target_strides, const char *source,
                     const uint64_t *source_strides) {
    uint64_t others[SW_MAX_DIMS], index[SW_MAX_DIMS] = {0};
    int along = 0;
    if (ndim <= 0) {
        memcpy(target, source, size);
        return;
    }
    for (int axis = 0; axis < ndim; axis++) {
        others[axis] = count[axis];
        along = count[axis] >= count[along] ? axis : along;
    }
    others[along] = 1;
    do
        swi_copy_strided(target + swi_dot(ndim, index, target_strides),
                         (int64_t)target_strides[along],
                         source + swi_dot(ndim, index, source_strides),
                         (int64_t)source_strides[along], count[along], size);
    while (swi_next_index(ndim, others, index));
}

void swi_copy_column(char *target, const sw_column *to, const char *source, const sw_column *from) {
    copy_box(to->ndim, to->shape, sw_type_size(to->type), target + to->offset, to->strides,
             source + from->offset, from->strides);
}

/* Copies the fields that are wanted out of whole records. Before a pass for text it copies the
 * other way, so that the engine finds where the strings go. */
static void exchange(const sw_array *array, const sw_region *wanted, const sw_region *records) {
    const sw_parts *parts = sw_parts_of(array->info.type);
    for (size_t i = 0; i < parts->column_count; i++) {
        const sw_column *from = &sw_parts_of(array->stored.type)->columns[stored_column(array, i)];
        column_region own;
        uint64_t strides[SW_MAX_DIMS];
        char *stored = records->target + from->offset;
        extend(wanted, array->info.ndim, &parts->columns[i], &own);
        for (int axis = 0, inner = -array->stored.ndim; axis < own.ndim; axis++, inner++) {
            stored += inner < 0 ? 0 : own.start[axis] * from->strides[inner];
            strides[axis] =
                inner < 0 ? records->target_strides[axis] : own.stride[axis] * from->strides[inner];
        }
        size_t size = sw_type_size(from->type);
        if (!wanted->text)
            copy_box(own.ndim, own.count, size, own.region.target, own.strides, stored, strides);
        else if (swi_is_text(from->type))
            copy_box(own.ndim, own.count, size, stored, strides, own.region.target, own.strides);
    }
}

static sw_status read_records(const sw_array *array, void *blocks, const sw_region *region,
                              sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes buffer = {0};
    int ndim = array->stored.ndim;
    size_t size = sw_type_size(array->stored.type);
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS], strides[SW_MAX_DIMS], elements;
    memcpy(start, region->start, (size_t)array->info.ndim * sizeof *start);
    memcpy(count, region->count, (size_t)array->info.ndim * sizeof *count);
    swi_pieces pieces;
    swi_first_piece(&pieces, ndim, region->count, PIECE_BYTES / size);
    do {
        for (int axis = 0; axis < ndim; axis++) {
            start[axis] = region->start[axis] + pieces.start[axis] * region->stride[axis];
            count[axis] = pieces.count[axis];
        }
        (void)swi_count_elements(ndim, count, size, &elements);
        SW_TRY(swi_bytes_resize(&buffer, elements * size, error));
        swi_dense_strides(ndim, count, size, strides);
        char *target = region->target + swi_dot(ndim, pieces.start, region->target_strides);
        sw_region wanted = {start,        count, region->stride, target, region->target_strides,
                            region->text, NULL};
        sw_region records = {start,        count, region->stride, buffer.data, strides,
                             region->text, NULL};
        if (region->text) {
            memset(buffer.data, 0xff, buffer.size); /* a size that no string has */
            exchange(array, &wanted, &records);
        }
        SW_TRY(array->reading->ops->blocks_read(blocks, &records, error));
        if (!region->text)
            exchange(array, &wanted, &records);
    } while (swi_next_piece(&pieces));
    return SW_OK;
}

sw_status swi_read_region(const sw_array *array, void *blocks, const sw_region *region,
                          sw_error *error) {
    const sw_reader_ops *ops = array->reading->ops;
    if (!swi_is_plain(array->stored.type) && ops->blocks_column)
        return read_columns(array, blocks, region, error);
    return array->info.type == array->stored.type ? ops->blocks_read(blocks, region, error)
                                                  : read_records(array, blocks, region, error);
}
