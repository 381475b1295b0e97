/* One variable of one step, and its blocks. The functions are those of sw_reader_ops. */
#ifndef SWI_ARRAY_H
#define SWI_ARRAY_H

#include "native/format/variable.h"
#include "native/read/cache.h"

typedef struct swi_array {
    swi_dataset *dataset;
    uint64_t step;
    swi_variable variable;
    char bytes[]; /* the name, and the entry that `variable` points into */
} swi_array;

sw_status swi_array_open(void *dataset, uint64_t step, const char *name, uint64_t index,
                         void **array, sw_array_info *info, sw_error *error);

sw_status swi_blocks_open(void *array, const sw_block_filter *filter, void **blocks,
                          sw_error *error);
sw_status swi_blocks_next(void *blocks, const sw_block_info **block, sw_error *error);
sw_status swi_blocks_read(void *blocks, const sw_region *region, sw_error *error);
void swi_blocks_close(void *blocks);

/* Reads and checks all of the block that swi_blocks_next gave last. */
sw_status swi_blocks_verify(void *blocks, sw_error *error);

/* In strings.c. */
sw_status swi_read_strings(swi_cache *cache, const swi_stored_block *block, int ndim,
                           const swi_item *item, const sw_region *region, sw_error *error);

#endif
