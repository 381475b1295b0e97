#include "native/write/aggregator.h"

#define BATCH_SIZE (32 * SWI_KIB)
#define SMALL_COMMIT (64 * SWI_KIB)
#define SMALL_COMMITS_TO_PRIME 16

static sw_status end_report(swi_aggregator *self, sw_error *error) {
    swi_rank_report *report = &self->report;
    SW_TRY(swi_report_end(report, error));
    SW_TRY(swi_agree_on_whole(&self->agreement, report->whole, error));
    return swi_agree_on_news(&self->agreement, &report->news, error);
}

static sw_status take_news(swi_aggregator *self, const swi_record_head *head, sw_string body,
                           sw_error *error) {
    sw_status status = swi_report_news(&self->report, head, body, error);
    return status == SW_E_MISMATCH ? swi_blame(&self->agreement, self->report.rank, error) : status;
}

static sw_status take_block(swi_aggregator *self, const swi_record_head *head, sw_string body,
                            sw_error *error) {
    swi_rank_report *report = &self->report;
    swi_parser parser = swi_parse(body);
    sw_string description = swi_take_blob(&parser);
    SW_TRY(
        swi_agree_on_description(&self->agreement, description, report->rank, report->rank, error));
    swi_report_block(report, head);
    if (head->whole)
        swi_item_tree_clear(&self->tree);
    uint64_t base = head->base + (head->buffered ? self->bases[self->merge.source->tag] : 0);
    return swi_item_tree_add(&self->tree, description, report->rank, base, swi_take_rest(&parser),
                             error);
}

static uint64_t rank_of(const swi_aggregator *self, const swi_source *source) {
    const swi_channel *members = self->members;
    return (uint64_t)(source->tag ? members->streams[source->tag].head.rank : members->world_rank);
}

/* The records of a name come by rank, and those of a rank in the order in which it made them. */
static sw_status take_records(swi_aggregator *self, sw_error *error) {
    swi_merge *merge = &self->merge;
    swi_report_start(&self->report, rank_of(self, merge->source));
    do {
        uint64_t rank = rank_of(self, merge->source);
        if (rank != self->report.rank) {
            SW_TRY(end_report(self, error));
            swi_report_start(&self->report, rank);
        }
        swi_record_head head;
        memcpy(&head, merge->body.data, sizeof head);
        sw_string rest = {merge->body.data + sizeof head, merge->body.size - sizeof head};
        SW_TRY(head.kind == SWI_BLOCK_RECORD ? take_block(self, &head, rest, error)
                                             : take_news(self, &head, rest, error));
        SW_TRY(swi_merge_next(merge, error));
    } while (merge->source && swi_equal(merge->key, self->agreement.summary.name));
    return end_report(self, error);
}

static sw_status summarise_name(swi_aggregator *self, sw_error *error) {
    swi_summary *summary = &self->agreement.summary;
    swi_item_tree_clear(&self->tree);
    SW_TRY(swi_agreement_start(&self->agreement, self->merge.key, error));
    SW_TRY(take_records(self, error));
    SW_TRY(swi_item_tree_finish(&self->tree, summary->description, &summary->items, error));
    swi_bytes_reset(&self->body);
    swi_add_summary(&self->body, summary);
    SW_TRY(swi_bytes_check(&self->body, error));
    swi_add_record(&self->batch, summary->name, swi_bytes_view(&self->body));
    return swi_bytes_check(&self->batch, error);
}

static void prime_for_small_steps(swi_aggregator *self) {
    uint64_t end = self->tail.offset;
    self->small_commits = end - self->last_end < SMALL_COMMIT ? self->small_commits + 1 : 0;
    self->last_end = end;
    if (self->small_commits >= SMALL_COMMITS_TO_PRIME)
        swi_segmented_prime(&self->stage->outlet.shard, end);
}

static sw_status finish_shard(swi_aggregator *self, sw_error *error) {
    swi_outlet *outlet = &self->stage->outlet;
    swi_segmented *shard = &outlet->shard;
    bool closing = self->plan.call == SW_CALL_CLOSE;
    self->finished = true;
    if (self->plan.commits)
        SW_TRY(swi_appender_flush(&self->tail, error));
    *outlet->shard_end = swi_appender_end(&self->tail);
    if (!shard->open)
        return SW_OK;
    /* Only to give back the space that was allocated ahead. */
    if (closing)
        (void)swi_segmented_truncate(shard, self->tail.offset, self->tail.offset, &(sw_error){0});
    else if (self->plan.commits)
        prime_for_small_steps(self);
    if (self->plan.durable)
        SW_TRY(swi_segmented_sync(shard, self->tail.offset, error));
    sw_status status = closing ? swi_segmented_finish(shard, error) : SW_OK;
    self->members->tidings->broken |= status != SW_OK;
    return status;
}

static sw_status refill(swi_source *source, sw_error *error) {
    swi_aggregator *self = (swi_aggregator *)source;
    if (self->finished)
        return SW_OK;
    swi_bytes_reset(&self->batch);
    while (self->merge.source && self->batch.size < BATCH_SIZE)
        SW_TRY(summarise_name(self, error));
    source->window = swi_bytes_view(&self->batch);
    return self->merge.source ? SW_OK : finish_shard(self, error);
}

sw_status swi_aggregator_init(swi_aggregator *self, swi_stage *stage, swi_channel *members,
                              sw_error *error) {
    self->summaries.refill = refill;
    self->stage = stage;
    self->members = members;
    self->tail = (swi_appender){.file = &stage->outlet.shard, .seed = stage->encoder.seed};
    self->tree.out = &self->tail;
    self->agreement.rejected_attribute = &members->tidings->rejected_attribute;
    self->bases = swi_allocate_zeroed((size_t)members->comm->size, sizeof *self->bases);
    return self->bases ? SW_OK : SW_NO_MEMORY(error);
}

/* A member's stream starts with the size and the bytes of its buffer. */
static sw_status take_member(swi_aggregator *self, swi_source *stream, sw_error *error) {
    uint64_t size;
    self->bases[stream->tag] = swi_appender_end(&self->tail);
    SW_TRY(swi_source_read(stream, &size, sizeof size, error));
    SW_TRY(swi_bytes_allot(&self->body, size, error));
    SW_TRY(swi_source_read(stream, self->body.data, size, error));
    SW_TRY(swi_append(&self->tail, swi_bytes_view(&self->body), NULL, error));
    return swi_merge_add(&self->merge, stream, error);
}

sw_status swi_aggregator_start(swi_aggregator *self, sw_error *error) {
    self->finished = false;
    self->summaries.window.size = 0;
    swi_merge_clear(&self->merge);
    self->bases[0] = *self->stage->outlet.shard_end;
    /* The tail may hold waiting steps, and some rank has written past them. */
    if (self->bases[0] != swi_appender_end(&self->tail))
        SW_TRY(swi_appender_flush(&self->tail, error));
    swi_appender_restart(&self->tail, self->bases[0]);
    if (self->plan.takes_stage) {
        SW_TRY(swi_append(&self->tail, swi_outlet_pending(&self->stage->outlet), NULL, error));
        SW_TRY(swi_sorter_drain(&self->stage->records, &self->merge, 0, error));
    }
    for (int rank = 1; rank < self->members->comm->size; rank++)
        SW_TRY(take_member(self, &self->members->streams[rank].source, error));
    return swi_merge_next(&self->merge, error);
}

void swi_aggregator_shed(swi_aggregator *self) {
    swi_merge_clear(&self->merge);
    swi_agreement_shed(&self->agreement);
    swi_report_shed(&self->report);
    swi_bytes_reset(&self->body);
    swi_bytes_reset(&self->batch);
}

void swi_aggregator_free(swi_aggregator *self) {
    swi_free(self->bases);
    swi_merge_free(&self->merge);
    swi_item_tree_free(&self->tree);
    swi_agreement_free(&self->agreement);
    swi_bytes_free(&self->summaries.key_copy);
    swi_bytes_free(&self->tail.buffer);
    swi_report_free(&self->report);
    swi_bytes_free(&self->body);
    swi_bytes_free(&self->batch);
}
