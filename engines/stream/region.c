/* Copying a region of one block to the caller, whether its data is here or with its writer. */
#include "contents.h"

#define STRING_BATCH 512
/* A row of at least this size is cheaper to pull by itself than to copy out of the window. */
#define LONG_ROW (256 * KIB)

/* Elements of one size, evenly spaced in a writer's packed step. */
typedef struct row {
    int source;
    uint64_t offset, stride, count;
    size_t size;
    uint64_t end; /* of all that the region needs, which is worth pulling along */
} row;

static sw_status copy_row(stream_inbox *inbox, row from, char *target, sw_error *error) {
    if (from.stride == from.size && from.count * from.size >= LONG_ROW)
        return swi_stream_inbox_fetch(inbox, from.source, from.offset, from.count * from.size,
                                      target, error);
    while (from.count > 0) {
        sw_string bytes;
        TRY(swi_stream_inbox_view(inbox, from.source, from.offset, from.size, from.end, &bytes,
                                  error));
        uint64_t count = least(from.count, (bytes.size - from.size) / from.stride + 1);
        sw_view view = {.data = bytes.data,
                        .element_size = from.size,
                        .ndim = 1,
                        .count = &count,
                        .strides = &(int64_t){(int64_t)from.stride},
                        .elements = count,
                        .contiguous = from.stride == from.size};
        sw_view_copy(&view, 0, count, target);
        target += count * from.size;
        from.offset += count * from.stride;
        from.count -= count;
    }
    return SW_OK;
}

/* `starts` is a row of the places where strings start; each ends where the one after it starts.
 * They go in batches, so that pulling does not swing between those places and the text. */
static sw_status copy_strings(stream_inbox *inbox, row starts, uint64_t text_offset,
                              const sw_region *region, sw_string *string, sw_error *error) {
    struct {
        uint64_t start, end;
    } bounds[STRING_BATCH];
    for (uint64_t left = starts.count; left > 0; left -= starts.count) {
        starts.count = least(left, STRING_BATCH);
        starts.size = sizeof *bounds;
        starts.end = starts.offset + (starts.count - 1) * starts.stride + starts.size;
        TRY(copy_row(inbox, starts, (char *)bounds, error));
        starts.offset += starts.count * starts.stride;
        for (uint64_t i = 0; i < starts.count; i++, string++) {
            row text = {starts.source,
                        text_offset + bounds[i].start,
                        1,
                        bounds[i].end - bounds[i].start,
                        1,
                        text_offset + bounds[starts.count - 1].end};
            if (!region->text)
                string->size = text.count;
            else if (string->size == text.count)
                TRY(copy_row(inbox, text, (char *)string->data, error));
        }
    }
    return SW_OK;
}

sw_status swi_stream_read_region(stream_inbox *inbox, const sw_array_info *array,
                                 const stream_block *block, const sw_region *region,
                                 sw_error *error) {
    bool text = is_text(array->type);
    size_t target_size = sw_type_size(array->type);
    size_t size = text ? sizeof(uint64_t) : target_size;
    row each = {block->info.rank, block->offset, size, 1, size, block->offset + size};
    uint64_t strides[SW_MAX_DIMS];
    uint64_t block_size = size;
    for (int axis = array->ndim - 1; axis >= 0; axis--) {
        strides[axis] = block_size * (region->count[axis] > 1 ? region->stride[axis] : 1);
        each.offset += region->start[axis] * block_size;
        each.end += region->start[axis] * block_size + (region->count[axis] - 1) * strides[axis];
        block_size *= block->count[axis];
    }
    uint64_t text_offset = block->offset + block_size + size;

    /* The innermost axes make one row, as far as they step evenly here and densely in the target.
     */
    int outer = array->ndim;
    for (; outer > 0; outer--) {
        int axis = outer - 1;
        if (region->count[axis] == 1)
            continue;
        if (region->target_strides[axis] != target_size * each.count ||
            (each.count > 1 && strides[axis] != each.stride * each.count))
            break;
        each.stride = strides[axis] / each.count;
        each.count *= region->count[axis];
    }

    uint64_t index[SW_MAX_DIMS];
    memset(index, 0, (size_t)outer * sizeof *index);
    for (char *target = region->target;;) {
        TRY(text ? copy_strings(inbox, each, text_offset, region, (sw_string *)target, error)
                 : copy_row(inbox, each, target, error));
        int axis = outer - 1;
        for (; axis >= 0 && index[axis] == region->count[axis] - 1; axis--) {
            each.offset -= index[axis] * strides[axis];
            target -= index[axis] * region->target_strides[axis];
            index[axis] = 0;
        }
        if (axis < 0)
            return SW_OK;
        index[axis]++;
        each.offset += strides[axis];
        target += region->target_strides[axis];
    }
}
