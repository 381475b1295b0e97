/* Reading the chunks of a stored block.
 *
 * A block's raw bytes are cut into extents, and those into chunks. An extent is stored in one
 * piece: its chunks, and then a table with the checksum of each and, if they are compressed, where
 * each ends. An extent of one chunk has no table. No byte counts as read before its chunk is
 * checked. */
#ifndef SWI_EXTENT_H
#define SWI_EXTENT_H

#include "chunk/codec.h"
#include "chunk/ref.h"

/* One read takes no more, so that its bytes are still in the processor's cache for the check. */
#define SWI_MOST_PER_READ (256 * SWI_KIB)

/* How a block is cut and encoded. */
typedef struct swi_chunk_grid {
    sw_type type;
    sw_codec codec;
    unsigned width; /* of the elements that were shuffled; 1 for no shuffle */
    unsigned chunk_shift, extent_shift;
    uint64_t raw_size;
    sw_string extents; /* a ref for each, with offsets counted from the block's base */
} swi_chunk_grid;

/* A block, and where it is. Only its source knows what the file's and the step's numbers mean. */
typedef struct swi_stored_block {
    swi_chunk_grid grid;
    uint64_t file, base, step;
    uint64_t seed; /* of its checksums */
} swi_stored_block;

/* Whole chunks of one extent: the raw bytes from `start` to `end`. */
typedef struct swi_chunk_range {
    swi_ref extent; /* at its offset in the file */
    uint64_t start, end;
} swi_chunk_range;

/* Where the extent ends that holds a raw byte. */
static inline uint64_t swi_extent_end(const swi_chunk_grid *grid, uint64_t offset) {
    return swi_min(((offset >> grid->extent_shift) + 1) << grid->extent_shift, grid->raw_size);
}

static inline bool swi_starts_extent(const swi_chunk_grid *grid, uint64_t offset) {
    return (offset & (((uint64_t)1 << grid->extent_shift) - 1)) == 0;
}

/* A place in a block's list of extents. All zero is the start. */
typedef struct swi_extent_cursor {
    swi_parser rest;
    uint64_t passed;
    swi_ref extent;
} swi_extent_cursor;

/* The chunks from that of raw byte `first` to that of the byte before `end`, or as many of them as
 * one read takes. The cursor only moves on, and so must `first`. */
swi_chunk_range swi_chunks_between(const swi_stored_block *block, swi_extent_cursor *cursor,
                                   uint64_t first, uint64_t end);

typedef struct swi_chunk_reader swi_chunk_reader;

/* Bytes of a file that are cut into pieces of `piece` bytes, and where they go. */
typedef struct swi_stored_bytes {
    uint64_t offset;
    size_t size, piece;
    char *target;
} swi_stored_bytes;

/* Where a format's stored bytes come from. */
typedef struct swi_chunk_source {
    void *context;
    unsigned requests_in_flight; /* these two are its storage's */
    size_t merge_gap;
    /* Lends a reader to one thread. */
    sw_status (*take)(void *context, swi_chunk_reader **reader, sw_error *error);
    void (*give)(swi_chunk_reader *reader);
    /* Reads bytes without a check. A failure is left for `read` to meet again. */
    bool (*fetch)(swi_chunk_reader *reader, const swi_stored_block *block, swi_stored_bytes pieces);
    /* Reads the pieces, and checks each against its checksum. */
    sw_status (*read)(swi_chunk_reader *reader, const swi_stored_block *block,
                      swi_stored_bytes pieces, const void *checksums, sw_error *error);
} swi_chunk_source;

/* One thread's memory for reading. It starts as all zero but `source`. */
struct swi_chunk_reader {
    const swi_chunk_source *source;
    swi_ref table_of; /* the extent whose table it has, if that has a size */
    uint64_t table_file;
    /* Above 0 while its whole extents come from a disk. The system then reads furthest ahead for
     * long reads in the file's order, which matters more than the processor's cache, or threads. */
    unsigned cold;
    swi_bytes table, stored;
    swi_bytes raw; /* for its user */
    swi_codecs codecs;
};

/* Reads, checks and decodes the chunks. */
sw_status swi_read_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, char *target, sw_error *error);

/* The same for all chunks of an uncompressed extent, without reading its table: their checksums
 * are that table, and so can be checked against the extent's. This saves a read, and keeps the rest
 * in the file's order. If it returns false, swi_read_chunks reads them or finds the cause. */
bool swi_read_whole_extent(swi_chunk_reader *reader, const swi_stored_block *block,
                           const swi_chunk_range *chunks, char *target);

void swi_chunk_reader_free(swi_chunk_reader *reader);

#endif
