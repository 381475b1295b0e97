/* Reads regions of blocks. ADIOS2 walks forward through steps in little memory. Its random access
 * holds the metadata of all steps, so that is used only once a read goes back. */
#include "worker.h"

/* The most of a global array that is read at once. */
#define PIECE_BYTES ((uint64_t)32 << 20)

/* The box of a block that was read last. */
static struct {
    char *data;
    size_t capacity;
    uint64_t start[SW_MAX_DIMS], count[SW_MAX_DIMS];
    bool is_whole;
    uint64_t step, block;
    char name[SW_MAX_NAME + 1];
} held;

static const cursor *reach_step(const bp_data *data, uint64_t step) {
    static cursor forward, anywhere;
    if (step < anywhere.steps)
        return &anywhere;
    if (step + 1 < forward.steps + !forward.in_step) {
        close_cursor(&forward);
        open_cursor(&anywhere, data, MODE_RANDOM_ACCESS);
        return &anywhere;
    }
    /* The second try is for a step that was appended after the first had opened. */
    for (int tries = 0; tries < 2; tries++)
        if (enter_step(&forward, data, step) == STEP_OK)
            return &forward;
    fail("it cannot begin the step");
}

/* Fills `held` with the box that it names. */
static void fetch(const bp_data *data, const request *asked) {
    const cursor *in = reach_step(data, asked->step);
    void *variable = adios2.inquire_variable(in->io, asked->name);
    uint64_t start[SW_MAX_DIMS];
    uint64_t elements = 1;
    if (!variable)
        fail("it does not find the variable again");
    for (int axis = 0; axis < asked->ndim; axis++) {
        start[axis] = asked->block_start[axis] + held.start[axis];
        elements *= held.count[axis];
    }
    if (elements * asked->element_size > held.capacity || held.capacity > PIECE_BYTES) {
        free(held.data);
        held.capacity = elements * asked->element_size;
        held.data = allocate(elements, asked->element_size);
    }
    if (!in->in_step)
        check(adios2.set_step_selection(variable, asked->position, 1));
    check(held.is_whole ? adios2.set_block_selection(variable, asked->block)
                        : adios2.set_selection(variable, (size_t)asked->ndim, start, held.count));
    get_selection(in, variable, elements, held.data);
}

/* Sends a region that lies within `held`. */
static void send_held(const request *asked) {
    const int last = asked->ndim - 1;
    const size_t size = asked->element_size;
    uint64_t at[SW_MAX_DIMS] = {0};
    do {
        uint64_t first = 0;
        for (int axis = 0; axis <= last; axis++)
            first = first * held.count[axis] + asked->start[axis] - held.start[axis] +
                    at[axis] * asked->stride[axis];
        uint64_t run = asked->stride[last] == 1 ? asked->count[last] : 1;
        for (uint64_t i = 0; i < asked->count[last]; i += run)
            send_bytes(held.data + (first + i * asked->stride[last]) * size, run * size);
    } while (next_row(asked->ndim, asked->count, at));
}

/* The bytes of the block from the region's first element to its last, which ADIOS2 reads. */
static uint64_t span_of(const request *asked) {
    uint64_t span = 0;
    for (int axis = 0; axis < asked->ndim; axis++)
        span = span * asked->block_count[axis] + (asked->count[axis] - 1) * asked->stride[axis];
    return (span + 1) * asked->element_size;
}

/* It halves the region until that is small enough, and leaves *asked as it was. */
static void send_in_pieces(const bp_data *data, request *asked) { // NOLINT(misc-no-recursion)
    if (span_of(asked) <= PIECE_BYTES) {
        held.is_whole = false;
        for (int axis = 0; axis < asked->ndim; axis++) {
            held.start[axis] = asked->start[axis];
            held.count[axis] = (asked->count[axis] - 1) * asked->stride[axis] + 1;
        }
        fetch(data, asked);
        send_held(asked);
        return;
    }
    int axis = 0;
    while (asked->count[axis] == 1)
        axis++;
    const uint64_t start = asked->start[axis], count = asked->count[axis];
    asked->count[axis] = count / 2;
    send_in_pieces(data, asked);
    asked->start[axis] += count / 2 * asked->stride[axis];
    asked->count[axis] = count - count / 2;
    send_in_pieces(data, asked);
    asked->start[axis] = start;
    asked->count[axis] = count;
}

/* A compressed block is unpacked whole for each part that is read, so few are read in parts. */
static bool is_read_whole(const request *asked) {
    uint64_t bytes = asked->element_size;
    for (int axis = 0; axis < asked->ndim; axis++)
        bytes *= asked->block_count[axis];
    return !asked->is_exposed || bytes <= SMALL_BLOCK ||
           (bytes <= PIECE_BYTES && span_of(asked) >= bytes / 8);
}

void read_region(const bp_data *data, const request *asked) {
    if (held.is_whole && held.step == asked->step && held.block == asked->block &&
        strcmp(held.name, asked->name) == 0) {
        send_held(asked);
    } else if (is_read_whole(asked)) {
        held.is_whole = true;
        held.step = asked->step;
        held.block = asked->block;
        memcpy(held.name, asked->name, sizeof held.name);
        memset(held.start, 0, sizeof held.start);
        memcpy(held.count, asked->block_count, sizeof held.count);
        fetch(data, asked);
        send_held(asked);
    } else {
        request piece = *asked;
        send_in_pieces(data, &piece);
    }
}
