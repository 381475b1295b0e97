/* Locks of the open file description: unlike plain fcntl locks they hold against a second open in
 * the same process, and unlike flock they can be tested without being taken.
 *
 * A forked child would share such a lock, and keep it after its parent was killed. So each lock has
 * a descriptor of its own, which is closed in the child. */
#include <fcntl.h>

#include "os/call.h"

#define ATTEMPTS 8

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static swi_lock *open_locks;

static void enter(void) {
    (void)pthread_mutex_lock(&guard);
}

static void leave(void) {
    (void)pthread_mutex_unlock(&guard);
}

static void close_in_child(void) {
    for (; open_locks; open_locks = open_locks->next)
        swi_file_close(&open_locks->file);
    leave();
}

static int fork_handler_errno;

static void install_fork_handler(void) {
    fork_handler_errno = pthread_atfork(enter, leave, close_in_child);
}

static int lock_call(const swi_file *file, int command, short *type) {
    struct flock lock = {.l_type = *type, .l_whence = SEEK_SET};
    int result;
    SWI_RETRY(result, fcntl(file->fd, command, &lock));
    *type = lock.l_type;
    return result;
}

static sw_status open_lock(const swi_file *folder, const char *name, swi_access access,
                           swi_lock *lock, sw_error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, install_fork_handler);
    if (fork_handler_errno)
        return sw_fail(error, SW_E_IO, fork_handler_errno, "pthread_atfork failed");
    enter();
    sw_status status = swi_file_open(folder, name, access, &lock->file, error);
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

sw_status swi_lock_take(const swi_file *folder, const char *name, swi_access access, swi_lock *lock,
                        sw_error *error) {
    /* The last holder may have put another file in the place of the one that was opened. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        bool is_current;
        SW_TRY(open_lock(folder, name, access, lock, error));
        lock->held = lock_call(&lock->file, F_OFD_SETLK, &(short){F_WRLCK}) == 0;
        if (!lock->held && (errno == EAGAIN || errno == EACCES))
            break;
        if (!lock->held && !swi_is_unsupported(errno))
            return swi_call_failed(&lock->file, "fcntl lock", errno, error);
        SW_TRY(swi_is_named(folder, name, &lock->file, &is_current, error));
        if (is_current)
            return SW_OK;
        swi_lock_release(lock);
    }
    return swi_locked(error);
}

void swi_lock_release(swi_lock *lock) {
    if (!lock->file.open)
        return;
    /* A child that is on its way to exec may still have the descriptor. */
    if (lock->held)
        (void)lock_call(&lock->file, F_OFD_SETLK, &(short){F_UNLCK});
    enter();
    swi_lock **link = &open_locks;
    while (*link != lock)
        link = &(*link)->next;
    *link = lock->next;
    swi_file_close(&lock->file);
    leave();
}

swi_lock_state swi_lock_test(const swi_file *file) {
    short type = F_RDLCK;
    if (lock_call(file, F_OFD_GETLK, &type) != 0)
        return SWI_LOCK_UNKNOWN;
    return type == F_UNLCK ? SWI_LOCK_FREE : SWI_LOCK_HELD;
}
