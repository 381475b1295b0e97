#include "chunk/grid.h"

#include "base/types.h"
#include "chunk/predict.h"

/* A block up to this size is one chunk: reading a table of checksums would cost more than it saves.
 */
#define LONE_CHUNK_SHIFT 13

/* Compressed chunks are large enough for the codecs to do well, but smaller where readers pick
 * single rows or strings. */
#define USUAL_CHUNK (256 * SWI_KIB)
#define ROWS_CHUNK (32 * SWI_KIB)
#define TEXT_CHUNK (8 * SWI_KIB)
#define STRINGS_PER_CHUNK 4

#define PARTS 8        /* on each axis of a volume, so that a plane takes an eighth */
#define LEAST_EDGE 32  /* below which a tile's faces cost prediction too much */
#define LEAST_IMAGE 32 /* pixels on each side, below which a JPEG's header outweighs its gain */
#define LEAST_IMAGE_CHUNK (16 * SWI_KIB)
#define IMAGE_STEP 16 /* JPEG's blocks of colour */

uint64_t swi_count_tiles(const swi_chunk_grid *grid) {
    uint64_t tiles = 1;
    for (int axis = 0; axis < grid->ndim; axis++)
        tiles *= swi_divide_up(grid->count[axis], grid->tile[axis]);
    return tiles;
}

size_t swi_tile_box(const swi_chunk_grid *grid, uint64_t index, uint64_t *start, uint64_t *count) {
    size_t size = sw_type_size(grid->type);
    for (int axis = grid->ndim - 1; axis >= 0; axis--) {
        uint64_t across = swi_divide_up(grid->count[axis], grid->tile[axis]);
        start[axis] = index % across * grid->tile[axis];
        count[axis] = swi_min(grid->tile[axis], grid->count[axis] - start[axis]);
        size *= count[axis];
        index /= across;
    }
    return size;
}

/* ---- The shape of a tile ---- */

static uint64_t size_from(const sw_view *view, const uint64_t *tile, int axis) {
    uint64_t size = view->element_size;
    for (; axis < view->ndim; axis++)
        size *= tile[axis];
    return size;
}

static void halve(uint64_t *edge) {
    *edge -= *edge / 2;
}

/* The edge that cuts a length evenly into the fewest parts of at most `most`. */
static uint64_t even_edge(uint64_t length, uint64_t most) {
    return swi_divide_up(length, swi_divide_up(length, most));
}

/* How many of the first axes count things that readers take one at a time: joined rows, or colour
 * images. */
static int count_item_axes(const sw_engine_put *put) {
    const sw_view *view = put->view;
    uint64_t last = view->count[view->ndim - 1];
    if (put->type == SW_UINT8 && view->ndim > 3 && last <= SWI_MOST_CHANNELS)
        return view->ndim - 3;
    return put->layout == SW_JOINED;
}

static int longest_axis(int ndim, const uint64_t *dims) {
    int longest = 0;
    for (int axis = 1; axis < ndim; axis++)
        longest = dims[axis] > dims[longest] ? axis : longest;
    return longest;
}

/* Tiles are near to cubes, whose faces are the least. Halving leaves no thin ones at the edges. */
static void choose_tile(const sw_engine_put *put, uint64_t most, uint64_t *tile) {
    const sw_view *view = put->view;
    const uint64_t *count = view->count;
    int longest = longest_axis(view->ndim, count), items = count_item_axes(put), long_axes = 0;
    for (int axis = 0; axis < view->ndim; axis++) {
        /* The few levels of a flat volume are cut first, or every tile would hold them all. */
        bool is_levels = axis < longest && axis < view->ndim - 2 &&
                         count[axis] > SWI_MOST_CHANNELS && count[axis] <= count[longest] / 4;
        uint64_t edge = axis < items ? 1
                        : is_levels  ? swi_divide_up(count[axis], PARTS)
                                     : tile[axis];
        while (tile[axis] > edge && size_from(view, tile, 0) > most)
            halve(&tile[axis]);
        long_axes += axis >= items && count[axis] >= 4 * LEAST_EDGE;
    }
    while (size_from(view, tile, 0) > most) {
        int axis = longest_axis(view->ndim, tile);
        /* The last cut takes off no more than it must. */
        uint64_t fitting = most / (size_from(view, tile, 0) / tile[axis]);
        halve(&tile[axis]);
        if (fitting > tile[axis])
            tile[axis] = even_edge(count[axis], fitting);
    }
    if (long_axes < 3 || put->compression->chunk_size)
        return;
    for (int axis = 0; axis < view->ndim; axis++)
        tile[axis] =
            swi_min(tile[axis], even_edge(count[axis], swi_max(LEAST_EDGE, count[axis] / PARTS)));
}

/* Gives the axis of the rows of pixels, or -1 if the block is not one image or several. */
static int find_images(const sw_engine_put *put) {
    const sw_view *view = put->view;
    int rows = view->ndim - 2 - swi_has_channel_axis(view);
    return put->type == SW_UINT8 && view->elements > 0 && rows >= (put->layout == SW_JOINED) &&
                   swi_min(view->count[rows], view->count[rows + 1]) >= LEAST_IMAGE
               ? rows
               : -1;
}

static void choose_image_tile(const sw_engine_put *put, int rows, uint64_t most, uint64_t *tile) {
    for (int axis = 0; axis < rows; axis++)
        tile[axis] = 1;
    /* The second limit keeps an edge far below the 65,500 pixels that a JPEG can have. */
    for (uint64_t *edge; *(edge = &tile[rows + longest_axis(2, tile + rows)]) > IMAGE_STEP &&
                         (size_from(put->view, tile, 0) > most || *edge > 4096);)
        *edge = swi_divide_up(*edge, 2 * IMAGE_STEP) * IMAGE_STEP;
}

/* ---- The grid ---- */

/* Of the least power of two that is no smaller. */
static unsigned shift_for(uint64_t size) {
    return 64 - (unsigned)__builtin_clzll(swi_max(size, 1 << SWI_LEAST_CHUNK_SHIFT) - 1);
}

static uint64_t choose_chunk_size(const sw_engine_put *put, uint64_t raw_size) {
    const sw_view *view = put->view;
    if (put->compression->chunk_size)
        return put->compression->chunk_size;
    if (view->elements == 0)
        return USUAL_CHUNK;
    if (swi_is_text(put->type)) {
        uint64_t mean = swi_min(raw_size / view->elements, USUAL_CHUNK / STRINGS_PER_CHUNK);
        return swi_max(mean * STRINGS_PER_CHUNK, TEXT_CHUNK);
    }
    if (put->layout != SW_JOINED)
        return USUAL_CHUNK;
    return swi_min(swi_max(size_from(view, view->count, 1), ROWS_CHUNK), USUAL_CHUNK);
}

static void set_tiles(const sw_view *view, const uint64_t *tile, swi_chunk_grid *grid) {
    unsigned shift = shift_for(size_from(view, tile, 0));
    grid->ndim = view->ndim;
    grid->count = view->count;
    grid->tile = tile;
    grid->chunk_shift = 0;
    grid->extent_shift = SWI_EXTENT_SHIFT - (unsigned)swi_min(shift, SWI_EXTENT_SHIFT);
    grid->end = swi_count_tiles(grid);
}

static unsigned choose_width(const sw_engine_put *put) {
    const sw_compression *asked = put->compression;
    if ((asked->shuffle && asked->predict) || put->error > 0 || put->earlier_error > 0)
        return put->view->elements > 0 ? SWI_ANY_METHOD : 1;
    return asked->shuffle && !swi_is_text(put->type) ? (unsigned)put->view->element_size : 1;
}

void swi_choose_grid(const sw_engine_put *put, uint64_t raw_size, swi_chunk_grid *grid,
                     uint64_t *tile) {
    const sw_view *view = put->view;
    sw_codec codec = put->jpeg.size ? SW_CODEC_JPEG : put->compression->codec;
    bool is_lone = raw_size <= (size_t)1 << LONE_CHUNK_SHIFT;
    *grid = (swi_chunk_grid){.type = put->type,
                             .codec = codec,
                             .width = 1,
                             .chunk_shift = is_lone ? LONE_CHUNK_SHIFT : SWI_RAW_CHUNK_SHIFT,
                             .extent_shift = SWI_EXTENT_SHIFT,
                             .raw_size = raw_size,
                             .end = raw_size};
    if (codec == SW_CODEC_NONE)
        return;
    uint64_t most = choose_chunk_size(put, raw_size);
    memcpy(tile, view->count, (size_t)view->ndim * sizeof *tile);
    if (codec == SW_CODEC_JPEG && (put->jpeg.size || find_images(put) >= 0)) {
        if (!put->jpeg.size)
            choose_image_tile(put, find_images(put), swi_max(most, LEAST_IMAGE_CHUNK), tile);
        set_tiles(view, tile, grid);
        return;
    }
    grid->codec = codec == SW_CODEC_JPEG ? SW_CODEC_ZSTD : codec;
    grid->width = choose_width(put);
    grid->chunk_shift = shift_for(most);
    if (raw_size <= most || swi_is_text(put->type) ||
        view->count[longest_axis(view->ndim, view->count)] == view->elements) {
        return;
    }
    choose_tile(put, most, tile);
    set_tiles(view, tile, grid);
}
