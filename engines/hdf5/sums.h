/* Strong checksums of a step's chunks, and of the one kind of chunk index that HDF5 leaves without.
 * The Fletcher-32 that other programs check takes a zeroed chunk for valid.
 *
 * The driver sums these as they pass. The sums lie in the file in runs, sorted by address, where
 * HDF5 knows nothing of them, and the step's table lists the runs. A tool such as h5repack moves
 * the chunks and leaves the runs behind. It also leaves the writer's mark, which is how a reader
 * knows.
 */
#ifndef HDF5_SUMS_H
#define HDF5_SUMS_H

#include "disk.h"
#include "records.h"

#define SUMS_PER_RUN 256

typedef struct chunk_sum {
    uint64_t address, checksum;
} chunk_sum;

typedef enum sums_state {
    SUMS_UNTRIED,
    SUMS_VALID,
    SUMS_LEFT_BEHIND
} sums_state;

/* All zero is empty. */
typedef struct sums {
    buffer runs; /* of run_record */
    buffer run;  /* of chunk_sum: the run being gathered, or the one read last */

    /* A reader's. */
    writer_record writer;
    sums_state state;
    bool has_failed;
} sums;

/* These give 0 or an errno. */
int sums_add(sums *self, disk *file, uint64_t address, const void *data, size_t size);
int sums_end_run(sums *self, disk *file);

/* Checks bytes that were just read. Gives 0 or an errno, which is ENODATA for damage. */
int sums_check(sums *self, const disk *file, uint64_t address, const void *data, size_t size);

void sums_free(sums *self);

#endif
