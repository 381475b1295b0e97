/* Rank 0's side of a writer: the file, from one commit to the next. Each call enters HDF5. */
#ifndef HDF5_OUTPUT_H
#define HDF5_OUTPUT_H

#include "step.h"

typedef struct output output;

/* Also sets setup->first_step. */
sw_status output_open(sw_engine_setup *setup, output **result, sw_error *error);

/* The attributes that the dataset had at opening, encoded as in changes.h. */
const buffer *output_attributes(const output *self);

/* Frees the output, and writes nothing more to the file. */
void output_free(output *self);

/* One block, as in step.h. */
sw_status output_begin_block(output *self, const block_head *head, sw_error *error);
sw_status output_add_elements(output *self, const void *data, uint64_t count, sw_error *error);
sw_status output_end_block(output *self, sw_error *error);

/* Takes the variables and the commits from the agreement between the ranks. */
sw_observer output_observer(output *self);

/* After the closing round. A new file that has no step replaces an old one only if no round has
 * failed. */
sw_status output_close(output *self, sw_error *error);

/* Puts the file back to its last commit. If it cannot, every later call says why. */
void output_roll_back(output *self);

#endif
