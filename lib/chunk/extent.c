#include "chunk/extent.h"

#include "base/system.h"
#include "chunk/jpeg.h"
#include "kernels/kernels.h"

/* The system reads ahead, so not every extent of a cold file asks the disk. */
#define COLD_EXTENTS 3

size_t swi_raw_size(const swi_chunk_grid *grid, const swi_chunk_range *chunks) {
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
    return grid->tile ? swi_tile_box(grid, chunks->start, start, count)
                      : chunks->end - chunks->start;
}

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

/* Where the chunks lie in their extent, and their checksums. */
typedef struct located {
    uint64_t from, to;
    const void *checksums;
} located;

static inline sw_status locate(swi_chunk_reader *reader, const swi_stored_block *block,
                               const swi_chunk_range *chunks, located *found, sw_error *error) {
    const swi_chunk_grid *grid = &block->grid;
    const swi_ref *extent = &chunks->extent;
    uint64_t within = chunks->start & (((uint64_t)1 << grid->extent_shift) - 1);
    uint64_t length = swi_extent_end(grid, chunks->start) - (chunks->start - within);
    uint64_t count = ((length - 1) >> grid->chunk_shift) + 1;
    uint64_t index = within >> grid->chunk_shift;
    size_t table_size =
        count > 1 ? count * (sizeof(uint64_t) + (grid->codec ? sizeof(uint32_t) : 0)) : 0;
    if (grid->codec ? extent->size <= table_size : extent->size != length + table_size)
        return SWI_MALFORMED(error, "a block's list of extents");
    *found = (located){within, grid->codec ? extent->size : within + chunks->end - chunks->start,
                       &extent->checksum};
    if (count == 1)
        return SW_OK;
    SW_TRY(load_table(reader, block, *extent, table_size, error));
    found->checksums = reader->table.data + index * sizeof(uint64_t);
    if (grid->codec) {
        const char *ends = reader->table.data + count * sizeof(uint64_t);
        found->from = index > 0 ? load_u32(ends, index - 1) : 0;
        found->to = load_u32(ends, index);
    }
    return SW_OK;
}

swi_span swi_guess_span(const swi_stored_block *block, const swi_chunk_range *chunks) {
    const swi_ref *extent = &chunks->extent;
    uint64_t first = chunks->start >> block->grid.extent_shift << block->grid.extent_shift;
    uint64_t length = swi_extent_end(&block->grid, first) - first;
    return (swi_span){block->file, extent->offset + extent->size * (chunks->start - first) / length,
                      extent->offset + extent->size * (chunks->end - first) / length};
}

static bool is_whole_raw_extent(const swi_chunk_grid *grid, const swi_chunk_range *chunks) {
    return !grid->codec && swi_starts_extent(grid, chunks->start) &&
           chunks->end == swi_extent_end(grid, chunks->start);
}

sw_status swi_find_edge(swi_chunk_reader *reader, const swi_stored_block *block,
                        const swi_chunk_range *chunks, bool is_end, uint64_t slack,
                        uint64_t *offset, sw_error *error) {
    const swi_chunk_grid *grid = &block->grid;
    swi_span guess = swi_guess_span(block, chunks);
    uint64_t start = chunks->extent.offset, end = swi_ref_end(chunks->extent);
    uint64_t within = chunks->start & (((uint64_t)1 << grid->extent_shift) - 1);
    located at = {within, within + chunks->end - chunks->start, NULL};
    bool is_near = (is_end ? end - guess.end : guess.start - start) <= slack;
    if (is_near && (grid->codec || (is_end && !is_whole_raw_extent(grid, chunks))))
        at = (located){0, end - start, NULL};
    else if (grid->codec)
        SW_TRY(locate(reader, block, chunks, &at, error));
    *offset = start + (is_end ? at.to : at.from);
    return SW_OK;
}

sw_status swi_fetch_chunk(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, sw_error *error) {
    const swi_chunk_grid *grid = &block->grid;
    located at;
    SW_TRY(locate(reader, block, chunks, &at, error));
    size_t size = at.to - at.from;
    if (at.to <= at.from || at.to > chunks->extent.size ||
        size > (grid->codec == SW_CODEC_JPEG ? SWI_LARGEST_JPEG : swi_raw_size(grid, chunks)))
        return SWI_MALFORMED(error, "a block's table of chunks");
    SW_TRY(swi_bytes_resize(&reader->stored, size, error));
    swi_stored_bytes stored = {chunks->extent.offset + at.from, size, size, reader->stored.data};
    return reader->source->read(reader, block, stored, at.checksums, error);
}

sw_status swi_read_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, char *target, sw_error *error) {
    const swi_chunk_grid *grid = &block->grid;
    if (grid->codec) {
        SW_TRY(swi_fetch_chunk(reader, block, chunks, error));
        return swi_decode_chunk(&reader->codecs, grid, swi_bytes_view(&reader->stored), target,
                                swi_raw_size(grid, chunks), error);
    }
    located at;
    SW_TRY(locate(reader, block, chunks, &at, error));
    swi_stored_bytes pieces = {chunks->extent.offset + at.from, at.to - at.from,
                               (size_t)1 << grid->chunk_shift, target};
    return reader->source->read(reader, block, pieces, at.checksums, error);
}

sw_status swi_load_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, swi_decoded *into, sw_error *error) {
    size_t size = swi_raw_size(&block->grid, chunks);
    if (block->grid.codec && memcmp(&into->chunks, chunks, sizeof *chunks) == 0 &&
        into->file == block->file && into->step == block->step && into->bytes.size == size)
        return SW_OK;
    into->chunks.end = 0;
    SW_TRY(swi_bytes_resize(&into->bytes, size, error));
    if (!swi_read_whole_extent(reader, block, chunks, into->bytes.data))
        SW_TRY(swi_read_chunks(reader, block, chunks, into->bytes.data, error));
    *into = (swi_decoded){into->bytes, *chunks, block->file, block->step};
    return SW_OK;
}

bool swi_read_whole_extent(swi_chunk_reader *reader, const swi_stored_block *block,
                           const swi_chunk_range *chunks, char *target) {
    const swi_chunk_grid *grid = &block->grid;
    size_t chunk_size = (size_t)1 << grid->chunk_shift;
    size_t size = chunks->end - chunks->start;
    size_t table_size = ((size + chunk_size - 1) >> grid->chunk_shift) * sizeof(uint64_t);
    if (size <= chunk_size || !is_whole_raw_extent(grid, chunks) ||
        chunks->extent.size != size + table_size)
        return false;
    reader->table_of.size = 0;
    sw_error ignored;
    if (swi_bytes_resize(&reader->table, table_size, &ignored) != SW_OK)
        return false;
    uint64_t *checksums = (uint64_t *)reader->table.data;
    bool is_long = size > SWI_MOST_PER_READ;
    uint64_t blocks = is_long ? swi_blocks_read_by_thread() : 0;
    bool at_once = reader->cold > 0 || reader->source->requests_in_flight > 0;
    size_t most = at_once ? size : swi_max(chunk_size, SWI_MOST_PER_READ);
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

void swi_chunk_reader_trim(swi_chunk_reader *reader) {
    const size_t most = (size_t)2 << SWI_MOST_CHUNK_SHIFT;
    if (reader->stored.capacity > most)
        swi_bytes_free(&reader->stored);
    if (reader->values.bytes.capacity > most)
        swi_bytes_free(&reader->values.bytes);
}

void swi_chunk_reader_free(swi_chunk_reader *reader) {
    swi_bytes_free(&reader->table);
    swi_bytes_free(&reader->stored);
    swi_bytes_free(&reader->values.bytes);
    swi_bytes_free(&reader->text.bytes);
    swi_codecs_free(&reader->codecs);
}
