/* Walking and copying strided elements. The public part is declared in stepwell_engine.h. */
#ifndef SWI_VIEW_H
#define SWI_VIEW_H

#include "base/bytes.h"

/* Copies `count` elements that lie `source_stride` bytes apart to `target_stride` bytes apart. */
void swi_copy_strided(char *target, int64_t target_stride, const char *source,
                      int64_t source_stride, uint64_t count, size_t element_size);

/* Moves `index` to the next element of `count` in row-major order; false after the last. */
static inline bool swi_next_index(int ndim, const uint64_t *count, uint64_t *index) {
    for (int axis = ndim - 1; axis >= 0; axis--) {
        if (++index[axis] < count[axis])
            return true;
        index[axis] = 0;
    }
    return false;
}

/* An iterator that splits a box at the origin into smaller ones, in row-major order. */
typedef struct swi_pieces {
    int ndim;
    const uint64_t *whole;
    uint64_t most[SW_MAX_DIMS];
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS]; /* of the current piece */
} swi_pieces;

/* The box must not be empty. A piece has at most `room` elements. */
static inline void swi_first_piece(swi_pieces *pieces, int ndim, const uint64_t *whole,
                                   uint64_t room) {
    *pieces = (swi_pieces){ndim, whole, .most = {0}};
    for (int axis = ndim - 1; axis >= 0; room /= pieces->most[axis--])
        pieces->count[axis] = pieces->most[axis] = swi_min(whole[axis], room);
}

static inline bool swi_next_piece(swi_pieces *pieces) {
    for (int axis = pieces->ndim - 1; axis >= 0; axis--) {
        uint64_t next = pieces->start[axis] + pieces->count[axis];
        pieces->start[axis] = next < pieces->whole[axis] ? next : 0;
        pieces->count[axis] =
            swi_min(pieces->most[axis], pieces->whole[axis] - pieces->start[axis]);
        if (pieces->start[axis] > 0)
            return true;
    }
    return false;
}

static inline uint64_t swi_dot(int ndim, const uint64_t *a, const uint64_t *b) {
    uint64_t sum = 0;
    for (int axis = 0; axis < ndim; axis++)
        sum += a[axis] * b[axis];
    return sum;
}

/* The strides of a row-major array whose elements take `unit`. */
static inline void swi_dense_strides(int ndim, const uint64_t *dims, uint64_t unit,
                                     uint64_t *strides) {
    for (int axis = ndim - 1; axis >= 0; axis--) {
        strides[axis] = unit;
        unit *= dims[axis];
    }
}

/* Element number `index`, in row-major order, of a view of strings. */
sw_string swi_view_string(const sw_view *view, uint64_t index);

#endif
