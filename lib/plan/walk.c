/* Walks the blocks of an array that pass a filter.
 *
 * An engine finds the blocks that touch a box quickly only if neighbours were put one after
 * another, if at all. So the reader counts the unwanted blocks that its walks look at, and builds a
 * box tree once they have cost as much as that does. */
#include <stdlib.h>

#include "base/types.h"
#include "plan/box_tree.h"
#include "plan/columns.h"

/* Passing over this many blocks costs about as much as asking the engine for one by its index. */
#define SEEK_COST 128
/* What building a tree costs, in walks over all blocks. */
#define TREE_COST 4
#define MOST_HITS 65536

typedef struct block_memo {
    swi_memo memo;
    uint64_t waste; /* unwanted blocks that walks have looked at */
    swi_box_tree tree;
} block_memo;

typedef struct walk {
    const sw_array *array;
    sw_block_filter filter;
    swi_block_visitor visit;
    void *context;
    bool stop;
    uint64_t waste;
    const uint64_t *hit, *hits_end; /* if a tree has told: the blocks yet to visit */
} walk;

/* If a tree has given hits, this returns when the next hit is far enough ahead to be worth a
 * seek. */
static sw_status visit_blocks(walk *self, void *blocks, sw_error *error) {
    const sw_block_filter *filter = &self->filter;
    const sw_array_info *info = &self->array->info;
    bool counts_waste = filter->start && info->blocks > 2 * SEEK_COST;
    while (!self->stop) {
        const sw_block_info *block;
        swi_field_block room;
        SW_TRY(swi_next_block(self->array, blocks, &room, &block, error));
        self->stop = !block;
        if (!block)
            break;
        if (counts_waste &&
            !swi_boxes_meet(info->ndim, filter->start, filter->count, block->start, block->count)) {
            self->waste++;
            continue;
        }
        SW_TRY(self->visit(self->context, blocks, block, &self->stop, error));
        if (self->hit && (++self->hit == self->hits_end || *self->hit > block->index + SEEK_COST))
            break;
    }
    return SW_OK;
}

static sw_status ask_engine(walk *self, sw_error *error) {
    const sw_reader_ops *ops = self->array->reading->ops;
    void *blocks;
    self->filter.passed_over = &self->waste;
    SW_TRY(ops->blocks_open(self->array->state, &self->filter, &blocks, error));
    sw_status status = visit_blocks(self, blocks, error);
    ops->blocks_close(blocks);
    return status;
}

static void release_memo(swi_memo *memo) {
    swi_box_tree_free(&((block_memo *)memo)->tree);
}

static void give_memo(const sw_array *array, block_memo *memo) {
    swi_memo_give(&array->reading->memos, &memo->memo, swi_spool_weight(&memo->tree.pages));
}

typedef struct building {
    swi_box_tree *tree;
    const uint64_t *shape;
} building;

static sw_status add_to_tree(void *context, void *blocks, const sw_block_info *block, bool *stop,
                             sw_error *error) {
    const building *self = context;
    (void)blocks;
    *stop = false;
    return swi_box_tree_add(self->tree, self->shape, block, error);
}

/* A tree only saves time, so a failure to build one is no error. */
static void note_waste(const sw_array *array, uint64_t waste) {
    const sw_array_info *info = &array->info;
    block_memo *memo = swi_memo_take(&array->reading->memos, info->step, info->name);
    if (!memo && !(memo = swi_memo_new(sizeof *memo, info->step, info->name, release_memo)))
        return;
    memo->waste += waste;
    if (memo->tree.levels == 0 && memo->waste / TREE_COST >= info->blocks) {
        walk all = {array, .visit = add_to_tree, .context = &(building){&memo->tree, info->shape}};
        sw_error ignored;
        memo->waste = 0;
        memo->tree.ndim = info->ndim;
        if (ask_engine(&all, &ignored) != SW_OK ||
            swi_box_tree_finish(&memo->tree, &ignored) != SW_OK)
            swi_box_tree_free(&memo->tree);
    }
    give_memo(array, memo);
}

/* A tree goes by the variable's name, so it is of no use to a field with axes of its own. */
static bool may_have_tree(const sw_array *array, const sw_block_filter *filter) {
    return filter->start && array->info.ndim > 0 && array->info.ndim == array->stored.ndim;
}

static sw_status walk_without_tree(walk *self, sw_error *error) {
    SW_TRY(ask_engine(self, error));
    if (self->waste > 2 * SEEK_COST && may_have_tree(self->array, &self->filter))
        note_waste(self->array, self->waste);
    return SW_OK;
}

/* NULL if the array has no tree, or the filter no use for one. */
static block_memo *take_tree(const sw_array *array, const sw_block_filter *filter) {
    if (array->info.blocks <= 2 * SEEK_COST || !may_have_tree(array, filter))
        return NULL;
    block_memo *memo = swi_memo_take(&array->reading->memos, array->info.step, array->info.name);
    if (!memo || memo->tree.levels > 0)
        return memo;
    give_memo(array, memo);
    return NULL;
}

static sw_status note_hit(void *context, const sw_block_info *block, bool *stop, sw_error *error) {
    swi_bytes *hits = context;
    swi_add_u64(hits, block->index);
    *stop = hits->size == MOST_HITS * sizeof block->index;
    return swi_bytes_check(hits, error);
}

static int compare_hits(const void *a, const void *b) {
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static sw_status walk_hits(walk *self, uint64_t *hits, size_t count, sw_error *error) {
    if (count == 0)
        return SW_OK;
    qsort(hits, count, sizeof *hits, compare_hits);
    self->hits_end = hits + count;
    for (self->hit = hits; self->hit < self->hits_end && !self->stop;) {
        self->filter.first = *self->hit;
        SW_TRY(ask_engine(self, error));
    }
    return SW_OK;
}

sw_status swi_each_block(const sw_array *array, const sw_block_filter *filter,
                         swi_block_visitor visit, void *context, sw_error *error) {
    walk self = {array, *filter, visit, .context = context};
    block_memo *memo = take_tree(array, filter);
    if (!memo)
        return walk_without_tree(&self, error);
    SWI_AUTO(swi_bytes_free) swi_bytes hits = {0};
    sw_status status = swi_box_tree_search(&memo->tree, filter, note_hit, &hits, error);
    size_t count = hits.size / sizeof(uint64_t);
    give_memo(array, memo);
    return status == SW_OK && count < MOST_HITS
               ? walk_hits(&self, (uint64_t *)hits.data, count, error)
               : ask_engine(&self, error);
}

static sw_status show_box(void *context, const sw_block_info *block, bool *stop, sw_error *error) {
    const walk *self = context;
    return self->visit(self->context, NULL, block, stop, error);
}

sw_status swi_each_box(const sw_array *array, const sw_block_filter *filter,
                       swi_block_visitor visit, void *context, sw_error *error) {
    walk self = {array, *filter, visit, .context = context};
    block_memo *memo = take_tree(array, filter);
    if (!memo)
        return walk_without_tree(&self, error);
    sw_status status = swi_box_tree_search(&memo->tree, filter, show_box, &self, error);
    give_memo(array, memo);
    return status;
}
