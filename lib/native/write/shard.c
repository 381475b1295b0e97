#include "native/write/shard.h"

#include <inttypes.h>

#include "exec/pool.h"

/* From this size on, a write of its own costs a block less than a copy into the buffer. */
#define LARGE_BLOCK (128 * SWI_KIB)
/* Up to this much data goes to the aggregator, to share its write; a rank writes more by itself. */
#define MOST_TO_SEND (64 * SWI_KIB)
/* What `hold` reckons for the record of a put, beyond its name. */
#define RECORD_ESTIMATE 128
/* The offset of a block until its first extent is written. */
#define NOWHERE UINT64_MAX
#define DEFAULT_THREADS 4
#define MEMORY_PER_THREAD (32 * SWI_MIB) /* of memory_limit; zstd's highest levels take half */

/* A rank can spare the processors that it may run on, up to its share of the node's. */
unsigned swi_write_threads(const sw_settings *settings, int node_ranks) {
    uint64_t share =
        swi_min(swi_processor_count(), swi_machine_processor_count() / (uint64_t)node_ranks);
    uint64_t wanted =
        settings->write_threads ? settings->write_threads : swi_min(share, DEFAULT_THREADS);
    if (settings->memory_limit)
        wanted = swi_min(wanted, settings->memory_limit / MEMORY_PER_THREAD);
    return (unsigned)swi_min(swi_max(wanted, 1), SWI_MOST_WORKING);
}

static sw_status write_in_background(void *file, uint64_t offset, sw_string bytes,
                                     sw_error *error) {
    return swi_segmented_write(file, offset, bytes, (sw_string){0}, error);
}

sw_status swi_shard_open(swi_shard *shard, sw_access access, sw_error *error) {
    shard->background_file = shard->file;
    SW_TRY(swi_segmented_open(&shard->file, *shard->end, access, error));
    if (!shard->file.bulk->async)
        return SW_OK;
    SW_TRY(
        swi_segmented_open(&shard->background_file, shard->file.opened_at, SW_OPEN_UPDATE, error));
    return swi_queue_start(write_in_background, &shard->background_file, &shard->background, error);
}

/* ---- The buffer ---- */

/* What is in the buffer and has no place in the shard yet. */
static sw_string pending(const swi_shard *shard) {
    const swi_bytes *buffer = &shard->buffer;
    return (sw_string){buffer->data ? buffer->data + shard->lent : "", buffer->size - shard->lent};
}

static void drop_pending(swi_shard *shard) {
    swi_bytes_clear(&shard->buffer);
    shard->buffer.size = shard->lent;
}

static uint64_t reserve(swi_shard *shard, sw_string first, size_t more) {
    for (uint64_t end = *shard->end;;) {
        uint64_t offset = swi_best_offset(&shard->file.file, swi_next_offset(shard, end), first);
        if (atomic_compare_exchange_weak(shard->end, &end, offset + first.size + more))
            return offset;
    }
}

static sw_status write_now(swi_shard *shard, sw_string first, sw_string second, uint64_t *offset,
                           sw_error *error) {
    *offset = reserve(shard, first, second.size);
    return swi_segmented_write(&shard->file, *offset, first, second, error);
}

static sw_status write_pending(swi_shard *shard, uint64_t *offset, sw_error *error) {
    sw_string bytes = pending(shard);
    *offset = 0;
    if (bytes.size == 0)
        return SW_OK;
    if (!shard->background) {
        drop_pending(shard);
        return write_now(shard, bytes, (sw_string){0}, offset, error);
    }
    *offset = reserve(shard, bytes, 0);
    shard->lent = shard->buffer.size;
    return swi_queue_add(shard->background, *offset, bytes, error);
}

sw_status swi_shard_flush(swi_shard *shard, sw_error *error) {
    uint64_t offset;
    SW_TRY(write_pending(shard, &offset, error));
    swi_place_inline(shard->agreement, offset);
    shard->charged = 0;
    return SW_OK;
}

static uint64_t writes_so_far(const swi_shard *shard) {
    return shard->background ? swi_queue_count(shard->background) : 0;
}

/* Waiting for no writes only asks for failures. */
static sw_status wait_for(swi_shard *shard, uint64_t writes, sw_error *error) {
    return shard->background ? swi_queue_wait(shard->background, writes, error) : SW_OK;
}

static sw_status take_back_loan(swi_shard *shard, sw_error *error) {
    SW_TRY(wait_for(shard, writes_so_far(shard), error));
    sw_string bytes = pending(shard);
    memmove(shard->buffer.data, bytes.data, bytes.size);
    shard->buffer.size = bytes.size;
    shard->lent = 0;
    return SW_OK;
}

/* Comes before adding up to `size` bytes. This is where a slow disk holds the caller back. */
static sw_status make_room(swi_shard *shard, size_t size, sw_error *error) {
    swi_bytes *buffer = &shard->buffer;
    if (shard->lent == 0)
        return SW_OK;
    size_t wanted = buffer->size + size;
    bool fits = wanted <= swi_min(buffer->capacity, shard->buffer_size + SWI_MIB);
    if (fits && !swi_queue_is_idle(shard->background))
        return SW_OK;
    SW_TRY(take_back_loan(shard, error));
    /* The buffer grows only as far as the disk falls behind. */
    size_t capacity = swi_min(2 * wanted, shard->buffer_size + SWI_MIB);
    if (!fits && capacity > buffer->size && !swi_bytes_reserve(buffer, capacity - buffer->size))
        return SW_NO_MEMORY(error);
    return SW_OK;
}

/* ---- A put ---- */

static void note_extent(swi_shard *shard, uint64_t offset, const swi_extent *extent) {
    swi_add_ref(&shard->extents,
                (swi_ref){offset, extent->chunks.size + extent->table.size, extent->checksum});
}

static sw_status make_room_for_extent(swi_shard *shard, size_t size, sw_error *error) {
    /* With the table too, so that adding it does not move the chunks. */
    size += sizeof shard->encoder.table;
    SW_TRY(make_room(shard, size, error));
    return swi_bytes_reserve(&shard->buffer, size) ? SW_OK : SW_NO_MEMORY(error);
}

static sw_status buffer_extent(swi_shard *shard, swi_extent *extent, sw_error *error) {
    swi_encoder *encoder = &shard->encoder;
    const swi_chunk_grid *grid = &encoder->grid;
    if (!swi_encoder_holds_chunks(encoder))
        SW_TRY(make_room_for_extent(shard, swi_extent_end(grid, encoder->done) - encoder->done,
                                    error));
    SW_TRY(swi_encode_extent(encoder, &shard->buffer, extent, error));
    if (swi_encoder_holds_chunks(encoder)) {
        SW_TRY(make_room_for_extent(shard, extent->chunks.size, error));
        swi_add(&shard->buffer, extent->chunks.data, extent->chunks.size);
    }
    swi_add(&shard->buffer, extent->table.data, extent->table.size);
    return SW_OK;
}

static sw_status buffer_payload(swi_shard *shard, const swi_block_record *block, sw_error *error) {
    uint64_t charged = shard->charged;
    while (!swi_encoder_finished(&shard->encoder)) {
        swi_extent extent;
        uint64_t offset = pending(shard).size - block->offset;
        SW_TRY(buffer_extent(shard, &extent, error));
        shard->charged += extent.chunks.size;
        note_extent(shard, offset, &extent);
        /* Only JPEG can outgrow the raw size that a put was admitted by. */
        if (shard->policy == SW_STORE_HOLD && shard->encoder.grid.codec == SW_CODEC_JPEG &&
            shard->charged > shard->buffer_size) {
            shard->buffer.size = shard->lent + block->offset;
            shard->charged = charged;
            return SW_FAIL(
                error, SW_E_FULL,
                "as JPEG, the put is larger than its pixels, and does not fit the %" PRIu64
                " bytes of buffer_size",
                shard->buffer_size);
        }
    }
    return SW_OK;
}

/* Straight from the caller's or the encoder's memory if possible, and otherwise through the emptied
 * buffer. */
static sw_status write_payload(swi_shard *shard, swi_block_record *block, sw_error *error) {
    swi_encoder *encoder = &shard->encoder;
    bool uncopied = !swi_encoder_gathers(encoder) && !shard->background;
    if (!uncopied)
        SW_TRY(swi_shard_flush(shard, error));
    else if (!swi_encoder_holds_chunks(encoder) &&
             swi_goes_direct(&shard->file.file, encoder->grid.raw_size))
        encoder->grid.extent_shift = SWI_DIRECT_EXTENT_SHIFT;
    while (!swi_encoder_finished(encoder)) {
        swi_extent extent;
        uint64_t offset;
        SW_TRY(uncopied ? swi_encode_extent(encoder, NULL, &extent, error)
                        : buffer_extent(shard, &extent, error));
        SW_TRY(uncopied ? write_now(shard, extent.chunks, extent.table, &offset, error)
                        : write_pending(shard, &offset, error));
        if (block->offset == NOWHERE)
            block->offset = offset;
        note_extent(shard, offset - block->offset, &extent);
    }
    return SW_OK;
}

static uint64_t records_size(const swi_shard *shard) {
    return swi_sorter_size(&shard->agreement->records);
}

static sw_status check_fits(const swi_shard *shard, const sw_engine_put *put, uint64_t size,
                            sw_error *error) {
    uint64_t records = records_size(shard) + put->name.size + RECORD_ESTIMATE;
    uint64_t used = shard->charged + (swi_max(records, SWI_SORTER_BUDGET) - SWI_SORTER_BUDGET);
    if (used + size <= shard->buffer_size)
        return SW_OK;
    return SW_FAIL(error, SW_E_FULL,
                   "a put of %" PRIu64 " bytes does not fit: the step already takes %" PRIu64
                   " of the %" PRIu64 " bytes of buffer_size. Raise buffer_size, or use the flush "
                   "engine, which writes a step out as it goes",
                   size, used, shard->buffer_size);
}

/* All columns of a block go the same way, since their offsets count from one base. */
static sw_status choose_way(swi_shard *shard, const sw_engine_put *put, swi_block_record *block,
                            sw_error *error) {
    uint64_t size = put->stored ? swi_blocks_stored_size(put->stored) : put->jpeg.size;
    sw_column_put room;
    for (size_t i = 0; !put->stored && !put->jpeg.size && i < sw_parts_of(put->type)->column_count;
         i++) {
        uint64_t own;
        SW_TRY(swi_measure_payload(sw_put_of_column(put, i, &room), &own, error));
        size = swi_min(size + own, INT64_MAX);
    }
    block->is_inline =
        shard->policy == SW_STORE_HOLD || (size < LARGE_BLOCK && size <= shard->buffer_size);
    if (shard->policy == SW_STORE_HOLD)
        SW_TRY(check_fits(shard, put, size, error));
    else if (block->is_inline && pending(shard).size + size > shard->buffer_size)
        SW_TRY(swi_shard_flush(shard, error));
    block->offset = block->is_inline ? pending(shard).size : NOWHERE;
    return SW_OK;
}

static sw_status place_payload(swi_shard *shard, swi_block_record *block, sw_error *error) {
    SWI_SCOPE_KIND(SW_MEMORY_BUFFERS);
    return block->is_inline ? buffer_payload(shard, block, error)
                            : write_payload(shard, block, error);
}

static sw_status put_payload(swi_shard *shard, const sw_engine_put *put, swi_block_record *block,
                             swi_bytes *details, sw_error *error) {
    swi_encoder *encoder = &shard->encoder;
    swi_bytes_clear(&shard->extents);
    SW_TRY(swi_encoder_start(encoder, put, error));
    SW_TRY(place_payload(shard, block, error));
    SW_TRY(swi_bytes_check(&shard->extents, error));
    encoder->grid.extents = swi_bytes_view(&shard->extents);
    shard->uses_array_codecs |= swi_needs_array_codecs(&encoder->grid, encoder->loss);
    swi_add_payload(details, &encoder->range, encoder->loss, &encoder->grid);
    block->digest = block->digest * 0x9e3779b97f4a7c15U + encoder->digest;
    return swi_bytes_check(details, error);
}

static sw_status put_columns(swi_shard *shard, const sw_engine_put *put, swi_block_record *block,
                             sw_error *error) {
    sw_column_put room;
    for (size_t i = 0; i < sw_parts_of(put->type)->column_count; i++) {
        swi_bytes_clear(&shard->column);
        if (put->stored)
            SW_TRY(swi_blocks_column(put->stored, i, &(const sw_block_info *){NULL}, error));
        SW_TRY(put_payload(shard, put->stored ? put : sw_put_of_column(put, i, &room), block,
                           &shard->column, error));
        swi_add_blob(&shard->details, swi_bytes_view(&shard->column));
    }
    return swi_bytes_check(&shard->details, error);
}

sw_status swi_shard_put(swi_shard *shard, const sw_engine_put *put, sw_error *error) {
    swi_block_record block = {0};
    SW_TRY(swi_admit_put(shard->agreement, put, error));
    SW_TRY(choose_way(shard, put, &block, error));
    swi_bytes_clear(&shard->details);
    swi_add_block_box(&shard->details, put);
    SW_TRY(swi_is_plain(put->type) ? put_payload(shard, put, &block, &shard->details, error)
                                   : put_columns(shard, put, &block, error));
    block.details = swi_bytes_view(&shard->details);
    return swi_record_put(shard->agreement, put, &block, error);
}

sw_status swi_shard_limit_records(swi_shard *shard, sw_error *error) {
    if (shard->policy != SW_STORE_HOLD) {
        /* A spilled record cannot be told later where its data went. */
        SW_TRY(swi_shard_flush(shard, error));
        return swi_spill_records(shard->agreement, error);
    }
    /* Held records count against the buffer, so they get the memory that earlier data took. */
    if (shard->shrunk ||
        records_size(shard) + shard->buffer.capacity <= shard->buffer_size + SWI_SORTER_BUDGET)
        return SW_OK;
    shard->shrunk = true;
    if (shard->lent > 0)
        SW_TRY(take_back_loan(shard, error));
    swi_bytes_trim(&shard->buffer, 0);
    return SW_OK;
}

/* ---- The end of a step ---- */

/* This rank's data is then written as far as the round will commit it, or is the inline data. A
 * write that failed in the background may have been an accepted step's, so nothing can be committed
 * after it. */
sw_status swi_shard_prepare(swi_shard *shard, swi_commit_plan plan, sw_status status,
                            sw_string *inline_data, sw_error *error) {
    bool ends_step = plan.call != SW_CALL_SYNC;
    /* A step that waits for its commit can share a write with the next ones too. */
    size_t most = plan.commits || shard->background ? MOST_TO_SEND : LARGE_BLOCK;
    if (status == SW_OK && ends_step && pending(shard).size > most)
        status = swi_shard_flush(shard, error);
    uint64_t writes = writes_so_far(shard);
    if (status == SW_OK && (!plan.commits || plan.defers_own))
        writes = plan.commits ? shard->accepted_writes : 0;
    sw_status written = wait_for(shard, writes, error);
    shard->broken |= written != SW_OK;
    *inline_data = ends_step ? pending(shard) : (sw_string){0};
    return written == SW_OK ? status : written;
}

void swi_shard_drain(swi_shard *shard) {
    (void)wait_for(shard, writes_so_far(shard), &(sw_error){0});
}

void swi_shard_end_step(swi_shard *shard, bool accepted) {
    if (accepted)
        shard->accepted_writes = writes_so_far(shard);
    drop_pending(shard);
    shard->charged = 0;
    shard->shrunk = shard->uses_array_codecs = false;
}

void swi_shard_free(swi_shard *shard) {
    swi_queue_stop(shard->background);
    swi_segmented_close(&shard->background_file);
    swi_segmented_close(&shard->file);
    swi_encoder_free(&shard->encoder);
    swi_bytes_free(&shard->buffer);
    swi_bytes_free(&shard->extents);
    swi_bytes_free(&shard->column);
    swi_bytes_free(&shard->details);
}
