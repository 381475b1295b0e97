/* Getting hold of a path: its folders, its locks, and what may be replaced.
 *
 * A new file is written beside the path, under a fixed name by which readers find it and by which
 * the next writer clears it away after a kill. Every call is made inside HDF5, whose mutex keeps a
 * fork from coming between opening a file and noting it down. */
#ifndef HDF5_CLAIM_H
#define HDF5_CLAIM_H

#include "lock.h"

typedef struct claim {
    int fd;
    char *path;      /* with symbolic links resolved */
    char *new_path;  /* the name of a new file until it is published, or NULL */
    int replaced_fd; /* keeps the old file locked until then */
    bool has_old;    /* the file at the path has something in it */
    writer_lock lock;
    int unsynced_folders;
    bool is_inherited; /* by a forked child, which must leave the files alone */
    struct claim *next;
} claim;

#define NO_CLAIM ((claim){.fd = -1, .replaced_fd = -1})

/* Locks the file to append to, or else a new and empty one. *self must not move until it is
 * released, which it needs also after a failure. */
sw_status claim_take(const char *path, sw_mode mode, bool may_create, claim *self, sw_error *error);

/* Fails if the file has been deleted, moved or replaced. */
sw_status claim_check(const claim *self, sw_error *error);

/* Puts a new file at the path, in one act. */
sw_status claim_publish(claim *self, sw_error *error);

/* Makes the file's name, and the folders made for it, survive a loss of power. */
sw_status claim_sync_name(claim *self, sw_error *error);

/* Deletes a new file that was not published. Gives 0, or the errno of closing the file. */
int claim_release(claim *self);

/* Opens a file to read; SW_E_NO_DATASET if it is missing or empty. */
sw_status open_for_reading(const char *path, int *fd, sw_error *error);

#endif
