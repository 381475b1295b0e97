/* Writes that a thread of their own makes in the background, in the order given. It never calls
 * MPI. After one failure it writes no more, and every later call reports that failure. */
#ifndef SWI_QUEUE_H
#define SWI_QUEUE_H

#include "base/bytes.h"

typedef struct swi_write_queue swi_write_queue;

typedef sw_status (*swi_write_function)(void *context, uint64_t offset, sw_string bytes,
                                        sw_error *error);

sw_status swi_queue_start(swi_write_function write, void *context, swi_write_queue **queue,
                          sw_error *error);

/* The bytes must stay as they are until they are written. */
sw_status swi_queue_add(swi_write_queue *queue, uint64_t offset, sw_string bytes, sw_error *error);

/* How many writes have been added. */
uint64_t swi_queue_count(const swi_write_queue *queue);

/* Waits for the first `count` writes. */
sw_status swi_queue_wait(swi_write_queue *queue, uint64_t count, sw_error *error);

bool swi_queue_is_idle(swi_write_queue *queue);

/* Drops the writes that have not begun. Accepts NULL, and a forked child's copy. */
void swi_queue_stop(swi_write_queue *queue);

#endif
