/* One variable in one step, and its blocks. */
#ifndef BP_ARRAY_H
#define BP_ARRAY_H

#include "catalog.h"

typedef struct array {
    sw_charge charge;
    void *reader;
    const known_name *name;
    uint64_t position;
    buffer record;
    sw_array_info info;
} array;

typedef struct block_walk {
    sw_charge charge;
    const array *of;
    uint64_t next;
    sw_block_info block;
} block_walk;

/* *self starts as zero, and is for array_close also after a failure. */
sw_status array_load(array *self, const catalog *from, uint64_t step, const table_entry *entry,
                     sw_error *error);

/* These are as in sw_reader_ops. */
void array_close(void *self);
sw_status blocks_open(void *of, const sw_block_filter *filter, void **blocks, sw_error *error);
sw_status blocks_next(void *blocks, const sw_block_info **block, sw_error *error);

/* If the block is a single value, copies it to the region and returns true. */
bool copy_value(const block_walk *self, const sw_region *region);

sw_status read_from_worker(const block_walk *self, const sw_region *region, process *worker,
                           const bp_files *files, sw_error *error);

#endif
