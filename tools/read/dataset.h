/* Walks over what a dataset holds, and questions about it that several subcommands ask. */
#ifndef TOOLS_DATASET_H
#define TOOLS_DATASET_H

#include "base/basics.h"

typedef sw_status (*array_visitor)(void *context, const sw_array *array, sw_error *error);
typedef sw_status (*block_visitor)(void *context, const sw_block_info *block, sw_error *error);
typedef sw_status (*name_visitor)(void *context, const char *name, sw_error *error);

/* By name, or if that is NULL by index. */
sw_status visit_array(sw_reader *reader, uint64_t step, const char *name, uint64_t index,
                      array_visitor visit, void *context, sw_error *error);
sw_status visit_arrays(sw_reader *reader, uint64_t step, array_visitor visit, void *context,
                       sw_error *error);
sw_status visit_blocks(const sw_array *array, uint64_t first, uint64_t count, block_visitor visit,
                       void *context, sw_error *error);
sw_status visit_names(sw_reader *reader, const char *prefix, name_visitor visit, void *context,
                      sw_error *error);

/* Whether its writer is at work, closed it, or ended without closing. */
sw_status find_writer_state(sw_reader *reader, sw_writer_state *state, sw_error *error);

/* `step`, or the oldest that is kept if that is later. It may rise while a writer is at work. */
uint64_t kept_from(const sw_reader *reader, uint64_t step);

/* The number of steps that are not dropped. */
uint64_t count_kept(const sw_reader *reader);

/* Native datasets are read by "flush". */
bool is_read_by(sw_reader *reader, const char *engine);

/* Whether a failed read means that stored bytes are lost, by damage or a bad disk. */
bool is_damage(sw_status status, const sw_error *error);

/* Whether this is how the library refuses to open ADIOS2's BP files. */
bool is_bp_refusal(sw_status status, const sw_error *error);

/* False also if the dataset's newest attributes cannot be read. */
bool has_late_attributes(sw_reader *reader);

/* Whether `path` ends in `extension`, in either case, and not counting slashes at its end. */
bool has_extension(const char *path, const char *extension);

/* The extension of `path`, in lower case, if it promises some format; or else NULL. */
const char *known_extension(const char *path);

#endif
