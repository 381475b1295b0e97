#include "native/write/stage.h"

#include <inttypes.h>

#include "native/format/attribute_set.h"

/* From this size on, a write of its own costs a block less than a copy into the buffer. */
#define LARGE_BLOCK (128 * SWI_KIB)
/* What `hold` reckons for the record of a put, beyond its name. */
#define RECORD_ESTIMATE 128

sw_status swi_stage_flush(swi_stage *stage, sw_error *error) {
    uint64_t offset;
    SW_TRY(swi_outlet_flush(&stage->outlet, &offset, error));
    for (; stage->first_buffered < swi_sorter_count(&stage->records); stage->first_buffered++) {
        char *body = swi_sorter_body(&stage->records, stage->first_buffered);
        swi_record_head head;
        memcpy(&head, body, sizeof head);
        head.base += head.buffered ? offset : 0;
        head.buffered = false;
        memcpy(body, &head, sizeof head);
    }
    stage->charged = 0;
    return SW_OK;
}

static void note_extent(swi_stage *stage, uint64_t offset, const swi_extent *extent) {
    swi_add_ref(&stage->extents,
                (swi_ref){offset, extent->chunks.size + extent->table.size, extent->checksum});
}

static sw_status buffer_extent(swi_stage *stage, swi_extent *extent, sw_error *error) {
    const swi_encoder *encoder = &stage->encoder;
    swi_bytes *buffer = &stage->outlet.buffer;
    uint64_t most =
        swi_min(encoder->storage.raw_size - encoder->done, (size_t)1 << SWI_EXTENT_SHIFT);
    SW_TRY(swi_outlet_make_room(&stage->outlet, most + sizeof encoder->table, error));
    SW_TRY(swi_encode_extent(&stage->encoder, buffer, extent, error));
    swi_add(buffer, extent->table.data, extent->table.size);
    return SW_OK;
}

static sw_status buffer_block(swi_stage *stage, swi_record_head *head, sw_error *error) {
    head->buffered = true;
    head->base = swi_outlet_pending(&stage->outlet).size;
    while (!swi_encoder_finished(&stage->encoder)) {
        swi_extent extent;
        uint64_t offset = swi_outlet_pending(&stage->outlet).size - head->base;
        SW_TRY(buffer_extent(stage, &extent, error));
        stage->charged += extent.chunks.size;
        note_extent(stage, offset, &extent);
    }
    return SW_OK;
}

/* Straight from the caller's memory if possible, and otherwise through the emptied buffer. */
static sw_status stream_block(swi_stage *stage, swi_record_head *head, sw_error *error) {
    swi_encoder *encoder = &stage->encoder;
    swi_outlet *outlet = &stage->outlet;
    bool uncopied = swi_encoder_is_verbatim(encoder) && !outlet->pump;
    if (!uncopied)
        SW_TRY(swi_stage_flush(stage, error));
    else if (swi_goes_direct(&outlet->shard.file, encoder->storage.raw_size))
        encoder->storage.extent_shift = SWI_DIRECT_EXTENT_SHIFT;
    for (bool first = true; !swi_encoder_finished(encoder); first = false) {
        swi_extent extent;
        uint64_t offset;
        SW_TRY(uncopied ? swi_encode_extent(encoder, NULL, &extent, error)
                        : buffer_extent(stage, &extent, error));
        SW_TRY(uncopied ? swi_outlet_write(outlet, extent.chunks, extent.table, &offset, error)
                        : swi_outlet_flush(outlet, &offset, error));
        if (first)
            head->base = offset;
        note_extent(stage, offset - head->base, &extent);
    }
    return SW_OK;
}

static sw_status check_fits(const swi_stage *stage, const sw_engine_put *put, sw_error *error) {
    uint64_t size = stage->encoder.storage.raw_size;
    uint64_t records = swi_sorter_size(&stage->records) + put->name.size + RECORD_ESTIMATE;
    uint64_t used = stage->charged + (swi_max(records, SWI_SORTER_BUDGET) - SWI_SORTER_BUDGET);
    if (used + size <= stage->outlet.buffer_size)
        return SW_OK;
    return SW_FAIL(error, SW_E_FULL,
                   "a put of %" PRIu64 " bytes does not fit: the step already takes %" PRIu64
                   " of the %" PRIu64 " bytes of buffer_size. Raise buffer_size, or use the flush "
                   "engine, which writes a step out as it goes",
                   size, used, stage->outlet.buffer_size);
}

static sw_status place_block(swi_stage *stage, const sw_engine_put *put, swi_record_head *head,
                             sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_BUFFERS);
    uint64_t size = stage->encoder.storage.raw_size;
    if (stage->policy == SW_STORE_HOLD)
        SW_TRY(check_fits(stage, put, error));
    else if (stage->policy == SW_STORE_CHECK || size >= LARGE_BLOCK ||
             size > stage->outlet.buffer_size)
        return stream_block(stage, head, error);
    else if (swi_outlet_pending(&stage->outlet).size + size > stage->outlet.buffer_size)
        SW_TRY(swi_stage_flush(stage, error));
    return buffer_block(stage, head, error);
}

/* Held records count against the buffer, so they need the memory that earlier steps' data took. */
static sw_status yield_to_records(swi_stage *stage, sw_error *error) {
    uint64_t taken = swi_sorter_size(&stage->records) + stage->outlet.buffer.capacity;
    if (stage->shrunk || taken <= stage->outlet.buffer_size + SWI_SORTER_BUDGET)
        return SW_OK;
    stage->shrunk = true;
    return swi_outlet_shrink(&stage->outlet, error);
}

static sw_status add_record(swi_stage *stage, sw_string name, const swi_record_head *head,
                            sw_error *error) {
    SW_TRY(swi_bytes_check(&stage->body, error));
    SW_TRY(swi_sorter_add(&stage->records, name, (sw_string){(const char *)head, sizeof *head},
                          swi_bytes_view(&stage->body), error));
    if (swi_sorter_size(&stage->records) <= SWI_SORTER_BUDGET)
        return SW_OK;
    if (stage->policy == SW_STORE_HOLD)
        return yield_to_records(stage, error);
    /* A spilled record cannot be told later where its data went. */
    SW_TRY(swi_stage_flush(stage, error));
    stage->first_buffered = 0;
    return swi_sorter_spill(&stage->records, error);
}

sw_status swi_stage_put(swi_stage *stage, const sw_engine_put *put, sw_error *error) {
    swi_encoder *encoder = &stage->encoder;
    swi_record_head head = {.kind = SWI_BLOCK_RECORD, .whole = put->whole, .ends = put->ends};
    uint64_t *rows = NULL;
    if (put->layout == SW_JOINED)
        SW_TRY(swi_joins_prepare(&stage->joins, put->name, &rows, error));
    swi_bytes_clear(&stage->extents);
    SW_TRY(swi_encoder_start(encoder, put, stage->policy != SW_STORE_CHECK, error));
    SW_TRY(place_block(stage, put, &head, error));
    if (rows)
        *rows += put->view->count[0];
    head.digest = encoder->digest;
    encoder->storage.extents = swi_bytes_view(&stage->extents);

    swi_bytes_clear(&stage->description);
    swi_add_description(&stage->description, put);
    swi_bytes_clear(&stage->body);
    swi_add_blob(&stage->body, swi_bytes_view(&stage->description));
    swi_add_block_details(&stage->body, put, &encoder->range, &encoder->storage);
    stage->body.failed |= stage->extents.failed || stage->description.failed;
    return add_record(stage, put->name, &head, error);
}

sw_status swi_stage_attributes(swi_stage *stage, const sw_engine_attributes *news,
                               sw_error *error) {
    swi_record_head head = {.since = news->since,
                            .kind = SWI_ATTRIBUTE_RECORD,
                            .state = (uint8_t)news->state,
                            .known = news->known,
                            .of_dataset = news->owner.size == 0};
    swi_bytes_clear(&stage->body);
    swi_add_blob(&stage->body, news->released);
    for (size_t i = 0; i < news->count; i++)
        swi_add_attribute(&stage->body, news->changes[i]);
    sw_status status = add_record(stage, news->owner, &head, error);
    swi_bytes_reset(&stage->body);
    return status;
}

void swi_stage_clear(swi_stage *stage) {
    swi_outlet_drop_pending(&stage->outlet);
    swi_sorter_clear(&stage->records);
    swi_joins_clear(&stage->joins);
    stage->charged = stage->first_buffered = 0;
    stage->shrunk = false;
}

void swi_stage_free(swi_stage *stage) {
    swi_outlet_free(&stage->outlet);
    swi_sorter_free(&stage->records);
    swi_joins_free(&stage->joins);
    swi_encoder_free(&stage->encoder);
    swi_bytes_free(&stage->extents);
    swi_bytes_free(&stage->description);
    swi_bytes_free(&stage->body);
}
