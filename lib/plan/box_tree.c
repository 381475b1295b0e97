#include "plan/box_tree.h"

#include "base/types.h"

/* An entry is a block's index or a page's offset, then a start and a count. A page is filled up
 * with empty boxes, so all have one size. */
#define PAGE_ENTRIES 16
#define MOST_WORDS (1 + 2 * SW_MAX_DIMS)
#define MOST_LEVELS 17

static size_t entry_words(const swi_box_tree *tree) {
    return 1 + 2 * (size_t)tree->ndim;
}

static size_t page_size(const swi_box_tree *tree) {
    return PAGE_ENTRIES * entry_words(tree) * sizeof(uint64_t);
}

/* Interleaves the bits of the block's centre. As an array has fewer than 2^63 elements, its axes
 * have fewer than 128 bits together. */
static void place_on_curve(int ndim, const uint64_t *shape, const sw_block_info *block,
                           uint8_t key[16]) {
    uint64_t longest = 1;
    for (int axis = 0; axis < ndim; axis++)
        longest |= shape[axis];
    memset(key, 0, 16);
    for (int bit = 63 - __builtin_clzll(longest), used = 0; bit >= 0; bit--)
        for (int axis = 0; axis < ndim && used < 128; axis++) {
            if (shape[axis] >> bit == 0)
                continue;
            uint64_t centre = block->start[axis] + block->count[axis] / 2;
            key[used / 8] |= (uint8_t)((centre >> bit & 1) << (7 - used % 8));
            used++;
        }
}

sw_status swi_box_tree_add(swi_box_tree *tree, const uint64_t *shape, const sw_block_info *block,
                           sw_error *error) {
    uint8_t key[16];
    uint64_t entry[MOST_WORDS];
    entry[0] = block->index;
    for (int axis = 0; axis < tree->ndim; axis++) {
        entry[1 + axis] = block->start[axis];
        entry[1 + tree->ndim + axis] = block->count[axis];
    }
    place_on_curve(tree->ndim, shape, block, key);
    return swi_sorter_add(&tree->sorter, SWI_BYTES_OF(key),
                          (sw_string){(const char *)entry, entry_words(tree) * sizeof *entry},
                          error);
}

/* Writes a page and empties it, and adds its entry to the page above. */
static sw_status close_page(swi_box_tree *tree, swi_bytes *page, swi_bytes *above,
                            sw_error *error) {
    static const uint64_t empty[MOST_WORDS];
    int ndim = tree->ndim;
    size_t words = entry_words(tree);
    uint64_t entry[MOST_WORDS] = {tree->pages.size};
    while (page->size < page_size(tree) && !page->failed)
        swi_add(page, empty, words * sizeof *empty);
    SW_TRY(swi_bytes_check(page, error));
    for (size_t i = 0; i < PAGE_ENTRIES; i++) {
        const uint64_t *start = (const uint64_t *)page->data + i * words + 1;
        swi_box_include(ndim, entry + 1, entry + 1 + ndim, start, start + ndim);
    }
    SW_TRY(sw_spool_add(&tree->pages, page->data, page->size, error));
    page->size = 0;
    swi_add(above, entry, words * sizeof *entry);
    return swi_bytes_check(above, error);
}

static sw_status write_pages(swi_box_tree *tree, swi_bytes *open, sw_error *error) {
    const swi_merge *merge = &tree->sorter.merge;
    unsigned top = 0;
    SW_TRY(swi_sorter_next(&tree->sorter, error));
    while (merge->source) {
        swi_add(&open[0], merge->body.data, merge->body.size);
        for (unsigned level = 0; open[level].size == page_size(tree); level++) {
            SW_TRY(close_page(tree, &open[level], &open[level + 1], error));
            top = (unsigned)swi_max(top, level + 1);
        }
        SW_TRY(swi_sorter_next(&tree->sorter, error));
    }
    for (unsigned level = 0; level <= top; level++)
        SW_TRY(close_page(tree, &open[level], &open[level + 1], error));
    tree->levels = top + 1;
    return SW_OK;
}

sw_status swi_box_tree_finish(swi_box_tree *tree, sw_error *error) {
    swi_bytes open[MOST_LEVELS] = {0};
    sw_status status = write_pages(tree, open, error);
    for (size_t level = 0; level < MOST_LEVELS; level++)
        swi_bytes_free(&open[level]);
    swi_sorter_free(&tree->sorter);
    return status;
}

typedef struct search {
    const swi_box_tree *tree;
    const sw_block_filter *filter;
    swi_box_visitor visit;
    void *context;
    bool stop;
} search;

/* NOLINTNEXTLINE(misc-no-recursion): once for each level */
static sw_status search_page(search *self, uint64_t offset, unsigned level, sw_error *error) {
    const swi_box_tree *tree = self->tree;
    uint64_t page[PAGE_ENTRIES * MOST_WORDS];
    SW_TRY(sw_spool_read(&tree->pages, offset, page, page_size(tree), error));
    for (size_t i = 0; i < PAGE_ENTRIES && !self->stop; i++) {
        const uint64_t *entry = page + i * entry_words(tree);
        sw_block_info box = {.index = *entry, .start = entry + 1, .count = entry + 1 + tree->ndim};
        if (!swi_boxes_meet(tree->ndim, self->filter->start, self->filter->count, box.start,
                            box.count))
            continue;
        if (level > 0)
            SW_TRY(search_page(self, *entry, level - 1, error));
        else if (box.index >= self->filter->first)
            SW_TRY(self->visit(self->context, &box, &self->stop, error));
    }
    return SW_OK;
}

sw_status swi_box_tree_search(const swi_box_tree *tree, const sw_block_filter *filter,
                              swi_box_visitor visit, void *context, sw_error *error) {
    return search_page(&(search){tree, filter, visit, context, false},
                       tree->pages.size - page_size(tree), tree->levels - 1, error);
}

void swi_box_tree_free(swi_box_tree *tree) {
    swi_sorter_free(&tree->sorter);
    sw_spool_free(&tree->pages);
    *tree = (swi_box_tree){.ndim = tree->ndim};
}
