/* Walks a variable's blocks in rank order. Each shard lists its own as a tree of items; groups that
 * the filter rules out are passed over unread. */
#include <stdlib.h>

#include "base/types.h"
#include "native/read/contents.h"
#include "plan/plan.h"

#define CHECKED_AT_ONCE 256

typedef struct open_group {
    struct open_group *parent;
    swi_parser after; /* the items that follow it in its parent */
    unsigned level;
    uint64_t page_end;
    swi_bytes page;
} open_group;

typedef struct part {
    swi_file_id file;
    swi_parser items;
    open_group *group;
    uint64_t next_rank;
    uint64_t least_offset; /* pages come in file order, so a forged tree cannot repeat one */
} part;

typedef struct blocks {
    swi_cache *cache;
    const swi_description *description;
    const sw_block_filter *filter;
    uint64_t index, row;
    bool moved; /* the first part has given an item since it was put in its place */
    swi_item item;
    sw_block_info info;

    swi_item column; /* of that item, unless its type is plain */
    sw_block_info column_info;
    swi_parser columns; /* the blobs from number `next_column` on */
    size_t next_column;
    const swi_item *payload; /* to be read: the item, or its column */
    int payload_ndim;

    part *first, *end; /* the unfinished parts, by the rank of their next item */
    part parts[];
} blocks;

static void leave_group(part *from) {
    open_group *group = from->group;
    from->group = group->parent;
    from->items = group->after;
    from->least_offset = group->page_end;
    swi_bytes_free(&group->page);
    swi_free(group);
}

static sw_status enter_group(blocks *self, part *into, sw_error *error) {
    swi_ref page = self->item.page;
    if (page.offset < into->least_offset)
        return SWI_MALFORMED(error, "a tree of blocks");
    open_group *group = swi_allocate(sizeof *group);
    if (!group)
        return SW_NO_MEMORY(error);
    *group = (open_group){into->group, into->items, self->item.level, swi_ref_end(page), {0}};
    into->group = group;
    SW_TRY(swi_cache_fetch(self->cache, into->file, page, &group->page, error));
    into->items = swi_parse(swi_bytes_view(&group->page));
    return SW_OK;
}

static uint64_t peek_rank(swi_parser items) {
    swi_parser item = swi_parse(swi_take_blob(&items));
    swi_take_u8(&item);
    return swi_take_varint(&item);
}

/* Moves the first part to its place by the rank of its next item. The ranks of different shards
 * rarely interleave, so this usually moves nothing. */
static void reorder_first(blocks *self) {
    part moved = *self->first;
    while (moved.items.left == 0 && moved.group)
        leave_group(&moved);
    if (moved.items.left == 0) {
        self->first++;
        return;
    }
    moved.next_rank = peek_rank(moved.items);
    part *at = self->first;
    for (; at + 1 < self->end && at[1].next_rank < moved.next_rank; at++)
        at[0] = at[1];
    *at = moved;
}

static int compare_parts(const void *a, const void *b) {
    uint64_t left = ((const part *)a)->next_rank;
    uint64_t right = ((const part *)b)->next_rank;
    return (left > right) - (left < right);
}

sw_status swi_blocks_open(void *array, const sw_block_filter *filter, void **result,
                          sw_error *error) {
    const swi_variable *variable = &((swi_array *)array)->variable;
    swi_cache *cache;
    SW_TRY(swi_cache_take(((swi_array *)array)->dataset, &cache, error));
    swi_bytes_reset(&cache->walk);
    if (!swi_bytes_reserve(&cache->walk, sizeof(blocks) + variable->part_count * sizeof(part))) {
        swi_cache_give(&cache);
        return SW_NO_MEMORY(error);
    }
    blocks *self = (blocks *)cache->walk.data;
    cache->for_step = ((swi_array *)array)->step;
    self->cache = cache;
    self->description = &variable->description;
    self->filter = filter;
    self->index = self->row = 0;
    self->moved = false;
    self->first = self->end = self->parts;
    for (swi_parser parts = swi_parse(variable->parts); parts.left > 0; self->end++) {
        swi_part stored = swi_take_part(&parts);
        *self->end =
            (part){.file = swi_id(SWI_SHARD, stored.shard), .items = swi_parse(stored.items)};
        self->end->next_rank = peek_rank(self->end->items);
    }
    if (variable->part_count > 1)
        qsort(self->parts, variable->part_count, sizeof(part), compare_parts);
    *result = self;
    return SW_OK;
}

static bool is_wanted(const blocks *self) {
    const sw_block_filter *filter = self->filter;
    const swi_item *item = &self->item;
    return self->index + item->blocks > filter->first &&
           (!filter->values || swi_ranges_meet(filter->values, &item->range)) &&
           (!filter->start || swi_boxes_meet(self->description->ndim, filter->start, filter->count,
                                             item->start, item->count));
}

/* A group can be skipped whole only if no other shard has a block that comes between its blocks. */
static bool is_unbroken(const blocks *self) {
    return self->first + 1 == self->end || self->item.last_rank < self->first[1].next_rank;
}

static sw_block_info describe(uint64_t index, int rank, const swi_item *item) {
    return (sw_block_info){index,
                           rank,
                           item->start,
                           item->count,
                           item->range,
                           item->grid.raw_size,
                           item->stored_size,
                           item->loss.error,
                           item->loss.jpeg,
                           item->grid.tile};
}

sw_status swi_blocks_next(void *state, const sw_block_info **block, sw_error *error) {
    blocks *self = state;
    const swi_item *item = &self->item;
    for (*block = NULL; !*block;) {
        if (self->moved)
            reorder_first(self);
        self->moved = self->first < self->end;
        if (!self->moved)
            return SW_OK;
        part *from = self->first;
        swi_take_item(&from->items, self->description, &self->item);
        if (from->items.failed || (from->group && item->level >= from->group->level))
            return SWI_MALFORMED(error, "a list of blocks");
        if (self->description->layout == SW_JOINED) {
            self->item.start[0] = self->row;
            if (item->count[0] > self->description->shape[0] - self->row)
                return SWI_MALFORMED(error, "a list of blocks");
        }
        bool wanted = is_wanted(self);
        if (item->level > 0 && (wanted || !is_unbroken(self))) {
            SW_TRY(enter_group(self, from, error));
            continue;
        }
        if (wanted && !swi_parse_grid(self->description, &self->item))
            return SWI_MALFORMED(error, "a list of blocks");
        if (wanted) {
            self->info = describe(self->index, (int)item->first_rank, item);
            self->payload = item;
            self->payload_ndim = self->description->ndim;
            self->next_column = SIZE_MAX;
            *block = &self->info;
        } else if (item->level == 0 && self->filter->passed_over) {
            ++*self->filter->passed_over;
        }
        self->index += item->blocks;
        self->row += self->description->layout == SW_JOINED ? item->count[0] : 0;
    }
    return SW_OK;
}

sw_status swi_blocks_column(void *state, size_t index, const sw_block_info **column,
                            sw_error *error) {
    blocks *self = state;
    if (index < self->next_column) {
        self->columns = swi_parse(self->item.stored_as);
        self->next_column = 0;
    }
    sw_string bytes;
    do
        bytes = swi_take_blob(&self->columns);
    while (self->next_column++ < index);
    if (!swi_parse_column(self->description, &self->item, index, bytes, &self->column))
        return SWI_MALFORMED(error, "a list of blocks");
    self->payload = &self->column;
    self->payload_ndim =
        self->description->ndim + sw_parts_of(self->description->type)->columns[index].ndim;
    self->column_info = describe(self->info.index, self->info.rank, &self->column);
    *column = &self->column_info;
    return SW_OK;
}

static swi_stored_block last_block(const blocks *self) {
    return (swi_stored_block){self->payload->grid, self->first->file, self->item.base,
                              self->cache->for_step, self->cache->dataset->seed};
}

uint64_t swi_blocks_stored_size(const void *state) {
    return ((const blocks *)state)->item.stored_size;
}

swi_payload swi_blocks_payload(void *state) {
    blocks *self = state;
    return (swi_payload){self->payload, last_block(self), &self->cache->chunks};
}

sw_status swi_blocks_read(void *state, const sw_region *region, sw_error *error) {
    blocks *self = state;
    swi_chunk_reader *reader = &self->cache->chunks;
    swi_stored_block block = last_block(self);
    int ndim = self->payload_ndim;
    const uint64_t *count = self->payload->count;
    if (swi_is_text(block.grid.type))
        return swi_read_strings(self->cache, &block, ndim, self->payload, region, error);
    if (region->plan)
        return swi_plan_region(region->plan, reader, &block, ndim, count, region, error);
    sw_plan plan;
    swi_plan_init(&plan, 1);
    sw_status status = swi_plan_region(&plan, reader, &block, ndim, count, region, error);
    return swi_plan_finish(&plan, reader, status, error);
}

static sw_status verify_payload(blocks *self, bool decodes, sw_error *error) {
    swi_chunk_reader *reader = &self->cache->chunks;
    swi_stored_block block = last_block(self);
    swi_extent_cursor extents = {0};
    swi_request requests[CHECKED_AT_ONCE];
    for (swi_chunk_range chunks = {0}; chunks.end < block.grid.end;) {
        swi_batch batch = {requests, .skips_decoding = !decodes};
        while (chunks.end < block.grid.end && batch.count < CHECKED_AT_ONCE) {
            chunks = swi_chunks_between(&block, &extents, chunks.end, block.grid.end);
            requests[batch.count++] = (swi_request){.block = &block, .chunks = chunks};
        }
        SW_TRY(swi_execute(&batch, reader, self->cache->dataset->in_flight,
                           &(const swi_request *){NULL}, error));
    }
    return SW_OK;
}

sw_status swi_blocks_verify(void *state, sw_error *error) {
    return swi_blocks_check(state, true, error);
}

sw_status swi_blocks_check(void *state, bool decodes, sw_error *error) {
    blocks *self = state;
    const sw_parts *parts = sw_parts_of(self->description->type);
    for (size_t i = 0; i < parts->column_count; i++) {
        if (!parts->plain)
            SW_TRY(swi_blocks_column(self, i, &(const sw_block_info *){NULL}, error));
        SW_TRY(verify_payload(self, decodes, error));
    }
    return SW_OK;
}

sw_status swi_blocks_jpeg(void *state, uint64_t chunk, sw_string *file, sw_error *error) {
    blocks *self = state;
    swi_chunk_reader *reader = &self->cache->chunks;
    swi_stored_block block = last_block(self);
    swi_chunk_range chunks = swi_chunks_between(&block, &(swi_extent_cursor){0}, chunk, chunk + 1);
    SW_TRY(swi_fetch_chunk(reader, &block, &chunks, error));
    *file = swi_bytes_view(&reader->stored);
    return SW_OK;
}

void swi_blocks_close(void *state) {
    blocks *self = state;
    for (part *at = self->first; at < self->end; at++)
        while (at->group)
            leave_group(at);
    swi_cache_give(&self->cache);
}
