/* One variable in one step of a reader, and its blocks. */
#ifndef HDF5_ARRAY_H
#define HDF5_ARRAY_H

#include "edits.h"
#include "foreign_array.h"
#include "metadata.h"
#include "names.h"

/* Opens a variable of `stored`, or if that is NULL of `foreign`. It runs inside HDF5, and takes a
 * name or, if that is NULL, an index. */
sw_status array_open(stored_step *stored, foreign_step *foreign, const char *name, uint64_t index,
                     void **handle, sw_array_info *info, sw_error *error);

/* Compares every variable of a step with what other programs see of it. */
sw_status arrays_find_edits(hid_t file, uint64_t number, edits *found, sw_error *error);

/* SW_E_NO_VARIABLE unless the step holds the name. */
sw_status array_find_stored(stored_step *step, const char *name, sw_error *error);

/* For a variable of the step, as in array_open: its name with a NUL, and where its rows end, or
 * NONE if it is not joined. */
sw_status array_row_end(stored_step *step, const char *name, uint64_t index, buffer *found,
                        uint64_t *end, sw_error *error);

/* As in sw_reader_ops. */
void array_close(void *handle);
sw_status array_attributes(void *handle, sw_attribute_visitor visit, void *context,
                           sw_error *error);
sw_status blocks_open(void *handle, const sw_block_filter *filter, void **result, sw_error *error);
sw_status blocks_next(void *handle, const sw_block_info **block, sw_error *error);
sw_status blocks_read(void *handle, const sw_region *region, sw_error *error);
void blocks_close(void *handle);

#endif
