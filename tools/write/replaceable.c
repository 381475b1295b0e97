#include "write/replaceable.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compat/command/bp_files.h"
#include "read/dataset.h"
#include "write/files.h"

typedef enum lock_state {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_REFUSED /* by the filesystem */
} lock_state;

/* Stepwell's writers take one kind of lock, and HDF5's the other. */
static lock_state test_locks(int descriptor) {
    struct flock probe = {.l_type = F_RDLCK, .l_whence = SEEK_SET};
    bool tested = fcntl(descriptor, F_OFD_GETLK, &probe) == 0;
    if (tested && probe.l_type != F_UNLCK)
        return LOCK_HELD;
    if (flock(descriptor, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? LOCK_HELD : LOCK_REFUSED;
    return tested ? LOCK_FREE : LOCK_REFUSED;
}

/* HDF5's newest superblock has flags for a writer, and for one that lets readers in and so holds no
 * lock. */
static bool is_marked_open(int descriptor, lock_state lock) {
    enum {
        VERSION_AT = 8,
        FLAGS_AT = 11,
        WRITING = 1,
        WRITING_UNLOCKED = 4
    };
    unsigned char start[FLAGS_AT + 1];
    return pread(descriptor, start, sizeof start, 0) == sizeof start &&
           memcmp(start, "\211HDF\r\n\032\n", VERSION_AT) == 0 && start[VERSION_AT] >= 3 &&
           start[FLAGS_AT] & (lock == LOCK_FREE ? WRITING_UNLOCKED : WRITING);
}

static sw_status refuse_open(const char *path, lock_state lock, sw_error *error) {
    return FAIL(error, SW_E_LOCKED, "will not replace %s: a writer has it open%s", QUOTED(path),
                lock == LOCK_HELD ? "" : ", or never closed it; if so, remove it first");
}

static sw_status ask_reader(const char *path, sw_writer_state *state, sw_error *error) {
    sw_reader *reader = NULL;
    *state = SW_WRITER_GONE;
    TRY(sw_reader_open(path, NULL, &reader, error));
    sw_status status = find_writer_state(reader, state, error);
    sw_reader_close(reader);
    return status;
}

/* A file that cannot be read cannot be tested either. */
static lock_state test_file(const char *path, bool *marked_open) {
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return LOCK_REFUSED;
    lock_state lock = test_locks(descriptor);
    *marked_open = is_marked_open(descriptor, lock);
    (void)close(descriptor);
    return lock;
}

/* The hdf5 engine writes a replacement beside the file, which until then looks closed. */
static bool is_being_replaced(const char *path) {
    const char *name = strrchr(path, '/') + 1;
    char replacement[PATH_MAX];
    int size = snprintf(replacement, sizeof replacement, "%.*s.%s.stepwell-new", (int)(name - path),
                        path, name);
    return size > 0 && size < PATH_MAX && access(replacement, F_OK) == 0;
}

sw_status check_old_file(const char *path, sw_error *error) {
    bool marked_open = false;
    sw_writer_state state = SW_WRITER_GONE;
    lock_state lock = test_file(path, &marked_open);
    marked_open |= lock == LOCK_REFUSED && is_being_replaced(path);
    if (lock == LOCK_REFUSED && !marked_open)
        (void)ask_reader(path, &state, error);
    if (lock == LOCK_HELD || marked_open || state == SW_WRITER_ACTIVE)
        return refuse_open(path, lock, error);
    return SW_OK;
}

typedef struct survey {
    const char *path;
    bool is_bp, empty, claimed;
    lock_state lock;
} survey;

static sw_status check_entry(void *context, const char *path, const char *name, sw_error *error) {
    survey *self = context;
    struct stat status;
    self->empty = false;
    if (!(self->is_bp ? is_bp_file : sw_store_owns_file)(name) ||
        (lstat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return FAIL(error, SW_E_EXISTS, "will not replace %s: %s is no part of a dataset",
                    QUOTED(self->path), QUOTED(name));
    self->claimed |= strcmp(name, "writer.claim") == 0;
    /* The lock also tells of the writer of a dataset that is too damaged to open. */
    if (strcmp(name, "header") == 0)
        self->lock = test_file(path, &(bool){false});
    return SW_OK;
}

sw_status check_old_folder(const char *path, sw_error *error) {
    sw_writer_state state;
    sw_status status = ask_reader(path, &state, error);
    survey found = {path, is_bp_refusal(status, error), .empty = true};
    TRY(visit_folder(path, check_entry, &found, error));
    if (found.is_bp)
        return check_bp_closed(path, error);
    if (found.lock == LOCK_HELD || (found.lock == LOCK_REFUSED && found.claimed) ||
        state == SW_WRITER_ACTIVE)
        return refuse_open(path, found.lock, error);
    return found.empty || status == SW_E_CORRUPT ? SW_OK : status;
}
