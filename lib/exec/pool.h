/* The threads that help with reads and with compression. One pool serves the whole process.
 *
 * Threads start when they are first needed, and last until they have been idle for some seconds,
 * or the last user is closed. A caller
 * always works on its own job, so a job gets done even if no thread is free or none can start.
 *
 * Idle threads also end before a fork, so that a program which has none of its own forks as a
 * single thread. A child starts with an empty pool in any case. */
#ifndef SWI_POOL_H
#define SWI_POOL_H

/* The threads beyond the first number are of use only to wait for a storage that is far away. */
#define SWI_MOST_WORKING 64
#define SWI_MOST_THREADS 256

/* Each open reader is a user, and each writer that has compressed on the pool. */
void swi_pool_add_user(void);
void swi_pool_remove_user(void);

/* Calls `work` on this thread and on up to threads - 1 others, whose costs count as this thread's.
 * It returns when all those calls have. Any one of them must be able to do all the work. */
void swi_pool_run(unsigned threads, void (*work)(void *context), void *context);

#endif
