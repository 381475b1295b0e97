#include "exec/pool.h"

#include <sched.h>
#include <stdatomic.h>
#include <time.h>

#include "base/system.h"

/* A worker that never ended would keep a process alive whose own threads all have. */
#define IDLE_SECONDS 2
/* Waking a processor takes about this long, so a thread looks for as long before it sleeps. */
#define AWAKE_SECONDS 100e-6
#define SMALL_STACK (2 * SWI_MIB) /* to spare address space */

typedef struct job {
    void (*work)(void *context);
    void *context;
    swi_scope scope;
    unsigned wanted, working; /* threads of the pool */
    struct job *next;
} job;

typedef struct worker {
    pthread_t thread;
    bool is_started; /* and not yet joined */
    bool is_serving;
} worker;

/* Locking and waiting cannot fail on a default mutex that is used rightly. */
static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER, has_finished = PTHREAD_COND_INITIALIZER;
static worker workers[SWI_MOST_THREADS];
static job *jobs;
static unsigned dismissals;     /* callers who are waiting for the workers to end */
static _Atomic unsigned events; /* rises with each job, end of a job and dismissal */
static bool handles_forks;
static _Atomic size_t users;

/* Waits briefly for an event without sleeping. It gives up the lock meanwhile. */
static void linger(void) {
    unsigned seen = events;
    (void)pthread_mutex_unlock(&guard);
    for (double end = swi_now() + AWAKE_SECONDS; events == seen && swi_now() < end;)
        (void)sched_yield();
    (void)pthread_mutex_lock(&guard);
}

/* NULL if the worker is to end. */
static job *await_job(void) {
    struct timespec deadline = {.tv_sec = time(NULL) + IDLE_SECONDS + 1};
    while (dismissals == 0) {
        for (job *at = jobs; at; at = at->next)
            if (at->wanted > 0)
                return at;
        if (pthread_cond_timedwait(&has_work, &guard, &deadline) != 0)
            break;
    }
    return NULL;
}

static void *serve(void *self) {
    (void)pthread_mutex_lock(&guard);
    for (job *found; (found = await_job());) {
        found->wanted--;
        found->working++;
        (void)pthread_mutex_unlock(&guard);
        SWI_SCOPE(found->scope);
        found->work(found->context);
        (void)pthread_mutex_lock(&guard);
        if (--found->working == 0) {
            events++;
            (void)pthread_cond_broadcast(&has_finished);
            linger();
        }
    }
    ((worker *)self)->is_serving = false;
    (void)pthread_cond_broadcast(&has_finished);
    (void)pthread_mutex_unlock(&guard);
    return NULL;
}

static void join(worker *ended) {
    if (ended->is_started)
        (void)pthread_join(ended->thread, NULL);
    ended->is_started = false;
}

/* It never waits for a read, which may be slow. */
static void lock_and_end_idle_threads(void) {
    (void)pthread_mutex_lock(&guard);
    if (jobs)
        return;
    dismissals++;
    events++;
    (void)pthread_cond_broadcast(&has_work);
    for (worker *at = workers; at < workers + SWI_MOST_THREADS; at++) {
        while (at->is_serving)
            (void)pthread_cond_wait(&has_finished, &guard);
        join(at);
    }
    dismissals--;
}

static void unlock(void) {
    (void)pthread_mutex_unlock(&guard);
}

/* The workers, and all who were waiting for them, exist only in the parent. */
static void empty_in_child(void) {
    memset(workers, 0, sizeof workers);
    jobs = NULL;
    dismissals = 0;
    has_work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    has_finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    unlock();
}

/* At the first job would be too late for a fork that is under way by then. */
__attribute__((constructor)) static void install_fork_handlers(void) {
    handles_forks = pthread_atfork(lock_and_end_idle_threads, unlock, empty_in_child) == 0;
}

void swi_pool_add_user(void) {
    users++;
}

void swi_pool_remove_user(void) {
    if (--users > 0 || !handles_forks)
        return;
    lock_and_end_idle_threads();
    unlock();
}

static void post(job *own) {
    sw_error ignored;
    (void)pthread_mutex_lock(&guard);
    own->next = jobs;
    jobs = own;
    events++;
    for (worker *at = workers; at < workers + own->wanted && dismissals == 0; at++) {
        (void)pthread_cond_signal(&has_work);
        if (at->is_serving)
            continue;
        join(at);
        size_t stack = at < workers + SWI_MOST_WORKING ? 0 : SMALL_STACK;
        at->is_started = at->is_serving =
            swi_thread_start(&at->thread, stack, serve, at, &ignored) == SW_OK;
    }
    unlock();
}

static void withdraw(job *own) {
    (void)pthread_mutex_lock(&guard);
    own->wanted = 0;
    if (own->working > 0)
        linger();
    while (own->working > 0)
        (void)pthread_cond_wait(&has_finished, &guard);
    job **link = &jobs;
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    unlock();
}

void swi_pool_run(unsigned threads, void (*work)(void *context), void *context) {
    job own = {work, context, swi_current_scope(),
               .wanted = (unsigned)swi_min(threads, SWI_MOST_THREADS) - 1};
    if (handles_forks)
        post(&own);
    work(context);
    if (handles_forks)
        withdraw(&own);
}
