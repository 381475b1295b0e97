/* An open folder: a prefix of keys, which all files that were opened in it share. A writer's also
 * has its spool and its lease. Those belong to one process, and a forked child leaves them alone.
 */
#ifndef HTTP_FOLDER_H
#define HTTP_FOLDER_H

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "objects.h"

#define KEY_SIZE (SW_PATH_SIZE + 512)

typedef struct lease {
    pthread_mutex_t guard; /* held through a renewal */
    pthread_cond_t ended;
    pthread_t heart;
    unsigned holders;
    sw_claimant claimant;
    object_info stored;
    double valid_until;
    sw_error lost;
} lease;

typedef struct folder {
    atomic_uint users;
    account account;
    char prefix[SW_PATH_SIZE]; /* it ends in a slash, unless it is a whole bucket */

    _Atomic pid_t writer; /* the process that has written in it, or 0 */
    pthread_mutex_t guard;
    pthread_cond_t changed;
    struct spooled *files; /* the last used first */
    unsigned uploads;      /* under way in the background */
    sw_error failure;      /* of one of those. Its bytes are lost, so it lasts */
    lease lease;
} folder;

typedef struct key {
    char text[KEY_SIZE];
} key;

static inline key key_in(const folder *self, const char *name) {
    key result;
    (void)snprintf(result.text, sizeof result.text, "%s%s", self->prefix, name);
    return result;
}

static inline bool is_written_here(const folder *self) {
    return self->writer != 0 && self->writer == getpid();
}

/* As pthread_create, but the thread takes none of the program's signals. */
static inline int start_thread(pthread_t *thread, void *(*run)(void *), void *context) {
    sigset_t all;
    sigset_t before;
    (void)sigfillset(&all);
    (void)pthread_sigmask(SIG_SETMASK, &all, &before);
    int cause = pthread_create(thread, NULL, run, context);
    (void)pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause;
}

/* ---- lease.c: a folder's one lock, which each of its files stands for ---- */

sw_status take_lease(folder *self, sw_lock_state *before, sw_error *error);
void release_lease(folder *self);
sw_lock_state test_lease(folder *self);

/* Comes before each change, and fails if the folder had a lease and has lost it. */
sw_status hold_lease(folder *self, sw_error *error);

/* ---- spool.c: files that are open for update, or have been ---- */

typedef struct spooled spooled;

/* Release *file with spool_close. */
sw_status spool_open(folder *self, const char *name, sw_access access, spooled **file,
                     sw_error *error);

/* The same for a file whose bytes are here, or else NULL. */
spooled *spool_find(folder *self, const char *name);

sw_status spool_close(spooled *file, sw_error *error);
sw_status spool_read(spooled *file, uint64_t offset, void *data, size_t size, size_t *got,
                     sw_error *error);
sw_status spool_write(spooled *file, uint64_t offset, sw_string first, sw_string second,
                      sw_error *error);
sw_status spool_truncate(spooled *file, uint64_t size, sw_error *error);
sw_status spool_sync(spooled *file, sw_error *error);
void spool_describe(spooled *file, key *place, uint64_t *size);

/* Looks again at a file that has not been written, since its last writer may just have done so. */
sw_status spool_refresh(spooled *file, sw_error *error);

/* It is complete, and can go as soon as it is closed. Bulk is not read back, so no copy is kept. */
void spool_mark_complete(spooled *file);
void spool_mark_bulk(spooled *file);

/* Stores every file that is closed or new. */
sw_status spool_sync_all(folder *self, sw_error *error);
sw_status spool_remove(folder *self, const char *name, sw_error *error);
sw_status spool_rename(folder *self, const char *from, const char *to, sw_error *error);

/* Lists the folder, with the files that are not stored yet. */
sw_status spool_list(folder *self, sw_name_visitor visit, void *context, sw_error *error);

/* Waits for the uploads. The second also drops what was never stored, as a power cut would. */
void spool_await(folder *self);
void spool_free(folder *self);

#endif
