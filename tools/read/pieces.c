#include "read/pieces.h"

#include "base/interrupt.h"

typedef struct piece_walk {
    piece_reader *buffers;
    const sw_array *array;
    const sw_array_info *info;
    const region *wanted;
    uint64_t limit; /* the most elements that the next piece may have */
    uint64_t least; /* the elements along the axes that are never cut */
    int cut_axis;   /* The piece is whole along all later axes. */
    piece box;
    uint64_t start[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    sw_selection selection;
} piece_walk;

/* Makes the piece the largest box within the limit whose elements are next in row-major order. */
static void cut_piece(piece_walk *walk) {
    piece *box = &walk->box;
    bool whole = true;
    const uint64_t *chunk = walk->wanted->chunk;
    uint64_t room =
        greatest(walk->limit / (chunk ? count_elements(walk->info->ndim, chunk) : 1), 1);
    box->elements = 1;
    for (int axis = walk->info->ndim - 1; axis >= 0; axis--) {
        const span *range = &walk->wanted->axes[axis];
        uint64_t left = range->count - box->at[axis];
        uint64_t unit = chunk ? chunk[axis] : 1;
        bool is_uncut = axis >= walk->info->ndim - walk->wanted->whole_axes;
        uint64_t count = is_uncut ? left : least(left, room * unit);
        if (whole)
            walk->cut_axis = axis;
        whole = whole && count == range->count;
        room = whole ? greatest(room / divide_up(count, unit), 1) : 1;
        box->count[axis] = count;
        box->elements *= count;
        uint64_t skipped = range->reversed ? left - count : box->at[axis];
        walk->start[axis] = range->start + skipped * range->stride;
        walk->stride[axis] = range->stride;
    }
    box->size = box->elements * sw_type_size(walk->info->type);
    box->bytes = box->size;
}

static bool advance(piece_walk *walk) {
    piece *box = &walk->box;
    for (int axis = walk->cut_axis; axis >= 0; axis--) {
        box->at[axis] += box->count[axis];
        if (box->at[axis] < walk->wanted->axes[axis].count)
            return true;
        box->at[axis] = 0;
    }
    return false;
}

/* With a NUL for each string. */
static size_t text_bytes(const piece_walk *walk, uint64_t element) {
    size_t count = sw_parts_of(walk->info->type)->string_count, bytes = count;
    for (size_t i = 0; i < count; i++)
        bytes += nth_string(walk->info->type, walk->box.data, element * count + i)->size;
    return bytes;
}

/* How many strings fit is known only once their sizes are read, so this may shrink the piece. */
static sw_status read_strings(piece_walk *walk, sw_error *error) {
    piece *box = &walk->box;
    sw_string *strings = (void *)box->data;
    size_t needed = 0;
    for (;;) {
        TRY(sw_get_strings(walk->array, &walk->selection, strings, box->size, NULL, 0, &needed,
                           error));
        if (needed <= PIECE_BYTES || box->elements == walk->least)
            break;
        walk->limit = 1;
        for (size_t sum = text_bytes(walk, 0); walk->limit + 1 < box->elements; walk->limit++) {
            sum += text_bytes(walk, walk->limit);
            if (sum > PIECE_BYTES)
                break;
        }
        walk->limit = greatest(walk->limit, walk->least);
        cut_piece(walk);
    }
    scratch *text = &walk->buffers->text;
    TRY(scratch_reserve(text, needed, walk->buffers->folder, error));
    box->bytes += needed;
    return sw_get_strings(walk->array, &walk->selection, strings, box->size, text->data, needed,
                          NULL, error);
}

static void swap_bytes(char *a, char *b, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* The library reads only forward, so an axis with a negative stride is reversed afterwards. */
static void reverse_axes(const piece_walk *walk) {
    const piece *box = &walk->box;
    size_t inner = sw_type_size(walk->info->type);
    for (int axis = walk->info->ndim - 1; axis >= 0; axis--) {
        size_t outer = inner * box->count[axis];
        for (size_t at = 0; walk->wanted->axes[axis].reversed && at < box->size; at += outer)
            for (size_t low = at, high = at + outer - inner; low < high;
                 low += inner, high -= inner)
                swap_bytes(box->data + low, box->data + high, inner);
        inner = outer;
    }
}

static sw_status read_piece(piece_walk *walk, sw_error *error) {
    piece *box = &walk->box;
    cut_piece(walk);
    TRY(scratch_reserve(&walk->buffers->elements, box->size, walk->buffers->folder, error));
    box->data = walk->buffers->elements.data;
    if (has_padding(walk->info->type))
        memset(box->data, 0, box->size);
    if (holds_text(walk->info->type))
        TRY(read_strings(walk, error));
    else
        TRY(sw_get(walk->array, &walk->selection, walk->info->type, box->data, box->size, error));
    reverse_axes(walk);
    return SW_OK;
}

sw_status read_pieces(piece_reader *buffers, const sw_array *array, const region *wanted,
                      piece_visitor visit, void *context, sw_error *error) {
    const sw_array_info *info = sw_array_describe(array);
    size_t element_size = sw_type_size(info->type);
    piece_walk walk = {
        .buffers = buffers, .array = array, .info = info, .wanted = wanted, .cut_axis = -1};
    walk.selection = (sw_selection){SW_SIZED(sw_selection),
                                    .ndim = info->ndim,
                                    .start = walk.start,
                                    .count = walk.box.count,
                                    .stride = walk.stride,
                                    .in_block = wanted->in_block,
                                    .block = wanted->block,
                                    .fill = wanted->fill,
                                    .fill_size = wanted->fill ? element_size : 0};
    for (int axis = 0; axis < info->ndim; axis++)
        walk.box.count[axis] = wanted->axes[axis].count;
    uint64_t elements = count_elements(info->ndim, walk.box.count);
    if (elements == 0)
        return visit(context, &walk.box, error);
    walk.least =
        count_elements(wanted->whole_axes, walk.box.count + info->ndim - wanted->whole_axes);
    if (walk.least > SIZE_MAX / element_size)
        return NO_MEMORY(error);

    uint64_t most = (wanted->piece_bytes ? wanted->piece_bytes : PIECE_BYTES) / element_size;
    most = greatest(most, walk.least);
    walk.limit = most;
    do {
        TRY(check_interrupt());
        TRY(read_piece(&walk, error));
        TRY(visit(context, &walk.box, error));
        walk.limit = walk.limit < most / 2 ? walk.limit * 2 : most;
    } while (advance(&walk));
    return SW_OK;
}

void piece_reader_release(piece_reader *buffers) {
    scratch_release(&buffers->elements);
    scratch_release(&buffers->text);
}
