/* Where a dataset ends that was left unclosed. Its files may be out of step: after a power cut, in
 * a copy that was made while it grew, or because one of them was cut short. */
#ifndef SWI_ENDING_H
#define SWI_ENDING_H

#include "native/read/dataset.h"

/* *count comes as the steps in the step index. It gains those that only the catalog has, and then
 * loses the last ones whose bytes never arrived, but does not go below `floor`. Sets the dataset's
 * `ending`. */
sw_status swi_find_ending(swi_dataset *dataset, const swi_header *header, uint64_t floor,
                          uint64_t *count, sw_error *error);

/* The most steps that the last writer can have had in the catalog before their data was written.
 * It is 0 without async and commit_every. */
sw_status swi_commit_lag(swi_dataset *dataset, const swi_header *header, uint64_t *lag,
                         sw_error *error);

#endif
