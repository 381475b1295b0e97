/* One rank's share of the open step: its buffered data, and a record for each put and each piece of
 * news about attributes, sorted by name for the aggregator. */
#ifndef SWI_STAGE_H
#define SWI_STAGE_H

#include "native/write/encoder.h"
#include "native/write/joins.h"
#include "native/write/outlet.h"
#include "sort/sorter.h"

typedef enum swi_record_kind {
    SWI_BLOCK_RECORD,
    SWI_ATTRIBUTE_RECORD
} swi_record_kind;

/* Starts each record's body. A block's goes on with its description, as a blob, and its details;
 * the other kind with the digests of the released values, as a blob, and a set of changes. */
typedef struct swi_record_head {
    uint64_t base;
    union {
        uint64_t digest; /* of a block */
        uint64_t since;  /* as in sw_engine_attributes */
    };
    uint8_t kind;
    uint8_t buffered;     /* `base` is still an offset in the rank's pending bytes */
    uint8_t whole, ends;  /* as in sw_engine_put */
    uint8_t state, known; /* as in sw_engine_attributes */
    uint8_t of_dataset;
    uint8_t unused;
} swi_record_head;

typedef struct swi_stage {
    sw_store_policy policy;
    swi_outlet outlet;
    uint64_t charged;      /* the pending bytes that count against buffer_size */
    size_t first_buffered; /* records before this one have their place in the shard */
    bool shrunk;           /* in this step, the buffer has given back its spare memory */
    swi_sorter records;
    swi_joins joins;

    swi_encoder encoder;
    swi_bytes extents, description, body;
} swi_stage;

sw_status swi_stage_put(swi_stage *stage, const sw_engine_put *put, sw_error *error);
sw_status swi_stage_attributes(swi_stage *stage, const sw_engine_attributes *news, sw_error *error);

/* Writes the buffered data to the shard. */
sw_status swi_stage_flush(swi_stage *stage, sw_error *error);

void swi_stage_clear(swi_stage *stage);
void swi_stage_free(swi_stage *stage);

#endif
