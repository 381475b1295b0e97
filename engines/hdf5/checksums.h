/* Strong checksums of a step's chunks, and of the one kind of chunk index that HDF5 leaves without.
 * The Fletcher-32 that other programs check takes a zeroed chunk for valid.
 *
 * The driver hashes these as it writes them. The checksums lie in the file in runs, sorted by
 * address, where HDF5 knows nothing of them, and the step's table lists the runs. A tool such as
 * h5repack moves the chunks and leaves the runs behind. It also leaves behind the copy of the
 * writer's id that lies among them, and a reader that misses this copy knows that the checksums do
 * not apply. */
#ifndef HDF5_CHECKSUMS_H
#define HDF5_CHECKSUMS_H

#include "journaled.h"
#include "records.h"

#define CHECKSUMS_PER_RUN 256

typedef struct chunk_checksum {
    uint64_t address, checksum;
} chunk_checksum;

typedef enum checksums_state {
    CHECKSUMS_UNTRIED,
    CHECKSUMS_VALID,
    CHECKSUMS_LEFT_BEHIND
} checksums_state;

/* All zero is empty. */
typedef struct checksums {
    buffer runs; /* of run_record */
    buffer run;  /* of chunk_checksum: the run being gathered, or the one read last */

    /* Only a reader uses the rest. */
    writer_record writer;
    checksums_state state;
    bool has_failed;
} checksums;

/* These give 0 or an errno. */
int checksums_add(checksums *self, journaled_file *file, uint64_t address, const void *data,
                  size_t size);
int checksums_end_run(checksums *self, journaled_file *file);

/* Checks bytes that were just read. Gives 0 or an errno, which is ENODATA for damage. */
int checksums_check(checksums *self, const journaled_file *file, uint64_t address, const void *data,
                    size_t size);

void checksums_free(checksums *self);

#endif
