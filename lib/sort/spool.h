/* Bytes that are written once from start to end and then read anywhere, such as a sort's result.
 * They stay in memory while they are few, and otherwise go to a scratch file. All zero is empty. */
#ifndef SWI_SPOOL_H
#define SWI_SPOOL_H

#include "base/bytes.h"
#include "storage/storage.h"

/* The most that a spool keeps in memory. */
#define SWI_SPOOL_MEMORY (256 * SWI_KIB)

typedef struct swi_spool {
    sw_file scratch;
    uint64_t spilled; /* the first so many bytes are in the file */
    swi_bytes rest;
} swi_spool;

static inline uint64_t swi_spool_size(const swi_spool *spool) {
    return spool->spilled + spool->rest.size;
}

/* Its memory, with an allowance for a descriptor that keeps those few within a budget. */
static inline size_t swi_spool_weight(const swi_spool *spool) {
    return spool->rest.capacity + (spool->scratch.storage ? 2 * SWI_SPOOL_MEMORY : 0);
}

sw_status swi_spool_add(swi_spool *spool, const void *data, size_t size, sw_error *error);

/* The bytes must all have been added. */
sw_status swi_spool_read(const swi_spool *spool, uint64_t offset, void *data, size_t size,
                         sw_error *error);

/* Leaves it empty. */
void swi_spool_free(swi_spool *spool);

#endif
