/* The records that describe a step on its way: blocks, and variables with their attributes.
 *
 * A record is a few fields. A field is its size as a uint64_t, its bytes, and zeros up to a
 * multiple of 8, so a reader uses the numbers where they lie. Both sides are of one job, and so of
 * one byte order. */
#ifndef STREAM_RECORDS_H
#define STREAM_RECORDS_H

#include "../common/changes.h"

/* Where records start, and so where what comes before them must end. */
static inline uint64_t stream_aligned(uint64_t size) {
    return (size + 7) & ~(uint64_t)7;
}

typedef struct stream_block {
    sw_block_info info;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
    uint64_t offset; /* of its data, in its writer's packed step */
    bool whole;
} stream_block;

/* After a failure of these, `records` may end in part of one. */
sw_status swi_stream_add_block(buffer *records, const sw_engine_put *put, uint64_t offset,
                               uint64_t size, const sw_range *range, sw_error *error);
sw_status swi_stream_add_variable(buffer *records, const sw_array_info *info,
                                  const sw_attributes *attributes, sw_error *error);

/* Takes a block off the records. Returns the name of its variable, and leaves the rest encoded. */
const char *swi_stream_take_block(sw_string *records, const void **place);

/* Decodes all but info.index and info.rank. */
void swi_stream_decode_block(const void *place, int ndim, stream_block *block);

typedef struct stream_form {
    uint16_t layout, has_fill;
    int32_t ndim;
    uint64_t shape[]; /* with SW_GLOBAL */
} stream_form;

typedef struct stream_variable {
    const char *name, *type_name;
    const stream_form *form;
    sw_string fill, attributes;

    sw_type type;               /* the rest starts as zero, for the caller to fill */
    size_t first_block, blocks; /* each column of a put counts as one */
    bool surveyed, tiled;
    sw_range range;
} stream_variable;

stream_variable swi_stream_take_variable(sw_string *records);

#endif
