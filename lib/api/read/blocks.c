/* Lists an array's blocks, or those that may contain some values, and gives their JPEG files. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "base/types.h"
#include "chunk/grid.h"
#include "plan/columns.h"

struct sw_blocks {
    const sw_array *array;
    const sw_reader_ops *ops; /* so that it can be closed after its array */
    void *state;
    sw_block_filter filter;
    sw_range values;  /* not known if all blocks are wanted */
    bool gaps_follow; /* the engine's blocks are followed by one for the gaps, if there are any */
    swi_gaps gaps;
    sw_block_info gap_block;
    swi_field_block field_block;
    sw_error failure; /* going on after one would skip blocks */
};

/* Complex numbers and strings hold no value of any range. These types may, but cannot tell. */
static sw_status check_searchable(const sw_array *array, sw_error *error) {
    const sw_type_info *type = sw_type_describe(array->info.type);
    if (type->number || array->info.type <= SW_BYTES)
        return SW_OK;
    return SW_FAIL(error, SW_E_TYPE, "its type %s has no range to search by%s",
                   swi_type_label(array->info.type).text,
                   type->kind == SW_KIND_RECORD ? "; search one of its fields" : "");
}

static sw_status start(sw_blocks *self, const sw_array *array, uint64_t first,
                       const sw_range *values, sw_error *error) {
    sw_range fill = swi_fill_range(array);
    self->array = array;
    self->ops = swi_ops(array->reader);
    self->values = values ? *values : (sw_range){0};
    self->gaps_follow = first <= SW_GAP_BLOCK && swi_ranges_meet(&self->values, &fill);
    self->filter = (sw_block_filter){
        .first = first, .values = values && array->info.ranges_stored ? &self->values : NULL};
    self->failure.status = SW_OK;
    return self->ops->blocks_open(array->state, &self->filter, &self->state, error);
}

static sw_status give_gaps(sw_blocks *self, const sw_block_info **block, sw_error *error) {
    const swi_gaps *gaps = &self->gaps;
    self->gaps_follow = false;
    SW_TRY(swi_find_gaps(self->array, &self->gaps, error));
    if (gaps->elements == 0)
        return SW_OK;
    uint64_t elements = 1;
    for (int axis = 0; axis < gaps->ndim; axis++)
        elements *= gaps->count[axis];
    self->gap_block = (sw_block_info){
        .index = SW_GAP_BLOCK,
        .rank = -1,
        .start = gaps->start,
        .count = gaps->count,
        .range = gaps->elements == elements ? swi_fill_range(self->array) : (sw_range){0},
        .raw_bytes = elements * sw_type_size(self->array->info.type)};
    *block = &self->gap_block;
    return SW_OK;
}

static sw_status advance(sw_blocks *self, const sw_block_info **block, sw_error *error) {
    for (bool wanted = false; !wanted;) {
        SW_TRY(swi_next_block(self->array, self->state, &self->field_block, block, error));
        if (!*block)
            return self->gaps_follow ? give_gaps(self, block, error) : SW_OK;
        wanted = !self->values.known;
        if (!wanted)
            SW_TRY(swi_block_may_contain(self->array, *block, &self->values, &wanted, error));
    }
    return SW_OK;
}

sw_status swi_array_may_contain(const sw_array *array, const sw_range *values, bool *can,
                                sw_error *error) {
    sw_range fill = swi_fill_range(array);
    sw_blocks self;
    const sw_block_info *block = NULL;
    *can = false;
    SW_TRY(check_searchable(array, error));
    if (array->info.ranges_stored && !swi_ranges_meet(values, &array->info.range) &&
        !swi_ranges_meet(values, &fill))
        return SW_OK;
    SW_TRY(start(&self, array, 0, values, error));
    sw_status status = advance(&self, &block, error);
    *can = block;
    self.ops->blocks_close(self.state);
    return status;
}

sw_status sw_blocks_open(const sw_array *array, uint64_t first, const sw_range *values,
                         sw_blocks **result, sw_error *error) {
    sw_error cause;
    if (!array || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_blocks *blocks = swi_allocate(sizeof *blocks);
    sw_status status = !blocks  ? SW_NO_MEMORY(&cause)
                       : values ? swi_check_range(values, &cause)
                                : SW_OK;
    if (status == SW_OK && values)
        status = check_searchable(array, &cause);
    if (status == SW_OK)
        status = start(blocks, array, first, values, &cause);
    *result = status == SW_OK ? blocks : NULL;
    if (status != SW_OK)
        swi_free(blocks);
    return swi_array_report(array, status, &cause, error);
}

sw_status sw_blocks_next(sw_blocks *blocks, const sw_block_info **block, sw_error *error) {
    if (!blocks || !block)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(blocks->array->reader);
    if (blocks->failure.status == SW_OK)
        blocks->failure.status = advance(blocks, block, &blocks->failure);
    if (blocks->failure.status != SW_OK)
        *block = NULL;
    return swi_array_report(blocks->array, blocks->failure.status, &blocks->failure, error);
}

void sw_blocks_close(sw_blocks *blocks) {
    if (blocks)
        blocks->ops->blocks_close(blocks->state);
    swi_free(blocks);
}

typedef struct jpeg_request {
    const sw_array *array;
    uint64_t block, chunk;
    char *data;
    size_t size, needed;
} jpeg_request;

static sw_status copy_jpeg(void *context, void *blocks, const sw_block_info *block, bool *stop,
                           sw_error *error) {
    jpeg_request *self = context;
    const sw_reader_ops *ops = self->array->reading->ops;
    *stop = true;
    if (!block->jpeg || !block->chunk || !ops->blocks_jpeg)
        return SW_FAIL(error, SW_E_TYPE, "block %" PRIu64 " is not stored as JPEG", self->block);
    uint64_t chunks = swi_count_tiles(&(swi_chunk_grid){
        .ndim = self->array->info.ndim, .count = block->count, .tile = block->chunk});
    if (self->chunk >= chunks)
        return SW_FAIL(error, SW_E_BOUNDS,
                       "block %" PRIu64 " has no chunk %" PRIu64 ", only %" PRIu64, self->block,
                       self->chunk, chunks);
    sw_string file;
    SW_TRY(ops->blocks_jpeg(blocks, self->chunk, &file, error));
    self->needed = file.size;
    if (self->data && self->size < file.size)
        return SW_FAIL(error, SW_E_ARGUMENT,
                       "the buffer is too short: the JPEG file takes %zu bytes, but it has %zu",
                       file.size, self->size);
    if (self->data)
        memcpy(self->data, file.data, file.size);
    return SW_OK;
}

sw_status sw_get_jpeg(const sw_array *array, uint64_t block, uint64_t chunk, void *data,
                      size_t size, size_t *needed, sw_error *error) {
    sw_error cause;
    if (!array)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    jpeg_request request = {array, block, chunk, data, size, 0};
    sw_status status =
        block < array->info.blocks
            ? swi_each_block(array, &(sw_block_filter){.first = block}, copy_jpeg, &request, &cause)
            : SW_FAIL(&cause, SW_E_BOUNDS, "there is no block %" PRIu64, block);
    if (needed)
        *needed = request.needed;
    return swi_array_report(array, status, &cause, error);
}
