#include "read/pieces.h"

#include "base/interrupt.h"

typedef struct piece_walk {
    piece_reader *buffers;
    const sw_array *array;
    const sw_array_info *info;
    const region *wanted;
    uint64_t limit; /* elements in a piece */
    uint64_t least; /* in one that cannot be cut */
    int cut_axis;   /* the piece is whole along all later axes */
    piece part;
    uint64_t start[SW_MAX_DIMS], stride[SW_MAX_DIMS];
    sw_selection selection;
} piece_walk;

uint64_t count_elements(int ndim, const uint64_t *count) {
    uint64_t product = 1;
    for (int axis = 0; axis < ndim; axis++)
        if (__builtin_mul_overflow(product, count[axis], &product))
            product = UINT64_MAX;
    return product;
}

/* Makes the piece the largest box within the limit that is a run of row-major positions. */
static void cut_piece(piece_walk *walk) {
    piece *part = &walk->part;
    bool whole = true;
    uint64_t room = walk->limit;
    part->elements = 1;
    for (int axis = walk->info->ndim - 1; axis >= 0; axis--) {
        const span *range = &walk->wanted->axes[axis];
        uint64_t left = range->count - part->at[axis];
        uint64_t count = left < room ? left : room;
        if (whole)
            walk->cut_axis = axis;
        whole = whole && count == range->count;
        if (!whole)
            room = 1;
        else if (count > 1)
            room /= count;
        part->count[axis] = count;
        part->elements *= count;
        uint64_t skipped = range->reversed ? left - count : part->at[axis];
        walk->start[axis] = range->start + skipped * range->stride;
        walk->stride[axis] = range->stride;
    }
    part->size = part->elements * sw_type_size(walk->info->type);
    part->bytes = part->size;
}

static bool advance(piece_walk *walk) {
    piece *part = &walk->part;
    for (int axis = walk->cut_axis; axis >= 0; axis--) {
        part->at[axis] += part->count[axis];
        if (part->at[axis] < walk->wanted->axes[axis].count)
            return true;
        part->at[axis] = 0;
    }
    return false;
}

/* Only reading the sizes of strings tells how many fit, so this may shrink the piece. */
static sw_status read_strings(piece_walk *walk, sw_error *error) {
    piece *part = &walk->part;
    sw_string *strings = (void *)part->data;
    size_t needed = 0;
    for (;;) {
        TRY(sw_get_strings(walk->array, &walk->selection, strings, part->size, NULL, 0, &needed,
                           error));
        if (needed <= PIECE_BYTES || part->elements == walk->least)
            break;
        walk->limit = 1;
        for (size_t sum = strings[0].size; walk->limit + 1 < part->elements; walk->limit++) {
            sum += strings[walk->limit].size + 1;
            if (sum >= PIECE_BYTES)
                break;
        }
        walk->limit = walk->limit > walk->least ? walk->limit : walk->least;
        cut_piece(walk);
    }
    scratch *text = &walk->buffers->text;
    TRY(scratch_reserve(text, needed, walk->buffers->folder, error));
    part->bytes += needed;
    return sw_get_strings(walk->array, &walk->selection, strings, part->size, text->data, needed,
                          NULL, error);
}

static void swap_bytes(char *a, char *b, size_t size) {
    for (size_t i = 0; i < size; i++) {
        char kept = a[i];
        a[i] = b[i];
        b[i] = kept;
    }
}

/* The library reads forward only. */
static void reverse_axes(const piece_walk *walk) {
    const piece *part = &walk->part;
    size_t inner = sw_type_size(walk->info->type);
    for (int axis = walk->info->ndim - 1; axis >= 0; axis--) {
        size_t outer = inner * part->count[axis];
        for (size_t at = 0; walk->wanted->axes[axis].reversed && at < part->size; at += outer)
            for (size_t low = at, high = at + outer - inner; low < high;
                 low += inner, high -= inner)
                swap_bytes(part->data + low, part->data + high, inner);
        inner = outer;
    }
}

static sw_status read_piece(piece_walk *walk, sw_error *error) {
    piece *part = &walk->part;
    cut_piece(walk);
    TRY(scratch_reserve(&walk->buffers->elements, part->size, walk->buffers->folder, error));
    part->data = walk->buffers->elements.data;
    if (is_text_type(walk->info->type))
        TRY(read_strings(walk, error));
    else
        TRY(sw_get(walk->array, &walk->selection, walk->info->type, part->data, part->size, error));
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
                                    .count = walk.part.count,
                                    .stride = walk.stride,
                                    .in_block = wanted->in_block,
                                    .block = wanted->block,
                                    .fill = wanted->fill,
                                    .fill_size = wanted->fill ? element_size : 0};
    for (int axis = 0; axis < info->ndim; axis++)
        walk.part.count[axis] = wanted->axes[axis].count;
    uint64_t elements = count_elements(info->ndim, walk.part.count);
    if (elements == 0)
        return visit(context, &walk.part, error);
    walk.least =
        count_elements(wanted->whole_axes, walk.part.count + info->ndim - wanted->whole_axes);
    if (walk.least > SIZE_MAX / element_size)
        return NO_MEMORY(error);

    uint64_t most = (wanted->piece_bytes ? wanted->piece_bytes : PIECE_BYTES) / element_size;
    most = most > walk.least ? most : walk.least;
    walk.limit = most;
    do {
        TRY(check_interrupt());
        TRY(read_piece(&walk, error));
        TRY(visit(context, &walk.part, error));
        walk.limit = walk.limit < most / 2 ? walk.limit * 2 : most;
    } while (advance(&walk));
    return SW_OK;
}

void piece_reader_release(piece_reader *buffers) {
    scratch_release(&buffers->elements);
    scratch_release(&buffers->text);
}
