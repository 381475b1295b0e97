/* What some boxes leave uncovered of a larger one, by geometry alone: time goes with the number of
 * boxes and not with their size. Boxes that tile in order are merged as they come, and memory is
 * bounded: past that, the cover can only tell whether they tile exactly. */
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
    bool overflowed; /* then the boxes are only summed up, and an axis is good to cut in two */
    uint64_t tiling;
    int axis_to_cut;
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
