/* Runs read requests: each is read, checked, decoded and delivered by one thread, while its bytes
 * are in that processor's cache. */
#ifndef SWI_EXECUTOR_H
#define SWI_EXECUTOR_H

#include "chunk/extent.h"

/* Waking a thread pays only if it then gets so many bytes to read. */
#define SWI_LEAST_PER_THREAD SWI_MIB

typedef struct swi_request {
    const swi_stored_block *block;
    swi_chunk_range chunks;
    char *target;     /* where the raw bytes go as they are; if NULL, they are given to `deliver` */
    bool rides_along; /* the executor sets it if one read serves this and the request before */
} swi_request;

/* Requests that may run in any order, and at the same time. */
typedef struct swi_batch {
    swi_request *requests;
    size_t count;
    void (*deliver)(const swi_request *request, const char *bytes); /* NULL only checks them */
    bool skips_decoding; /* such a check goes by the checksums alone */
} swi_batch;

/* Runs a batch with `reader` and, if there is enough to share, on up to `most_threads` with other
 * readers of its source. A failure is that of the first request that fails, *failed. */
sw_status swi_execute(const swi_batch *batch, swi_chunk_reader *reader, unsigned most_threads,
                      const swi_request **failed, sw_error *error);

#endif
