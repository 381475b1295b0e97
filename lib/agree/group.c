/* An aggregator's share in a round: it merges its group's records by name, checks them against each
 * other, and makes one summary for each name. */
#include "agree/agreement.h"
#include "base/description.h"

#define BATCH_SIZE (32 * SWI_KIB)

static sw_status end_report(swi_group *self, sw_error *error) {
    swi_rank_report *report = &self->report;
    SW_TRY(swi_report_end(report, error));
    SW_TRY(swi_agree_on_whole(&self->builder, report->whole, error));
    return swi_agree_on_update(&self->builder, &report->update, error);
}

static sw_status take_update(swi_group *self, const swi_record_head *head, sw_string body,
                             sw_error *error) {
    sw_status status = swi_report_update(&self->report, head, body, error);
    return status == SW_E_MISMATCH ? swi_blame(&self->builder, self->report.rank, error) : status;
}

static sw_status take_block(swi_group *self, const swi_record_head *head, sw_string body,
                            sw_error *error) {
    const sw_agreement *agreement = self->agreement;
    swi_summary *summary = &self->builder.summary;
    uint64_t rank = self->report.rank;
    bool first = summary->description.size == 0 || head->whole;
    swi_parser parser = swi_parse(body);
    sw_string description = swi_take(&parser, head->description_size);
    SW_TRY(swi_agree_on_description(&self->builder, description, rank, rank, error));
    swi_report_block(&self->report, head);
    if (swi_is_joined(description))
        swi_add_rows(summary, head->rows);
    if (!agreement->participant->add_block)
        return SW_OK;
    swi_block_record block = {swi_take_rest(&parser), .offset = head->offset};
    if (head->is_inline)
        block.offset += self->inline_offsets[self->merge.source->tag];
    return agreement->participant->add_block(agreement->self, description, rank, first, &block,
                                             error);
}

static uint64_t rank_of(const swi_group *self, const swi_source *source) {
    const swi_gather *members = &self->agreement->to_aggregator;
    return (uint64_t)(source->tag ? members->streams[source->tag].head.rank : members->world_rank);
}

/* The records of a name come by rank, and those of a rank in the order in which it made them. */
static sw_status take_records(swi_group *self, sw_error *error) {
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
                                             : take_update(self, &head, rest, error));
        SW_TRY(swi_merge_next(merge, error));
    } while (merge->source && swi_equal(merge->key, self->builder.summary.name));
    return end_report(self, error);
}

static sw_status summarise_name(swi_group *self, sw_error *error) {
    const sw_agreement *agreement = self->agreement;
    swi_summary *summary = &self->builder.summary;
    SW_TRY(swi_start_summary(&self->builder, self->merge.key, error));
    SW_TRY(take_records(self, error));
    if (summary->description.size > 0 && agreement->participant->end_blocks)
        SW_TRY(agreement->participant->end_blocks(agreement->self, summary->description,
                                                  &summary->blocks, error));
    swi_bytes_reset(&self->body);
    swi_add_summary(&self->body, summary);
    SW_TRY(swi_bytes_check(&self->body, error));
    swi_add_record(&self->batch, summary->name, swi_bytes_view(&self->body));
    return swi_bytes_check(&self->batch, error);
}

static sw_status summarise_batch(swi_source *source, sw_error *error) {
    swi_group *self = (swi_group *)source;
    if (swi_group_is_summarised(self))
        return SW_OK;
    swi_bytes_reset(&self->batch);
    while (!swi_group_is_summarised(self) && self->batch.size < BATCH_SIZE)
        SW_TRY(summarise_name(self, error));
    source->window = swi_bytes_view(&self->batch);
    return SW_OK;
}

static sw_status add_inline(swi_group *self, uint64_t member, sw_string inline_data,
                            sw_error *error) {
    const sw_agreement *agreement = self->agreement;
    if (!agreement->participant->add_inline)
        return SW_OK;
    return agreement->participant->add_inline(agreement->self, inline_data,
                                              &self->inline_offsets[member], error);
}

/* A member's stream starts with the size and the bytes of its inline data. */
static sw_status take_member(swi_group *self, swi_source *stream, sw_error *error) {
    size_t size;
    SW_TRY(swi_source_read(stream, &size, sizeof size, error));
    SW_TRY(swi_bytes_resize(&self->body, size, error));
    SW_TRY(swi_source_read(stream, self->body.data, size, error));
    SW_TRY(add_inline(self, stream->tag, swi_bytes_view(&self->body), error));
    return swi_merge_add(&self->merge, stream, error);
}

sw_status swi_group_start(swi_group *group, sw_string inline_data, bool with_records,
                          sw_error *error) {
    swi_gather *members = &group->agreement->to_aggregator;
    group->summaries.window.size = 0;
    SW_TRY(add_inline(group, 0, inline_data, error));
    if (with_records)
        SW_TRY(swi_sorter_drain(&group->agreement->records, &group->merge, error));
    for (int member = 1; member < members->comm->size; member++)
        SW_TRY(take_member(group, &members->streams[member].source, error));
    return swi_merge_next(&group->merge, error);
}

sw_status swi_group_new(sw_agreement *agreement, swi_group **group, sw_error *error) {
    size_t members = (size_t)agreement->topology.members->size;
    *group = swi_allocate_zeroed(1, sizeof **group + members * sizeof(uint64_t));
    if (!*group)
        return SW_NO_MEMORY(error);
    (*group)->summaries.refill = summarise_batch;
    (*group)->agreement = agreement;
    (*group)->builder.rejected_attribute = &agreement->vote.rejected_attribute;
    return SW_OK;
}

void swi_group_trim(swi_group *group) {
    swi_merge_clear(&group->merge);
    swi_clear_summary(&group->builder, swi_bytes_reset);
    swi_report_clear(&group->report, swi_bytes_reset);
    swi_bytes_reset(&group->body);
    swi_bytes_reset(&group->batch);
}

void swi_group_free(swi_group *group) {
    if (!group)
        return;
    swi_merge_free(&group->merge);
    swi_clear_summary(&group->builder, swi_bytes_free);
    swi_report_clear(&group->report, swi_bytes_free);
    swi_bytes_free(&group->summaries.key_copy);
    swi_bytes_free(&group->body);
    swi_bytes_free(&group->batch);
    swi_free(group);
}
