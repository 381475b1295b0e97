#include "chunk/extent.h"

swi_chunk_range swi_chunks_between(const swi_stored_block *block, swi_extent_cursor *cursor,
                                   uint64_t first, uint64_t end) {
    const swi_chunk_grid *grid = &block->grid;
    uint64_t index = first >> grid->extent_shift;
    if (cursor->passed == 0)
        cursor->rest = swi_parse(grid->extents);
    for (; cursor->passed <= index; cursor->passed++) {
        cursor->extent = swi_take_ref(&cursor->rest);
        cursor->extent.offset += block->base;
    }
    uint64_t mask = ((uint64_t)1 << grid->chunk_shift) - 1;
    uint64_t start = first & ~mask;
    /* Compressed chunks are read one at a time. */
    uint64_t most = swi_max(mask + 1, grid->codec ? 0 : SWI_MOST_PER_READ);
    uint64_t extent_end = swi_min((index + 1) << grid->extent_shift, grid->raw_size);
    return (swi_chunk_range){cursor->extent, start,
                             swi_min((end + mask) & ~mask, swi_min(start + most, extent_end))};
}

static sw_status load_table(swi_chunk_reader *reader, const swi_stored_block *block, swi_ref extent,
                            size_t size, sw_error *error) {
    if (memcmp(&reader->table_of, &extent, sizeof extent) == 0 &&
        reader->table_file == block->file && reader->table.size == size)
        return SW_OK;
    reader->table_of.size = 0;
    SW_TRY(swi_bytes_resize(&reader->table, size, error));
    swi_stored_bytes table = {swi_ref_end(extent) - size, size, size, reader->table.data, false};
    SW_TRY(reader->source->read(reader, block, table, &extent.checksum, error));
    reader->table_of = extent;
    reader->table_file = block->file;
    return SW_OK;
}

static uint32_t load_u32(const char *numbers, uint64_t index) {
    uint32_t value;
    memcpy(&value, numbers + index * sizeof value, sizeof value);
    return value;
}

sw_status swi_read_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, char *target, sw_error *error) {
    const swi_chunk_grid *grid = &block->grid;
    swi_ref extent = chunks->extent;
    uint64_t chunk_size = (uint64_t)1 << grid->chunk_shift;
    uint64_t size = chunks->end - chunks->start;
    uint64_t within = chunks->start & (((uint64_t)1 << grid->extent_shift) - 1);
    uint64_t raw_size =
        swi_min(grid->raw_size - (chunks->start - within), (uint64_t)1 << grid->extent_shift);
    uint64_t count = (raw_size + chunk_size - 1) >> grid->chunk_shift;
    uint64_t index = within >> grid->chunk_shift;
    size_t table_size =
        count > 1 ? count * (sizeof(uint64_t) + (grid->codec ? sizeof(uint32_t) : 0)) : 0;
    if (grid->codec ? extent.size <= table_size : extent.size != raw_size + table_size)
        return SWI_MALFORMED(error, "a block's list of extents");
    const void *checksums = &extent.checksum;
    swi_stored_bytes pieces = {extent.offset + within, size, chunk_size, target, false};
    /* The table follows the last chunk, so a disk mostly brings it along. */
    if (count > 1 && !grid->codec && within + size == raw_size)
        pieces.is_fetched = reader->source->fetch(reader, block, pieces);
    if (count > 1) {
        SW_TRY(load_table(reader, block, extent, table_size, error));
        checksums = reader->table.data + index * sizeof(uint64_t);
    }
    if (!grid->codec)
        return reader->source->read(reader, block, pieces, checksums, error);

    const char *ends = count > 1 ? reader->table.data + count * sizeof(uint64_t) : NULL;
    uint64_t from = ends && index > 0 ? load_u32(ends, index - 1) : 0;
    uint64_t to = ends ? load_u32(ends, index) : extent.size;
    if (to <= from || to - from > size)
        return SWI_MALFORMED(error, "a block's table of chunks");
    SW_TRY(swi_bytes_resize(&reader->stored, to - from, error));
    pieces =
        (swi_stored_bytes){extent.offset + from, to - from, to - from, reader->stored.data, false};
    SW_TRY(reader->source->read(reader, block, pieces, checksums, error));
    sw_compression compression = {.codec = grid->codec, .shuffle = grid->width > 1};
    swi_chunk raw = {grid->type, size, grid->width, &compression};
    return swi_decompress(&reader->codecs, &raw, swi_bytes_view(&reader->stored), target, error);
}

void swi_chunk_reader_free(swi_chunk_reader *reader) {
    swi_bytes_free(&reader->table);
    swi_bytes_free(&reader->stored);
    swi_bytes_free(&reader->raw);
    swi_codecs_free(&reader->codecs);
}
