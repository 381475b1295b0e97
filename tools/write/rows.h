/* A joined row's number is never given out twice, not even by an append to a copy that lacks the
 * row. A native output reserves the numbers that its input has used. HDF5 and BP note them in the
 * attributes below, from which they are reserved in a native copy. */
#ifndef TOOLS_ROWS_H
#define TOOLS_ROWS_H

#include "cli/patterns.h"

/* This attribute of an ordinary array that was joined is the number of its first row: in BP, and in
 * HDF5 files from before that engine joined rows. */
#define FIRST_ROW "stepwell.first_row"
/* This attribute of the dataset is higher than the number of every row that was left out. */
#define USED_ROWS "stepwell.used_rows"

/* Reserves the numbers that the picked names have used in `input`, in its native copy at `path`.
 * That copy ends with all of the input's steps from `whole_from` on. With `only_shown`, a name that
 * the input no longer shows is forgotten. */
sw_status rows_reserve(sw_reader *input, patterns *picked, uint64_t whole_from, bool only_shown,
                       const char *path, sw_error *error);

/* Gives the value of USED_ROWS for such a copy in another format, or 0 if it needs none. */
sw_status rows_left_out(sw_reader *input, patterns *picked, uint64_t whole_from, uint64_t *end,
                        sw_error *error);

#endif
