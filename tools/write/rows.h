/* Keeps a copy from numbering again the joined rows that it lacks. A native output reserves their
 * numbers. Any other has them in attributes, until it is converted back. */
#ifndef TOOLS_ROWS_H
#define TOOLS_ROWS_H

#include "cli/patterns.h"

/* The attribute that stands in for a joined array's row numbers, where the output has none. */
#define FIRST_ROW "stepwell.first_row"
/* The dataset's attribute, there, that is past the number of every row which was left out. */
#define USED_ROWS "stepwell.used_rows"

/* The picked names of `input` are in the native dataset at `path`, with every step from
 * `whole_from` on as its last. */
sw_status rows_reserve(sw_reader *input, patterns *picked, uint64_t whole_from, const char *path,
                       sw_error *error);

/* Gives the value of USED_ROWS for such a copy in another format, or 0 if it needs none. */
sw_status rows_left_out(sw_reader *input, patterns *picked, uint64_t whole_from, uint64_t *end,
                        sw_error *error);

/* Reserves the numbers that the two attributes tell of, in the native dataset that has them. */
sw_status rows_restore(const char *path, sw_error *error);

#endif
