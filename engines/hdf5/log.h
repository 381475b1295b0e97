/* Commits that are not synced, and so must leave the file's synced bytes alone.
 *
 * Such a commit stores all patches since the last checkpoint as a log, some way past the end of the
 * data, and then a record in one of two slots that follow the bytes of that checkpoint. The record
 * has checksums of the log and of all data since the checkpoint. So after a loss of power it counts
 * only if all of that reached the disk, and otherwise the file is as it was at the checkpoint. */
#ifndef HDF5_LOG_H
#define HDF5_LOG_H

#include "common.h"

typedef struct log_record {
    uint64_t sequence; /* from 1; its lowest bit is the number of its slot */
    uint64_t steps;
    uint64_t end, data_checksum;
    uint64_t log_at, log_size, log_checksum;
    uint64_t checksum; /* of the fields above, with the offset of the slots as the seed */
} log_record;

#define LOG_SLOTS_BYTES (2 * sizeof(log_record))

/* What tells one commit of a file from another. */
typedef struct stamp {
    char superblock[48];
    log_record records[2]; /* the newer first; all zero where a slot holds none */
} stamp;

/* How much of the data since a checkpoint has been summed. It spares reading that again. */
typedef struct log_progress {
    uint64_t slots_at, done, sum;
} log_progress;

/* The functions that return int give 0 or an errno. */

int stamp_read(int fd, stamp *result);

static inline bool is_same_checkpoint(const stamp *one, const stamp *other) {
    return memcmp(one->superblock, other->superblock, sizeof one->superblock) == 0;
}

static inline bool is_same_commit(const stamp *one, const stamp *other) {
    return is_same_checkpoint(one, other) && one->records[0].checksum == other->records[0].checksum;
}

/* Where the superblock says that the file ends, or 0 if its form is unusual. */
uint64_t log_slots_at(const stamp *file);

/* Reads the patches of a record. *is_whole says whether they pass their checksum. */
sw_status log_read(int fd, const log_record *record, buffer *patches, bool *is_whole,
                   sw_error *error);

/* The checksum of the data from the slots of `file` up to `end`. */
sw_status log_sum_data(int fd, const stamp *file, uint64_t end, log_progress *progress,
                       uint64_t *checksum, sw_error *error);

/* Stores the patches at record->log_at, and then the record, which it completes and adds to *file.
 */
int log_write(int fd, stamp *file, log_record *record, const buffer *patches);

#endif
