#include "connections.h"

#include <pthread.h>
#include <sys/resource.h>

#define MOST_CONNECTIONS 272 /* more than a batch has threads */

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t given_back = PTHREAD_COND_INITIALIZER;
static pthread_rwlock_t forks = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static connection idle[MOST_CONNECTIONS];
static size_t idle_count, taken_count;
static bool is_ready;

void lock_accounts(void) {
    (void)pthread_mutex_lock(&guard);
}

void unlock_accounts(void) {
    (void)pthread_mutex_unlock(&guard);
}

void hold_forks(void) {
    (void)pthread_rwlock_rdlock(&forks);
}

void allow_forks(void) {
    (void)pthread_rwlock_unlock(&forks);
}

static void before_fork(void) {
    (void)pthread_rwlock_wrlock(&forks);
    (void)pthread_mutex_lock(&guard);
}

static void in_parent(void) {
    (void)pthread_mutex_unlock(&guard);
    allow_forks();
}

/* The connections are the parent's. Closing them here would end its TLS sessions. */
static void in_child(void) {
    idle_count = taken_count = 0;
    given_back = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    forks = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    (void)pthread_mutex_unlock(&guard);
}

__attribute__((constructor)) static void start(void) {
    is_ready = curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK &&
               pthread_atfork(before_fork, in_parent, in_child) == 0;
}

/* Each has three descriptors. All together get a quarter of the limit, since a forked child has its
 * parent's as well. */
static size_t most_connections(void) {
    struct rlimit limit = {0};
    (void)getrlimit(RLIMIT_NOFILE, &limit);
    rlim_t most = limit.rlim_cur / 4 / 3;
    return most < 1 ? 1 : most < MOST_CONNECTIONS ? (size_t)most : MOST_CONNECTIONS;
}

connection take_connection(void) {
    (void)pthread_mutex_lock(&guard);
    while (idle_count == 0 && taken_count >= most_connections())
        (void)pthread_cond_wait(&given_back, &guard);
    connection taken = idle_count > 0 ? idle[--idle_count] : (connection){0};
    taken_count++;
    (void)pthread_mutex_unlock(&guard);
    hold_forks();
    if (!taken.driver && is_ready && (taken.driver = curl_multi_init()))
        taken.handle = curl_easy_init();
    return taken;
}

void give_connection(connection given, bool works) {
    if (works) {
        curl_easy_reset(given.handle);
    } else {
        curl_easy_cleanup(given.handle);
        (void)curl_multi_cleanup(given.driver);
    }
    allow_forks();
    (void)pthread_mutex_lock(&guard);
    if (works)
        idle[idle_count++] = given;
    taken_count--;
    (void)pthread_cond_signal(&given_back);
    (void)pthread_mutex_unlock(&guard);
}

CURLcode perform(connection self) {
    int count = 0;
    bool works = curl_multi_add_handle(self.driver, self.handle) == CURLM_OK;
    while (works && curl_multi_perform(self.driver, &count) == CURLM_OK && count > 0) {
        allow_forks();
        works = curl_multi_poll(self.driver, NULL, 0, 1000, NULL) == CURLM_OK;
        hold_forks();
    }
    const CURLMsg *done = curl_multi_info_read(self.driver, &count);
    CURLcode result = done ? done->data.result : CURLE_OUT_OF_MEMORY;
    (void)curl_multi_remove_handle(self.driver, self.handle);
    return result;
}
