#include "chunk/extent.h"

#include "base/system.h"
#include "kernels/kernels.h"

/* The system reads ahead, so not every extent of a cold file asks the disk. */
#define COLD_EXTENTS 3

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
    uint64_t furthest = swi_min(start + most, swi_extent_end(grid, first));
    return (swi_chunk_range){cursor->extent, start, swi_min((end + mask) & ~mask, furthest)};
}

static sw_status load_table(swi_chunk_reader *reader, const swi_stored_block *block, swi_ref extent,
                            size_t size, sw_error *error) {
    if (memcmp(&reader->table_of, &extent, sizeof extent) == 0 &&
        reader->table_file == block->file && reader->table.size == size)
        return SW_OK;
    reader->table_of.size = 0;
    SW_TRY(swi_bytes_resize(&reader->table, size, error));
    swi_stored_bytes table = {swi_ref_end(extent) - size, size, size, reader->table.data};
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
    uint64_t raw_size = swi_extent_end(grid, chunks->start) - (chunks->start - within);
    uint64_t count = (raw_size + chunk_size - 1) >> grid->chunk_shift;
    uint64_t index = within >> grid->chunk_shift;
    size_t table_size =
        count > 1 ? count * (sizeof(uint64_t) + (grid->codec ? sizeof(uint32_t) : 0)) : 0;
    if (grid->codec ? extent.size <= table_size : extent.size != raw_size + table_size)
        return SWI_MALFORMED(error, "a block's list of extents");
    const void *checksums = &extent.checksum;
    swi_stored_bytes pieces = {extent.offset + within, size, chunk_size, target};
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
    pieces = (swi_stored_bytes){extent.offset + from, to - from, to - from, reader->stored.data};
    SW_TRY(reader->source->read(reader, block, pieces, checksums, error));
    sw_compression compression = {.codec = grid->codec, .shuffle = grid->width > 1};
    swi_chunk raw = {grid->type, size, grid->width, &compression};
    return swi_decompress(&reader->codecs, &raw, swi_bytes_view(&reader->stored), target, error);
}

bool swi_read_whole_extent(swi_chunk_reader *reader, const swi_stored_block *block,
                           const swi_chunk_range *chunks, char *target) {
    const swi_chunk_grid *grid = &block->grid;
    size_t chunk_size = (size_t)1 << grid->chunk_shift;
    size_t size = chunks->end - chunks->start;
    size_t table_size = ((size + chunk_size - 1) >> grid->chunk_shift) * sizeof(uint64_t);
    if (grid->codec || size <= chunk_size || !swi_starts_extent(grid, chunks->start) ||
        chunks->end != swi_extent_end(grid, chunks->start) ||
        chunks->extent.size != size + table_size)
        return false;
    reader->table_of.size = 0;
    sw_error ignored;
    if (swi_bytes_resize(&reader->table, table_size, &ignored) != SW_OK)
        return false;
    uint64_t *checksums = (uint64_t *)reader->table.data;
    bool is_long = size > SWI_MOST_PER_READ;
    uint64_t blocks = is_long ? swi_blocks_read_by_thread() : 0;
    size_t most = reader->cold > 0 ? size : swi_max(chunk_size, SWI_MOST_PER_READ);
    for (size_t done = 0, part; done < size; done += part) {
        part = swi_min(size - done, most);
        swi_stored_bytes pieces = {chunks->extent.offset + done, part, chunk_size, target + done};
        if (!reader->source->fetch(reader, block, pieces))
            return false;
        swi_hash_pieces((sw_string){pieces.target, part}, chunk_size, block->seed,
                        checksums + (done >> grid->chunk_shift));
    }
    if (is_long && swi_blocks_read_by_thread() != blocks)
        reader->cold = COLD_EXTENTS;
    else if (reader->cold > 0)
        reader->cold--;
    return swi_hash(swi_bytes_view(&reader->table), block->seed) == chunks->extent.checksum;
}

void swi_chunk_reader_free(swi_chunk_reader *reader) {
    swi_bytes_free(&reader->table);
    swi_bytes_free(&reader->stored);
    swi_bytes_free(&reader->raw);
    swi_codecs_free(&reader->codecs);
}
