/* Lists one variable's blocks in one shard. A short list goes into the catalog as it is. A long one
 * goes into the shard in pages, each summed up by a group, until a short list of groups is left. */
#ifndef SWI_ITEM_TREE_H
#define SWI_ITEM_TREE_H

#include "native/format/appender.h"
#include "native/format/variable.h"

/* All zero but `out` is empty. */
typedef struct swi_item_tree {
    swi_appender *out;
    unsigned height;
    uint64_t top_count;
    swi_bytes levels[SWI_MAX_ITEM_LEVEL + 1];
} swi_item_tree;

void swi_item_tree_clear(swi_item_tree *tree);

sw_status swi_item_tree_add(swi_item_tree *tree, sw_string description, uint64_t rank,
                            uint64_t base, sw_string details, sw_error *error);

/* The items last until the tree is cleared. */
sw_status swi_item_tree_finish(swi_item_tree *tree, sw_string description, sw_string *items,
                               sw_error *error);

void swi_item_tree_free(swi_item_tree *tree);

#endif
