/* Whether later blocks of an array hide the values of one. */
#ifndef TOOLS_COVER_H
#define TOOLS_COVER_H

#include "base/basics.h"

typedef enum cover {
    UNCOVERED,
    MAYBE_COVERED, /* in any part */
    ALL_COVERED    /* by one block */
} cover;

sw_status find_cover(const sw_array *array, const sw_block_info *block, cover *found,
                     sw_error *error);

#endif
