/* Random access to the raw bytes of one block. Only chunks that are asked for are read, and each is
 * checked before any byte of it counts as read. */
#ifndef SWI_PAYLOAD_H
#define SWI_PAYLOAD_H

#include "native/format/variable.h"
#include "native/read/cache.h"

typedef struct swi_payload {
    swi_cache *cache;
    swi_chunk_buffers *buffers;
    swi_file_id file;
    const swi_item *block;

    swi_parser extents;
    uint64_t extents_passed;
    swi_ref extent;                    /* the current one, at its offset in the file */
    uint64_t extent_start, extent_end; /* its raw bytes */
    uint64_t held_start, held_end;     /* the raw bytes in buffers->raw */
} swi_payload;

swi_payload swi_payload_of(swi_cache *cache, swi_chunk_buffers *buffers, swi_file_id file,
                           const swi_item *block);

/* `horizon` says that the bytes up to there will be wanted too, so that reads can be merged. */

/* Lends the bytes from `offset` to the end of a chunk at least, until the next call. */
sw_status swi_payload_view(swi_payload *payload, uint64_t offset, uint64_t horizon,
                           sw_string *bytes, sw_error *error);

sw_status swi_payload_copy(swi_payload *payload, uint64_t offset, uint64_t size, uint64_t horizon,
                           char *target, sw_error *error);

/* In region.c: reads the elements of a region. */
sw_status swi_read_region(swi_cache *cache, swi_file_id file, const swi_description *description,
                          const swi_item *block, const sw_region *region, sw_error *error);

#endif
