#include "native/format/variable.h"

#include <math.h>

#include "base/types.h"
#include "chunk/jpeg.h"

/* The room that an item takes at most, its extents aside. */
#define ITEM_VARINTS (3 * SW_MAX_DIMS + 14)

#define MAX_EXTENT_SHIFT 24
#define MAX_TILED_EXTENT_SHIFT 14

/* The bits of the byte in front of a range. */
enum {
    HAS_RANGE = 1,
    HAS_ERROR = 2,
    IS_JPEG = 4
};

static char *put_number(char *at, sw_number number) {
    uint64_t bits = number.as.uint64;
    if (number.type == SW_FLOAT64)
        return swi_put(at, &bits, sizeof bits);
    return swi_put_varint(at, number.type == SW_INT64 ? (bits << 1) ^ (0 - (bits >> 63)) : bits);
}

static inline sw_number take_number(swi_parser *parser, sw_type type) {
    uint64_t bits = type == SW_FLOAT64 ? swi_take_u64(parser) : swi_take_varint(parser);
    return (sw_number){type, {.uint64 = type == SW_INT64 ? (bits >> 1) ^ (0 - (bits & 1)) : bits}};
}

static char *put_range(char *at, const sw_range *range, swi_loss loss) {
    *at++ = (char)((range->known ? HAS_RANGE : 0) | (loss.error > 0 ? HAS_ERROR : 0) |
                   (loss.jpeg ? IS_JPEG : 0));
    at = range->known ? put_number(put_number(at, range->min), range->max) : at;
    return loss.error > 0 ? swi_put(at, &loss.error, sizeof loss.error) : at;
}

static inline void take_range(swi_parser *parser, sw_type element, swi_item *item) {
    sw_type type = swi_number_type(element);
    uint64_t bits = swi_take_at_most(parser, HAS_RANGE | HAS_ERROR | IS_JPEG);
    item->range = (sw_range){.known = bits & HAS_RANGE};
    if (item->range.known) {
        item->range.min = take_number(parser, type);
        item->range.max = take_number(parser, type);
    }
    item->loss = (swi_loss){bits & HAS_ERROR ? take_number(parser, SW_FLOAT64).as.float64 : 0,
                            bits & IS_JPEG};
    if ((item->range.known && !type) || !isfinite(item->loss.error) || item->loss.error < 0)
        swi_reject(parser);
}

static void include_loss(swi_loss *loss, swi_loss other) {
    loss->error = other.error > loss->error ? other.error : loss->error;
    loss->jpeg |= other.jpeg;
}

void swi_add_block_box(swi_bytes *bytes, const sw_engine_put *put) {
    char *at = swi_begin_record(bytes, 2 * SW_MAX_DIMS + 1, 0);
    if (!at)
        return;
    at = swi_put_varints(at, put->layout == SW_GLOBAL ? put->view->ndim : 0, put->start);
    at = swi_put_varints(at, put->layout == SW_JOINED ? 1 : put->view->ndim, put->view->count);
    if (!swi_is_plain(put->type))
        at = put_range(at, &(sw_range){0}, (swi_loss){0});
    swi_end_record(bytes, at);
}

void swi_add_payload(swi_bytes *bytes, const sw_range *range, swi_loss loss,
                     const swi_chunk_grid *grid) {
    char *at = swi_begin_record(bytes, ITEM_VARINTS, grid->extents.size);
    if (!at)
        return;
    at = put_range(at, range, loss);
    *at++ = (char)grid->codec;
    *at++ = (char)grid->width;
    *at++ = (char)grid->chunk_shift;
    *at++ = (char)grid->extent_shift;
    at = swi_put_varint(at, grid->raw_size);
    at = swi_put_varints(at, grid->ndim, grid->tile);
    swi_end_record(bytes, swi_put(at, grid->extents.data, grid->extents.size));
}

void swi_add_block(swi_bytes *items, uint64_t rank, uint64_t base, sw_string details) {
    uint64_t head[] = {1 + swi_varint_size(rank) + swi_varint_size(base) + details.size, 0, rank,
                       base};
    char *at = swi_begin_record(items, 4, details.size);
    if (at)
        swi_end_record(items, swi_put(swi_put_varints(at, 4, head), details.data, details.size));
}

void swi_add_group(swi_bytes *items, const swi_description *description, const swi_item *group) {
    char item[ITEM_VARINTS * SWI_VARINT_MAX];
    int axes = description->layout == SW_GLOBAL ? description->ndim : 0;
    char *at =
        swi_put_varints(item, 3, (uint64_t[]){group->level, group->first_rank, group->last_rank});
    at = swi_put_varints(at, axes, group->start);
    at = swi_put_varints(at, description->layout == SW_JOINED ? 1 : axes, group->count);
    at = put_range(at, &group->range, group->loss);
    at = swi_put_ref(swi_put_varint(at, group->blocks), group->page);
    if (description->layout == SW_GLOBAL)
        at = swi_put(at, &group->tiling, sizeof group->tiling);
    swi_add_blob(items, (sw_string){item, (size_t)(at - item)});
}

static void take_rows(swi_parser *parser, const swi_description *description, swi_item *item) {
    for (int axis = 0; axis < description->ndim; axis++) {
        item->start[axis] = 0;
        item->count[axis] = description->shape[axis];
    }
    item->count[0] = swi_take_at_most(parser, INT64_MAX);
}

static void take_box(swi_parser *parser, const swi_description *description, swi_item *item) {
    bool global = description->layout == SW_GLOBAL;
    for (int axis = 0; axis < description->ndim; axis++)
        item->start[axis] = global ? swi_take_at_most(parser, description->shape[axis]) : 0;
    for (int axis = 0; axis < description->ndim; axis++) {
        uint64_t most = global ? description->shape[axis] - item->start[axis] : INT64_MAX;
        item->count[axis] = global || item->level == 0 ? swi_take_at_most(parser, most) : 0;
    }
}

static bool payload_fits(int ndim, size_t size, swi_item *item) {
    const swi_chunk_grid *grid = &item->grid;
    if (!swi_count_elements(ndim, item->count, size, &item->elements))
        return false;
    if (swi_is_text(grid->type) ? grid->raw_size < item->elements * sizeof(uint64_t)
                                : grid->raw_size != item->elements * size)
        return false;
    bool may_shuffle = grid->width == size && !swi_is_text(grid->type);
    return grid->width == 1 || may_shuffle || (grid->width == SWI_ANY_METHOD && grid->codec);
}

static bool take_tile(swi_parser *parser, int ndim, swi_item *item) {
    swi_chunk_grid *grid = &item->grid;
    uint64_t size = sw_type_size(grid->type);
    for (int axis = 0; axis < ndim; axis++) {
        item->tile[axis] = swi_take_at_most(parser, item->count[axis]);
        size *= item->tile[axis];
    }
    uint64_t most = item->loss.jpeg ? SWI_LARGEST_JPEG : (uint64_t)1 << SWI_MOST_CHUNK_SHIFT;
    if (size == 0 || size > most || !grid->codec || swi_is_text(grid->type) ||
        grid->extent_shift > MAX_TILED_EXTENT_SHIFT)
        return false;
    grid->ndim = ndim;
    grid->count = item->count;
    grid->tile = item->tile;
    grid->end = swi_count_tiles(grid);
    return true;
}

static bool parse_grid(sw_type type, size_t element_size, int ndim, swi_item *item) {
    swi_parser parser = swi_parse(item->stored_as);
    swi_chunk_grid *grid = &item->grid;
    *grid = (swi_chunk_grid){.type = type, .codec = (sw_codec)swi_take_u8(&parser)};
    grid->width = (unsigned)swi_take_at_most(&parser, element_size);
    grid->chunk_shift = (unsigned)swi_take_at_most(&parser, SWI_MOST_CHUNK_SHIFT);
    grid->extent_shift = (unsigned)swi_take_at_most(&parser, MAX_EXTENT_SHIFT);
    grid->end = grid->raw_size = swi_take_at_most(&parser, INT64_MAX);
    if (!payload_fits(ndim, element_size, item) ||
        item->loss.jpeg != (grid->codec == SW_CODEC_JPEG) ||
        (item->loss.jpeg && (grid->chunk_shift > 0 || grid->type != SW_UINT8)))
        return false;
    if (grid->chunk_shift == 0
            ? !take_tile(&parser, ndim, item)
            : grid->chunk_shift < SWI_LEAST_CHUNK_SHIFT || grid->extent_shift < grid->chunk_shift)
        return false;
    grid->extents = (sw_string){parser.at, parser.left};
    item->stored_size = 0;
    uint64_t length = (uint64_t)1 << grid->extent_shift;
    for (uint64_t at = 0; at < grid->end && !parser.failed; at += length) {
        swi_ref extent = swi_take_ref(&parser);
        if (extent.size == 0 || extent.size > (grid->tile ? UINT32_MAX : 2 * length))
            swi_reject(&parser);
        item->stored_size += extent.size;
    }
    return !parser.failed;
}

bool swi_parse_column(const swi_description *description, const swi_item *block, size_t index,
                      sw_string bytes, swi_item *item) {
    const sw_column *column = &sw_parts_of(description->type)->columns[index];
    int ndim = description->ndim + column->ndim;
    swi_parser parser = swi_parse(bytes);
    item->base = block->base;
    for (int axis = 0, inner = -description->ndim; axis < ndim; axis++, inner++) {
        item->start[axis] = inner < 0 ? block->start[axis] : 0;
        item->count[axis] = inner < 0 ? block->count[axis] : column->shape[inner];
    }
    take_range(&parser, column->type, item);
    item->stored_as = swi_take_rest(&parser);
    return !parser.failed && !item->loss.jpeg &&
           parse_grid(column->type, sw_type_size(column->type), ndim, item);
}

bool swi_parse_grid(const swi_description *description, swi_item *item) {
    if (swi_is_plain(description->type))
        return parse_grid(description->type, description->element_size, description->ndim, item);
    swi_parser columns = swi_parse(item->stored_as);
    item->grid = (swi_chunk_grid){.type = description->type};
    item->stored_size = 0;
    for (size_t i = 0; i < sw_parts_of(description->type)->column_count; i++) {
        swi_item column;
        if (!swi_parse_column(description, item, i, swi_take_blob(&columns), &column))
            return false;
        item->grid.raw_size += column.grid.raw_size;
        item->stored_size += column.stored_size;
    }
    return swi_count_elements(description->ndim, item->count, description->element_size,
                              &item->elements);
}

void swi_take_item(swi_parser *items, const swi_description *description, swi_item *item) {
    swi_parser parser = swi_parse(swi_take_blob(items));
    item->level = (unsigned)swi_take_at_most(&parser, SWI_MAX_ITEM_LEVEL);
    item->first_rank = item->last_rank = swi_take_at_most(&parser, INT32_MAX);
    if (item->level == 0)
        item->base = swi_take_at_most(&parser, INT64_MAX);
    else
        item->last_rank = swi_take_at_most(&parser, INT32_MAX);
    if (description->layout == SW_JOINED)
        take_rows(&parser, description, item);
    else
        take_box(&parser, description, item);
    take_range(&parser, description->type, item);
    if (item->level == 0) {
        item->blocks = 1;
        item->stored_as = swi_take_rest(&parser);
    } else {
        item->blocks = swi_take_at_most(&parser, INT64_MAX);
        item->page = swi_take_ref(&parser);
        item->lacks_tiling = parser.left < sizeof item->tiling;
        item->tiling = item->lacks_tiling ? 0 : swi_take_u64(&parser);
    }
    if (parser.failed)
        swi_reject(items);
}

static void include_box(const swi_description *description, swi_item *group, const swi_item *item) {
    int ndim = description->ndim;
    swi_box_include(ndim, group->start, group->count, item->start, item->count);
    if (item->level == 0)
        group->tiling =
            sw_tiling_add(group->tiling, ndim, description->shape, item->start, item->count);
    else
        group->tiling = swi_tiling_merge(group->tiling, item->tiling);
    group->lacks_tiling |= item->level > 0 && item->lacks_tiling;
}

bool swi_summarise_items(sw_string items, const swi_description *description, swi_item *group) {
    group->level = 1;
    group->first_rank = INT32_MAX;
    group->last_rank = group->blocks = group->tiling = 0;
    group->range.known = group->lacks_tiling = false;
    group->loss = (swi_loss){0};
    for (int axis = 0; axis < description->ndim; axis++)
        group->start[axis] = group->count[axis] = 0;
    for (swi_parser parser = swi_parse(items); parser.left > 0;) {
        swi_item item;
        swi_take_item(&parser, description, &item);
        if (parser.failed || __builtin_add_overflow(group->blocks, item.blocks, &group->blocks))
            return false;
        group->level = (unsigned)swi_max(group->level, item.level + 1);
        group->first_rank = swi_min(group->first_rank, item.first_rank);
        group->last_rank = swi_max(group->last_rank, item.last_rank);
        if (description->layout == SW_GLOBAL)
            include_box(description, group, &item);
        else if (description->layout == SW_JOINED && (group->count[0] += item.count[0]) > INT64_MAX)
            return false;
        sw_range_merge(&group->range, &item.range);
        include_loss(&group->loss, item.loss);
    }
    return items.size > 0;
}

void swi_add_variable(swi_bytes *bytes, sw_string description, swi_ref attributes,
                      sw_string parts) {
    char *at = swi_begin_record(bytes, 2 + SWI_REF_VARINTS, description.size + parts.size);
    if (at)
        swi_end_record(bytes,
                       swi_put_blob(swi_put_ref(swi_put_blob(at, description), attributes), parts));
}

sw_status swi_parse_variable(sw_string bytes, swi_variable *variable, sw_array_info *info,
                             sw_error *error) {
    const swi_description *description = &variable->description;
    swi_parser parser = swi_parse(bytes);
    sw_status described =
        swi_parse_description(swi_take_blob(&parser), &variable->description, error);
    if (described == SW_E_MEMORY)
        return described;
    variable->attributes = swi_take_ref(&parser);
    variable->parts = swi_take_blob(&parser);
    if (described != SW_OK || parser.failed)
        return SWI_MALFORMED(error, "its entry in file \"catalog\"");
    swi_description_info(description, info);
    info->ranges_stored = true;
    uint64_t rows = 0;
    uint64_t tiling = 0;
    bool lacks_tiling = false;
    swi_loss loss = {0};
    variable->part_count = 0;
    for (parser = swi_parse(variable->parts); parser.left > 0; variable->part_count++) {
        swi_item summary;
        if (!swi_summarise_items(swi_take_part(&parser).items, description, &summary) ||
            __builtin_add_overflow(info->blocks, summary.blocks, &info->blocks) ||
            (info->joined && (rows += summary.count[0]) > INT64_MAX))
            return SWI_MALFORMED(error, "its list of blocks in file \"catalog\"");
        sw_range_merge(&info->range, &summary.range);
        tiling = swi_tiling_merge(tiling, summary.tiling);
        lacks_tiling |= summary.lacks_tiling;
        include_loss(&loss, summary.loss);
    }
    info->error = loss.error;
    info->jpeg = loss.jpeg;
    info->tiled = info->joined || (tiling == SW_TILED && !lacks_tiling);
    if (info->joined && !swi_set_rows(&variable->description, rows))
        return SWI_MALFORMED(error, "its number of rows");
    return SW_OK;
}
