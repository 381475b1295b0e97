/* A writer's hold on its path: which file it may write, and how a new one takes the path.
 *
 * A writer locks its file twice. Stepwell's lock keeps a second writer out, and readers can test it
 * without taking it. HDF5's lock keeps other programs out. Where locks may fail, a claim beside the
 * file stands in for the first.
 *
 * A new file is written beside the path, under a fixed name by which readers find it and by which
 * the next writer clears it away after a kill. An old file stays locked until it is replaced.
 *
 * All bytes go through the open file of a lock. A forked child has that closed, so it can change
 * nothing, even when HDF5 flushes its files at the child's exit. */
#ifndef HDF5_DESTINATION_H
#define HDF5_DESTINATION_H

#include "paths.h"

/* All zero holds nothing. It must not move once it is opened. */
typedef struct destination {
    file_paths paths;
    sw_lock old_lock, new_lock; /* of the file that was at the path, and of a new one */
    sw_file *file;              /* that of the one which is written */
    bool has_old;               /* the file that was at the path has something in it */
    bool is_beside;             /* the file is new, and has yet to take the path */
    sw_claim claim;
    double claim_valid_until;
    bool is_name_synced;
    int created_folders;
} destination;

/* Locks the file to append to, or else a new and empty one. Close it also after a failure. */
sw_status destination_open(const char *path, sw_mode mode, bool may_create, destination *self,
                           sw_error *error);

/* Fails if the file has been deleted, moved or replaced. */
sw_status destination_check(const destination *self, sw_error *error);

/* Puts a new file at the path, atomically. */
sw_status destination_publish(destination *self, sw_error *error);

/* Makes the file's name, and the folders made for it, survive a power cut. */
sw_status destination_sync_name(destination *self, sw_error *error);

/* Deletes a new file that was not published. It fails if closing the file does. */
sw_status destination_close(destination *self, sw_error *error);

#endif
