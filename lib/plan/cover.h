/* Finds what some boxes leave uncovered of a larger one. It uses only their geometry, so the time
 * depends on the number of boxes and not on their size. A box that adjoins the one before is merged
 * with it. If the boxes still exceed `most_bytes`, the cover overflows, and can only tell whether
 * they tile exactly. */
#ifndef SWI_COVER_H
#define SWI_COVER_H

#include "base/bytes.h"

/* The box to be covered starts at the origin. */
typedef struct swi_cover {
    int ndim;
    const uint64_t *count;
    size_t most_bytes;

    bool complete; /* one box is all of it */
    swi_bytes boxes;
    bool overflowed; /* the boxes are gone, and the next two members are set */
    uint64_t tiling;
    int axis_to_split;
} swi_cover;

sw_status swi_cover_add(swi_cover *cover, const uint64_t *start, const uint64_t *count,
                        sw_error *error);

typedef sw_status (*swi_gap_visitor)(void *context, const uint64_t *start, const uint64_t *count,
                                     bool *stop, sw_error *error);

/* Visits boxes that together are all that is uncovered, until *stop is set. If the cover has
 * overflowed and cannot tell, it visits none and sets *too_large. */
sw_status swi_cover_each_gap(swi_cover *cover, swi_gap_visitor visit, void *context, bool *stop,
                             bool *too_large, sw_error *error);

#endif
