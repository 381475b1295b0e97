/* An array's blocks as its caller sees them. That differs from the engine's view if the engine
 * keeps columns apart, or if the array shows only some fields of its records. */
#ifndef SWI_PLAN_COLUMNS_H
#define SWI_PLAN_COLUMNS_H

#include "plan/array.h"

/* Room for a block of a field. */
typedef struct swi_field_block {
    sw_block_info info;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
} swi_field_block;

/* Turns the block that the engine gave last into the field's. */
sw_status swi_block_of_field(const sw_array *array, void *blocks, swi_field_block *room,
                             const sw_block_info **block, sw_error *error);

/* As blocks_next of sw_reader_ops. */
static inline sw_status swi_next_block(const sw_array *array, void *blocks, swi_field_block *room,
                                       const sw_block_info **block, sw_error *error) {
    SW_TRY(array->reading->ops->blocks_next(blocks, block, error));
    return *block && array->info.type != array->stored.type
               ? swi_block_of_field(array, blocks, room, block, error)
               : SW_OK;
}

/* As blocks_read. */
sw_status swi_read_region(const sw_array *array, void *blocks, const sw_region *region,
                          sw_error *error);

/* Copies a column of one element to that of another, which has the same shape. */
void swi_copy_column(char *target, const sw_column *to, const char *source, const sw_column *from);

#endif
