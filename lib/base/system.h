/* What the library asks of the operating system apart from files: time, random bits and threads. */
#ifndef SWI_SYSTEM_H
#define SWI_SYSTEM_H

#include <pthread.h>

#include "base/bytes.h"

/* Seconds on a clock that never jumps. */
double swi_now(void);
void swi_sleep(double seconds);

/* Counts the time since `start`, which is from swi_now. */
static inline void swi_count_since(sw_counter counter, double start) {
    sw_add_to_counter(counter, (int64_t)((swi_now() - start) * 1e9));
}

/* Bits that differ between calls and processes; not for secrets. */
uint64_t swi_random(void);

/* The new thread blocks all signals except those of its own faults. A `stack` of 0 is the usual. */
sw_status swi_thread_start(pthread_t *thread, size_t stack, void *(*run)(void *), void *context,
                           sw_error *error);

static inline pthread_mutex_t *swi_lock(pthread_mutex_t *mutex) {
    (void)pthread_mutex_lock(mutex);
    return mutex;
}

static inline void swi_unlock(pthread_mutex_t *const *mutex) {
    (void)pthread_mutex_unlock(*mutex);
}

/* Holds a mutex until the end of the enclosing block. */
#define SWI_LOCKED(mutex) SWI_AUTO(swi_unlock) pthread_mutex_t *const locked_ = swi_lock(mutex)

/* Advises that all of some large memory is about to be written. */
void swi_will_fill(void *memory, size_t size);

/* Bits that differ between machines, as far as their names do. */
uint64_t swi_host_id(void);

uint64_t swi_process_id(void);
uint64_t swi_descriptor_limit(void);

/* Those that this thread may run on, and those of the machine. */
uint64_t swi_processor_count(void);
uint64_t swi_machine_processor_count(void);

/* Rises whenever this thread reads what the page cache lacks. */
uint64_t swi_blocks_read_by_thread(void);

#endif
