/* The bytes of an HDF5 file, changed in transactions.
 *
 * HDF5 updates its structures in place, so a failed write or a kill would damage the steps that
 * are already there. Here, writes past the last commit go straight to the file, where nothing
 * points to them yet, while writes to committed bytes are held in memory as patches. A commit
 * appends the patches to the file as a journal, applies them, and cuts the journal off again.
 * Whoever finds a whole journal at the end of a file takes its patches as part of the file.
 *
 * The superblock is patched first, and changes with every commit. So while it stays the same, a
 * reader has seen one state of the file. */
#ifndef HDF5_DISK_H
#define HDF5_DISK_H

#include <sys/types.h>

#include "common.h"

/* The superblock's bytes. */
typedef struct stamp {
    char bytes[48];
} stamp;

typedef struct disk {
    int fd; /* borrowed */
    int users;
    pid_t writer;       /* the process that may write, or 0 */
    uint64_t size;      /* of the file, without a journal */
    uint64_t allocated; /* the end of the space that HDF5 uses */
    uint64_t committed;
    buffer patches;
    int write_failure; /* an errno; from then on all writes are held as patches */
    stamp opened;
} disk;

/* The functions that return int give 0 or an errno. */

/* Takes the present state of the file. A writer also finishes an interrupted commit. */
sw_status disk_open(int fd, bool writable, disk **result, sw_error *error);
void disk_release(disk *self);

int disk_read(const disk *self, uint64_t offset, void *data, size_t size);

/* Fails only for lack of memory, since HDF5 does not recover from failed writes. */
int disk_write(disk *self, uint64_t offset, const void *data, size_t size);

/* With `durable`, the file is whole even if the power fails during the call. */
sw_status disk_commit(disk *self, bool durable, sw_error *error);

/* From now on nothing reaches the file, whatever HDF5 writes as it closes. */
void disk_detach(disk *self);

/* Drops from the file what was written since the last commit. */
sw_status disk_roll_back(disk *self, sw_error *error);

/* All zero if it cannot be read, which the next read will report. */
stamp stamp_of(int fd);

static inline bool is_same_stamp(stamp one, stamp other) {
    return memcmp(&one, &other, sizeof one) == 0;
}

#endif
