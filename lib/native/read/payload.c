#include "native/read/payload.h"

/* One read takes no more, so that its bytes are still in the processor's cache for the check. */
#define MOST_PER_READ (256 * SWI_KIB)

swi_payload swi_payload_of(swi_cache *cache, swi_chunk_buffers *buffers, swi_file_id file,
                           const swi_item *block) {
    return (swi_payload){.cache = cache,
                         .buffers = buffers,
                         .file = file,
                         .block = block,
                         .extents = swi_parse(block->storage.extents)};
}

static uint64_t chunk_size(const swi_payload *payload) {
    return (uint64_t)1 << payload->block->storage.chunk_shift;
}

static uint64_t chunk_count(const swi_payload *payload) {
    uint64_t raw_size = payload->extent_end - payload->extent_start;
    return (raw_size + chunk_size(payload) - 1) >> payload->block->storage.chunk_shift;
}

static bool is_compressed(const swi_payload *payload) {
    return payload->block->storage.codec != SW_CODEC_NONE;
}

static uint64_t table_size(const swi_payload *payload) {
    uint64_t row = sizeof(uint64_t) + (is_compressed(payload) ? sizeof(uint32_t) : 0);
    return chunk_count(payload) > 1 ? chunk_count(payload) * row : 0;
}

static sw_status load_table(swi_payload *payload, sw_error *error) {
    uint64_t raw_size = payload->extent_end - payload->extent_start;
    swi_ref table = {.size = table_size(payload), .checksum = payload->extent.checksum};
    if (is_compressed(payload) ? payload->extent.size <= table.size
                               : payload->extent.size != raw_size + table.size)
        return SWI_MALFORMED(error, "a block's list of extents");
    table.offset = swi_ref_end(payload->extent) - table.size;
    return table.size == 0 ? SW_OK
                           : swi_cache_fetch(payload->cache, payload->file, table,
                                             &payload->buffers->table, error);
}

static sw_status enter_extent(swi_payload *payload, uint64_t offset, sw_error *error) {
    const swi_storage *storage = &payload->block->storage;
    if (offset >= payload->extent_start && offset < payload->extent_end)
        return SW_OK;
    if (offset >= storage->raw_size)
        return SWI_MALFORMED(error, "a block");
    uint64_t index = offset >> storage->extent_shift;
    if (index < payload->extents_passed) {
        payload->extents = swi_parse(storage->extents);
        payload->extents_passed = 0;
    }
    for (; payload->extents_passed <= index; payload->extents_passed++)
        payload->extent = swi_take_ref(&payload->extents);
    payload->extent.offset += payload->block->base;
    payload->extent_start = index << storage->extent_shift;
    payload->extent_end = swi_min((index + 1) << storage->extent_shift, storage->raw_size);
    sw_status status = load_table(payload, error);
    if (status != SW_OK)
        payload->extent_end = 0;
    return status;
}

static uint64_t stored_end(const swi_payload *payload, uint64_t chunk) {
    uint32_t end;
    if (chunk_count(payload) == 1)
        return payload->extent.size;
    const char *ends = payload->buffers->table.data + chunk_count(payload) * sizeof(uint64_t);
    memcpy(&end, ends + chunk * sizeof end, sizeof end);
    return end;
}

/* Reads whole chunks of the current extent; only one at a time if they are compressed. */
static sw_status read_chunks(swi_payload *payload, uint64_t start, uint64_t end, char *target,
                             sw_error *error) {
    const swi_storage *storage = &payload->block->storage;
    swi_cache *cache = payload->cache;
    uint64_t chunk = (start - payload->extent_start) >> storage->chunk_shift;
    const void *checksums = chunk_count(payload) > 1
                                ? payload->buffers->table.data + chunk * sizeof(uint64_t)
                                : (const void *)&payload->extent.checksum;
    if (!is_compressed(payload))
        return swi_cache_read(cache, payload->file,
                              payload->extent.offset + (start - payload->extent_start), end - start,
                              chunk_size(payload), checksums, target, error);
    uint64_t from = chunk > 0 ? stored_end(payload, chunk - 1) : 0;
    uint64_t to = stored_end(payload, chunk);
    if (to <= from || to - from > end - start)
        return SWI_MALFORMED(error, "a block's table of chunks");
    swi_ref stored = {payload->extent.offset + from, to - from, swi_load_u64(checksums)};
    SW_TRY(swi_cache_fetch(cache, payload->file, stored, &cache->stored, error));
    sw_compression compression = {.codec = storage->codec, .shuffle = storage->width > 1};
    swi_chunk raw = {storage->type, end - start, storage->width, &compression};
    return swi_decompress(&cache->codecs, &raw, swi_bytes_view(&cache->stored), target, error);
}

/* Where one read from the chunk at `start` must end at the latest. */
static uint64_t read_limit(const swi_payload *payload, uint64_t start) {
    uint64_t most = swi_max(chunk_size(payload), is_compressed(payload) ? 0 : MOST_PER_READ);
    return swi_min(start + most, payload->extent_end);
}

static bool is_held(const swi_payload *payload, uint64_t offset) {
    return offset >= payload->held_start && offset < payload->held_end;
}

sw_status swi_payload_view(swi_payload *payload, uint64_t offset, uint64_t horizon,
                           sw_string *bytes, sw_error *error) {
    swi_bytes *raw = &payload->buffers->raw;
    if (!is_held(payload, offset)) {
        SW_TRY(enter_extent(payload, offset, error));
        uint64_t mask = chunk_size(payload) - 1;
        uint64_t start = offset & ~mask;
        uint64_t end =
            swi_min((swi_max(horizon, offset + 1) + mask) & ~mask, read_limit(payload, start));
        payload->held_end = 0;
        SW_TRY(swi_bytes_allot(raw, end - start, error));
        SW_TRY(read_chunks(payload, start, end, raw->data, error));
        payload->held_start = start;
        payload->held_end = end;
    }
    *bytes = (sw_string){raw->data + (offset - payload->held_start), payload->held_end - offset};
    return SW_OK;
}

/* Reads the whole chunks at the start of a stretch straight into the target, and tells how far. */
static sw_status copy_directly(swi_payload *payload, uint64_t offset, uint64_t end, char *target,
                               uint64_t *copied, sw_error *error) {
    uint64_t mask = chunk_size(payload) - 1;
    *copied = 0;
    if (is_held(payload, offset) || (offset & mask) != 0)
        return SW_OK;
    SW_TRY(enter_extent(payload, offset, error));
    uint64_t limit = read_limit(payload, offset);
    *copied = (end >= limit ? limit : end & ~mask) - offset;
    return *copied ? read_chunks(payload, offset, offset + *copied, target, error) : SW_OK;
}

sw_status swi_payload_copy(swi_payload *payload, uint64_t offset, uint64_t size, uint64_t horizon,
                           char *target, sw_error *error) {
    uint64_t end = offset + size;
    for (uint64_t copied; offset < end; offset += copied, target += copied) {
        SW_TRY(copy_directly(payload, offset, end, target, &copied, error));
        if (copied > 0)
            continue;
        /* A long stretch takes only its ragged first chunk through the buffer. */
        sw_string bytes;
        SW_TRY(swi_payload_view(payload, offset,
                                end - offset > MOST_PER_READ ? 0 : swi_max(horizon, end), &bytes,
                                error));
        copied = swi_min(bytes.size, end - offset);
        memcpy(target, bytes.data, copied);
    }
    return SW_OK;
}
