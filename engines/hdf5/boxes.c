#include "boxes.h"

#define SMALLEST_CHUNK_BYTES (16 * KIB)
#define SMALLEST_ROW_CHUNK_BYTES (4 * KIB) /* which a step with one row takes too */

/* What may be cached of one array, unless a single chunk is more. */
#define MAX_CACHED_BYTES (8 * MIB)
#define MAX_CACHED_CHUNKS 1024

uint64_t next_piece(int ndim, const uint64_t *shape, uint64_t first, uint64_t most, box *piece) {
    uint64_t elements = 1;
    bool may_grow = true;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        piece->start[axis] = first % shape[axis];
        first /= shape[axis];
        piece->count[axis] =
            may_grow ? least(shape[axis] - piece->start[axis], most / elements) : 1;
        may_grow = may_grow && piece->count[axis] == shape[axis];
        elements *= piece->count[axis];
    }
    return elements;
}

static uint64_t end_of(const box *self, int axis) {
    return self->start[axis] + self->count[axis];
}

bool boxes_meet(int ndim, const box *one, const box *other) {
    for (int axis = 0; axis < ndim; axis++)
        if (greatest(one->start[axis], other->start[axis]) >=
            least(end_of(one, axis), end_of(other, axis)))
            return false;
    return true;
}

void enclose(int ndim, box *bounds, const box *added) {
    if (count_elements(ndim, added->count) == 0)
        return;
    if (count_elements(ndim, bounds->count) == 0)
        *bounds = *added;
    for (int axis = 0; axis < ndim; axis++) {
        uint64_t end = greatest(end_of(bounds, axis), end_of(added, axis));
        bounds->start[axis] = least(bounds->start[axis], added->start[axis]);
        bounds->count[axis] = end - bounds->start[axis];
    }
}

void choose_chunk(int ndim, const uint64_t *shape, const uint64_t *block, size_t element_size,
                  uint64_t *chunk) {
    uint64_t room = greatest(CHUNK_BYTES / element_size, 1);
    for (int axis = ndim - 1; axis >= 0; axis--) {
        uint64_t length = block[axis] ? block[axis] : shape[axis];
        chunk[axis] = divide_up(length, divide_up(length, room));
        room /= chunk[axis];
    }
    for (int axis = ndim - 1; axis >= 0; axis--) {
        uint64_t factor = SMALLEST_CHUNK_BYTES / element_size / count_elements(ndim, chunk);
        if (factor > 1)
            chunk[axis] = least(shape[axis], chunk[axis] * factor);
    }
}

void choose_row_chunk(int ndim, const uint64_t *block, size_t element_size, uint64_t *chunk) {
    uint64_t shape[SW_MAX_DIMS] = {0};
    for (int axis = 0; axis < ndim; axis++)
        shape[axis] = greatest(block[axis], 1);
    uint64_t row = count_elements(ndim - 1, shape + 1) * element_size;
    shape[0] = greatest(shape[0], SMALLEST_ROW_CHUNK_BYTES / row);
    choose_chunk(ndim, shape, shape, element_size, chunk);
}

uint64_t choose_tile(int ndim, const uint64_t *shape, const uint64_t *chunk, size_t element_size,
                     uint64_t *tile) {
    /* The pieces come back to a chunk until they have passed it along its first thick axis. */
    int thick = 0;
    while (thick < ndim && least(chunk[thick], shape[thick]) == 1)
        thick++;
    uint64_t fitting = MAX_CACHED_BYTES / element_size / count_elements(ndim, chunk);
    uint64_t most = greatest(least(fitting, MAX_CACHED_CHUNKS), 1), chunks = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        uint64_t across = divide_up(shape[axis], chunk[axis]);
        uint64_t taken = axis > thick ? least(across, most / chunks) : across;
        tile[axis] = taken < across ? taken * chunk[axis] : shape[axis];
        chunks *= axis > thick ? taken : 1;
    }
    return chunks;
}
