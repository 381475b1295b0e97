#include "native/format/variable.h"

#include "base/types.h"

/* The room that an item takes at most, its extents aside. */
#define ITEM_VARINTS (2 * SW_MAX_DIMS + 13)

#define MIN_CHUNK_SHIFT 10
#define MAX_CHUNK_SHIFT 20
#define MAX_EXTENT_SHIFT 24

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

static char *put_range(char *at, const sw_range *range) {
    *at++ = (char)range->known;
    return range->known ? put_number(put_number(at, range->min), range->max) : at;
}

static inline sw_range take_range(swi_parser *parser, sw_type element) {
    sw_type type = swi_number_type(element);
    sw_range range = {.known = swi_take_at_most(parser, type != 0)};
    if (range.known) {
        range.min = take_number(parser, type);
        range.max = take_number(parser, type);
    }
    return range;
}

void swi_add_block_details(swi_bytes *bytes, const sw_engine_put *put, const sw_range *range,
                           const swi_chunk_grid *grid) {
    char *at = swi_begin_record(bytes, ITEM_VARINTS, grid->extents.size);
    if (!at)
        return;
    at = swi_put_varints(at, put->layout == SW_GLOBAL ? put->view->ndim : 0, put->start);
    at = swi_put_varints(at, put->layout == SW_JOINED ? 1 : put->view->ndim, put->view->count);
    at = put_range(at, range);
    *at++ = (char)grid->codec;
    *at++ = (char)grid->width;
    *at++ = (char)grid->chunk_shift;
    *at++ = (char)grid->extent_shift;
    at = swi_put_varint(at, grid->raw_size);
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
    at = swi_put_ref(swi_put_varint(put_range(at, &group->range), group->blocks), group->page);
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

static bool payload_fits(const swi_description *description, swi_item *item) {
    const swi_chunk_grid *grid = &item->grid;
    size_t size = description->element_size;
    if (!swi_count_elements(description->ndim, item->count, size, &item->elements))
        return false;
    if (swi_is_text(description->type) ? grid->raw_size < item->elements * sizeof(uint64_t)
                                       : grid->raw_size != item->elements * size)
        return false;
    bool may_shuffle = grid->width == size && !swi_is_text(description->type);
    return (grid->width == 1 || may_shuffle) && grid->chunk_shift >= MIN_CHUNK_SHIFT &&
           grid->extent_shift >= grid->chunk_shift;
}

bool swi_parse_grid(const swi_description *description, swi_item *item) {
    swi_parser parser = swi_parse(item->stored_as);
    swi_chunk_grid *grid = &item->grid;
    grid->type = description->type;
    grid->codec = (sw_codec)swi_take_u8(&parser);
    grid->width = (unsigned)swi_take_at_most(&parser, description->element_size);
    grid->chunk_shift = (unsigned)swi_take_at_most(&parser, MAX_CHUNK_SHIFT);
    grid->extent_shift = (unsigned)swi_take_at_most(&parser, MAX_EXTENT_SHIFT);
    grid->raw_size = swi_take_at_most(&parser, INT64_MAX);
    grid->extents = (sw_string){parser.at, parser.left};
    if (!payload_fits(description, item))
        swi_reject(&parser);
    item->stored_size = 0;
    uint64_t extent_size = (uint64_t)1 << grid->extent_shift;
    for (uint64_t at = 0; at < grid->raw_size && !parser.failed; at += extent_size) {
        swi_ref extent = swi_take_ref(&parser);
        if (extent.size == 0 || extent.size > 2 * extent_size)
            swi_reject(&parser);
        item->stored_size += extent.size;
    }
    return !parser.failed;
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
    item->range = take_range(&parser, description->type);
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
    bool described = swi_parse_description(swi_take_blob(&parser), &variable->description);
    variable->attributes = swi_take_ref(&parser);
    variable->parts = swi_take_blob(&parser);
    if (!described || parser.failed)
        return SWI_MALFORMED(error, "its entry in file \"catalog\"");
    swi_description_info(description, info);
    info->ranges_stored = true;
    uint64_t rows = 0;
    uint64_t tiling = 0;
    bool lacks_tiling = false;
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
    }
    info->tiled = info->joined || (tiling == SW_TILED && !lacks_tiling);
    if (info->joined && !swi_set_rows(&variable->description, rows))
        return SWI_MALFORMED(error, "its number of rows");
    return SW_OK;
}
