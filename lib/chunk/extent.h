/* Reading the chunks of a stored block.
 *
 * An extent is stored in one piece: its chunks, and then a table with the checksum of each and, if
 * they are compressed, where each ends. An extent of one chunk has no table. No byte counts as read
 * before its chunk is checked. */
#ifndef SWI_EXTENT_H
#define SWI_EXTENT_H

#include "chunk/chunk.h"
#include "chunk/ref.h"

/* One read takes no more, so that its bytes are still in the processor's cache for the check. */
#define SWI_MOST_PER_READ (256 * SWI_KIB)

/* A block, and where it is. Only its source knows what the file's and the step's numbers mean. */
typedef struct swi_stored_block {
    swi_chunk_grid grid;
    uint64_t file, base, step;
    uint64_t seed; /* of its checksums */
} swi_stored_block;

/* Whole chunks of one extent: those from position `start` to `end`. */
typedef struct swi_chunk_range {
    swi_ref extent; /* at its offset in the file */
    uint64_t start, end;
} swi_chunk_range;

size_t swi_raw_size(const swi_chunk_grid *grid, const swi_chunk_range *chunks);

/* A place in a block's list of extents. All zero is the start. */
typedef struct swi_extent_cursor {
    swi_parser rest;
    uint64_t passed;
    swi_ref extent;
} swi_extent_cursor;

/* The chunks from that at position `first` to that just before `end`, or as many of them as
 * one read takes. The cursor only moves on, and so must `first`. */
swi_chunk_range swi_chunks_between(const swi_stored_block *block, swi_extent_cursor *cursor,
                                   uint64_t first, uint64_t end);

/* Stored bytes, by their offsets in a file. */
typedef struct swi_span {
    uint64_t file, start, end;
} swi_span;

/* About where the chunks are stored. It reads nothing. */
swi_span swi_guess_span(const swi_stored_block *block, const swi_chunk_range *chunks);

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
    uint64_t step_offset; /* a block's step and this is the number that the caller knows */
    /* Only where each read takes long: says that the reader's next ones lie in a span, which one
     * request can then fetch. An empty span ends that. */
    void (*will_read)(swi_chunk_reader *reader, swi_span span);
} swi_chunk_source;

/* Decoded chunks, and whose they are. */
typedef struct swi_decoded {
    swi_bytes bytes;
    swi_chunk_range chunks;
    uint64_t file, step;
} swi_decoded;

/* One thread's memory for reading. It starts as all zero but `source`. */
struct swi_chunk_reader {
    const swi_chunk_source *source;
    swi_ref table_of; /* the extent whose table it has, if that has a size */
    uint64_t table_file;
    /* Above 0 while its whole extents come from a disk. The system then reads furthest ahead for
     * long reads in the file's order, which matters more than the processor's cache, or threads. */
    unsigned cold;
    swi_bytes table, stored;
    swi_decoded values, text;
    swi_codecs codecs;
};

/* Where a span must start, or end, to serve the chunks. It goes on to their extent's edge, which
 * saves a read of the table, if that takes about `slack` bytes more at most. */
sw_status swi_find_edge(swi_chunk_reader *reader, const swi_stored_block *block,
                        const swi_chunk_range *chunks, bool is_end, uint64_t slack,
                        uint64_t *offset, sw_error *error);

/* Reads, checks and decodes the chunks. */
sw_status swi_read_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, char *target, sw_error *error);

/* The same into one of the reader's own buffers. That keeps a compressed chunk, which reads of
 * neighbouring rows so decode only once. */
sw_status swi_load_chunks(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, swi_decoded *into, sw_error *error);

/* Reads and checks one compressed chunk, into reader->stored. */
sw_status swi_fetch_chunk(swi_chunk_reader *reader, const swi_stored_block *block,
                          const swi_chunk_range *chunks, sw_error *error);

/* As swi_read_chunks, for all chunks of an uncompressed extent, without reading its table: their
 * checksums are that table, and so can be checked against the extent's. This saves a read, and
 * keeps the rest in the file's order. If it returns false, swi_read_chunks reads them or finds the
 * cause. */
bool swi_read_whole_extent(swi_chunk_reader *reader, const swi_stored_block *block,
                           const swi_chunk_range *chunks, char *target);

/* Frees the buffers that a large JPEG has swollen. */
void swi_chunk_reader_trim(swi_chunk_reader *reader);
void swi_chunk_reader_free(swi_chunk_reader *reader);

#endif
