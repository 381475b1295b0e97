/* Finding step records in the catalog by the frames in front of them, without the step index. */
#ifndef SWI_FRAMES_H
#define SWI_FRAMES_H

#include "native/read/dataset.h"

/* The caller sets the first three members, and zeroes the rest. It may move them between calls. */
typedef struct swi_frames {
    swi_dataset *dataset;
    uint64_t offset, end; /* between which the next frame may start */

    bool found; /* if so, the next three are valid until the next call */
    bool set_aside;
    swi_ref record;
    swi_step step;

    uint64_t window_start;
    swi_bytes window, bytes;
} swi_frames;

/* Goes on to the next record that is whole. */
sw_status swi_frames_next(swi_frames *frames, sw_error *error);

void swi_frames_free(swi_frames *frames);

/* Finds a step's record by bisection, among some that are in order. *record is empty if it is not
 * there. */
sw_status swi_find_record(swi_dataset *dataset, uint64_t offset, uint64_t end, uint64_t step,
                          swi_ref *record, sw_error *error);

#endif
