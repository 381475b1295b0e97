/* Listing an array's blocks, or those that can hold some values. */
#ifndef SWI_BLOCKS_H
#define SWI_BLOCKS_H

#include "api/read/reader.h"

/* Whether sw_blocks_open with these values would give any block. The array is as the engine
 * opened it. */
sw_status swi_array_can_hold(const sw_array *array, const sw_range *values, bool *can,
                             sw_error *error);

#endif
