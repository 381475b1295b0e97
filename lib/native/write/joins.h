/* One rank's rows of joined variables: how many it has put in the open step, and where those of the
 * last step start. All zero is empty. */
#ifndef SWI_JOINS_H
#define SWI_JOINS_H

#include "base/map.h"

typedef struct swi_joins {
    swi_map open;
    swi_bytes first_rows; /* a record for each name, with a uint64_t as its body */
} swi_joins;

/* Before a put, so that nothing can fail after it. The caller then adds the put's rows to **rows.
 */
sw_status swi_joins_prepare(swi_joins *joins, sw_string name, uint64_t **rows, sw_error *error);

/* Collective, after a step with `names` joined variables is accepted. Rank 0 gives the step's own
 * first rows, and each rank adds the rows of the ranks below it. Only MPI can make it fail. */
sw_status swi_joins_number(swi_joins *joins, sw_comm *world, uint32_t names, sw_string first_rows,
                           sw_error *error);

sw_status swi_joins_first_row(const swi_joins *joins, sw_string name, uint64_t *row,
                              sw_error *error);

/* Forgets the open step's puts. */
void swi_joins_clear(swi_joins *joins);
void swi_joins_free(swi_joins *joins);

#endif
