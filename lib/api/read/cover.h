/* Whether some boxes cover a larger one, by geometry alone: time and memory go with the number of
 * boxes and not with their size, and boxes that tile in order are merged as they come. */
#ifndef SWI_COVER_H
#define SWI_COVER_H

#include "base/bytes.h"

/* The box to be covered starts at the origin. */
typedef struct swi_cover {
    int ndim;
    const uint64_t *count;
    bool complete; /* one box is all of it */
    swi_bytes boxes;
} swi_cover;

sw_status swi_cover_add(swi_cover *cover, const uint64_t *start, const uint64_t *count,
                        sw_error *error);

/* Gives one box that nothing covers, if there is any. */
bool swi_cover_find_gap(swi_cover *cover, uint64_t *start, uint64_t *count);

#endif
