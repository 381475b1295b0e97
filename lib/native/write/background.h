/* The thread that writes a rank's data under `async`, in the order given. It never calls MPI. After
 * one failure it writes no more, and every later call reports that failure. */
#ifndef SWI_BACKGROUND_H
#define SWI_BACKGROUND_H

#include "native/format/segmented.h"

typedef struct swi_background swi_background;

/* It opens the file again for itself. */
sw_status swi_background_start(const swi_segmented *file, swi_background **background,
                               sw_error *error);

/* The bytes must stay as they are until they are written. */
sw_status swi_background_add(swi_background *background, uint64_t offset, sw_string bytes,
                             sw_error *error);

/* How many writes have been added. */
uint64_t swi_background_count(const swi_background *background);

/* Waits for the first `count` writes. */
sw_status swi_background_wait(swi_background *background, uint64_t count, sw_error *error);

bool swi_background_is_idle(swi_background *background);

/* Drops the writes that have not begun. Accepts NULL, and a forked child's copy. */
void swi_background_stop(swi_background *background);

#endif
