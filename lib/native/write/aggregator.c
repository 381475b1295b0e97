#include "native/write/aggregator.h"

#define PAGE_SIZE 4000
/* What rank 0 gets from a shard for a variable: a few items, or one of any ordinary size. */
#define SHORT_LIST 192
#define SHORT_ITEM 1024

/* After so many commits in a row of under that size, the storage is told to expect more. */
#define SMALL_COMMITS 16
#define SMALL_COMMIT (64 * SWI_KIB)

/* A segment is left early once it holds this share of the kept steps, and no fewer than so many
 * bytes. Each new segment costs a sync, so small steps wait longer. */
#define SEGMENTS_KEPT 8
#define LEAST_SEGMENT (256 * SWI_KIB)
#define LEAST_SEGMENT_OF_SMALL_STEPS (8 * SWI_MIB)

/* A sync or a close promises that the committed data is safe, so it checks that the shard is still
 * in place. */
static sw_status check_shard(swi_aggregator *self, swi_commit_plan plan, sw_error *error) {
    const swi_segmented *file = self->tail.file;
    bool closing = plan.call == SW_CALL_CLOSE;
    if (!file->open || !(closing || plan.durable))
        return SW_OK;
    sw_status status = swi_segmented_check(file, swi_min(self->accepted_end, self->tail.offset),
                                           closing && file->bulk->retain_steps == 0, error);
    self->shard->broken |= status != SW_OK;
    return status;
}

sw_status swi_aggregator_begin(swi_aggregator *self, swi_commit_plan plan, sw_error *error) {
    SW_TRY(check_shard(self, plan, error));
    uint64_t end = *self->shard->end;
    /* The tail may hold steps that wait for their commit, and some rank has written past them. */
    if (end != swi_appender_end(&self->tail))
        SW_TRY(swi_appender_flush(&self->tail, error));
    swi_appender_restart(&self->tail, end);
    return SW_OK;
}

sw_status swi_aggregator_add_inline(swi_aggregator *self, sw_string data, uint64_t *offset,
                                    sw_error *error) {
    swi_appender *tail = &self->tail;
    if (data.size > 0 && swi_aggregator_will_leap(self)) {
        SW_TRY(swi_appender_flush(tail, error));
        swi_appender_restart(tail, swi_next_offset(self->shard, tail->offset));
    }
    *offset = swi_appender_end(tail);
    return swi_append(tail, data, NULL, error);
}

void swi_aggregator_plan_leap(swi_aggregator *self, uint64_t step_size) {
    const swi_segmented *file = self->tail.file;
    uint64_t retained = file->bulk->retain_steps, end = *self->shard->end;
    if (retained == 0)
        return;
    uint64_t filled = end % file->segment_size;
    uint64_t least = step_size < SMALL_COMMIT ? LEAST_SEGMENT_OF_SMALL_STEPS : LEAST_SEGMENT;
    bool is_full =
        filled >= least && (double)filled >= (double)step_size * (double)retained / SEGMENTS_KEPT;
    /* The first step often has the mesh, which would keep a checkpoint beside it for good. */
    if (is_full || (self->accepted_end == 0 && filled > 0))
        *self->shard->leap_from = end;
}

static sw_status close_page(swi_aggregator *self, unsigned level, sw_string described,
                            sw_error *error) {
    swi_description description;
    swi_item group;
    sw_string page = swi_bytes_view(&self->levels[level]);
    SW_TRY(swi_parse_description(described, &description, error));
    if (level == SWI_MAX_ITEM_LEVEL || !swi_summarise_items(page, &description, &group))
        return SWI_MALFORMED(error, "a rank's list of blocks");
    SW_TRY(swi_append(&self->tail, page, &group.page, error));
    swi_bytes_clear(&self->levels[level]);
    if (level == self->height) {
        self->height++;
        self->top_count = 0;
    }
    self->top_count += level + 1 == self->height;
    swi_add_group(&self->levels[level + 1], &description, &group);
    return swi_bytes_check(&self->levels[level + 1], error);
}

/* A page is written as soon as it is full, and so before anything that follows it in the list. */
sw_status swi_aggregator_add_block(swi_aggregator *self, sw_string description, uint64_t rank,
                                   bool first, const swi_block_record *block, sw_error *error) {
    if (first) {
        for (unsigned level = 0; level <= self->height; level++)
            swi_bytes_clear(&self->levels[level]);
        self->top_count = self->height = 0;
    }
    swi_add_block(&self->levels[0], rank, block->offset, block->details);
    SW_TRY(swi_bytes_check(&self->levels[0], error));
    self->top_count += self->height == 0;
    for (unsigned level = 0; self->levels[level].size >= PAGE_SIZE; level++)
        SW_TRY(close_page(self, level, description, error));
    return SW_OK;
}

sw_status swi_aggregator_end_blocks(swi_aggregator *self, sw_string description, sw_string *items,
                                    sw_error *error) {
    for (unsigned level = 0; level < self->height; level++)
        if (self->levels[level].size > 0)
            SW_TRY(close_page(self, level, description, error));
    if (self->levels[self->height].size > (self->top_count == 1 ? SHORT_ITEM : SHORT_LIST))
        SW_TRY(close_page(self, self->height, description, error));
    *items = swi_bytes_view(&self->levels[self->height]);
    return SW_OK;
}

static void note_commit(swi_aggregator *self) {
    uint64_t end = self->tail.offset;
    self->small_commits = end - self->last_end < SMALL_COMMIT ? self->small_commits + 1 : 0;
    self->last_end = end;
    if (self->small_commits >= SMALL_COMMITS)
        swi_segmented_will_trickle(self->tail.file, end);
}

sw_status swi_aggregator_write(swi_aggregator *self, swi_commit_plan plan, uint64_t *end,
                               sw_error *error) {
    swi_segmented *file = self->tail.file;
    bool closing = plan.call == SW_CALL_CLOSE;
    if (plan.commits)
        SW_TRY(swi_appender_flush(&self->tail, error));
    *self->shard->end = *end = swi_appender_end(&self->tail);
    /* A close that failed on another rank is being tried again. */
    if (!file->open)
        return SW_OK;
    if (plan.call == SW_CALL_END_STEP && plan.commits && *end > self->accepted_end)
        swi_aggregator_plan_leap(self, *end - swi_next_offset(self->shard, self->accepted_end));
    /* Only to give back the space that was allocated ahead. */
    if (closing || (swi_aggregator_will_leap(self) && *end > self->accepted_end))
        (void)swi_segmented_truncate(file, self->tail.offset, self->tail.offset, &(sw_error){0});
    else if (plan.commits && !swi_aggregator_will_leap(self))
        note_commit(self);
    if (plan.durable)
        SW_TRY(swi_segmented_sync(file, self->tail.offset, error));
    sw_status status = closing ? swi_segmented_finish(file, error) : SW_OK;
    self->shard->broken |= status != SW_OK;
    return status;
}

void swi_aggregator_accept(swi_aggregator *self) {
    self->accepted_end = swi_appender_end(&self->tail);
}

void swi_aggregator_roll_back(swi_aggregator *self) {
    swi_appender *tail = &self->tail;
    uint64_t end = swi_max(*self->shard->end, swi_appender_end(tail));
    *self->shard->end = self->accepted_end;
    *self->shard->leap_from = SWI_NO_LEAP;
    swi_appender_restart(tail, self->accepted_end);
    if (tail->file->open)
        (void)swi_segmented_truncate(tail->file, tail->offset, end, &(sw_error){0});
}

void swi_aggregator_free(swi_aggregator *self) {
    swi_bytes_free(&self->tail.buffer);
    for (unsigned level = 0; level <= SWI_MAX_ITEM_LEVEL; level++)
        swi_bytes_free(&self->levels[level]);
}
