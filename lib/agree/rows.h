/* The numbering of joined rows. Rank 0 counts each name's rows from step to step. After the verdict
 * it tells all ranks the step's first row, and each adds the rows of the ranks below it. */
#ifndef SWI_AGREE_ROWS_H
#define SWI_AGREE_ROWS_H

#include "base/map.h"

/* Finds where a name's rows end in the committed steps. The name ends in a NUL. */
typedef sw_status (*swi_row_lookup)(void *context, sw_string name, uint64_t *rows, sw_error *error);

/* Rank 0's counts. It keeps those of recent steps and looks any other up again, so names that are
 * used once cost no memory. All zero is empty. */
typedef struct swi_row_counter {
    swi_map counts;
    size_t weight, kept_weight; /* now, and after old counts were last forgotten */

    /* The step that is being made. */
    uint64_t step, committed_steps;
    uint32_t names;
    swi_bytes first_rows; /* a record for each name, with a uint64_t as its body */
    struct swi_row_count *touched;
} swi_row_counter;

void swi_begin_counting(swi_row_counter *counter, uint64_t step, uint64_t committed_steps);

/* Numbers the step's rows of one name from *first_row on, or later if that is taken. Without a
 * `look_up`, a name that is not remembered has no rows yet. */
sw_status swi_count_joined(swi_row_counter *counter, sw_string name, uint64_t rows,
                           uint64_t *first_row, swi_row_lookup look_up, void *context,
                           sw_error *error);

/* Keeps or undoes the step's counts. */
void swi_conclude_counting(swi_row_counter *counter, bool accepted);
void swi_free_row_counter(swi_row_counter *counter);

/* One rank's rows: how many it has put in the open step, and where those of the last step start.
 * All zero is empty. */
typedef struct swi_own_rows {
    swi_map open;
    swi_bytes first_rows; /* as in swi_row_counter */
} swi_own_rows;

/* Once it has succeeded for a name, it cannot fail for that name in the same step. */
sw_status swi_add_own_rows(swi_own_rows *own, sw_string name, uint64_t rows, sw_error *error);

/* Collective, after a step with `names` joined variables is accepted. Only rank 0 has a counter,
 * and only MPI can make this fail. */
sw_status swi_share_first_rows(swi_own_rows *own, sw_comm *world, uint32_t names,
                               const swi_row_counter *counter, sw_error *error);

sw_status swi_own_first_row(const swi_own_rows *own, sw_string name, uint64_t *row,
                            sw_error *error);

/* Forgets the open step's puts. */
void swi_clear_own_rows(swi_own_rows *own);
void swi_free_own_rows(swi_own_rows *own);

#endif
