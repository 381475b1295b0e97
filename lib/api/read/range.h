/* The range of the values that a read returns. Engines store one for each block, which also counts
 * what later blocks hide, and knows nothing of the fill value. */
#ifndef SWI_RANGE_H
#define SWI_RANGE_H

#include "api/read/reader.h"

/* For an array that was just opened: makes info.range exact if that takes little, and otherwise not
 * known. */
void swi_settle_range(sw_array *array);

/* Widens `range` to hold the array's. */
sw_status swi_include_range(const sw_array *array, sw_range *range, sw_error *error);

/* That of the fill value alone; not known if there is none that a read can return. */
sw_range swi_fill_range(const sw_array *array);

/* Whether the range of what later blocks leave visible of a block meets `values`. */
sw_status swi_block_can_hold(const sw_array *array, const sw_block_info *block,
                             const sw_range *values, bool *can, sw_error *error);

#endif
