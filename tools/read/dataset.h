/* Walks over what a dataset holds, and questions about it that several subcommands ask. */
#ifndef TOOLS_DATASET_H
#define TOOLS_DATASET_H

#include "base/basics.h"

typedef sw_status (*array_visitor)(void *context, const sw_array *array, sw_error *error);
typedef sw_status (*block_visitor)(void *context, const sw_block_info *block, sw_error *error);
typedef sw_status (*name_visitor)(void *context, const char *name, sw_error *error);

/* Opens the array by its name or, if that is NULL, by its index in the step. */
sw_status visit_array(sw_reader *reader, uint64_t step, const char *name, uint64_t index,
                      array_visitor visit, void *context, sw_error *error);
sw_status visit_arrays(sw_reader *reader, uint64_t step, array_visitor visit, void *context,
                       sw_error *error);
sw_status visit_blocks(const sw_array *array, uint64_t first, uint64_t count, block_visitor visit,
                       void *context, sw_error *error);
sw_status visit_names(sw_reader *reader, const char *prefix, name_visitor visit, void *context,
                      sw_error *error);

/* Visits, as opened by name, the values that have outlived the drop of their steps. */
sw_status visit_kept_values(sw_reader *reader, array_visitor visit, void *context, sw_error *error);

/* Whether its writer is at work, closed it, or ended without closing. */
sw_status find_writer_state(sw_reader *reader, sw_writer_state *state, sw_error *error);

/* Gives `step`, or the oldest kept step if that is later. A live writer may drop steps any time. */
uint64_t kept_from(const sw_reader *reader, uint64_t step);

/* The number of steps that are not dropped. */
uint64_t count_kept(const sw_reader *reader);

/* For questions that may go unanswered: after a failure, all is zero and the engine is "". */
sw_dataset_info describe_dataset(sw_reader *reader);

/* Refuses a large output of `bytes` that would be nearly all fill value: one for which the dataset
 * stores far fewer bytes than compression could explain. */
sw_status check_mostly_data(sw_reader *reader, double bytes, sw_error *error);

/* Whether a failed read means that stored bytes are lost, by damage or a bad disk. */
bool is_damage(sw_status status, const sw_error *error);

/* Whether any variable's attributes were set after its last step; false if that cannot be read. */
bool has_late_attributes(sw_reader *reader);

#endif
