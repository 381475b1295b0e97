/* The bytes of an HDF5 file, changed in transactions.
 *
 * HDF5 updates its structures in place, so a failed write, a kill or a power cut would damage
 * the steps that are already there. Here, writes past the last commit go straight to the file,
 * where nothing points to them yet, while writes to committed bytes are held in memory as patches.
 *
 * A commit appends the patches to the file as a journal, applies them, and cuts the journal off.
 * Whoever finds a whole journal at the end of a file takes its patches as part of the file.
 *
 * The superblock is patched first, and changes with every commit. So while it stays the same,
 * no committed byte has changed under a reader. */
#ifndef HDF5_JOURNALED_H
#define HDF5_JOURNALED_H

#include "engine.h"

/* What tells one commit of a file from another. */
typedef struct stamp {
    char superblock[48];
} stamp;

static inline bool is_same_commit(const stamp *one, const stamp *other) {
    return memcmp(one, other, sizeof *one) == 0;
}

/* The open file that HDF5 is to use. This outlasts each time that HDF5 opens and closes it. */
typedef struct journaled_access {
    sw_file *file;
    const sw_claim *claim; /* NULL for a reader */
    bool is_far;           /* it is a reader at a URL */
    uint64_t memory_limit;
} journaled_access;

typedef struct journaled_file {
    sw_file *file;        /* a writer's own, or else `borrowed` */
    sw_file borrowed;     /* a copy, since a reader's arrays may be closed after it */
    sw_byte_cache *cache; /* of a reader at a URL; or NULL */
    bool has_fetched;     /* it has bytes that no later look at the stamp has vouched for */
    int users;
    journaled_access *access; /* NULL unless it may be written */
    bool is_detached;         /* nothing that HDF5 writes reaches the file */
    uint64_t size;            /* of the file, without a journal */
    uint64_t allocated;       /* the end of the space that is in use */
    uint64_t committed;
    bool has_moved_end; /* HDF5 has moved it since the last commit */
    buffer patches;
    sw_error failure;            /* of a write; from then on all writes are held as patches */
    struct checksums *checksums; /* for the driver to note what it writes, or NULL */

    stamp seen;     /* at opening, or after the writer's last commit */
    bool is_synced; /* the last commit is known to be on the disk */
} journaled_file;

sw_status stamp_read(const sw_file *file, stamp *result, sw_error *error);

/* Takes the present state of the file. A writer also finishes an interrupted commit. */
sw_status journaled_open(journaled_access *access, journaled_file **result, sw_error *error);
void journaled_release(journaled_file *self);

/* For a writer to call once HDF5 has opened the file, and so has set `allocated`. */
void journaled_start_writing(journaled_file *self);

/* The functions that return int give 0 or an errno, for HDF5's callbacks to pass on. */
int journaled_read(const journaled_file *self, uint64_t offset, void *data, size_t size);
#define READ_FAILED(error, cause) FAIL_OS(error, cause, "pread failed on the file")

/* Fails only for lack of memory, since HDF5 does not recover from failed writes. */
int journaled_write(journaled_file *self, uint64_t offset, const void *data, size_t size);

/* Writes bytes that HDF5 knows nothing of at the end of the file, and tells where. */
int journaled_append(journaled_file *self, const void *data, size_t size, uint64_t *offset);

/* Commits the open transaction. A kill leaves all of it or none. So does a power cut if the commit
 * is `durable`; otherwise a power cut may damage the whole file. */
sw_status journaled_commit(journaled_file *self, bool durable, sw_error *error);

/* Makes the last commit survive a power cut, and leaves the open transaction open. */
sw_status journaled_sync(journaled_file *self, sw_error *error);

/* From now on nothing reaches the file, whatever HDF5 writes as it closes. */
void journaled_detach(journaled_file *self);

/* Drops from the file what was written since the last commit. */
sw_status journaled_roll_back(journaled_file *self, sw_error *error);

#endif
