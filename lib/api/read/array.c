/* Opening arrays, and walking their blocks. */
#include "api/read/reader.h"
#include "base/types.h"

static sw_status find_array(sw_reader *reader, uint64_t *step, const char *name, uint64_t index,
                            sw_array *array, sw_error *error) {
    sw_string checked;
    if (name)
        SW_TRY(swi_check_name("variable", name, &checked, error));
    bool by_name = name && *step == SW_NEWEST;
    SW_TRY(by_name ? swi_find_newest(reader, name, step, error)
                   : swi_resolve_step(reader, step, error));
    SW_TRY(swi_open_array(reader, *step, name, index, array, error));
    array->by_name = by_name;
    return SW_OK;
}

static sw_status open_new(sw_reader *reader, uint64_t step, const char *name, uint64_t index,
                          sw_array **result, sw_error *error) {
    SWI_READING(reader);
    sw_error cause;
    sw_array *array = swi_allocate(sizeof *array);
    sw_status status =
        array ? find_array(reader, &step, name, index, array, &cause) : SW_NO_MEMORY(&cause);
    *result = status == SW_OK ? array : NULL;
    if (status == SW_OK)
        reader->variables++;
    else
        swi_free(array);
    return swi_reader_report(reader, status, &cause, step, name, error);
}

sw_status sw_array_open(sw_reader *reader, uint64_t step, const char *name, sw_array **array,
                        sw_error *error) {
    return reader && name && array ? open_new(reader, step, name, 0, array, error)
                                   : SWI_NULL_ARGUMENT(error);
}

sw_status sw_array_open_at(sw_reader *reader, uint64_t step, uint64_t index, sw_array **array,
                           sw_error *error) {
    return reader && array ? open_new(reader, step, NULL, index, array, error)
                           : SWI_NULL_ARGUMENT(error);
}

void sw_array_close(sw_array *array) {
    if (!array)
        return;
    array->reader->variables--;
    swi_close_array(array);
    swi_free(array);
}

const sw_array_info *sw_array_describe(const sw_array *array) {
    return array ? &array->info : NULL;
}

sw_status sw_array_range(const sw_array *array, sw_range *range, sw_error *error) {
    if (!array || !range)
        return SWI_NULL_ARGUMENT(error);
    *range = array->info.range;
    return SW_OK;
}

sw_status sw_read(sw_reader *reader, uint64_t step, const char *name, const sw_selection *selection,
                  sw_type type, void *data, size_t size, sw_error *error) {
    sw_array array;
    sw_error cause;
    if (!reader || !name)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(reader);
    sw_status status = find_array(reader, &step, name, 0, &array, &cause);
    if (status == SW_OK) {
        status = swi_get(&array, selection, type, data, size, &(uint64_t){0}, &cause);
        swi_close_array(&array);
    }
    return swi_reader_report(reader, status, &cause, step, name, error);
}

/* An engine may give more blocks than the filter asks for. */
static sw_status next_block(const sw_array *array, void *blocks, const sw_block_filter *filter,
                            const sw_block_info **block, sw_error *error) {
    do
        SW_TRY(swi_ops(array->reader)->blocks_next(blocks, block, error));
    while (*block && filter->values && !swi_ranges_meet(filter->values, &(*block)->range));
    return SW_OK;
}

sw_status swi_each_block(const sw_array *array, const sw_block_filter *filter,
                         swi_block_visitor visit, void *context, sw_error *error) {
    void *blocks;
    sw_status status = SW_OK;
    SW_TRY(swi_ops(array->reader)->blocks_open(array->state, filter, &blocks, error));
    for (bool stop = false; status == SW_OK && !stop;) {
        const sw_block_info *block;
        status = next_block(array, blocks, filter, &block, error);
        if (status != SW_OK || !block)
            break;
        status = visit(context, blocks, block, &stop, error);
    }
    swi_ops(array->reader)->blocks_close(blocks);
    return status;
}

struct sw_blocks {
    const sw_array *array;
    const sw_reader_ops *ops; /* so that it can be closed after its array */
    void *state;
    sw_block_filter filter;
    sw_range values;
    sw_error failure; /* going on after one would skip blocks */
};

sw_status sw_blocks_open(const sw_array *array, uint64_t first, const sw_range *values,
                         sw_blocks **result, sw_error *error) {
    sw_error cause;
    if (!array || !result)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    sw_blocks *blocks = swi_allocate_zeroed(1, sizeof *blocks);
    sw_status status = !blocks  ? SW_NO_MEMORY(&cause)
                       : values ? swi_check_range(values, &cause)
                                : SW_OK;
    if (status == SW_OK) {
        blocks->array = array;
        blocks->ops = swi_ops(array->reader);
        blocks->values = values ? *values : (sw_range){0};
        blocks->filter =
            (sw_block_filter){.first = first, .values = values ? &blocks->values : NULL};
        status = blocks->ops->blocks_open(array->state, &blocks->filter, &blocks->state, &cause);
    }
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
        blocks->failure.status =
            next_block(blocks->array, blocks->state, &blocks->filter, block, &blocks->failure);
    if (blocks->failure.status != SW_OK)
        *block = NULL;
    return swi_array_report(blocks->array, blocks->failure.status, &blocks->failure, error);
}

void sw_blocks_close(sw_blocks *blocks) {
    if (blocks)
        blocks->ops->blocks_close(blocks->state);
    swi_free(blocks);
}
