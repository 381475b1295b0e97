/* Finds the blocks that touch a box, whatever the order in which they were put. It is a packed
 * R-tree: the blocks' boxes are sorted along a Z curve and cut into pages, and each page has its
 * bounding box in a page of the level above. A large one is on disk. */
#ifndef SWI_BOX_TREE_H
#define SWI_BOX_TREE_H

#include "sort/sorter.h"
#include "storage/storage.h"

/* All zero but ndim is empty. */
typedef struct swi_box_tree {
    int ndim;
    unsigned levels; /* 0 until it is finished */
    swi_sorter sorter;
    sw_spool pages; /* the root is the last */
} swi_box_tree;

/* `shape` is the array's. */
sw_status swi_box_tree_add(swi_box_tree *tree, const uint64_t *shape, const sw_block_info *block,
                           sw_error *error);
sw_status swi_box_tree_finish(swi_box_tree *tree, sw_error *error);

/* The block has only its index, start and count. */
typedef sw_status (*swi_box_visitor)(void *context, const sw_block_info *block, bool *stop,
                                     sw_error *error);

/* Visits, in any order, the blocks from filter->first on that touch the filter's box. */
sw_status swi_box_tree_search(const swi_box_tree *tree, const sw_block_filter *filter,
                              swi_box_visitor visit, void *context, sw_error *error);

/* Leaves it empty. */
void swi_box_tree_free(swi_box_tree *tree);

#endif
