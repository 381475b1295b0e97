/* What the step in a reader's inbox holds. All of it points into the packed steps. */
#ifndef STREAM_CONTENTS_H
#define STREAM_CONTENTS_H

#include "inbox.h"
#include "records.h"

typedef struct stream_contents {
    buffer variables; /* by name */
    buffer blocks;    /* by variable, then rank, then in the order put */
    buffer unsorted;
} stream_contents;

sw_status swi_stream_contents_load(stream_contents *self, const stream_inbox *inbox,
                                   sw_error *error);
void swi_stream_contents_free(stream_contents *self);

size_t swi_stream_variable_count(const stream_contents *self);

/* By name, or if that is NULL by index. NULL if there is none. */
stream_variable *swi_stream_find_variable(const stream_contents *self, const char *name,
                                          uint64_t index);

/* Decodes the step's block number `number`, except for its index. */
void swi_stream_block_at(const stream_contents *self, size_t number, int ndim, stream_block *block);

/* In region.c: as blocks_read of sw_reader_ops. */
sw_status swi_stream_read_region(stream_inbox *inbox, const sw_array_info *array,
                                 const stream_block *block, const sw_region *region,
                                 sw_error *error);

#endif
