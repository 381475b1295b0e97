/* The writer's lock. A forked child would share it, and keep it after its parent was killed. So
 * each lock has the file open for itself, and the child closes it. */
#include "storage/storage.h"

#define ATTEMPTS 8

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static sw_lock *open_locks;

static void enter(void) {
    (void)pthread_mutex_lock(&guard);
}

static void leave(void) {
    (void)pthread_mutex_unlock(&guard);
}

void swi_await_fork(void) {
    enter();
    leave();
}

static void close_in_child(void) {
    for (; open_locks; open_locks = open_locks->next)
        sw_file_close(&open_locks->file);
    leave();
}

static int fork_handler_errno;

/* An engine may take a lock while it holds a mutex that has fork handlers too. The newest handlers
 * run first, so these must be older than any plug-in's for a fork to take both in the same order.
 */
__attribute__((constructor)) static void install_fork_handler(void) {
    fork_handler_errno = pthread_atfork(enter, leave, close_in_child);
}

static sw_status open_lock(const sw_file *folder, const char *name, sw_access access, sw_lock *lock,
                           sw_error *error) {
    if (fork_handler_errno)
        return sw_fail(error, SW_E_IO, fork_handler_errno, "pthread_atfork failed");
    enter();
    sw_status status = sw_file_open(folder, name, access, &lock->file, error);
    if (status == SW_OK) {
        lock->next = open_locks;
        open_locks = lock;
    }
    leave();
    return status;
}

sw_status swi_locked(sw_error *error) {
    sw_fail(error, SW_E_LOCKED, 0, "another writer has it open");
    error->os_errno = EAGAIN;
    return SW_E_LOCKED;
}

sw_status sw_lock_take(const sw_file *folder, const char *name, sw_access access, sw_lock *lock,
                       sw_error *error) {
    /* The last holder may have put another file in the place of the one that was opened. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool is_current;
        sw_lock_state before = SW_LOCK_UNKNOWN;
        SW_TRY(open_lock(folder, name, access, lock, error));
        const sw_storage *storage = lock->file.storage;
        if (storage->lock)
            SW_TRY(storage->lock(&lock->file, true, &before, error));
        lock->held = before == SW_LOCK_FREE;
        if (before == SW_LOCK_HELD)
            break;
        SW_TRY(sw_file_is_named(folder, name, &lock->file, &is_current, error));
        if (is_current)
            return SW_OK;
        sw_lock_release(lock);
    }
    return swi_locked(error);
}

sw_status sw_lock_finish(sw_lock *lock, sw_error *error) {
    if (!lock->file.storage)
        return SW_OK;
    /* A child that is on its way to exec may still have the descriptor. */
    if (lock->held)
        (void)lock->file.storage->lock(&lock->file, false, &(sw_lock_state){0}, error);
    enter();
    sw_lock **link = &open_locks;
    while (*link != lock)
        link = &(*link)->next;
    *link = lock->next;
    sw_status status = sw_file_finish(&lock->file, error);
    leave();
    return status;
}

void sw_lock_release(sw_lock *lock) {
    (void)sw_lock_finish(lock, &(sw_error){0});
}

sw_status sw_file_exclude(const sw_file *file, sw_exclusion whom, sw_lock_state *state,
                          sw_error *error) {
    *state = SW_LOCK_UNKNOWN;
    return file->storage && file->storage->exclude
               ? file->storage->exclude(file, whom, state, error)
               : SW_OK;
}

sw_lock_state sw_lock_test(const sw_file *file) {
    return file->storage->test_lock ? file->storage->test_lock(file) : SW_LOCK_UNKNOWN;
}
