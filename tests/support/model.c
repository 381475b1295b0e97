/* Makes up the model's variables, and writes them. */
#include "model.h"

#include "types.h"

#include "shortcuts.h"

#include <stdlib.h>
#include <string.h>

uint64_t element_count(int ndim, const uint64_t *count) {
    uint64_t elements = 1;
    for (int axis = 0; axis < ndim; axis++)
        elements *= count[axis];
    return elements;
}

uint64_t place_in_array(int ndim, const uint64_t *shape, const uint64_t *start,
                        const uint64_t *count, const uint64_t *stride, uint64_t element) {
    uint64_t place = 0, scale = 1;
    for (int axis = ndim - 1; axis >= 0; axis--) {
        place += (start[axis] + element % count[axis] * (stride ? stride[axis] : 1)) * scale;
        element /= count[axis];
        scale *= shape[axis];
    }
    return place;
}

static void add_block(model_variable *variable, int rank, uint64_t whole_seed, prng *random) {
    model_block *block = &variable->blocks[variable->block_count++];
    *block = (model_block){.rank = rank, .seed = random_bits(random)};
    bool whole = variable->layout == SW_GLOBAL;
    for (int axis = 0; axis < variable->ndim; axis++) {
        uint64_t length = variable->shape[axis];
        uint64_t start = one_in(random, 2) ? 0 : random_below(random, length);
        uint64_t rest = length - start;
        block->count[axis] = one_in(random, 2) ? rest : random_below(random, rest + 1);
        block->start[axis] = variable->layout == SW_GLOBAL ? start : 0;
        whole = whole && block->count[axis] == length;
    }
    if (whole) { /* ranks must agree on these */
        block->seed = whole_seed;
        variable->has_whole_block = true;
    }
}

model_variable model_variable_at(model dataset, uint64_t step, size_t index) {
    static const char *const names[MODEL_NAMES] = {"T", "a", "a/b", "ab", "z z", "\xce\xb1"};
    static const uint64_t longest[MODEL_DIMS + 1] = {0, 300, 24, 9, 5};
    prng random = {dataset.seed};
    random.state = random_bits(&random) + step * MODEL_NAMES + index;
    model_variable variable = {.name = names[index]};
    if (one_in(&random, 3))
        return variable;
    variable.type = one_in(&random, 4) ? random_type(&random, 2)
                                       : (sw_type)(SW_BOOL + random_below(&random, SW_BYTES));
    variable.layout = one_in(&random, 5) ? SW_LOCAL : SW_GLOBAL;
    variable.ndim = (int)random_below(&random, MODEL_DIMS + 1);
    variable.tag = (int64_t)random_below(&random, 3);
    uint64_t scale = one_in(&random, 12) && variable.type <= SW_BYTES ? 4 : 1;
    for (int axis = 0; axis < variable.ndim; axis++)
        variable.shape[axis] =
            one_in(&random, 40) ? 0 : 1 + random_below(&random, scale * longest[variable.ndim]);
    if (variable.layout == SW_GLOBAL && one_in(&random, 2) && takes_fill(variable.type))
        variable.fill_seed = random_bits(&random) | 1;
    uint64_t whole_seed = random_bits(&random);
    for (int rank = 0; rank < dataset.ranks; rank++) {
        uint64_t puts = random_below(&random, 2 + MODEL_BLOCKS / (uint64_t)dataset.ranks);
        for (; puts && variable.block_count < MODEL_BLOCKS; puts--)
            add_block(&variable, rank, whole_seed, &random);
    }
    return variable;
}

/* A block in a caller's buffer. */
typedef struct memory {
    uint64_t shape[MODEL_DIMS], start[MODEL_DIMS];
    int64_t strides[MODEL_DIMS];
    uint64_t offset;
    size_t size;
} memory;

/* Pads each axis. With `shuffled`, the axes also come in another order and some run backwards. */
static memory random_memory(const model_variable *variable, const model_block *block, bool shuffled,
                            prng *random) {
    memory layout = {.size = sw_type_size(variable->type)};
    int turn = shuffled ? (int)random_below(random, MODEL_DIMS) : 0;
    for (int i = variable->ndim - 1; i >= 0; i--) {
        int axis = (i + turn) % variable->ndim;
        layout.start[axis] = random_below(random, 2);
        layout.shape[axis] = layout.start[axis] + block->count[axis] + random_below(random, 2);
        bool backwards = shuffled && block->count[axis] && one_in(random, 3);
        layout.strides[axis] = backwards ? -(int64_t)layout.size : (int64_t)layout.size;
        layout.offset +=
            layout.size * (layout.start[axis] + (backwards ? block->count[axis] - 1 : 0));
        layout.size *= layout.shape[axis];
    }
    if (layout.size == 0)
        layout.offset = 0;
    return layout;
}

static char *scatter(const model_variable *variable, const model_block *block, const memory *layout,
                     const char *elements) {
    size_t width = sw_type_size(variable->type);
    char *buffer = allocate(layout->size);
    memset(buffer, 0xee, layout->size); /* neither a bool nor a string, should it be looked at */
    for (uint64_t i = 0; i < element_count(variable->ndim, block->count); i++) {
        int64_t at = (int64_t)layout->offset;
        uint64_t rest = i;
        for (int axis = variable->ndim - 1; axis >= 0; axis--) {
            at += (int64_t)(rest % block->count[axis]) * layout->strides[axis];
            rest /= block->count[axis];
        }
        memcpy(buffer + at, elements + i * width, width);
    }
    return buffer;
}

static void put_block(sw_writer *writer, sw_variable handle, const model_variable *variable,
                      const model_block *block, prng *random) {
    uint64_t count = element_count(variable->ndim, block->count);
    char *data = random_elements(block->seed, variable->type, count);
    size_t size = count * sw_type_size(variable->type);
    sw_block where = {SW_SIZED(sw_block), .ndim = variable->ndim, .count = block->count,
                      .start = variable->layout == SW_GLOBAL ? block->start : NULL};
    bool shuffled = one_in(random, 2);
    memory layout = random_memory(variable, block, shuffled, random);
    if (one_in(random, 2)) {
        char *elements = data;
        data = scatter(variable, block, &layout, elements);
        free(elements);
        size = layout.size;
        where.memory_strides = shuffled ? layout.strides : NULL;
        where.memory_offset = shuffled ? layout.offset : 0;
        where.memory_shape = shuffled ? NULL : layout.shape;
        where.memory_start = shuffled ? NULL : layout.start;
    }
    assert_ok(sw_put(writer, handle, &where, variable->type, data, size, &failure));
    free(data);
}

static void put_variable(sw_writer *writer, const model_variable *variable, prng *random) {
    void *fill = variable->fill_seed ? random_elements(variable->fill_seed, variable->type, 1) : 0;
    sw_variable handle = define(
        writer,
        DEFINITION(.name = variable->name, .type = variable->type, .layout = variable->layout,
                   .ndim = variable->ndim, .shape = variable->shape, .fill = fill,
                   .fill_size = fill ? sw_type_size(variable->type) : 0,
                   .attributes = NUMBER_ATTRIBUTE("tag", variable->tag), .attribute_count = 1));
    free(fill);
    for (size_t i = 0; i < variable->block_count; i++) {
        if (variable->blocks[i].rank == sw_writer_describe(writer)->rank)
            put_block(writer, handle, variable, &variable->blocks[i], random);
        if (one_in(random, 10))
            assert_ok(sw_flush(writer, &failure));
    }
    undefine(writer, handle);
}

static void put_step(model dataset, sw_writer *writer, uint64_t step, prng *random) {
    size_t first = random_below(random, MODEL_NAMES);
    for (size_t i = 0; i < MODEL_NAMES; i++) {
        model_variable variable = model_variable_at(dataset, step, (first + i) % MODEL_NAMES);
        if (variable.block_count)
            put_variable(writer, &variable, random);
    }
}

void model_write(model dataset, sw_writer *writer, uint64_t end) {
    const sw_writer_info *info = sw_writer_describe(writer);
    prng shared = {dataset.seed}, own = {dataset.seed + 1000 * (uint64_t)info->rank};
    for (uint64_t step = info->step; step < end; step++) {
        if (one_in(&shared, 6)) {
            begin_step(writer);
            put_step(dataset, writer, ~step, &own);
            cancel_step(writer);
        }
        begin_step(writer);
        put_step(dataset, writer, step, &own);
        end_step(writer);
    }
}
