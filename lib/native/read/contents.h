/* Reading what a step contains: its variables, their blocks and attributes. A function that takes
 * `void *` is the one of that name in sw_reader_ops. */
#ifndef SWI_CONTENTS_H
#define SWI_CONTENTS_H

#include "native/format/variable.h"
#include "native/read/cache.h"

typedef struct swi_array {
    swi_dataset *dataset;
    uint64_t step;
    swi_variable variable;
    /* Any long fill value, the name, and the entry that `variable` points into. */
    _Alignas(max_align_t) char bytes[];
} swi_array;

sw_status swi_array_open(void *dataset, uint64_t step, const char *name, uint64_t index,
                         void **array, sw_array_info *info, sw_error *error);

sw_status swi_blocks_open(void *array, const sw_block_filter *filter, void **blocks,
                          sw_error *error);
sw_status swi_blocks_next(void *blocks, const sw_block_info **block, sw_error *error);
sw_status swi_blocks_read(void *blocks, const sw_region *region, sw_error *error);
sw_status swi_blocks_column(void *state, size_t index, const sw_block_info **column,
                            sw_error *error);
sw_status swi_blocks_jpeg(void *state, uint64_t chunk, sw_string *file, sw_error *error);
void swi_blocks_close(void *blocks);

/* What swi_blocks_read would read, for a copy. It lasts until the next call on `blocks`. */
typedef struct swi_payload {
    const swi_item *item;
    swi_stored_block block;
    swi_chunk_reader *reader;
} swi_payload;

swi_payload swi_blocks_payload(void *blocks);
uint64_t swi_blocks_stored_size(const void *blocks); /* of all columns */

/* Reads and checks all of the block that swi_blocks_next gave last. The first also decodes it. */
sw_status swi_blocks_verify(void *blocks, sw_error *error);
sw_status swi_blocks_check(void *blocks, bool decodes, sw_error *error);

/* In strings.c. */
sw_status swi_read_strings(swi_cache *cache, const swi_stored_block *block, int ndim,
                           const swi_item *item, const sw_region *region, sw_error *error);

/* ---- attributes.c ---- */

/* A record of attributes has a whole set, or changes to an earlier record. This follows the chain
 * back from the record at `ref`, and puts the result into *set. */
sw_status swi_load_attributes(swi_cache *cache, swi_ref ref, swi_bytes *set, sw_error *error);

/* Visits the same attributes. `step` is one that refers to the record, and if the record turns out
 * to be gone because that step was dropped, the error says so. */
sw_status swi_visit_attributes(swi_dataset *dataset, uint64_t step, swi_ref ref,
                               sw_attribute_visitor visit, void *context, sw_error *error);

/* The changes are known only if the later record builds on the earlier one. */
sw_status swi_visit_changes(swi_dataset *dataset, uint64_t step, swi_ref earlier, swi_ref ref,
                            bool *known, sw_attribute_visitor visit, void *context,
                            sw_error *error);
sw_status swi_attribute_changes(void *dataset, const char *name, uint64_t since, uint64_t step,
                                bool *known, sw_attribute_visitor visit, void *context,
                                sw_error *error);

/* ---- arrival.c ---- */

bool swi_is_on_its_way(void *reader, uint64_t step);

/* ---- kept.c ---- */

sw_status swi_visit_kept(void *dataset, const char *name, sw_interval_visitor visit, void *context,
                         sw_error *error);

/* ---- verify.c ---- */

/* Reads and checks all that a step refers to: its tables, attributes and chunks. */
sw_status swi_verify_contents(swi_dataset *dataset, uint64_t step, sw_error *error);

/* The same without decoding. */
sw_status swi_verify_checksums(swi_dataset *dataset, uint64_t step, sw_error *error);

/* As verify_step and verify_files of sw_reader_ops. */
sw_status swi_verify_frame(void *dataset, uint64_t step, sw_error *error);
sw_status swi_verify_files(void *reader, sw_error *error);

#endif
