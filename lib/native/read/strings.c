/* Reads a region of a block of strings. Its raw bytes are where each string ends, and then all
 * their text. So what to read next depends on what was just read, and it cannot be planned. */
#include "native/read/contents.h"
#include "plan/scatter.h"

/* Reads rising offsets of a block through a buffer. */
typedef struct cursor {
    swi_chunk_reader *reader;
    const swi_stored_block *block;
    swi_decoded *buffer;
    swi_extent_cursor extents;
    uint64_t start, end; /* of the raw bytes in the buffer */
} cursor;

/* The bytes up to `horizon` will be wanted too, so one read may take them along. */
static sw_status copy_bytes(cursor *self, uint64_t offset, uint64_t size, uint64_t horizon,
                            char *target, sw_error *error) {
    for (uint64_t end = offset + size, copied; offset < end; offset += copied, target += copied) {
        if (offset < self->start)
            return SWI_MALFORMED(error, "a block of strings");
        if (offset >= self->end) {
            swi_chunk_range chunks =
                swi_chunks_between(self->block, &self->extents, offset, swi_max(horizon, end));
            copied = chunks.end - chunks.start;
            if (chunks.start == offset && chunks.end < end) {
                SW_TRY(swi_read_chunks(self->reader, self->block, &chunks, target, error));
                self->start = self->end = chunks.end;
                continue;
            }
            SW_TRY(swi_load_chunks(self->reader, self->block, &chunks, self->buffer, error));
            self->start = chunks.start;
            self->end = chunks.end;
        }
        copied = swi_min(self->end, end) - offset;
        memcpy(target, self->buffer->bytes.data + (offset - self->start), copied);
    }
    return SW_OK;
}

sw_status swi_read_strings(swi_cache *cache, const swi_stored_block *block, int ndim,
                           const swi_item *item, const sw_region *region, sw_error *error) {
    cursor ends = {&cache->chunks, block, .buffer = &cache->chunks.values};
    cursor text = {&cache->chunks, block, .buffer = &cache->chunks.text};
    uint64_t text_start = item->elements * sizeof(uint64_t);
    uint64_t chunk_size = (uint64_t)1 << block->grid.chunk_shift;
    uint64_t end = 0;
    uint64_t after_last = 0; /* the offset of the string that starts at `end` */
    swi_scatter scatter;
    swi_element at;
    swi_scatter_init(&scatter, ndim, item->count, sizeof end, region);
    for (swi_scatter_seek(&scatter, 0, &at); at.offset != UINT64_MAX;
         swi_scatter_advance(&scatter, scatter.ndim - 1, &at)) {
        uint64_t horizon = swi_scatter_reach(&scatter, &at, chunk_size);
        uint64_t start = end;
        if (at.offset != after_last)
            SW_TRY(copy_bytes(&ends, at.offset - sizeof start, sizeof start, horizon,
                              (char *)&start, error));
        SW_TRY(copy_bytes(&ends, at.offset, sizeof end, horizon, (char *)&end, error));
        after_last = at.offset + sizeof end;
        if (start > end || end > block->grid.raw_size - text_start)
            return SWI_MALFORMED(error, "a block of strings");
        sw_string *string = (sw_string *)at.target;
        if (!region->text)
            string->size = end - start;
        else if (string->size == end - start)
            SW_TRY(copy_bytes(&text, text_start + start, string->size, 0, (char *)string->data,
                              error));
    }
    return SW_OK;
}
