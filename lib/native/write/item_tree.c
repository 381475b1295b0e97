#include "native/write/item_tree.h"

#define PAGE_SIZE 4000
/* What rank 0 gets from a shard for a variable: a few items, or one of any ordinary size. */
#define SHORT_LIST 192
#define SHORT_ITEM 1024

void swi_item_tree_clear(swi_item_tree *tree) {
    for (unsigned level = 0; level <= tree->height; level++)
        swi_bytes_clear(&tree->levels[level]);
    tree->height = 0;
    tree->top_count = 0;
}

static sw_status close_page(swi_item_tree *tree, unsigned level, sw_string described,
                            sw_error *error) {
    swi_description description;
    swi_item group;
    sw_string page = swi_bytes_view(&tree->levels[level]);
    if (level == SWI_MAX_ITEM_LEVEL || !swi_parse_description(described, &description) ||
        !swi_summarise_items(page, &description, &group))
        return SWI_MALFORMED(error, "a rank's list of blocks");
    SW_TRY(swi_append(tree->out, page, &group.page, error));
    swi_bytes_clear(&tree->levels[level]);
    if (level == tree->height) {
        tree->height++;
        tree->top_count = 0;
    }
    tree->top_count += level + 1 == tree->height;
    swi_add_group(&tree->levels[level + 1], &description, &group);
    return swi_bytes_check(&tree->levels[level + 1], error);
}

/* A page is written as soon as it is full, and so before anything that follows it in the list. */
sw_status swi_item_tree_add(swi_item_tree *tree, sw_string description, uint64_t rank,
                            uint64_t base, sw_string details, sw_error *error) {
    swi_add_block(&tree->levels[0], rank, base, details);
    SW_TRY(swi_bytes_check(&tree->levels[0], error));
    tree->top_count += tree->height == 0;
    for (unsigned level = 0; tree->levels[level].size >= PAGE_SIZE; level++)
        SW_TRY(close_page(tree, level, description, error));
    return SW_OK;
}

sw_status swi_item_tree_finish(swi_item_tree *tree, sw_string description, sw_string *items,
                               sw_error *error) {
    for (unsigned level = 0; level < tree->height; level++)
        if (tree->levels[level].size > 0)
            SW_TRY(close_page(tree, level, description, error));
    if (tree->levels[tree->height].size > (tree->top_count == 1 ? SHORT_ITEM : SHORT_LIST))
        SW_TRY(close_page(tree, tree->height, description, error));
    *items = swi_bytes_view(&tree->levels[tree->height]);
    return SW_OK;
}

void swi_item_tree_free(swi_item_tree *tree) {
    for (unsigned level = 0; level <= SWI_MAX_ITEM_LEVEL; level++)
        swi_bytes_free(&tree->levels[level]);
}
