/* Lists an array's blocks, or those that may contain some values. */
#include "api/read/reader.h"
#include "base/types.h"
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
    const sw_block_info *last; /* that the caller got */
    sw_error failure;          /* going on after one would skip blocks */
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
    self->last = NULL;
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
    blocks->last = *block;
    return swi_array_report(blocks->array, blocks->failure.status, &blocks->failure, error);
}

void *swi_last_stored(sw_blocks *blocks, const sw_array_info **array, const sw_block_info **block) {
    *array = &blocks->array->info;
    *block = blocks->last;
    bool is_whole = blocks->last && blocks->last != &blocks->gap_block &&
                    (*array)->type == blocks->array->stored.type;
    return is_whole && blocks->ops->blocks_stored ? blocks->ops->blocks_stored(blocks->state)
                                                  : NULL;
}

void sw_blocks_close(sw_blocks *blocks) {
    if (blocks)
        blocks->ops->blocks_close(blocks->state);
    swi_free(blocks);
}
