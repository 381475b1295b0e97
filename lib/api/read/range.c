/* The range of the values that a read returns. An engine stores a range for each block, but that
 * includes values which later blocks hide, and leaves out the fill value. */
#include "api/read/reader.h"

#include "base/types.h"
#include "base/view.h"
#include "sort/sorter.h"

/* The most blocks that opening an array looks at. */
#define FEW_BLOCKS 64
#define PIECE_BYTES (4 * SWI_MIB)

typedef enum side {
    LOW,
    HIGH
} side;

/* Maps one end of a range to a number that is higher the further out that end lies, or to 0 if it
 * is not known. All ranges of one array have the same type of number. */
static uint64_t extremity(const sw_range *range, side end) {
    const uint64_t top = (uint64_t)1 << 63;
    sw_number number = end == HIGH ? range->max : range->min;
    uint64_t bits = number.as.uint64;
    if (!range->known)
        return 0;
    if (number.type == SW_FLOAT64 && bits > top)
        bits = ~bits;
    else if (number.type != SW_UINT64)
        bits = number.type == SW_FLOAT64 ? bits | top : bits ^ top;
    return end == HIGH ? bits : ~bits;
}

static bool exceeds(const sw_range *range, const sw_range *other, side end) {
    return range->known && (!other->known || extremity(range, end) > extremity(other, end));
}

static bool is_within(const sw_range *range, const sw_range *other) {
    return !exceeds(range, other, LOW) && !exceeds(range, other, HIGH);
}

sw_range swi_fill_range(const sw_array *array) {
    const sw_array_info *info = &array->info;
    sw_range range = {0};
    if (info->fill && info->layout == SW_GLOBAL && !info->tiled)
        sw_range_add(&range, info->type, info->fill, 1);
    return range;
}

/* ---- One block ---- */

typedef struct range_search {
    const sw_array *array;
    const sw_range *wanted; /* if not NULL, it is enough to find that the range meets this */
    bool quick;             /* give up rather than read data, or look at many blocks */
    bool gave_up;
    sw_range range;
    const sw_block_info *block;
} range_search;

static const sw_range *trusted(const sw_array *array, const sw_block_info *block) {
    static const sw_range unknown;
    return array->info.ranges_rough ? &unknown : &block->range;
}

static bool lacks_range(const sw_array *array, const sw_block_info *block) {
    return !trusted(array, block)->known && !array->info.ranges_stored &&
           swi_number_type(array->info.type) && !swi_box_is_empty(array->info.ndim, block->count);
}

/* Whether the rest of the block can change nothing. */
static bool has_seen_enough(const range_search *self) {
    const sw_range *stored = trusted(self->array, self->block);
    return self->gave_up || (self->wanted && swi_ranges_meet(self->wanted, &self->range)) ||
           (stored->known && is_within(stored, &self->range));
}

static sw_status read_box(range_search *self, const uint64_t *start, const uint64_t *count,
                          sw_error *error) {
    SWI_AUTO(swi_bytes_free) swi_bytes data = {0};
    const sw_array_info *info = &self->array->info;
    swi_pieces pieces;
    swi_first_piece(&pieces, info->ndim, count,
                    swi_min(self->array->reading->memos.budget, PIECE_BYTES) / sizeof(uint64_t));
    do {
        swi_selected piece;
        swi_select_box(self->array, pieces.start, pieces.count, &piece);
        for (int axis = 0; axis < info->ndim; axis++)
            piece.start[axis] += start[axis] - self->block->start[axis];
        piece.in_block = true;
        piece.block = self->block->index;
        SW_TRY(swi_bytes_resize(&data, piece.elements * sw_type_size(info->type), error));
        SW_TRY(swi_read_selected(&piece, data.data, false, NULL, error));
        sw_range_add(&self->range, info->type, data.data, piece.elements);
    } while (!has_seen_enough(self) && swi_next_piece(&pieces));
    return SW_OK;
}

static sw_status include_visible(void *context, const uint64_t *start, const uint64_t *count,
                                 bool *stop, sw_error *error) {
    range_search *self = context;
    const sw_block_info *block = self->block;
    bool is_all = true;
    for (int axis = 0; axis < self->array->info.ndim; axis++)
        is_all &= count[axis] == block->count[axis];
    if (is_all && trusted(self->array, block)->known)
        sw_range_merge(&self->range, &block->range);
    else if (self->quick)
        self->gave_up = true;
    else
        SW_TRY(read_box(self, start, count, error));
    *stop = has_seen_enough(self);
    return SW_OK;
}

/* What is visible of a block is the gaps that the later ones leave in it. */
static sw_status include_block(void *context, void *blocks, const sw_block_info *block, bool *stop,
                               sw_error *error) {
    range_search *self = context;
    const sw_array_info *info = &self->array->info;
    swi_selected box;
    (void)blocks;
    *stop = true;
    self->block = block;
    if (has_seen_enough(self) || (!block->range.known && !lacks_range(self->array, block)))
        return SW_OK;
    if (info->layout == SW_LOCAL || info->tiled || block->index + 1 == info->blocks)
        return include_visible(self, block->start, block->count, &(bool){false}, error);
    swi_select_box(self->array, block->start, block->count, &box);
    return swi_each_gap(&box, block->index + 1, include_visible, self, error);
}

sw_status swi_block_may_contain(const sw_array *array, const sw_block_info *block,
                                const sw_range *values, bool *can, sw_error *error) {
    range_search self = {array, .wanted = values};
    sw_status status = SW_OK;
    if (!trusted(array, block)->known || swi_ranges_meet(values, &block->range))
        status = include_block(&self, NULL, block, &(bool){false}, error);
    *can = swi_ranges_meet(values, &self.range);
    return status;
}

/* ---- All blocks: the most extreme first, so that the others need not be looked at ---- */

static sw_status include_block_at(range_search *self, uint64_t index, sw_error *error) {
    return swi_each_block(self->array, &(sw_block_filter){.first = index}, include_block, self,
                          error);
}

typedef struct overview {
    range_search *search;
    sw_range stored;     /* of all blocks together */
    uint64_t extreme[2]; /* the last block that reaches each of its ends */
    uint64_t tiling;
} overview;

static sw_status note_block(void *context, void *blocks, const sw_block_info *block, bool *stop,
                            sw_error *error) {
    overview *self = context;
    const sw_array *array = self->search->array;
    if (lacks_range(array, block))
        SW_TRY(include_block(self->search, blocks, block, stop, error));
    for (side end = LOW; end <= HIGH; end++)
        if (block->range.known && !exceeds(&self->stored, &block->range, end))
            self->extreme[end] = block->index;
    sw_range_merge(&self->stored, trusted(array, block));
    if (array->info.layout == SW_GLOBAL)
        self->tiling = sw_tiling_add(self->tiling, array->info.ndim, array->info.shape,
                                     block->start, block->count);
    *stop = self->search->gave_up;
    return SW_OK;
}

/* The blocks that could move one end of the range, sorted with the most extreme first. */
typedef struct candidates {
    range_search *search;
    side end;
    uint64_t seen; /* a block that counts already */
    swi_sorter sorter;
} candidates;

static sw_status add_candidate(void *context, void *blocks, const sw_block_info *block, bool *stop,
                               sw_error *error) {
    candidates *self = context;
    (void)blocks;
    *stop = false;
    if (block->index == self->seen || !exceeds(&block->range, &self->search->range, self->end))
        return SW_OK;
    uint64_t key[] = {__builtin_bswap64(~extremity(&block->range, self->end)),
                      __builtin_bswap64(~block->index)};
    return swi_sorter_add(&self->sorter, SWI_BYTES_OF(key), (sw_string){0}, error);
}

static sw_status include_candidates(candidates *self, sw_error *error) {
    const sw_range *range = &self->search->range;
    SW_TRY(swi_each_block(self->search->array, &(sw_block_filter){0}, add_candidate, self, error));
    for (;;) {
        SW_TRY(swi_sorter_next(&self->sorter, error));
        const char *key = self->sorter.merge.key.data;
        if (!self->sorter.merge.source ||
            (range->known && ~__builtin_bswap64(swi_load_u64(key)) <= extremity(range, self->end)))
            return SW_OK;
        SW_TRY(include_block_at(self->search, ~__builtin_bswap64(swi_load_u64(key + 8)), error));
    }
}

static sw_status include_overlapping(range_search *self, const overview *all, sw_error *error) {
    for (side end = LOW; end <= HIGH; end++)
        if (exceeds(&all->stored, &self->range, end) &&
            (end == LOW || all->extreme[HIGH] != all->extreme[LOW]))
            SW_TRY(include_block_at(self, all->extreme[end], error));
    for (side end = LOW; end <= HIGH; end++) {
        if (!exceeds(&all->stored, &self->range, end))
            continue;
        self->gave_up |= self->quick;
        if (self->gave_up)
            break;
        candidates others = {self, end, .seen = all->extreme[end]};
        sw_status status = include_candidates(&others, error);
        swi_sorter_free(&others.sorter);
        SW_TRY(status);
    }
    return SW_OK;
}

static sw_status include_fill(range_search *self, sw_error *error) {
    sw_range fill = swi_fill_range(self->array);
    swi_selected all;
    bool has_gap = false;
    if (self->gave_up || is_within(&fill, &self->range))
        return SW_OK;
    swi_select_box(self->array, swi_origin, self->array->info.shape, &all);
    SW_TRY(swi_has_gap(&all, &has_gap, error));
    if (has_gap)
        sw_range_merge(&self->range, &fill);
    return SW_OK;
}

static sw_status include_all(range_search *self, bool *tiled, sw_error *error) {
    overview all = {.search = self};
    SW_TRY(swi_each_block(self->array, &(sw_block_filter){0}, note_block, &all, error));
    *tiled = all.tiling == SW_TILED && !self->gave_up;
    if (*tiled || self->array->info.layout == SW_LOCAL) {
        sw_range_merge(&self->range, &all.stored);
        return SW_OK;
    }
    SW_TRY(include_overlapping(self, &all, error));
    return include_fill(self, error);
}

static bool has_exact_range(const sw_array *array) {
    const sw_array_info *info = &array->info;
    return array->range_is_exact ||
           (info->ranges_stored && (info->tiled || info->layout == SW_LOCAL)) ||
           !swi_number_type(info->type);
}

void swi_refine_range(sw_array *array) {
    sw_array_info *info = &array->info;
    range_search self = {array, .quick = true};
    bool tiled = false;
    if (has_exact_range(array))
        return;
    /* Damage to the list of blocks is for a read to report. */
    array->range_is_exact = info->blocks <= FEW_BLOCKS &&
                            include_all(&self, &tiled, &(sw_error){0}) == SW_OK && !self.gave_up;
    info->range = array->range_is_exact ? self.range : (sw_range){0};
    info->tiled |= tiled;
}

sw_status swi_include_range(const sw_array *array, sw_range *range, sw_error *error) {
    range_search self = {array, .range = {0}};
    if (has_exact_range(array))
        self.range = array->info.range;
    else
        SW_TRY(include_all(&self, &(bool){false}, error));
    sw_range_merge(range, &self.range);
    return SW_OK;
}

sw_status sw_array_range(const sw_array *array, sw_range *range, sw_error *error) {
    sw_error cause;
    if (!array || !range)
        return SWI_NULL_ARGUMENT(error);
    SWI_READING(array->reader);
    *range = (sw_range){0};
    return swi_array_report(array, swi_include_range(array, range, &cause), &cause, error);
}
