/* Numbered tasks that threads share, and of which the first to fail counts. */
#ifndef SWI_TASKS_H
#define SWI_TASKS_H

#include <pthread.h>
#include <stdatomic.h>
#include <stepwell_engine.h>

#include "base/bytes.h"

typedef struct swi_tasks {
    size_t count;
    size_t shares; /* a thread takes one part in so many of the tasks that are left */
    sw_error *error;
    _Atomic size_t end; /* of the tasks that still matter: the count, or the first that failed */
    _Atomic size_t next;
    pthread_mutex_t guard;
} swi_tasks;

#define SWI_TASKS(count, shares, error)                                                            \
    { count, shares, error, count, 0, PTHREAD_MUTEX_INITIALIZER }

/* The tasks that one thread has taken. It starts as all zero. */
typedef struct swi_stretch {
    size_t next, end;
} swi_stretch;

/* Gives a thread its next task, or false if there is none. */
bool swi_next_task(swi_tasks *tasks, swi_stretch *own, size_t *index);

void swi_task_failed(swi_tasks *tasks, size_t index, sw_status status, const sw_error *error);

/* Once all threads have finished: the status of the first task that failed. */
static inline sw_status swi_tasks_status(const swi_tasks *tasks) {
    return tasks->end == tasks->count ? SW_OK : tasks->error->status;
}

typedef sw_status (*swi_task)(void *context, size_t index, sw_error *error);

/* Runs tasks that read on `threads`, and on `threads_for_disk` from when they turn out to wait for
 * a disk. *failed gets the first that failed, or the count. */
sw_status swi_run_reads(swi_task run, void *context, size_t count, unsigned threads,
                        unsigned threads_for_disk, size_t *failed, sw_error *error);

/* Where reads wait for a storage that is far away, this runs ahead of code that makes them one
 * after another: it makes them all at once, only so that their bytes are in the cache. Failures are
 * left for that code to meet. */
void swi_rehearse(swi_task run, void *context, size_t count, unsigned threads);

/* How many threads a reader takes, given the library's choice. */
unsigned swi_read_threads(const sw_settings *settings, uint64_t usual);

#endif
