/* Finds where the rows of joined variables end, also past steps that cannot be read. */
#ifndef SWI_READ_ROWS_H
#define SWI_READ_ROWS_H

#include <errno.h>

#include "native/format/dropped_rows.h"
#include "native/read/cache.h"

/* Whether a failure makes a step count as unreadable. Damage does. An I/O error does only for a
 * reader that copies the dataset; a writer fails its step instead, since it can try again. */
static inline bool swi_is_unreadable(const swi_dataset *dataset, sw_status status,
                                     const sw_error *error) {
    return status == SW_E_CORRUPT ||
           (!dataset->for_writer && status == SW_E_IO && error->os_errno == EIO);
}

/* Loads `step`. If it joins the name, sets *joined, and *end to where the name's rows end. */
sw_status swi_rows_in_step(swi_cache *cache, uint64_t step, sw_string name, bool *joined,
                           uint64_t *end, sw_error *error);

/* Adds the steps from `first` to before `end` to `rows`, which has those before them. */
sw_status swi_count_rows(swi_cache *cache, uint64_t first, uint64_t end, swi_dropped_rows *rows,
                         sw_error *error);

/* As in sw_reader_ops. */
sw_status swi_used_rows(void *dataset, uint64_t *step, sw_row_end_visitor visit, void *context,
                        sw_error *error);

#endif
