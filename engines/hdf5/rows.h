/* Where the rows of joined variables end, found in the tables of the steps. */
#ifndef HDF5_ROWS_H
#define HDF5_ROWS_H

#include "history.h"

/* Another program sees this attribute on a joined array. */
#define FIRST_ROW_NAME "stepwell.first_row"
/* A copy that lacks some rows has this attribute, which is past them all. */
#define USED_ROWS_NAME "stepwell.used_rows"

/* Lowers *number to the newest step before it that holds the name, or gives SW_E_NO_VARIABLE. *end
 * is where its rows end there, or NONE if it is not joined. */
sw_status rows_find_step(step_opener open, void *context, const char *name, uint64_t *number,
                         uint64_t *end, sw_error *error);

/* By the newest of the first `steps` steps that joins the name; or 0. */
sw_status rows_find_end(step_opener open, void *context, uint64_t steps, const char *name,
                        uint64_t *end, sw_error *error);

/* What sw_used_rows tells. All zero is empty. */
typedef struct row_ends {
    buffer names; /* each with its NUL */
    buffer ends;  /* a uint64_t for each */
    uint64_t others;
} row_ends;

static inline void row_ends_free(row_ends *self) {
    buffer_free(&self->names);
    buffer_free(&self->ends);
}

sw_status rows_list_ends(step_opener open, void *context, uint64_t steps, row_ends *found,
                         sw_error *error);

/* The value of USED_ROWS_NAME among some attributes, or 0. */
sw_status rows_used_up(const buffer *attributes, uint64_t *end, sw_error *error);

#endif
