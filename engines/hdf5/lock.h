/* Keeping a second writer out, and telling readers whether the first is alive.
 *
 * A writer holds two locks. One is flock, which HDF5 itself uses, and so keeps other HDF5 programs
 * out. The other is on the open file description, which readers can test without taking it.
 *
 * Where locks are refused, or may hold only within one machine, it keeps a note beside the file
 * that names its process. On the same machine, that tells whether it lives. A writer elsewhere
 * cannot know, and a restart must not need help, so it replaces the note. It then waits longer than
 * the first writer goes without looking for its own. */
#ifndef HDF5_LOCK_H
#define HDF5_LOCK_H

#include "common.h"

/* All zero has no note. */
typedef struct writer_lock {
    char *note_path;
    int note_fd;
    int64_t held_until; /* the time until which the note needs no look */
} writer_lock;

typedef enum presence {
    WRITER_ABSENT,
    WRITER_PRESENT,
    WRITER_UNKNOWN
} presence;

/* Locks `fd`, which is or will be the file at `path`. Links in a path are resolved (paths.h). */
sw_status lock_take(writer_lock *self, int fd, const char *path, bool admits_readers,
                    sw_error *error);

/* False once another writer has replaced the note. */
bool lock_is_held(writer_lock *self);

/* Unlocks `fd` even if another process shares it. */
void lock_drop(int fd);

void lock_free(writer_lock *self, bool removes_note);

presence writer_of(int fd, const char *path);

/* Keeps other HDF5 programs from writing until `fd` is closed, or fails if one is. */
sw_status lock_for_reading(int fd, sw_error *error);

#endif
