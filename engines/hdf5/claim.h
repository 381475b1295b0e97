/* Getting hold of a path: its folders, its locks, and what may be replaced.
 *
 * A writer holds two locks. One is flock, which HDF5 itself uses, and so keeps other HDF5 programs
 * out. The other is on the open file description, which readers can test without taking it. */
#ifndef HDF5_CLAIM_H
#define HDF5_CLAIM_H

#include "common.h"

typedef struct claim {
    int fd;
    char *path;      /* with symbolic links resolved */
    char *temporary; /* the name of a new file until it is published, or NULL */
    int replaced_fd; /* keeps the old file locked until then */
    int unsynced_folders;
} claim;

#define NO_CLAIM ((claim){.fd = -1, .replaced_fd = -1})

/* Locks the file to append to, or else a new and empty one. */
sw_status claim_take(const char *path, sw_mode mode, bool may_create, claim *self, sw_error *error);

/* Puts a new file at the path, in one act. */
sw_status claim_publish(claim *self, sw_error *error);

/* Makes the file's name, and the folders made for it, survive a loss of power. */
sw_status claim_sync_name(claim *self, sw_error *error);

/* With `alone`, the locks stay if another process shares them. */
void claim_release(claim *self, bool alone);

/* Opens a file to read; SW_E_NO_DATASET if it is missing or empty. */
sw_status open_for_reading(const char *path, int *fd, sw_error *error);

/* Keeps other HDF5 programs from writing until `fd` is closed, or fails if one is. */
sw_status lock_for_reading(int fd, sw_error *error);

/* The folder of an absolute path, or NULL for lack of memory. Release it with free. */
char *folder_of(const char *path);

#endif
