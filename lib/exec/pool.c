#include "exec/pool.h"

#include <stdatomic.h>

#include "base/system.h"

typedef struct job {
    void (*work)(void *context);
    void *context;
    swi_scope scope;
    unsigned wanted, working; /* threads of the pool */
    struct job *next;
} job;

/* Locking and waiting cannot fail on a default mutex that is used rightly. */
static struct {
    pthread_mutex_t roster; /* taken first, to start or end threads and to add a job */
    pthread_t threads[SWI_MOST_THREADS];
    unsigned thread_count;

    pthread_mutex_t guard; /* for the next four */
    pthread_cond_t has_work, has_finished;
    job *jobs;
    bool ending;

    _Atomic size_t users;
    atomic_bool handles_forks; /* until then, no mutex has been touched */
} pool = {.roster = PTHREAD_MUTEX_INITIALIZER,
          .guard = PTHREAD_MUTEX_INITIALIZER,
          .has_work = PTHREAD_COND_INITIALIZER,
          .has_finished = PTHREAD_COND_INITIALIZER};

static void *serve(void *unused) {
    (void)pthread_mutex_lock(&pool.guard);
    while (!pool.ending) {
        job *found = pool.jobs;
        while (found && found->wanted == 0)
            found = found->next;
        if (!found) {
            (void)pthread_cond_wait(&pool.has_work, &pool.guard);
            continue;
        }
        found->wanted--;
        found->working++;
        (void)pthread_mutex_unlock(&pool.guard);
        SWI_SCOPE(found->scope);
        found->work(found->context);
        (void)pthread_mutex_lock(&pool.guard);
        if (--found->working == 0)
            (void)pthread_cond_broadcast(&pool.has_finished);
    }
    (void)pthread_mutex_unlock(&pool.guard);
    return unused;
}

/* It never waits for a read, which may be slow. It returns with both mutexes taken. */
static void end_threads_if_idle(void) {
    (void)pthread_mutex_lock(&pool.roster);
    (void)pthread_mutex_lock(&pool.guard);
    if (pool.jobs)
        return;
    pool.ending = true;
    (void)pthread_cond_broadcast(&pool.has_work);
    (void)pthread_mutex_unlock(&pool.guard);
    while (pool.thread_count > 0)
        (void)pthread_join(pool.threads[--pool.thread_count], NULL);
    (void)pthread_mutex_lock(&pool.guard);
    pool.ending = false;
}

static void unlock_both(void) {
    (void)pthread_mutex_unlock(&pool.guard);
    (void)pthread_mutex_unlock(&pool.roster);
}

/* The threads, and those who were waiting for jobs, exist only in the parent. */
static void empty_in_child(void) {
    pool.thread_count = 0;
    pool.jobs = NULL;
    pool.has_work = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    pool.has_finished = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    unlock_both();
}

static void install_fork_handlers(void) {
    pool.handles_forks = pthread_atfork(end_threads_if_idle, unlock_both, empty_in_child) == 0;
}

void swi_pool_add_user(void) {
    pool.users++;
}

void swi_pool_remove_user(void) {
    if (--pool.users > 0 || !pool.handles_forks)
        return;
    end_threads_if_idle();
    unlock_both();
}

static void post(job *own) {
    sw_error ignored;
    (void)pthread_mutex_lock(&pool.roster);
    while (pool.thread_count < own->wanted &&
           swi_thread_start(&pool.threads[pool.thread_count], serve, NULL, &ignored) == SW_OK)
        pool.thread_count++;
    (void)pthread_mutex_lock(&pool.guard);
    own->next = pool.jobs;
    pool.jobs = own;
    for (unsigned i = 0; i < own->wanted; i++)
        (void)pthread_cond_signal(&pool.has_work);
    unlock_both();
}

static void withdraw(job *own) {
    (void)pthread_mutex_lock(&pool.guard);
    own->wanted = 0;
    while (own->working > 0)
        (void)pthread_cond_wait(&pool.has_finished, &pool.guard);
    job **link = &pool.jobs;
    while (*link != own)
        link = &(*link)->next;
    *link = own->next;
    (void)pthread_mutex_unlock(&pool.guard);
}

void swi_pool_run(unsigned threads, void (*work)(void *context), void *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    job own = {work, context, swi_current_scope(),
               .wanted = (unsigned)swi_min(threads, SWI_MOST_THREADS) - 1};
    bool is_shared = pthread_once(&once, install_fork_handlers) == 0 && pool.handles_forks;
    if (is_shared)
        post(&own);
    work(context);
    if (is_shared)
        withdraw(&own);
}
