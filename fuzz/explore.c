#include "explore.h"

#include <stepwell_engine.h>

#include "harness.h"

#define MOST_TRIES 12

static volatile size_t sink;
static char buffer[16 * KIB];

/* So that the sanitizer sees whether the bytes are there. */
static void touch(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        sink += ((const unsigned char *)data)[i];
}

static void touch_elements(sw_type type, const void *data, size_t size) {
    REQUIRE(sw_type_size(type) > 0);
    touch(data, size);
    for (size_t i = 0; i < size / sw_type_size(type) * sw_parts_of(type)->string_count; i++) {
        const sw_string *string = sw_string_at(sw_type_describe(type), data, i);
        touch(string->data, string->size);
    }
}

static void touch_attributes(sw_attributes *attributes) {
    for (size_t i = 0; i < sw_attributes_count(attributes); i++) {
        const sw_attribute *attribute = sw_attributes_at(attributes, i);
        touch(attribute->name, strlen(attribute->name));
        touch(attribute->shape, (size_t)attribute->ndim * sizeof(uint64_t));
        touch_elements(attribute->type, attribute->data, attribute->size);
    }
    sw_attributes_free(attributes);
}

static void get(const sw_array *array, const sw_selection *selection) {
    sw_string strings[64];
    sw_type type = sw_array_describe(array)->type;
    if (sw_parts_of(type)->string_count > 0)
        (void)sw_get_strings(array, selection, strings, sizeof strings, buffer, sizeof buffer, NULL,
                             NULL);
    else
        (void)sw_get(array, selection, type, buffer, sizeof buffer, NULL);
}

/* All of it, and a strided corner, which fits the buffer however large the array claims to be. */
static void get_some(const sw_array *array, const uint64_t *shape, sw_selection selection) {
    uint64_t start[SW_MAX_DIMS];
    uint64_t count[SW_MAX_DIMS];
    uint64_t stride[SW_MAX_DIMS];
    get(array, &selection);
    selection.ndim = sw_array_describe(array)->ndim;
    for (int axis = 0; axis < selection.ndim; axis++) {
        count[axis] = shape[axis] > 2 ? 2 : 1;
        start[axis] = shape[axis] > 2 ? shape[axis] - 3 : 0;
        stride[axis] = 2;
    }
    selection.start = start;
    selection.count = count;
    selection.stride = stride;
    get(array, &selection);
}

/* NOLINTNEXTLINE(misc-no-recursion): types nest only so deep */
static void explore_array(sw_array *array) {
    const sw_array_info *info = sw_array_describe(array);
    const sw_block_info *block;
    sw_attributes *attributes;
    sw_blocks *blocks;
    touch(info->name, strlen(info->name));
    touch_elements(info->type, info->fill, info->fill ? sw_type_size(info->type) : 0);
    if (sw_array_attributes(array, &attributes, NULL) == SW_OK)
        touch_attributes(attributes);
    (void)sw_array_covered(array, &(bool){false}, NULL);
    if (info->layout == SW_GLOBAL)
        get_some(array, info->shape, (sw_selection){SW_SIZED(sw_selection)});
    if (sw_blocks_open(array, info->blocks / 2, info->range.known ? &info->range : NULL, &blocks,
                       NULL) == SW_OK) {
        for (int i = 0; i < 2 && sw_blocks_next(blocks, &block, NULL) == SW_OK && block; i++) {
            (void)sw_get_jpeg(array, block->index, 1, buffer, sizeof buffer, NULL, NULL);
            get_some(
                array, block->count,
                (sw_selection){SW_SIZED(sw_selection), .in_block = true, .block = block->index});
        }
        sw_blocks_close(blocks);
    }
    const sw_type_info *type = sw_type_describe(info->type);
    sw_array *field;
    for (size_t i = 0; type->kind == SW_KIND_RECORD && i < type->field_count && i < MOST_TRIES; i++)
        if (sw_array_field(array, type->fields[i].name, &field, NULL) == SW_OK)
            explore_array(field);
    sw_array_close(array);
}

void explore_step(sw_reader *reader, uint64_t step) {
    sw_attributes *attributes;
    sw_array *array;
    uint64_t count = 0;
    if (sw_reader_attributes(reader, step, &attributes, NULL) == SW_OK)
        touch_attributes(attributes);
    (void)sw_variable_count(reader, step, &count, NULL);
    for (uint64_t index = 0; index < count; index += count / MOST_TRIES + 1)
        if (sw_array_open_at(reader, step, index, &array, NULL) == SW_OK)
            explore_array(array);
}

static void explore_name(sw_reader *reader, const char *name) {
    sw_series *series;
    sw_array *array;
    sw_range range;
    if (sw_array_open(reader, SW_NEWEST, name, &array, NULL) == SW_OK)
        sw_array_close(array);
    if (sw_series_open(reader, name, &series, NULL) != SW_OK)
        return;
    uint64_t length = sw_series_length(series);
    (void)sw_series_step(series, length - 1, &(uint64_t){0}, NULL);
    (void)sw_series_position(series, 1, &(uint64_t){0}, NULL);
    (void)sw_get_series(series, 0, length, 1, NULL, SW_UINT64, buffer, sizeof buffer, NULL);
    uint64_t rows[2];
    if (sw_series_rows(series, &rows[0], &rows[1], NULL) == SW_OK)
        (void)sw_series_find_row(series, rows[0] / 2 + rows[1] / 2, &(uint64_t){0}, NULL);
    if (sw_series_range(series, &range, NULL) == SW_OK && range.known)
        (void)sw_series_find(series, 0, &range, &(uint64_t){0}, NULL);
    sw_series_close(series);
}

static void explore_names(sw_reader *reader) {
    sw_names *names;
    const char *name;
    if (sw_names_open(reader, NULL, &names, NULL) != SW_OK)
        return;
    for (int i = 0; sw_names_next(names, &name, NULL) == SW_OK && name; i++)
        if (i < MOST_TRIES)
            explore_name(reader, name);
    sw_names_close(names);
}

void explore(bool salvage) {
    sw_reader *reader;
    sw_options options = {SW_SIZED(sw_options), .salvage = salvage};
    sw_dataset_info info = {SW_SIZED(sw_dataset_info)};
    char *params = NULL;
    if (sw_reader_open(DATASET, &options, &reader, NULL) != SW_OK)
        return;
    if (sw_reader_describe(reader, &info, &params, NULL) == SW_OK && params)
        touch(params, strlen(params));
    free(params);
    (void)sw_refresh(reader, NULL);
    explore_step(reader, SW_NEWEST);
    for (uint64_t step = 0; step < 2; step++)
        explore_step(reader, sw_first_step(reader) + step);
    explore_names(reader);
    explore_name(reader, "more");
    (void)sw_verify(reader, 0, sw_step_count(reader), NULL, NULL, NULL);
    (void)sw_verify_files(reader, NULL, NULL, NULL);
    sw_reader_close(reader);
}
