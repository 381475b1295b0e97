/* Copying a region of one block to the caller, whether its data is here or with its writer. */
#include "base/types.h"
#include "base/view.h"
#include "contents.h"

#define STRING_BATCH 512

/* Elements of one size, evenly spaced in a writer's parcel. */
typedef struct row {
    int source;
    uint64_t offset, stride, count;
    size_t size;
    uint64_t end; /* of all that the region needs, which is worth pulling along */
} row;

static sw_status copy_row(stream_inbox *inbox, row from, char *target, uint64_t target_stride,
                          sw_error *error) {
    while (from.count > 0) {
        sw_string view;
        SW_TRY(swi_stream_inbox_view(inbox, from.source, from.offset, from.size, from.end, &view,
                                     error));
        uint64_t count = swi_min(from.count, (view.size - from.size) / from.stride + 1);
        swi_copy_strided(target, (int64_t)target_stride, view.data, (int64_t)from.stride, count,
                         from.size);
        target += count * target_stride;
        from.offset += count * from.stride;
        from.count -= count;
    }
    return SW_OK;
}

/* `starts` is a row of the places where strings start; each ends where the one after it starts.
 * They go in batches, so that pulling does not swing between those places and the text. */
static sw_status copy_strings(stream_inbox *inbox, row starts, uint64_t text_offset,
                              const sw_region *region, char *target, uint64_t target_stride,
                              sw_error *error) {
    struct {
        uint64_t start, end;
    } bounds[STRING_BATCH];
    for (uint64_t left = starts.count; left > 0; left -= starts.count) {
        starts.count = swi_min(left, STRING_BATCH);
        starts.size = sizeof *bounds;
        starts.end = starts.offset + (starts.count - 1) * starts.stride + starts.size;
        SW_TRY(copy_row(inbox, starts, (char *)bounds, sizeof *bounds, error));
        starts.offset += starts.count * starts.stride;
        for (uint64_t i = 0; i < starts.count; i++, target += target_stride) {
            sw_string *string = (sw_string *)target;
            row text = {starts.source,
                        text_offset + bounds[i].start,
                        1,
                        bounds[i].end - bounds[i].start,
                        1,
                        text_offset + bounds[starts.count - 1].end};
            if (!region->text)
                string->size = text.count;
            else if (string->size == text.count)
                SW_TRY(copy_row(inbox, text, (char *)string->data, 1, error));
        }
    }
    return SW_OK;
}

sw_status swi_stream_read_region(stream_inbox *inbox, const sw_array_info *array,
                                 const stream_block *block, const sw_region *region,
                                 sw_error *error) {
    bool is_text = swi_is_text(array->type);
    size_t size = is_text ? sizeof(uint64_t) : sw_type_size(array->type);
    uint64_t strides[SW_MAX_DIMS];
    swi_dense_strides(array->ndim, block->count, size, strides);
    uint64_t text_offset =
        block->offset + size + (array->ndim ? strides[0] * block->count[0] : size);
    uint64_t first = block->offset + swi_dot(array->ndim, region->start, strides);
    row each = {.source = block->info.rank, .stride = size, .count = 1, .size = size};
    each.end = first + size;
    for (int axis = 0; axis < array->ndim; axis++) {
        strides[axis] *= region->count[axis] > 1 ? region->stride[axis] : 1;
        each.end += (region->count[axis] - 1) * strides[axis];
    }

    /* The innermost axes make one row, as far as they step evenly on both sides. */
    uint64_t target_stride = sw_type_size(array->type);
    int outer = array->ndim;
    for (; outer > 0; outer--) {
        if (each.count == 1) {
            each.stride = strides[outer - 1];
            target_stride = region->target_strides[outer - 1];
        } else if (strides[outer - 1] != each.stride * each.count ||
                   region->target_strides[outer - 1] != target_stride * each.count) {
            break;
        }
        each.count *= region->count[outer - 1];
    }

    uint64_t index[SW_MAX_DIMS];
    memset(index, 0, (size_t)outer * sizeof *index);
    do {
        char *target = region->target + swi_dot(outer, index, region->target_strides);
        each.offset = first + swi_dot(outer, index, strides);
        SW_TRY(is_text
                   ? copy_strings(inbox, each, text_offset, region, target, target_stride, error)
                   : copy_row(inbox, each, target, target_stride, error));
    } while (swi_next_index(outer, region->count, index));
    return SW_OK;
}
