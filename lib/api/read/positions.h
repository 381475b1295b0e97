/* Maps a series' positions to the steps that contain its name. The steps are kept as intervals.
 * Beyond a fixed number, only evenly spread intervals are kept, the marks, and the engine is asked
 * for those in between. The reader keeps the marks of a long search as a memo, so the next search
 * looks only at new steps. */
#ifndef SWI_POSITIONS_H
#define SWI_POSITIONS_H

#include "api/read/reader.h"

typedef struct swi_positions {
    sw_reader *reader;
    const char *name;
    uint64_t first, end; /* the reader's steps at the time, since any removal */
    uint64_t removed_in; /* or SW_NEWEST */
    uint64_t length;

    swi_bytes marks;
    uint64_t intervals, spacing; /* every so many intervals, one is a mark */
    sw_interval growing;
    uint64_t visits; /* how many intervals the engine gave, before they were joined */
} swi_positions;

/* The caller has set reader and name, and zeroed the rest. */
sw_status swi_positions_load(swi_positions *positions, sw_error *error);

/* The steps at positions first + i * stride, for i < count, which must all exist. */
sw_status swi_positions_steps(const swi_positions *positions, uint64_t first, uint64_t count,
                              uint64_t stride, uint64_t *steps, sw_error *error);

/* How many of the steps come before `step`. */
sw_status swi_positions_before(const swi_positions *positions, uint64_t step, uint64_t *position,
                               sw_error *error);

#endif
