/* How a reader rank gets bytes of the writer ranks' shards. It calls a rank when it first needs
 * that one's data. Large reads go straight to their target, and small ones through a window. */
#ifndef SWI_SHARDS_H
#define SWI_SHARDS_H

#include "stream/contact.h"
#include "stream/wire.h"

/* All zero but `contact` and `timeout` is ready. */
typedef struct swi_remote_shards {
    swi_contact contact;
    double timeout;
    struct swi_remote_shard *slots; /* a rank's is at its number modulo the count */
    size_t count;
} swi_remote_shards;

/* The bytes must be of a step that the reader holds. */
sw_status swi_remote_read(swi_remote_shards *shards, uint64_t rank, uint64_t offset, size_t size,
                          char *target, sw_error *error);

void swi_remote_shards_free(swi_remote_shards *shards);

#endif
