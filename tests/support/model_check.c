/* Compares what a reader gives with the model. */
#include "model.h"
#include "types.h"

#include "shortcuts.h"

#include <stdlib.h>
#include <string.h>

#define SELECTIONS 4

/* An array or a block, element by element. */
typedef struct canvas {
    const uint64_t *shape;
    char *values;
    bool *written; /* NULL: all */
} canvas;

static canvas paint_blocks(const model_variable *variable) {
    size_t width = sw_type_size(variable->type);
    uint64_t total = element_count(variable->ndim, variable->shape);
    canvas array = {variable->shape, allocate(total * width), allocate(total)};
    for (size_t b = 0; b < variable->block_count; b++) {
        const model_block *block = &variable->blocks[b];
        uint64_t count = element_count(variable->ndim, block->count);
        char *elements = random_elements(block->seed, variable->type, count);
        for (uint64_t i = 0; i < count; i++) {
            uint64_t place =
                place_in_array(variable->ndim, array.shape, block->start, block->count, NULL, i);
            memcpy(array.values + place * width, elements + i * width, width);
            array.written[place] = true;
        }
        free(elements);
    }
    return array;
}

static void assert_gap(const sw_array *array, const sw_selection *selection, size_t size) {
    const sw_array_info *info = sw_array_describe(array);
    void *data = allocate(size);
    sw_status status = holds_strings(info->type)
                           ? sw_get_strings(array, selection, data, size, NULL, 0, NULL, &failure)
                           : sw_get(array, selection, info->type, data, size, &failure);
    free(data);
    assert_fails(status, SW_E_GAP, info->name);
}

static void check_selection(const sw_array *array, const model_variable *variable,
                            const canvas *source, sw_selection selection, prng *random) {
    uint64_t start[MODEL_DIMS], count[MODEL_DIMS], stride[MODEL_DIMS];
    bool everything = one_in(random, SELECTIONS);
    for (int axis = 0; axis < variable->ndim; axis++) {
        start[axis] = everything ? 0 : random_below(random, source->shape[axis]);
        stride[axis] = everything || one_in(random, 2) ? 1 : 1 + random_below(random, 4);
        uint64_t most = (source->shape[axis] - start[axis] + stride[axis] - 1) / stride[axis];
        count[axis] = everything || one_in(random, 2) ? most : random_below(random, most + 1);
    }
    selection.ndim = variable->ndim;
    selection.start = start;
    selection.count = count;
    selection.stride = stride;

    size_t width = sw_type_size(variable->type);
    bool own_fill = one_in(random, 2) && takes_fill(variable->type);
    uint64_t fill_seed = own_fill ? random_bits(random) | 1 : variable->fill_seed;
    void *fill = random_elements(fill_seed, variable->type, 1);
    selection.fill = own_fill ? fill : NULL;
    selection.fill_size = own_fill ? width : 0;

    uint64_t total = element_count(variable->ndim, count);
    char *expected = allocate(total * width);
    bool gap = false;
    for (uint64_t i = 0; i < total; i++) {
        uint64_t place = place_in_array(variable->ndim, source->shape, start, count, stride, i);
        bool written = !source->written || source->written[place];
        memcpy(expected + i * width, written ? source->values + place * width : fill, width);
        gap = gap || !written;
    }
    if (gap && !fill_seed)
        assert_gap(array, &selection, total * width);
    else
        assert_elements(array, &selection, expected, total);
    free(expected);
    free(fill);
}

static void check_global(const sw_array *array, const model_variable *variable, prng *random) {
    assert_memory_equal(sw_array_describe(array)->shape, variable->shape, 8 * variable->ndim);
    canvas whole = paint_blocks(variable);
    bool covered = false;
    assert_ok(sw_array_covered(array, &covered, &failure));
    assert_int_equal(covered,
                     !memchr(whole.written, false, element_count(variable->ndim, variable->shape)));
    for (int i = 0; i < SELECTIONS; i++)
        check_selection(array, variable, &whole, *SELECTION(.in_block = false), random);
    free(whole.values);
    free(whole.written);
}

static void check_blocks(const sw_array *array, const model_variable *variable, prng *random) {
    assert_int_equal(sw_array_describe(array)->blocks, variable->block_count);
    size_t first = random_below(random, 2);
    sw_blocks *blocks = NULL;
    assert_ok(sw_blocks_open(array, first, NULL, &blocks, &failure));
    for (size_t i = first; i < variable->block_count; i++) {
        const model_block *expected = &variable->blocks[i];
        const sw_block_info *block = next_block(blocks);
        assert_non_null(block);
        assert_int_equal(block->index, i);
        assert_int_equal(block->rank, expected->rank);
        assert_memory_equal(block->start, expected->start, 8 * variable->ndim);
        assert_memory_equal(block->count, expected->count, 8 * variable->ndim);
        uint64_t count = element_count(variable->ndim, expected->count);
        canvas own = {expected->count, random_elements(expected->seed, variable->type, count), 0};
        check_selection(array, variable, &own, *SELECTION(.in_block = true, .block = i), random);
        free(own.values);
    }
    assert_null(next_block(blocks));
    sw_blocks_close(blocks);
}

static void check_variable(const sw_array *array, const model_variable *variable, prng *random) {
    const sw_array_info *info = sw_array_describe(array);
    assert_string_equal(info->name, variable->name);
    assert_int_equal(info->type, variable->type);
    assert_int_equal(info->layout, variable->layout);
    assert_int_equal(info->ndim, variable->ndim);
    assert_int_equal(info->fill != NULL, variable->fill_seed != 0);
    if (variable->layout == SW_GLOBAL)
        check_global(array, variable, random);
    if (!variable->has_whole_block) /* which lets an engine leave out the blocks that it hides */
        check_blocks(array, variable, random);
}

void model_check(model dataset, sw_reader *reader, uint64_t first, uint64_t end) {
    prng random = {~dataset.seed};
    for (uint64_t step = first; step < end; step++) {
        uint64_t present = 0;
        for (size_t index = 0; index < MODEL_NAMES; index++) {
            model_variable variable = model_variable_at(dataset, step, index);
            if (!variable.block_count) {
                assert_absent(reader, step, variable.name);
                continue;
            }
            sw_array *array = NULL;
            assert_ok(sw_array_open_at(reader, step, present++, &array, &failure));
            check_variable(array, &variable, &random);
            sw_array_close(array);
            assert_int_equal(variable_attribute(reader, step, variable.name, "tag"), variable.tag);
        }
        assert_int_equal(count_variables(reader, step), present);
    }
}

void model_check_series(model dataset, sw_reader *reader) {
    for (size_t index = 0; index < MODEL_NAMES; index++) {
        const char *name = model_variable_at(dataset, 0, index).name;
        sw_series *series = NULL;
        uint64_t length = 0, found = 0;
        for (uint64_t step = 0; step < sw_step_count(reader); step++) {
            if (!model_variable_at(dataset, step, index).block_count)
                continue;
            series = series ? series : open_series(reader, name);
            assert_ok(sw_series_step(series, length++, &found, &failure));
            assert_int_equal(found, step);
        }
        if (!series) {
            assert_absent(reader, SW_NEWEST, name);
            continue;
        }
        assert_int_equal(sw_series_length(series), length);
        sw_series_close(series);
        sw_array *newest = open_array(reader, SW_NEWEST, name);
        assert_int_equal(sw_array_describe(newest)->step, found);
        sw_array_close(newest);
    }
}
