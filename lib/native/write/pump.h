/* The thread that writes a rank's data under `async`, in the order given. It never calls MPI. After
 * one failure it writes no more, and every later call reports that failure. */
#ifndef SWI_PUMP_H
#define SWI_PUMP_H

#include "native/format/segmented.h"

typedef struct swi_pump swi_pump;

/* It opens the file again for itself. */
sw_status swi_pump_start(const swi_segmented *file, swi_pump **pump, sw_error *error);

/* The bytes must stay as they are until they are written. */
sw_status swi_pump_add(swi_pump *pump, uint64_t offset, sw_string bytes, sw_error *error);

/* How many writes have been added. */
uint64_t swi_pump_count(const swi_pump *pump);

/* Waits for the first `count` writes. */
sw_status swi_pump_wait(swi_pump *pump, uint64_t count, sw_error *error);

bool swi_pump_is_idle(swi_pump *pump);

/* Drops the writes that have not begun. Accepts NULL, and a forked child's copy. */
void swi_pump_stop(swi_pump *pump);

#endif
