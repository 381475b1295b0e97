/* What a step's table says of one variable: its description, and the items that list its blocks. */
#ifndef SWI_VARIABLE_H
#define SWI_VARIABLE_H

#include "base/description.h"
#include "chunk/extent.h"
#include "native/format/files.h"

#define SWI_MAX_ITEM_LEVEL 40

/* How values may differ from what was put: as in sw_block_info. */
typedef struct swi_loss {
    double error;
    bool jpeg;
} swi_loss;

/* Whether a reader of a block must know the format's feature `array-codecs`. */
static inline bool swi_needs_array_codecs(const swi_chunk_grid *grid, swi_loss loss) {
    return grid->tile || grid->width == SWI_ANY_METHOD || loss.error > 0;
}

/* An item is a block, or at a level above 0 a group of items: a reference to a page of them, with
 * their summary. */
typedef struct swi_item {
    unsigned level;
    uint64_t first_rank, last_rank;
    uint64_t blocks;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS]; /* a joined one starts where the last ended */
    sw_range range;
    swi_loss loss;

    swi_ref page;      /* these three are set only in a group */
    uint64_t tiling;   /* of its blocks, by sw_tiling_add */
    bool lacks_tiling; /* release 1.0 stored none */

    uint64_t base;       /* the remaining members are set only in a block */
    sw_string stored_as; /* from which swi_parse_grid sets what follows */
    uint64_t elements, stored_size;
    swi_chunk_grid grid;
    uint64_t tile[SW_MAX_DIMS];
} swi_item;

/* A block's item is put together in two places. Its rank encodes the details: the box, and then the
 * payload, or unless the type is plain a blob with each column's... */
void swi_add_block_box(swi_bytes *bytes, const sw_engine_put *put);
void swi_add_payload(swi_bytes *bytes, const sw_range *range, swi_loss loss,
                     const swi_chunk_grid *grid);
/* ...and the aggregator, which knows where the payload went, completes it. */
void swi_add_block(swi_bytes *items, uint64_t rank, uint64_t base, sw_string details);

void swi_add_group(swi_bytes *items, const swi_description *description, const swi_item *group);

/* Rejects an item that does not fit the description. */
void swi_take_item(swi_parser *items, const swi_description *description, swi_item *item);

/* Completes a block that is to be read. False if it is malformed. Unless its type is plain, it gets
 * only its sizes, and `stored_as` has the blobs of its columns. */
bool swi_parse_grid(const swi_description *description, swi_item *item);

/* Makes a complete block of one of those blobs. */
bool swi_parse_column(const swi_description *description, const swi_item *block, size_t index,
                      sw_string bytes, swi_item *item);

/* Sums up some items as a group, except for its page. False if they are malformed. */
bool swi_summarise_items(sw_string items, const swi_description *description, swi_item *group);

/* The items of one variable that lie in one shard. A list of parts is stored as the round gives
 * it, in swi_agreed_variable. */
typedef struct swi_part {
    uint64_t shard;
    sw_string items;
} swi_part;

static inline swi_part swi_take_part(swi_parser *parts) {
    uint64_t shard = swi_take_at_most(parts, SWI_MAX_SHARDS - 1);
    return (swi_part){shard, swi_take_blob(parts)};
}

/* A value in the step's table. */
typedef struct swi_variable {
    swi_description description;
    swi_ref attributes;
    sw_string parts;
    uint64_t part_count;
} swi_variable;

/* A flag in the varint that may follow it: the variable was still defined when its step ended. */
#define SWI_STILL_DEFINED 1U

void swi_add_variable(swi_bytes *bytes, sw_string description, swi_ref attributes, sw_string parts);

/* Also fills *info, except for name and step. It points into *variable and `bytes`. */
sw_status swi_parse_variable(sw_string bytes, swi_variable *variable, sw_array_info *info,
                             sw_error *error);

#endif
