/* Gives the JPEG files that a block is stored as. */
#include <inttypes.h>

#include "api/read/reader.h"
#include "chunk/grid.h"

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
