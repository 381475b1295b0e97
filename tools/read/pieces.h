/* Reads a region of any size as pieces: boxes of bounded size, in row-major order. */
#ifndef TOOLS_PIECES_H
#define TOOLS_PIECES_H

#include "cli/slices.h"
#include "read/scratch.h"

#define PIECE_BYTES (8 * MIB)

typedef struct region {
    span axes[SW_MAX_DIMS];
    bool in_block;
    uint64_t block;
    const void *fill;   /* or NULL */
    int whole_axes;     /* This many of the last axes are never cut, whatever their size. */
    size_t piece_bytes; /* 0 for PIECE_BYTES */
    /* NULL, or the chunks of a whole block. Pieces are then made of those, so that each is decoded
     * once, and only the pieces are in row-major order, and not their elements. */
    const uint64_t *chunk;
} region;

typedef struct piece {
    uint64_t at[SW_MAX_DIMS], count[SW_MAX_DIMS]; /* in the region's own positions */
    uint64_t elements;
    char *data; /* with zeros for any padding */
    size_t size;
    uint64_t bytes; /* `size` plus the text of any strings */
} piece;

typedef sw_status (*piece_visitor)(void *context, const piece *box, sw_error *error);

/* The buffers are kept from one region to the next. A zeroed piece_reader is ready for use. */
typedef struct piece_reader {
    scratch elements, text;
    const char *folder; /* for a piece too large for memory; may be NULL */
} piece_reader;

/* An empty region gives one empty piece. */
sw_status read_pieces(piece_reader *buffers, const sw_array *array, const region *wanted,
                      piece_visitor visit, void *context, sw_error *error);

void piece_reader_release(piece_reader *buffers);

#endif
